"""What the Gymnasium and TorchRL environments share: one task, its checked input and its captured step."""

import secrets
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch

from wheelleg_gym.acceleration import Graphed
from wheelleg_gym.build import TaskSpec, load_task, make_task
from wheelleg_gym.compilation import Compiled
from wheelleg_gym.config.loader import Overrides
from wheelleg_gym.config.validation import check_choice
from wheelleg_gym.errors import InputError
from wheelleg_gym.task.arguments import whole_number
from wheelleg_gym.task.config import MAX_EPISODE_STEPS
from wheelleg_gym.task.task import Autoreset, Task

ACTION_RANGE = 10.0  # the useful range, declared so that algorithms scale to it; only the task's clip is enforced
COMPILE_FROM_ROBOTS = 1024  # smaller batches are for trying things out, where the wait costs more than it saves
RENDER_MODES = ["human", "rgb_array"]
SEEDS = 2**63


class ResetNeeded(InputError, gymnasium.error.ResetNeeded):
    """The environment was used before its first reset."""


class TaskDriver:
    """Results are left in `task.output`, which the next call overwrites; `export` makes a copy to hand out."""

    def __init__(
        self,
        task: str | Path | TaskSpec,
        num_envs: int | None,
        autoreset: Autoreset,
        *,
        backend: str = "builtin",
        device: str | torch.device | None = None,
        overrides: Overrides | None = None,
        output: str = "numpy",
        render_mode: str | None = None,
        compile: bool | None = None,
        max_episode_steps: int | None = None,
    ) -> None:
        check_choice("output", output, ("numpy", "torch"))
        if render_mode is not None:
            check_choice("render_mode", render_mode, RENDER_MODES)
        self.output = output
        self.render_mode = render_mode
        self.spec = task.with_overrides(overrides) if isinstance(task, TaskSpec) else load_task(task, overrides)
        if max_episode_steps is not None:
            steps = whole_number(max_episode_steps, "max_episode_steps", MAX_EPISODE_STEPS)
            self.spec = self.spec.with_overrides({"episode_length_s": steps * self.spec.config.sim.control_period})
        count = self.spec.config.num_envs if num_envs is None else num_envs
        self.task = make_task(self.spec, count, backend, device, seed=secrets.randbelow(SEEDS))
        self.task.autoreset = autoreset
        self._clone: Callable[..., list[torch.Tensor]] = _clone
        on_gpu = self.task.device.type == "cuda"
        if compile or (compile is None and on_gpu and self.task.capturable and count >= COMPILE_FROM_ROBOTS):
            self.task.compile()
            self._clone = Compiled(_clone) if on_gpu else _clone
        self._actions = torch.zeros(count, self.task.num_actions, device=self.task.device)
        self._step = Graphed(
            partial(self.task.step, self._actions), self.task.device, self.task.generators, enabled=self.task.capturable
        )
        self._renderer: Any = None
        self._started = self._closed = False

    def spaces(self) -> tuple[gymnasium.spaces.Box, gymnasium.spaces.Box, gymnasium.spaces.Box]:
        """One robot's action, policy observation and critic observation."""
        task = self.task
        limits = (np.full(task.num_actions, ACTION_RANGE), task.policy_obs_bounds, task.critic_obs_bounds)
        action, policy, critic = (torch.as_tensor(limit, dtype=torch.float32).cpu().numpy() for limit in limits)
        box = gymnasium.spaces.Box
        return box(-action, action), box(-policy, policy), box(-critic, critic)

    def metadata(self) -> dict[str, Any]:
        return {"render_modes": RENDER_MODES, "render_fps": round(1 / self.task.dt), "torch": self.output == "torch"}

    def reset(self, seed: int | None = None, mask: Any = None) -> None:
        self._check_open()
        self.task.reset(mask, None if seed is None else seed % SEEDS)
        self._started = True
        if self.render_mode == "human":
            self.render()

    def step(self, actions: Any, shape: tuple[int, ...]) -> None:
        """Advance with actions that must have the given shape, as a tensor or anything that NumPy takes."""
        self._check_started("step()")
        if made_here := not isinstance(actions, torch.Tensor):  # so the caller cannot change it while it travels
            try:
                actions = torch.from_numpy(np.array(actions, dtype=np.float32, order="C"))
            except (TypeError, ValueError):
                raise InputError(f"actions must be numbers in an array of shape {shape}") from None
        if actions.shape != shape:
            raise InputError(f"actions must have shape {shape}, not {tuple(actions.shape)}")
        with torch.inference_mode():
            self._actions.copy_(actions, non_blocking=made_here)
            self._step()
        if self.render_mode == "human":
            self.render()

    def export(self, *tensors: torch.Tensor) -> list[Any]:
        """Copies in the chosen output type, which no later step changes. NumPy output waits for a GPU just once."""
        if self.output == "torch":
            return self._clone(*tensors)
        if self.task.device.type == "cpu":
            return [tensor.numpy().copy() for tensor in tensors]
        copies = [tensor.to("cpu", non_blocking=True) for tensor in tensors]
        torch.cuda.current_stream(self.task.device).synchronize()
        return [copy.numpy() for copy in copies]

    def render(self) -> Any:
        if self.render_mode is None:
            gymnasium.logger.warn('render() shows nothing unless the environment is made with render_mode="rgb_array"')
            return None
        self._check_started("render()")
        if self._renderer is None:
            from wheelleg_gym.render import make_renderer

            self._renderer = make_renderer(self.task, self.render_mode)
        return self._renderer.render()

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        self._step.invalidate()
        try:
            if self._renderer is not None:
                self._renderer.close()
        finally:
            self.task.sim.close()

    def _check_open(self) -> None:
        if self._closed:
            raise InputError("the environment is closed; make a new one")

    def _check_started(self, action: str) -> None:
        self._check_open()
        if not self._started:
            raise ResetNeeded(f"call reset() before {action}")


def _clone(*tensors: torch.Tensor) -> list[torch.Tensor]:
    """Compiled, this is one kernel."""
    return [tensor.clone() for tensor in tensors]


class Commandable:
    """Lets the caller of an environment drive the robots."""

    task: Task

    def set_command(self, vx: Any = 0.0, vy: Any = 0.0, yaw_rate: Any = 0.0, mask: Any = None) -> None:
        """Hold a command (m/s and rad/s, body frame) until `clear_command`, through resets too.

        Each value is a number, or one number per robot; a boolean `mask` picks robots. The next observation shows it.
        """
        self.task.set_command(vx, vy, yaw_rate, mask)

    def clear_command(self, mask: Any = None) -> None:
        """Go back to the task's random commands."""
        self.task.clear_command(mask)
