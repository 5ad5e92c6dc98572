"""Many robots in one simulator, as a TorchRL environment."""

from pathlib import Path
from typing import Any

import gymnasium
import torch
from tensordict import TensorDict, TensorDictBase
from tensordict.utils import expand_as_right
from torchrl.data import Bounded, Categorical, Composite, Unbounded
from torchrl.envs import EnvBase

from wheelleg_gym.build import TaskSpec
from wheelleg_gym.envs.driver import Commandable, TaskDriver


class WheelLegTorchEnv(Commandable, EnvBase):
    """A batch with the keys `observation` and `critic_obs`. The keywords are `TaskDriver`'s.

    The task restarts finished robots inside its captured step. TorchRL sees their final observations, and the
    partial reset that it then asks for only has to hand over the first ones.
    """

    @torch.inference_mode(False)  # later calls write to its tensors in any mode
    def __init__(self, task: str | Path | TaskSpec, num_envs: int | None = None, **keywords: Any) -> None:
        driver = TaskDriver(task, num_envs, "same_step", output="torch", **keywords)
        super().__init__(device=driver.task.device, batch_size=torch.Size([driver.task.num_envs]))
        self.driver = driver
        self.task = driver.task
        action, policy, critic = (self._bounded(space) for space in driver.spaces())
        column = torch.Size([*self.batch_size, 1])
        flag = Categorical(2, shape=column, dtype=torch.bool, device=self.device)
        self.action_spec = action
        self.observation_spec = Composite(observation=policy, critic_obs=critic, shape=self.batch_size)
        self.reward_spec = Unbounded(shape=column, device=self.device)
        self.done_spec = Composite(done=flag, terminated=flag.clone(), truncated=flag.clone(), shape=self.batch_size)
        self._pending_seed: int | None = None
        self._restarted = torch.zeros(self.batch_size, dtype=torch.bool, device=self.device)

    def render(self) -> Any:
        return self.driver.render()

    def close(self, *, raise_if_closed: bool = True) -> None:
        self.driver.close()
        super().close(raise_if_closed=raise_if_closed)

    def step_and_maybe_reset(self, tensordict: TensorDictBase) -> tuple[TensorDictBase, TensorDictBase]:
        """As TorchRL's, which would wait for the GPU to learn whether a robot finished."""
        if self._pending_seed is not None:
            return super().step_and_maybe_reset(tensordict)
        tensordict = self.step(tensordict if tensordict.device == self.device else tensordict.to(self.device))
        self._restarted.zero_()
        # As a reset does, clear all else that a finished robot carries along: its flags, or a policy's memory.
        done, carried = self.task.output.done, self._step_mdp(tensordict).exclude("observation", "critic_obs")
        carried = carried.apply(lambda value: value.masked_fill(expand_as_right(done, value), 0))
        return tensordict, carried.update(self._observations())

    def _step(self, tensordict: TensorDictBase) -> TensorDictBase:
        self.driver.step(tensordict.get("action"), (*self.batch_size, self.task.num_actions))
        output = self.task.output
        self._restarted.copy_(output.done)
        done = output.done[:, None].clone()
        return self._pack(
            observation=torch.where(done, output.final_policy_obs, output.policy_obs),
            critic_obs=torch.where(done, output.final_critic_obs, output.critic_obs),
            reward=output.reward[:, None].clone(),
            terminated=output.terminated[:, None].clone(),
            truncated=output.truncated[:, None].clone(),
            done=done,
        )

    def _reset(self, tensordict: TensorDictBase | None = None, **kwargs: Any) -> TensorDictBase:
        requested = None if tensordict is None else tensordict.get("_reset", None)
        if requested is None or (self._pending_seed is not None and requested.all()):
            self.driver.reset(self._pending_seed)
            self._pending_seed = None
            self._restarted.zero_()
        else:
            requested = requested.reshape(self.batch_size)
            if (remaining := requested & ~self._restarted).any():
                self.driver.reset(mask=remaining)
            self._restarted &= ~requested
        return self._observations()

    def _observations(self) -> TensorDict:
        output = self.task.output
        return self._pack(observation=output.policy_obs.clone(), critic_obs=output.critic_obs.clone())

    def _set_seed(self, seed: int | None) -> None:
        """A seed restarts everything, so it waits for the next full reset."""
        self._pending_seed = seed

    def _pack(self, **tensors: torch.Tensor) -> TensorDict:
        return TensorDict(tensors, batch_size=self.batch_size, device=self.device)

    def _bounded(self, space: gymnasium.spaces.Box) -> Bounded:
        limit = torch.as_tensor(space.high, device=self.device).expand(*self.batch_size, -1)
        return Bounded(-limit, limit, shape=limit.shape, device=self.device)
