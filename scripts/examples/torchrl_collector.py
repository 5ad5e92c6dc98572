"""Gather batches with a plain TorchRL collector: the start of a learner of your own."""

import argparse

import torch
from tensordict import TensorDictBase
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector

from wheelleg_gym.config.loader import parse_overrides
from wheelleg_gym.envs.torchrl import WheelLegTorchEnv
from wheelleg_gym.errors import exit_on_input_error

STEPS_PER_ITERATION = 24


def main(argv: list[str] | None = None) -> TensorDictBase:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", default="Solenopsis-Flat-v0")
    parser.add_argument("--num_envs", type=int, default=1024)
    parser.add_argument("--iterations", type=int, default=10)
    parser.add_argument("overrides", nargs="*")
    args = parser.parse_args(argv)

    env = WheelLegTorchEnv(args.task, args.num_envs, overrides=parse_overrides(args.overrides))
    env.set_seed(0)
    network = torch.nn.Linear(env.task.policy_obs_size, env.task.num_actions, device=env.device)
    policy = TensorDictModule(network, in_keys=["observation"], out_keys=["action"])
    samples = STEPS_PER_ITERATION * args.num_envs
    collector = Collector(
        env,
        policy,
        frames_per_batch=samples,
        total_frames=args.iterations * samples,
        auto_register_policy_transforms=True,
    )
    for batch in collector:  # (robots, steps); batch["critic_obs"] is there for a value function
        print(f"mean reward {batch['next', 'reward'].mean():.4f}, {batch['next', 'done'].sum()} episodes finished")
    collector.shutdown()
    return batch


if __name__ == "__main__":
    with exit_on_input_error():
        main()
