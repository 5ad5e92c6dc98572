"""A trained policy together with the task to run it on."""

import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import nn

from ppo.algorithm.networks import ActorCritic
from ppo.checkpoint import Checkpoint, damaged, read_checkpoint
from ppo.config import AgentConfig, load_agent, override_agent, split_overrides
from ppo.references import PRETRAINED, find_checkpoint, latest_checkpoint
from wheelleg_gym.build import TaskSpec, load_task
from wheelleg_gym.config.loader import diff_settings, layer_overrides
from wheelleg_gym.config.validation import validate
from wheelleg_gym.errors import InputError
from wheelleg_gym.task.task import Task

SHAPE_SETTINGS = ("actor_hidden_dims", "critic_hidden_dims", "actor_obs_normalization", "critic_obs_normalization")
INTERFACE = ("robot.", "observations.", "actions.", "sim.")  # the settings that give a policy's numbers their meaning


@dataclass(frozen=True, eq=False)
class Policy:
    name: str
    spec: TaskSpec
    actor: nn.Sequential  # float32, on the CPU: from the raw observation to the mean action, normaliser included
    observation_size: int
    path: Path
    iteration: int

    @property
    def run_folder(self) -> Path | None:
        return self.path.parent if latest_checkpoint(self.path.parent) else None

    def check_fits(self, task: Task) -> None:
        """Only a built task knows the size of its observation."""
        check_size(self.path, "policy observations", self.observation_size, task.policy_obs_size)


def load_policy(
    reference: str | Path,
    task: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    allowed_modules: Iterable[str] = (),
) -> Policy:
    """Open a checkpoint, a run folder, `pretrained` or an RSL-RL file, on its own task or on the one given."""
    task_overrides, agent_overrides = split_overrides(overrides or {})
    spec = load_task(task, task_overrides) if task else None
    path = find_checkpoint(reference, spec.name if spec else None)
    checkpoint = read_checkpoint(path)
    if task and spec and spec.name == checkpoint.task_name:  # its file lacks what the training command changed
        trained_with = {key: value for key, value in checkpoint.overrides.items() if key.startswith(INTERFACE)}
        if trained_with:
            allowed_modules = [*spec.modules, *allowed_modules]
            spec = load_task(task, layer_overrides(trained_with, task_overrides))
            spec.check_modules(allowed_modules)
    if spec is None:
        spec = saved_task(checkpoint, path, allowed_modules).with_overrides(task_overrides)
    model = restore_model(checkpoint, path, saved_agent(checkpoint, spec, agent_overrides))
    observation_size, _, num_actions = model.sizes
    check_size(path, "actions", num_actions, spec.robot.actuators.num_actions)
    if task and checkpoint.task and str(reference) != PRETRAINED:
        _note_other_interface(checkpoint, path, spec)
    return Policy(str(reference), spec, model.actor.network.deployable(), observation_size, path, checkpoint.iteration)


def saved_task(checkpoint: Checkpoint, path: Path, allowed_modules: Iterable[str]) -> TaskSpec:
    if checkpoint.task is None:
        raise InputError(f"{path} is an RSL-RL checkpoint, which names no task; give one with --task")
    return TaskSpec.from_dict(checkpoint.task, allowed_modules)


def saved_agent(checkpoint: Checkpoint, spec: TaskSpec, overrides: Mapping[str, Any]) -> AgentConfig:
    """The checkpoint's settings. For RSL-RL's, the task's agent with networks of the checkpoint's shape."""
    if checkpoint.task is None:
        return load_agent(spec.config.agent, {**checkpoint.agent, **overrides})
    return override_agent(validate(AgentConfig, checkpoint.agent), overrides)


def restore_model(checkpoint: Checkpoint, path: Path, agent: AgentConfig) -> ActorCritic:
    """The checkpoint's networks, in float32 on the CPU."""
    settings, weights = agent.model_dump(mode="json"), checkpoint.weights
    for key in SHAPE_SETTINGS:
        if checkpoint.agent.get(key) != settings[key]:
            raise InputError(
                f"{path} has {key} {checkpoint.agent.get(key)} and the agent asks for {settings[key]}; "
                "leave out --agent and that override, or train from scratch"
            )
    try:
        inputs = [weights[f"{network}.linears.0.weight"].shape[1] for network in ("actor.network", "critic")]
        model = ActorCritic(agent, inputs[0], inputs[1], len(weights["actor.log_std"]))
        model.load_state_dict(weights)
    except (IndexError, KeyError, RuntimeError, TypeError):
        raise damaged(path, "its weights do not form an actor and a critic") from None
    return model


def check_size(path: Path, what: str, saved: int, wanted: int) -> None:
    if saved != wanted:
        raise InputError(
            f"{path} has {saved} {what} and the task has {wanted}; "
            "give a task with the robot and the observations that it was trained on"
        )


def _note_other_interface(checkpoint: Checkpoint, path: Path, spec: TaskSpec) -> None:
    """A policy runs without complaint on other gains, signs or scales, and behaves wrongly."""
    assert checkpoint.task
    trained_on = validate(type(spec.config), checkpoint.task.get("config"))
    for key, (old, new) in diff_settings(trained_on, spec.config).items():
        if key.startswith(INTERFACE) and key != "robot.urdf":
            print(f"note: {path} was trained with {key} {old}; the task has {new}", file=sys.stderr)
