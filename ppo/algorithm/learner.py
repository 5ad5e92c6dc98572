"""One PPO update, from a rollout to new weights. It runs eagerly as written, and never waits for the GPU."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from tensordict import TensorDict
from torch import Tensor, nn

from ppo.algorithm.advantages import estimate_returns, make_estimator, standardize
from ppo.algorithm.networks import ActorCritic
from ppo.algorithm.objective import Objective
from ppo.algorithm.optimizer import Optimizer
from ppo.algorithm.rollout import Rollout
from ppo.algorithm.tuning import rows_at_once
from ppo.config import AgentConfig
from ppo.ranks import Ranks
from wheelleg_gym.acceleration import SideStream
from wheelleg_gym.compilation import Backend, Compiled, inductor

Gradient = Callable[..., tuple[list[Tensor], Tensor]]  # of each parameter, and the measures

INDUCTOR = partial(inductor, unroll_reductions_threshold=64)  # one kernel then adds up all parts of a layer's gradient
MEASURES = ("Loss/surrogate", "Loss/kl", "Loss/value_function")
TAGS = (
    *MEASURES,
    "Loss/entropy",
    "Loss/learning_rate",
    "Policy/mean_noise_std",
    "Faults/actor_gradient",
    "Faults/critic_gradient",
)


class Learner:
    def __init__(self, model: ActorCritic, agent: AgentConfig, ranks: Ranks, generator: torch.Generator) -> None:
        self.model = model
        self.optimizer = Optimizer(model, agent)
        self._agent, self._ranks, self.generator = agent, ranks, generator
        self._estimator = make_estimator(agent.gamma, agent.lam, ranks.device)
        self._objective = Objective(model, agent)
        self._actor_gradient: Gradient = partial(_gradient, model.actor, self._objective.actor_loss)
        self._critic_gradient: Gradient = partial(_gradient, model.critic, self._objective.critic_loss)
        self._step: Callable[[Tensor, Tensor], None] = self.optimizer.step
        self._take_rows: Callable[[TensorDict, Tensor], TensorDict] = TensorDict.__getitem__
        self._critic_stream = SideStream(ranks.device)

    def compile(self, backend: Backend = INDUCTOR) -> None:
        """Fuse the small kernels round the matrix products, and on a GPU the activations into them."""
        if self._ranks.device.type == "cuda":
            self.model.actor.network.fuse()
            self.model.critic.fuse()
        self._actor_gradient = Compiled(self._actor_gradient, backend)
        self._critic_gradient = Compiled(self._critic_gradient, backend)
        self._step, self._take_rows = Compiled(self._step, backend), Compiled(self._take_rows, backend)

    def learn(self, rollout: Rollout) -> Tensor:
        """Returns the value of each of `TAGS`."""
        actor, optimizer = self.model.actor, self.optimizer
        old_scale = actor.log_std.detach().exp()
        minibatches = self._shuffle(self._make_batch(rollout, old_scale))
        optimizer.faults.zero_()
        measures = [
            self._descend(pieces, old_scale) for _ in range(self._agent.num_learning_epochs) for pieces in minibatches
        ]
        with torch.no_grad():
            self._update_normalizers(rollout)
            state = torch.stack([actor.entropy(), optimizer.rate, actor.log_std.exp().mean()])
            return torch.cat([torch.stack(measures).mean(0), state, optimizer.faults])

    def _make_batch(self, rollout: Rollout, old_scale: Tensor) -> TensorDict:
        batch = estimate_returns(self._estimator, self.model.critic, rollout)
        batch["advantage"] = standardize(batch["advantage"], self._ranks)
        batch["policy_obs"], batch["critic_obs"] = rollout.policy_obs, rollout.critic_obs[:-1]
        batch["action"], batch["old_loc"] = rollout.action, rollout.loc
        batch["action_log_prob"] = self._objective.log_prob(rollout.loc, old_scale, rollout.action)
        return batch.reshape(-1)

    def _shuffle(self, batch: TensorDict) -> list[list[TensorDict]]:
        """The minibatches that every epoch reuses, each in the pieces that the device takes at once."""
        device, count = self._ranks.device, self._agent.num_mini_batches
        size = len(batch) // count
        order = torch.rand(len(batch), generator=self.generator, device=device).argsort(stable=True)
        minibatches = self._take_rows(batch, order[: count * size]).split(size)
        return [list(minibatch.split(rows_at_once(device, size))) for minibatch in minibatches]

    def _descend(self, pieces: list[TensorDict], old_scale: Tensor) -> Tensor:
        """One step on a minibatch. Returns its `MEASURES`."""
        packed, rows = self._differentiate(pieces[0], old_scale), len(pieces[0])
        for piece in pieces[1:]:
            rows += len(piece)
            packed.lerp_(self._differentiate(piece, old_scale), len(piece) / rows)
        self._ranks.average(packed)
        gradient, measures = packed[: -len(MEASURES)], packed[-len(MEASURES) :].clone()
        self._step(gradient, measures[MEASURES.index("Loss/kl")])
        return measures

    def _differentiate(self, batch: TensorDict, old_scale: Tensor) -> Tensor:
        """The gradient and then the `MEASURES`, as one vector so that ranks need one exchange.

        On a GPU the critic has a stream of its own, so each network's small kernels hide behind the other's large ones.
        """
        with self._critic_stream.fork():
            critic_gradient, critic_measures = self._critic_gradient(batch)
        actor_gradient, actor_measures = self._actor_gradient(batch, old_scale)
        self._critic_stream.join()
        return torch.cat([*actor_gradient, *critic_gradient, actor_measures, critic_measures])

    def _update_normalizers(self, rollout: Rollout) -> None:
        """Last of all, so that a rollout and its update see observations scaled alike."""
        seen = (self.model.actor.network, rollout.policy_obs), (self.model.critic, rollout.critic_obs[:-1])
        for network, prepared in seen:
            if network.normalizer:
                network.normalizer.absorb(*self._ranks.moments(prepared.flatten(0, 1)[:, : network.inputs]))


def _gradient(
    module: nn.Module, objective: Callable[..., tuple[Tensor, Tensor]], *arguments: Any
) -> tuple[list[Tensor], Tensor]:
    loss, measures = objective(*arguments)
    return [part.flatten() for part in torch.autograd.grad(loss, list(module.parameters()))], measures
