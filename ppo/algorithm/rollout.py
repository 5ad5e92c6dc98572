"""Acting: a fixed number of steps of every robot, written into storage that is allocated once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from ppo.algorithm.networks import ActorCritic, Layers, Network, padded
from wheelleg_gym.acceleration import SideStream
from wheelleg_gym.compilation import Backend, Compiled, inductor
from wheelleg_gym.task.task import StepOutput, Task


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


class Collector:
    """Steps a task that resets in the same step. The critic does not run: it values the whole rollout afterwards."""

    def __init__(self, task: Task, model: ActorCritic, rollout: Rollout, generator: torch.Generator) -> None:
        self._task, self._model, self._rollout, self._generator = task, model, rollout, generator
        self._act: Callable[..., None] = partial(_act, model.actor.network, task.output)
        self._keep: Callable[..., None] = partial(_keep, model.critic, task.output)
        self._keeping = SideStream(task.device)

    def compile(self, backend: Backend = inductor) -> None:
        self._act, self._keep = Compiled(self._act, backend), Compiled(self._keep, backend)

    @torch.no_grad()
    def collect(self) -> None:
        task, model, rollout = self._task, self._model, self._rollout
        layers = model.actor.network.layers(rollout.policy_obs.dtype)
        rollout.action.normal_(generator=self._generator).mul_(model.actor.log_std.exp())
        model.critic.prepare(task.output.critic_obs, rollout.critic_obs[0])
        results = (
            rollout.critic_obs[1:],
            rollout.final_critic_obs,
            rollout.reward,
            rollout.terminated,
            rollout.truncated,
        )
        for step, action in enumerate(rollout.action):
            self._act(layers, rollout.policy_obs[step], rollout.loc[step], action)
            if step:
                self._keeping.join()
            task.step(action)
            with self._keeping.fork():  # the next action does not wait for this
                self._keep(*(result[step] for result in results))
        self._keeping.join()


def _act(actor: Network, output: StepOutput, layers: Layers, policy_obs: Tensor, loc: Tensor, noise: Tensor) -> None:
    """Turns the noise into the action."""
    actor.prepare(output.policy_obs, policy_obs)
    noise.add_(loc.copy_(actor.run(layers, policy_obs)))


def _keep(
    critic: Network,
    output: StepOutput,
    obs: Tensor,
    final: Tensor,
    reward: Tensor,
    terminated: Tensor,
    truncated: Tensor,
) -> None:
    critic.prepare(output.critic_obs, obs)
    critic.prepare(output.final_critic_obs, final)
    reward.copy_(output.reward)
    terminated.copy_(output.terminated)
    truncated.copy_(output.truncated)
