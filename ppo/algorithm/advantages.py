"""Values, advantages and returns for a rollout."""

import torch
from tensordict import TensorDict
from torch import Tensor
from torchrl.objectives.value import GAE

from ppo.algorithm.networks import Network
from ppo.algorithm.rollout import Rollout
from ppo.algorithm.tuning import rows_at_once
from ppo.ranks import Ranks


def make_estimator(gamma: float, lam: float, device: torch.device) -> GAE:
    # The vectorised form depends on where episodes end, so it waits for the GPU.
    return GAE(gamma=gamma, lmbda=lam, value_network=None, vectorized=False, time_dim=0, device=device)


@torch.no_grad()
def estimate_returns(estimator: GAE, critic: Network, rollout: Rollout) -> TensorDict:
    """`state_value`, `advantage` and `value_target`, each (steps, robots, 1). A time-out is worth its final state."""
    values = _values(critic, rollout.critic_obs)
    terminated, truncated = rollout.terminated.unsqueeze(-1), rollout.truncated.unsqueeze(-1)
    if values.is_cuda:  # valuing every row is cheaper than waiting to learn which ones count
        next_values = torch.where(truncated, _values(critic, rollout.final_critic_obs), values[1:])
    else:
        next_values = values[1:].clone()
        next_values[rollout.truncated] = critic(rollout.final_critic_obs[rollout.truncated])
    following = {
        "state_value": next_values,
        "reward": rollout.reward.unsqueeze(-1),
        "done": terminated | truncated,
        "terminated": terminated,
    }
    steps = TensorDict({"state_value": values[:-1], "next": following}, rollout.reward.shape)
    return estimator(steps).select("state_value", "advantage", "value_target")


def standardize(advantage: Tensor, ranks: Ranks) -> Tensor:
    """By the mean and sample standard deviation over all ranks."""
    mean, variance, count = ranks.moments(advantage.flatten())
    return (advantage - mean) / ((variance * (count / (count - 1))).sqrt() + 1e-8)


def _values(critic: Network, prepared: Tensor) -> Tensor:
    rows = prepared.flatten(0, 1)
    pieces = rows.split(rows_at_once(rows.device, len(rows)))
    return torch.cat([critic(piece) for piece in pieces]).unflatten(0, prepared.shape[:2])
