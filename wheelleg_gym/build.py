"""From a task id or file to a running task."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

import numpy as np
import torch

from wheelleg_gym.config import loader
from wheelleg_gym.config.extensions import named_modules
from wheelleg_gym.config.validation import check_choice, validate
from wheelleg_gym.errors import InputError
from wheelleg_gym.kernels import start_warp
from wheelleg_gym.registry import ALIASES, task_files
from wheelleg_gym.resources import check_capacity, choose_device
from wheelleg_gym.robot.assembly import assemble_robot
from wheelleg_gym.robot.model import Robot, RobotModel
from wheelleg_gym.robot.storage import model_from_dict, model_to_dict
from wheelleg_gym.robot.urdf import load_model
from wheelleg_gym.sim.config import Backend
from wheelleg_gym.sim.isaaclab.launch import check_installed, open_simulator
from wheelleg_gym.sim.protocol import Scene, Simulator
from wheelleg_gym.task.config import TaskConfig
from wheelleg_gym.task.task import Task
from wheelleg_gym.terrain.config import HeightMap
from wheelleg_gym.terrain.generator import generate_terrain
from wheelleg_gym.terrain.height_maps import read_height_maps
from wheelleg_gym.terrain.model import Terrain

# Robot settings that act on a parsed model, so that changing them needs no URDF.
_ASSEMBLY_SETTINGS = {"actuators", "default_joint_pos", "joint_signs", "root_height"}


@dataclass(frozen=True, eq=False)
class TaskSpec:
    """A task's settings together with what its files held, so that it can be rebuilt without them."""

    name: str
    config: TaskConfig
    model: RobotModel
    height_maps: Mapping[str, np.ndarray]  # by the path in the settings

    @cached_property
    def robot(self) -> Robot:
        return assemble_robot(self.model, self.config.robot)

    @cached_property
    def terrain(self) -> Terrain:
        return generate_terrain(self.config.terrain, self.height_maps)

    @property
    def modules(self) -> set[str]:
        """The user's modules that running this task imports."""
        return named_modules([value for key, value in loader.to_plain(self.config).items() if key != "robot"])

    def with_overrides(self, overrides: loader.Overrides | None) -> "TaskSpec":
        if not overrides:
            return self
        config = loader.with_overrides(self.config, overrides)
        changed = {key.partition(".")[0] for key in loader.diff_settings(self.config.robot, config.robot)}
        is_current = changed <= _ASSEMBLY_SETTINGS and "robot.urdf" not in overrides  # the file may have been edited
        model = self.model if is_current else load_model(config.robot)
        return TaskSpec(self.name, config, model, _height_maps(config, self.height_maps))

    def to_dict(self) -> dict[str, Any]:
        """Plain values and tensors, which `torch.load(weights_only=True)` accepts."""
        return {
            "name": self.name,
            "config": loader.to_plain(self.config),
            "model": model_to_dict(self.model),
            "height_maps": {path: torch.tensor(heights) for path, heights in self.height_maps.items()},
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any], allowed_modules: Iterable[str] = ()) -> "TaskSpec":
        """Rebuild a saved task. Importing runs code, so each module that it names must be in `allowed_modules`."""
        try:
            config = validate(TaskConfig, data["config"])
            height_maps = {file: data["height_maps"][file].cpu().numpy() for file in _height_map_files(config)}
            spec = cls(str(data["name"]), config, model_from_dict(data["model"]), height_maps)
        except InputError:
            raise
        except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"the saved task is damaged ({type(error).__name__}: {error})") from None
        spec.check_modules(allowed_modules)
        return spec

    def check_modules(self, allowed_modules: Iterable[str]) -> None:
        """Refuse saved settings that would import any other module."""
        if unknown := sorted(self.modules - set(allowed_modules)):
            raise InputError(
                f"the saved task runs code from {', '.join(unknown)}; if you trust that code, "
                f"give the task's YAML file with --task, or pass --allow_module {' --allow_module '.join(unknown)}"
            )


def load_task(id_or_path: str | Path, overrides: loader.Overrides | None = None) -> TaskSpec:
    path = loader.find_file(id_or_path)
    config = loader.load_settings(TaskConfig, path, overrides)
    given = str(id_or_path).removeprefix("wheelleg_gym:")
    name = ALIASES.get(given, given) if given in task_files else path.stem
    return TaskSpec(name, config, load_model(config.robot), read_height_maps(config.terrain))


def make_scene(spec: TaskSpec, num_envs: int, device: str | torch.device | None = None) -> Scene:
    if (dtype := torch.get_default_dtype()) != torch.float32:
        raise InputError(f"PyTorch's default dtype is {dtype}; tasks need torch.set_default_dtype(torch.float32)")
    chosen = choose_device(device)
    check_capacity(num_envs, len(spec.model.links), chosen)
    return Scene(spec.robot, spec.terrain, spec.config.sim, int(num_envs), chosen, spec.config.track_links)


def check_backend(backend: str) -> None:
    """Refuse a simulator that is unknown or not installed."""
    check_choice("backend", backend, get_args(Backend))
    if backend == "isaaclab":
        check_installed("isaaclab")


def make_simulator(scene: Scene, backend: str = "builtin") -> Simulator:
    """Each engine is imported only when it is asked for."""
    check_backend(backend)
    if backend == "isaaclab":
        return open_simulator(scene)
    start_warp()
    if backend == "mujoco":
        from wheelleg_gym.sim.mujoco.simulator import MujocoSimulator

        return MujocoSimulator(scene)
    from wheelleg_gym.sim.builtin.simulator import BuiltinSimulator

    return BuiltinSimulator(scene)


@torch.inference_mode(False)  # tensors made in that mode could not be updated outside it
def make_task(
    spec: TaskSpec,
    num_envs: int,
    backend: str = "builtin",
    device: str | torch.device | None = None,
    seed: int = 0,
    evaluation: bool = False,
) -> Task:
    check_backend(backend)
    if device is None and backend == "mujoco":  # its physics runs there
        device = "cpu"
    sim = make_simulator(make_scene(spec, num_envs, device), backend)
    try:
        return Task(spec.config, sim, seed, evaluation)
    except BaseException:
        sim.close()  # Isaac Lab allows only one open scene
        raise


def _height_map_files(config: TaskConfig) -> list[str]:
    return [kind.file for kind in config.terrain.kinds if isinstance(kind, HeightMap)]


def _height_maps(config: TaskConfig, known: Mapping[str, np.ndarray]) -> Mapping[str, np.ndarray]:
    files = _height_map_files(config)
    return {file: known[file] for file in files} if known.keys() >= set(files) else read_height_maps(config.terrain)
