"""Bounds on the action noise that move as training goes on. Between them, PPO learns it."""

import math

import torch
from torch import Tensor

from ppo.config import AgentConfig


def bound_noise(log_std: Tensor, is_wheel: Tensor, agent: AgentConfig, iteration: int) -> None:
    """In place. Where the two cross, the floor wins."""
    # Noise shakes scrubbing wheels loose. A policy that has come to rely on that falls when it runs without any.
    if agent.final_noise_std is not None:
        left = max(0.0, 1.0 - iteration / agent.final_noise_iterations)
        log_std.clamp_(max=math.log(left * agent.init_noise_std + (1.0 - left) * agent.final_noise_std))
    # A skid turn begins only at a large difference in wheel speed, which timid noise never finds.
    floor = agent.wheel_noise_std * (1.0 - iteration / agent.wheel_noise_iterations)
    if floor > 0.0:
        log_std.copy_(torch.where(is_wheel, log_std.clamp(min=math.log(floor)), log_std))
