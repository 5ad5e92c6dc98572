"""What follows the last iteration of a run."""

from pathlib import Path

import torch

from ppo.evaluation import default_episodes, evaluate
from ppo.policy import load_policy
from ppo.references import EXPORT_FOLDER
from ppo.report.scores import format_json, format_table
from wheelleg_gym.build import TaskSpec
from wheelleg_gym.files import write_atomically

FEWEST_EPISODES = 64
MOST_CPU_EPISODES = 1024


def finish_run(folder: Path, spec: TaskSpec, backend: str, device: torch.device) -> None:
    """Score, describe and export the run's last checkpoint, as the commands would load it."""
    from ppo.deployment.exporting import export_policy  # their libraries would delay the first iteration
    from ppo.report.page import write_report

    policy = load_policy(folder, allowed_modules=spec.modules)
    result = evaluate(policy, backend, _episodes(spec, backend, device), device)
    print(format_table([result]))
    write_atomically(folder / "evaluation.json", format_json([result]).encode())
    write_report(folder / "report.html", [policy], [result])
    print(f"Wrote {folder / 'report.html'}")
    print(export_policy(policy, folder / EXPORT_FOLDER, device))


def _episodes(spec: TaskSpec, backend: str, device: torch.device) -> int:
    """The protocol's number where that takes a moment; elsewhere few enough not to dwarf a short run."""
    if backend != "builtin":
        return FEWEST_EPISODES
    if device.type == "cuda":
        return default_episodes(backend)
    return min(max(spec.config.num_envs, FEWEST_EPISODES), MOST_CPU_EPISODES)
