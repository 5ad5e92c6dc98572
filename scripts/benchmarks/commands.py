"""What a user waits for before the first step."""

import json
import subprocess
import sys
import time

from benchmarks.environments import ANY_ID
from benchmarks.measure import alone, median_seconds
from benchmarks.trial import Figures, Trial
from wheelleg_gym.build import load_task
from wheelleg_gym.terrain.generator import generate_terrain

_FIRST_STEP = f"""
import json, sys, gymnasium, wheelleg_gym
env = gymnasium.make({ANY_ID!r}, **json.loads(sys.argv[1]))
env.reset()
env.step(env.action_space.sample())
"""


def import_module(trial: Trial, module: str) -> Figures:
    return _time_python(trial, f"import {module}")


def first_step(trial: Trial) -> Figures:
    """With whatever kernels are in Warp's cache: `make:steps` puts them there."""
    load_task(trial.task, trial.overrides)  # a mistake gets its one line here, and not a traceback there
    keywords = {"task": trial.task, "device": trial.device, "overrides": trial.overrides}
    return _time_python(trial, _FIRST_STEP, json.dumps(keywords))


def terrain(trial: Trial) -> Figures:
    spec = load_task(trial.task, trial.overrides)
    return {"seconds": median_seconds(trial, lambda: generate_terrain(spec.config.terrain, spec.height_maps))}


def _time_python(trial: Trial, code: str, *arguments: str) -> Figures:
    """From starting the interpreter to the code's last line; shutting down is not counted."""
    command = [sys.executable, "-c", f"{code}\nimport time; print(time.time())", *arguments]
    with alone(trial):
        began = time.time()
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return {"seconds": float(printed.split()[-1]) - began}
