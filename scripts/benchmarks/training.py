"""Our trainer, from scratch, in the loop that `ppo.train` runs."""

import json
import math
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from benchmarks.measure import alone, bytes_held, seconds_of
from benchmarks.trial import Figures, Trial
from ppo.plan import make_plan
from ppo.ranks import Ranks
from ppo.train import make_parser
from ppo.trainer import Trainer
from ppo.training.loop import Loop
from ppo.training.pace import WARM_UP_ITERATIONS
from wheelleg_gym.resources import choose_device


def train(trial: Trial) -> Figures:
    """Planned as the task's whole run, so that it compiles where that would, and then cut short."""
    overrides = [f"{key}={json.dumps(value)}" for key, value in trial.overrides.items()]
    options = make_parser().parse_intermixed_args(["--task", trial.task, "--num_envs", str(trial.num_envs), *overrides])
    device = choose_device(trial.device)
    before = bytes_held(device)
    with closing(Trainer(make_plan(options), Ranks(device))) as trainer, tempfile.TemporaryDirectory() as folder:
        trainer.iterate()()
        startup = time.time() - trial.launched
        if trainer.tuning.cuda_graphs:
            trainer.iterate()()  # records them
        with alone(trial):
            logs: Figures = {}
            seconds = seconds_of(trial, lambda: logs.update(trainer.iterate()()))
            iterations = WARM_UP_ITERATIONS + max(math.ceil(trial.seconds / seconds), 1)
            trainer.plan = replace(trainer.plan, iterations=iterations)
            Loop(trainer, "benchmark", time.perf_counter()).run(Path(folder))
        summary = json.loads((Path(folder) / "summary.json").read_text())
        return {
            "steps_per_second": summary["samples_per_second"],
            "bytes": summary.get("peak_gpu_bytes") or bytes_held(device) - before,
            "startup_seconds": startup,
            "rollout_seconds": logs["Perf/collection time"],
            "update_seconds": logs["Perf/learning_time"],
            "compiled": float(trainer.tuning.compile),
        }
