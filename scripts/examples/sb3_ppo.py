"""Train with Stable-Baselines3, all robots in one simulator."""

import argparse
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv, VecMonitor

from wheelleg_gym.config.loader import parse_overrides
from wheelleg_gym.envs.vector import WheelLegVectorEnv
from wheelleg_gym.errors import exit_on_input_error

STEPS_PER_ITERATION = 24


class BatchedVecEnv(VecEnv):
    """A Gymnasium vector environment with same-step autoreset, under Stable-Baselines3's own vector API."""

    def __init__(self, envs: gymnasium.vector.VectorEnv) -> None:
        self.envs = envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> np.ndarray:
        observations, _ = self.envs.reset(seed=self._seeds[0])
        self._reset_seeds()
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self.actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        observations, rewards, terminated, truncated, info = self.envs.step(self.actions)
        done = terminated | truncated
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for robot in np.flatnonzero(done):
            infos[robot] = {"terminal_observation": info["final_obs"][robot], "TimeLimit.truncated": truncated[robot]}
        return observations, rewards, done, infos

    def close(self) -> None:
        self.envs.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.envs, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self.envs, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        result = getattr(self.envs, method_name)(*args, **kwargs)
        return [result for _ in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


def main(argv: list[str] | None = None) -> PPO:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", default="Solenopsis-Flat-v0")
    parser.add_argument("--num_envs", type=int, default=1024)
    parser.add_argument("--iterations", type=int, default=300)
    parser.add_argument("overrides", nargs="*")
    args = parser.parse_args(argv)

    envs = WheelLegVectorEnv(args.task, args.num_envs, "same_step", overrides=parse_overrides(args.overrides))
    samples = STEPS_PER_ITERATION * args.num_envs
    model = PPO(
        "MlpPolicy",
        VecMonitor(BatchedVecEnv(envs)),
        n_steps=STEPS_PER_ITERATION,
        batch_size=samples // 4,
        n_epochs=5,
        learning_rate=1e-3,
        ent_coef=0.01,
        policy_kwargs={"net_arch": [128, 128]},
        seed=0,
        verbose=1,
    )
    model.learn(args.iterations * samples)
    envs.close()
    return model


if __name__ == "__main__":
    with exit_on_input_error():
        main()
