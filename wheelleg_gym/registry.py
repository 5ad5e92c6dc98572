"""Task ids, and the files that define them."""

from importlib.resources import files
from pathlib import Path

import gymnasium

from wheelleg_gym.errors import InputError

CONFIG_FOLDER = Path(str(files("wheelleg_gym.configs")))

PACKAGED_TASKS = {
    "Solenopsis-Flat-v0": "solenopsis_flat",
    "Solenopsis-Rough-v0": "solenopsis_rough",
    "Solenopsis-SmoothWarmup-v0": "solenopsis_smooth_warmup",
    "Solenopsis-Smooth-v0": "solenopsis_smooth",
    "Solenopsis-Level-v0": "solenopsis_level",
    "Biped-Flat-v0": "biped_flat",
    "Biped-Mixed-v0": "biped_mixed",
}
ALIASES = {"Smooth-Deeprobotics-M20-v0": "Solenopsis-Smooth-v0"}

task_files: dict[str, Path] = {}


def register_task(task_id: str, yaml: str | Path) -> None:
    """Make a task file available under an id, to `gymnasium.make`, `gymnasium.make_vec` and `extends`."""
    path = Path(yaml).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"cannot register {task_id}: there is no file {path}")
    if task_files.get(task_id) == path:
        return
    if task_id in gymnasium.registry:
        raise InputError(f"the id {task_id} is taken; choose another name or version")
    try:
        _register(task_id, path, task=str(path))  # a path also means something in a worker process
    except gymnasium.error.Error:
        raise InputError(f"{task_id!r} cannot be a Gymnasium id; write one such as MyRobot-Flat-v0") from None


def register_packaged_tasks() -> None:
    for task_id, stem in PACKAGED_TASKS.items():
        _register(task_id, CONFIG_FOLDER / "tasks" / f"{stem}.yaml", task_id)
    for alias, task_id in ALIASES.items():
        _register(alias, task_files[task_id], task_id)


def _register(task_id: str, path: Path, task: str) -> None:
    gymnasium.register(
        task_id,
        entry_point="wheelleg_gym.envs.single:WheelLegEnv",
        vector_entry_point="wheelleg_gym.envs.vector:WheelLegVectorEnv",
        order_enforce=False,  # the environments check this themselves
        disable_env_checker=True,  # it rejects torch output
        kwargs={"task": task},
    )
    task_files[task_id] = path
