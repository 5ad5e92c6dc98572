"""Adam on all weights as one vector, with the clipping, the rate rule and the skipping of faults on the device."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from ppo.algorithm.networks import ActorCritic
from ppo.config import AgentConfig

MIN_RATE, MAX_RATE, RATE_FACTOR = 1e-5, 1e-2, 1.5
BETAS, EPSILON = (0.9, 0.999), 1e-8


class Optimizer:
    """Makes the model's parameters views of `weights`: the actor's, then the critic's."""

    def __init__(self, model: ActorCritic, agent: AgentConfig) -> None:
        self._agent = agent
        self._shapes = {name: parameter.shape for name, parameter in model.named_parameters()}
        self._actor_size = sum(parameter.numel() for parameter in model.actor.parameters())
        self.weights = parameters_to_vector(model.parameters()).detach()
        vector_to_parameters(self.weights, model.parameters())
        self._moments = {name: torch.zeros_like(self.weights) for name in ("exp_avg", "exp_avg_sq")}
        self._steps = self.weights.new_zeros((), dtype=torch.int64)
        self.rate = self.weights.new_tensor(agent.learning_rate)
        self.faults = self.weights.new_zeros(2)  # non-finite gradients of the actor and of the critic

    def step(self, gradient: Tensor, kl: Tensor) -> None:
        """Adapt the rate, clip the gradient and descend. A gradient that is not finite is only counted."""
        actor, critic = gradient[: self._actor_size], gradient[self._actor_size :]
        norms = torch.stack([torch.linalg.vector_norm(actor), torch.linalg.vector_norm(critic)])
        faulty = ~norms.isfinite()
        skip = faulty.any()
        self.faults.add_(faulty)
        clipped = gradient / (torch.linalg.vector_norm(norms) / self._agent.max_grad_norm).clamp(min=1.0)
        rate = adapt_rate(self.rate, kl, self._agent.desired_kl) if self._agent.schedule == "adaptive" else self.rate
        for state, value in [(self.rate, rate), *self._adam(clipped, rate)]:
            torch.where(skip, state, value, out=state)

    def _adam(self, gradient: Tensor, rate: Tensor) -> list[tuple[Tensor, Tensor]]:
        """Each part of the state, with its next value.

        PyTorch's fused Adam gives a model this small a few of a GPU's multiprocessors, and is five times slower.
        """
        mean, square = self._moments.values()
        steps = self._steps + 1
        new_mean, new_square = mean.lerp(gradient, 1 - BETAS[0]), square.lerp(gradient * gradient, 1 - BETAS[1])
        first, second = (-torch.expm1(steps * math.log(beta)) for beta in BETAS)  # 1 - beta**steps
        weights = self.weights - rate / first * new_mean / ((new_square / second).sqrt() + EPSILON)
        return [(self._steps, steps), (mean, new_mean), (square, new_square), (self.weights, weights)]

    def state_dict(self) -> dict[str, Any]:
        """The step count, and each moment by parameter name."""
        sizes = [shape.numel() for shape in self._shapes.values()]
        state: dict[str, Any] = {"step": int(self._steps)}
        for moment, vector in self._moments.items():
            parts = zip(self._shapes.items(), vector.split(sizes), strict=True)
            state[moment] = {name: part.view(shape).clone() for (name, shape), part in parts}
        return state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._steps.fill_(state["step"])
        for moment, vector in self._moments.items():
            vector.copy_(torch.cat([state[moment][name].flatten() for name in self._shapes]))


def adapt_rate(rate: Tensor, kl: Tensor, desired_kl: float) -> Tensor:
    slower, faster = (rate / RATE_FACTOR).clamp(min=MIN_RATE), (rate * RATE_FACTOR).clamp(max=MAX_RATE)
    return torch.where(kl > 2 * desired_kl, slower, torch.where((kl > 0) & (kl < desired_kl / 2), faster, rate))
