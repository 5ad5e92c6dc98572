"""One robot as a `gymnasium.Env`."""

from pathlib import Path
from typing import Any

import gymnasium
from gymnasium.utils import EzPickle
from torch import Tensor

from wheelleg_gym.build import TaskSpec
from wheelleg_gym.envs.driver import RENDER_MODES, Commandable, TaskDriver
from wheelleg_gym.errors import InputError


class WheelLegEnv(Commandable, gymnasium.Env, EzPickle):
    """Observations are the policy's; `info["critic_obs"]` has the critic's. The keywords are `TaskDriver`'s."""

    metadata = {"render_modes": RENDER_MODES}  # noqa: RUF012

    def __init__(self, task: str | Path | TaskSpec, **keywords: Any) -> None:
        if "num_envs" in keywords:
            raise InputError("gymnasium.make gives one robot; for num_envs, call gymnasium.make_vec")
        EzPickle.__init__(self, task, **keywords)
        self.driver = TaskDriver(task, 1, "disabled", **keywords)
        self.task = self.driver.task
        self.action_space, self.observation_space, self.critic_observation_space = self.driver.spaces()
        self.metadata = self.driver.metadata()
        self.render_mode = self.driver.render_mode
        self._action_shape = (self.task.num_actions,)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.driver.reset(seed)
        return self._observation()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self.driver.step(action, self._action_shape)
        output = self.task.output
        observation, info, reward, terminated, truncated = self._observation(
            output.reward, output.terminated, output.truncated
        )
        return observation, reward.item(), terminated.item(), truncated.item(), info

    def render(self) -> Any:
        return self.driver.render()

    def close(self) -> None:
        self.driver.close()

    def _observation(self, *others: Tensor) -> Any:
        """The observation, the info, and copies of the other tensors."""
        policy, critic, *copies = self.driver.export(self.task.output.policy_obs, self.task.output.critic_obs, *others)
        return policy[0], {"critic_obs": critic[0]}, *copies
