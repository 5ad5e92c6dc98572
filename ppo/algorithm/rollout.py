"""Acting: a fixed number of steps of every robot, written into storage that is allocated once."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ppo.algorithm.networks import ActorCritic, padded
from wheelleg_gym.task.task import Task


@dataclass(frozen=True, eq=False)
class Rollout:
    """Tensors of shape (steps, robots, ...). Observations are as `Network.prepare` leaves them."""

    policy_obs: Tensor
    critic_obs: Tensor  # one step more: what follows the last action
    final_critic_obs: Tensor  # valid where an episode ended
    loc: Tensor  # the mean that each action was drawn round
    action: Tensor  # unclipped
    reward: Tensor
    terminated: Tensor
    truncated: Tensor

    @classmethod
    def allocate(cls, model: ActorCritic, steps: int, robots: int, dtype: torch.dtype) -> "Rollout":
        policy_size, critic_size, actions = model.sizes

        def zeros(*size: int, steps: int = steps, dtype: torch.dtype = torch.float32) -> Tensor:
            return torch.zeros(steps, robots, *size, dtype=dtype, device=model.actor.log_std.device)

        return cls(
            policy_obs=zeros(padded(policy_size), dtype=dtype),
            critic_obs=zeros(padded(critic_size), steps=steps + 1, dtype=dtype),
            final_critic_obs=zeros(padded(critic_size), dtype=dtype),
            loc=zeros(actions),
            action=zeros(actions),
            reward=zeros(),
            terminated=zeros(dtype=torch.bool),
            truncated=zeros(dtype=torch.bool),
        )


@torch.no_grad()
def collect(task: Task, model: ActorCritic, rollout: Rollout, generator: torch.Generator) -> None:
    """Step a task that resets in the same step. The critic does not run: it values the whole rollout afterwards."""
    actor, critic, output = model.actor.network, model.critic, task.output
    layers = actor.layers(rollout.policy_obs.dtype)
    rollout.action.normal_(generator=generator).mul_(model.actor.log_std.exp())
    for step, action in enumerate(rollout.action):
        actor.prepare(output.policy_obs, rollout.policy_obs[step])
        critic.prepare(output.critic_obs, rollout.critic_obs[step])
        rollout.loc[step] = actor.run(layers, rollout.policy_obs[step])
        task.step(action.add_(rollout.loc[step]))
        critic.prepare(output.final_critic_obs, rollout.final_critic_obs[step])
        rollout.reward[step] = output.reward
        rollout.terminated[step] = output.terminated
        rollout.truncated[step] = output.truncated
    critic.prepare(output.critic_obs, rollout.critic_obs[-1])
