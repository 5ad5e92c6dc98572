"""Many robots in one simulator, as a `gymnasium.vector.VectorEnv`."""

from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from gymnasium.utils import EzPickle
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from wheelleg_gym.build import TaskSpec
from wheelleg_gym.config.validation import check_choice
from wheelleg_gym.envs.driver import RENDER_MODES, Commandable, TaskDriver
from wheelleg_gym.errors import InputError
from wheelleg_gym.task.task import Autoreset

_MODES = {name: mode for mode in AutoresetMode for name in (mode.name.lower(), mode.value)}


class WheelLegVectorEnv(Commandable, VectorEnv, EzPickle):
    """Observations are the policy's; `info["critic_obs"]` has the critic's. The other keywords are `TaskDriver`'s."""

    metadata = {"render_modes": RENDER_MODES, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        task: str | Path | TaskSpec,
        num_envs: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **keywords: Any,
    ) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            check_choice("autoreset_mode", autoreset_mode, _MODES)
            autoreset_mode = _MODES[autoreset_mode]
        self.autoreset_mode = autoreset_mode
        EzPickle.__init__(self, task, num_envs, autoreset_mode, **keywords)
        self.driver = TaskDriver(task, num_envs, cast(Autoreset, autoreset_mode.name.lower()), **keywords)
        self.task = self.driver.task
        self.num_envs = self.task.num_envs
        action_space, observation_space, self.single_critic_observation_space = self.driver.spaces()
        self.single_action_space, self.single_observation_space = action_space, observation_space
        self.action_space = batch_space(action_space, self.num_envs)
        self.observation_space = batch_space(observation_space, self.num_envs)
        self.metadata = self.driver.metadata() | {"autoreset_mode": autoreset_mode}
        self.render_mode = self.driver.render_mode
        self._action_shape = (self.num_envs, self.task.num_actions)

    def reset(
        self, *, seed: int | list[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Reset every robot, or those in `options["reset_mask"]`."""
        if isinstance(seed, list | tuple):
            seed = self._joint_seed(seed)
        super().reset(seed=seed)
        self.driver.reset(seed, (options or {}).get("reset_mask"))
        return self._observation()

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        self.driver.step(actions, self._action_shape)
        output = self.task.output
        observation, info, reward, terminated, truncated = self._observation(
            output.reward, output.terminated, output.truncated
        )
        # With torch output the entries are always there: asking whether a robot finished would wait for the GPU.
        is_torch = self.driver.output == "torch"
        if self.autoreset_mode is AutoresetMode.SAME_STEP and (is_torch or terminated.any() or truncated.any()):
            done = terminated | truncated
            info["final_obs"], critic = self.driver.export(output.final_policy_obs, output.final_critic_obs)
            info["final_info"] = {"critic_obs": critic, "_critic_obs": done}
            info["_final_obs"] = info["_final_info"] = done
        return observation, reward, terminated, truncated, info

    def render(self) -> Any:
        """One picture of the shared scene, in a tuple as the vector API has it."""
        frame = self.driver.render()
        return None if frame is None else (frame,)

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "driver"):  # Gymnasium also closes an environment whose construction failed
            self.driver.close()

    def __setstate__(self, state: dict[str, Any]) -> None:
        """`EzPickle` would copy a temporary environment, which Gymnasium 1.2 closes when it is dropped."""
        WheelLegVectorEnv.__init__(self, *state["_ezpickle_args"], **state["_ezpickle_kwargs"])

    def _observation(self, *others: torch.Tensor) -> Any:
        """The observations, the info, and copies of the other tensors."""
        output = self.task.output
        policy, critic, everyone, *copies = self.driver.export(
            output.policy_obs, output.critic_obs, self.task.batch.everyone, *others
        )
        return policy, {"critic_obs": critic, "_critic_obs": everyone}, *copies

    def _joint_seed(self, seeds: list[int]) -> int | None:
        """The robots share one random stream, so a seed for each becomes a seed for all."""
        if len(seeds) == self.num_envs and all(seed is None for seed in seeds):
            return None
        if len(seeds) != self.num_envs or not all(isinstance(seed, int) and seed >= 0 for seed in seeds):
            raise InputError(f"seed must be one whole number from 0 up, or a list of {self.num_envs} of them")
        return int(np.random.SeedSequence(seeds).generate_state(1, np.uint64)[0])
