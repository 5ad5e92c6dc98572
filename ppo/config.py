"""The agent's settings. `configs/agents/published.yaml` holds the values that other files extend."""

import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from wheelleg_gym.config.loader import load_settings, with_overrides
from wheelleg_gym.config.settings import Settings
from wheelleg_gym.config.validation import suggest
from wheelleg_gym.errors import InputError
from wheelleg_gym.registry import CONFIG_FOLDER

Activation = Literal["elu", "relu", "tanh"]
HiddenDims = Annotated[tuple[Annotated[int, Field(ge=1, le=8192)], ...], Field(max_length=16)]
Switch = bool | Literal["auto"]


class AgentConfig(Settings):
    seed: int = Field(ge=0, lt=2**63)
    save_interval: PositiveInt
    num_envs: PositiveInt | None = None  # these two replace the task's
    max_iterations: PositiveInt | None = None

    actor_hidden_dims: HiddenDims
    critic_hidden_dims: HiddenDims
    activation: Activation
    init_noise_std: PositiveFloat
    wheel_noise_std: NonNegativeFloat = 0.0  # a floor, which sinks to nothing
    wheel_noise_iterations: PositiveInt = 400
    final_noise_std: PositiveFloat | None = None  # a ceiling sinks to this from `init_noise_std`
    final_noise_iterations: PositiveInt = 200
    actor_obs_normalization: bool
    critic_obs_normalization: bool

    num_steps_per_env: int = Field(ge=1, le=4096)
    gamma: float = Field(ge=0, le=1)
    lam: float = Field(ge=0, le=1)

    num_learning_epochs: int = Field(ge=1, le=100)
    num_mini_batches: int = Field(ge=1, le=1024)
    clip_param: float = Field(gt=0, lt=1)
    use_clipped_value_loss: bool
    value_loss_coef: NonNegativeFloat
    entropy_coef: NonNegativeFloat
    max_grad_norm: PositiveFloat

    learning_rate: PositiveFloat
    schedule: Literal["adaptive", "fixed"]
    desired_kl: PositiveFloat

    fault_patience: PositiveInt = 10  # iterations in a row with a fault from one source that stop the run
    cuda_graphs: Switch = "auto"
    bfloat16: Switch = "auto"
    compile: Switch = "auto"


class _Prefixed(Settings):
    """Lets an error name a key as the user typed it."""

    agent: AgentConfig


def load_agent(name: str, overrides: Mapping[str, Any] | None = None) -> AgentConfig:
    """Read a packaged agent by its name, or a file by its path."""
    packaged = {path.stem: path for path in sorted((CONFIG_FOLDER / "agents").glob("*.yaml"))}
    if name not in packaged and not os.path.isfile(os.path.expanduser(name)):
        raise InputError(f"the agent {name!r} is neither packaged nor a file; {suggest(name, packaged)}")
    return override_agent(load_settings(AgentConfig, packaged.get(name, name)), overrides or {})


def override_agent(agent: AgentConfig, overrides: Mapping[str, Any]) -> AgentConfig:
    return with_overrides(_Prefixed(agent=agent), {f"agent.{key}": value for key, value in overrides.items()}).agent


def split_overrides(overrides: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The task's overrides, and the agent's without their `agent.` prefix."""
    task = {key: value for key, value in overrides.items() if not key.startswith("agent.")}
    return task, {key.removeprefix("agent."): value for key, value in overrides.items() if key not in task}
