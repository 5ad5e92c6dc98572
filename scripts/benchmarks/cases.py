"""The table of cases. Each trial has a process of its own, so its crash and its memory touch no other."""

import multiprocessing
import os
import pkgutil
import sys
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from typing import Any

from benchmarks.results import Result
from benchmarks.trial import Trial
from wheelleg_gym.errors import InputError


@dataclass(frozen=True)
class Case:
    summary: str
    function: str  # module:name in this package; takes the trial and the keywords, and returns its figures
    keywords: dict[str, Any] = field(default_factory=dict)
    per_task: bool = True
    per_batch: bool = True
    needs: str = ""  # an optional module
    device: str | None = None  # where it runs whatever --device says


def _import(module: str) -> Case:
    return Case(f"import {module}", "commands:import_module", {"module": module}, per_task=False, per_batch=False)


def _mujoco(summary: str, spheres: bool) -> Case:
    return Case(summary, "mujoco_cpu:physics", {"spheres": spheres}, device="cpu")


def _mujoco_warp(summary: str, spheres: bool) -> Case:
    return Case(summary, "mujoco_gpu:physics", {"spheres": spheres}, needs="mujoco_warp")


def _rsl_rl(summary: str, **keywords: bool) -> Case:
    return Case(summary, "rsl_rl_ppo:train", keywords, needs="rsl_rl")


CASES = {
    "import:package": _import("wheelleg_gym"),
    "import:environments": _import("wheelleg_gym.envs.vector"),
    "terrain": Case("generate the map", "commands:terrain", per_batch=False, device="cpu"),
    "physics": Case("the builtin simulator alone", "simulators:physics", {"backend": "builtin"}),
    "make:steps": Case("one robot from gymnasium.make", "environments:single", per_batch=False),
    "make:first-step": Case("a fresh process up to its first step", "commands:first_step", per_batch=False),
    "vec-numpy": Case("the whole task through make_vec", "environments:vector", {"output": "numpy"}),
    "vec-torch": Case("the same with torch output", "environments:vector", {"output": "torch"}),
    "torchrl": Case("the whole task through the TorchRL environment", "environments:torchrl"),
    "train": Case("ppo.train with the task's agent, logs included", "training:train"),
    "evaluate": Case("one episode of the pretrained policy on each robot", "policies:evaluation"),
    "export": Case("write and check the pretrained policy", "policies:export", per_batch=False, device="cpu"),
    "mujoco:cylinders": _mujoco("MuJoCo's physics alone, on all cores", spheres=False),
    "mujoco:spheres": _mujoco("the same with only sphere wheels colliding, on a 0.1 m grid", spheres=True),
    "mujoco-warp:cylinders": _mujoco_warp("MuJoCo Warp's physics alone", spheres=False),
    "mujoco-warp:spheres": _mujoco_warp("the same with only sphere wheels colliding, on a 0.1 m grid", spheres=True),
    "rsl-rl:defaults": _rsl_rl("RSL-RL with the task's agent and a simulator that costs nothing"),
    "rsl-rl:bf16": _rsl_rl("the same in bfloat16 and TF32, without its NaN checks", fast=True),
    "rsl-rl:compiled": _rsl_rl("that with torch.compile too", fast=True, compiled=True),
    "isaaclab": Case("an Isaac Lab scene alone", "simulators:physics", {"backend": "isaaclab"}, needs="isaaclab"),
}


def choose_cases(words: list[str]) -> list[str]:
    chosen: list[str] = []
    for word in words:
        matches = [name for name in CASES if word in (name, name.partition(":")[0])]
        if not matches:
            raise InputError(f"unknown case {word!r}; choose from {', '.join(CASES)}")
        chosen += matches
    return list(dict.fromkeys(chosen))


def run_in_fresh_process(trial: Trial) -> Result:
    result, needs = Result(trial.case, trial.task, trial.num_envs), CASES[trial.case].needs
    if needs and find_spec(needs) is None:
        extra = "isaaclab" if needs == "isaaclab" else "benchmark"
        return replace(result, error=f'{needs} is not installed; run pip install ".[{extra}]"')
    # Whatever a case prints goes to stderr, and leaves stdout to the table.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), os.dup2, (2, 1)) as process:
        try:
            return process.submit(run, replace(trial, launched=time.time())).result()
        except BrokenProcessPool:
            return replace(result, error="its process died")


def run(trial: Trial) -> Result:
    case, result = CASES[trial.case], Result(trial.case, trial.task, trial.num_envs)
    try:
        figures = pkgutil.resolve_name(f"benchmarks.{case.function}")(trial, **case.keywords)
        from benchmarks.hardware import describe_hardware, package_versions

        hardware = describe_hardware(case.device or trial.device)
        return replace(result, figures=figures, hardware=hardware, versions=package_versions())
    except InputError as error:
        return replace(result, error=str(error))
    except Exception as error:
        traceback.print_exc(file=sys.stderr)
        return replace(result, error=f"{type(error).__name__}: {error}".splitlines()[0])
