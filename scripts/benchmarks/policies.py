"""Evaluating and exporting the task's pretrained policy."""

import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.measure import alone, median_seconds, seconds_of
from benchmarks.motion import WARM_UP_STEPS
from benchmarks.trial import Figures, Trial
from ppo.deployment.exporting import export_policy
from ppo.evaluation import evaluate
from ppo.policy import load_policy
from ppo.references import PRETRAINED


def evaluation(trial: Trial) -> Figures:
    """Building the task counts; generating its map and loading its kernels do not."""
    policy = load_policy(PRETRAINED, trial.task, trial.overrides)
    brief = policy.spec.with_overrides({"episode_length_s": WARM_UP_STEPS * policy.spec.config.sim.control_period})
    evaluate(replace(policy, spec=brief), episodes=trial.num_envs, device=trial.device)
    policy.spec.terrain  # noqa: B018
    metrics: Figures = {}

    def run() -> None:
        metrics.update(evaluate(policy, episodes=trial.num_envs, device=trial.device).metrics)

    seconds = median_seconds(trial, run)
    return {"steps_per_second": metrics["mean_episode_length"] * trial.num_envs / seconds, "seconds": seconds}


def export(trial: Trial) -> Figures:
    """Only the first call: a user's export is never a second one."""
    policy = load_policy(PRETRAINED, trial.task, trial.overrides)
    with tempfile.TemporaryDirectory() as folder, alone(trial):
        return {"seconds": seconds_of(trial, lambda: export_policy(policy, Path(folder)))}
