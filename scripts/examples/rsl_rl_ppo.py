"""Train with RSL-RL 5.5 or 6. Its checkpoints open in `ppo.evaluate`, `ppo.play` and `ppo.export`, given `--task`."""

import argparse
from datetime import datetime
from typing import Any

import torch
from rsl_rl.env import VecEnv
from rsl_rl.runners import OnPolicyRunner
from tensordict import TensorDict

from wheelleg_gym.config.loader import parse_overrides, to_plain
from wheelleg_gym.envs.vector import WheelLegVectorEnv
from wheelleg_gym.errors import exit_on_input_error

STEPS_PER_ITERATION = 24


class RslRlEnv(VecEnv):
    """A vector environment with same-step autoreset and torch output, as RSL-RL wants it."""

    def __init__(self, envs: WheelLegVectorEnv, seed: int) -> None:
        self.envs, task = envs, envs.task
        self.num_envs, self.num_actions, self.device = task.num_envs, task.num_actions, task.device
        self.max_episode_length, self.episode_length_buf = task.max_episode_length, task.episode_length
        self.cfg = to_plain(task.config)
        self.steps = 0
        self.keep_observations(*envs.reset(seed=seed))
        task.init_at_random_ep_len()  # so that the robots do not all time out together

    def keep_observations(self, observations: torch.Tensor, info: dict[str, Any]) -> None:
        self.observations = TensorDict({"policy": observations, "critic": info["critic_obs"]}, [self.num_envs])

    def get_observations(self) -> TensorDict:
        return self.observations

    def step(self, actions: torch.Tensor) -> tuple[TensorDict, torch.Tensor, torch.Tensor, dict[str, Any]]:
        observations, rewards, terminated, truncated, info = self.envs.step(actions)
        self.keep_observations(observations, info)
        extras = {"time_outs": truncated}
        self.steps += 1
        if self.steps % STEPS_PER_ITERATION == 0:  # reading the logs waits for the GPU
            extras["log"] = self.envs.task.pop_logs()
        return self.observations, rewards, terminated | truncated, extras


def runner_settings() -> dict[str, Any]:
    network = {"class_name": "MLPModel", "hidden_dims": [512, 256, 128], "activation": "elu"}
    return {
        "num_steps_per_env": STEPS_PER_ITERATION,
        "save_interval": 100,
        "obs_groups": {"actor": ["policy"], "critic": ["critic"]},
        "actor": network | {"distribution_cfg": {"class_name": "GaussianDistribution", "std_type": "log"}},
        "critic": network,
        "algorithm": {"class_name": "PPO", "entropy_coef": 0.01, "rnd_cfg": None, "symmetry_cfg": None},
    }


def main(argv: list[str] | None = None) -> OnPolicyRunner:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", default="Solenopsis-Flat-v0")
    parser.add_argument("--num_envs", type=int, default=1024)
    parser.add_argument("--iterations", type=int, default=300)
    parser.add_argument("--log_dir", default=f"logs/rsl_rl/{datetime.now():%Y-%m-%d_%H-%M-%S}")
    parser.add_argument("overrides", nargs="*")
    args = parser.parse_args(argv)

    overrides = parse_overrides(args.overrides)
    envs = WheelLegVectorEnv(args.task, args.num_envs, "same_step", output="torch", overrides=overrides)
    torch.manual_seed(0)
    runner = OnPolicyRunner(RslRlEnv(envs, seed=0), runner_settings(), args.log_dir, str(envs.task.device))
    runner.learn(args.iterations)
    envs.close()
    return runner


if __name__ == "__main__":
    with exit_on_input_error():
        main()
