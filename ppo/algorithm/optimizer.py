"""Adam on all weights as one vector, with the clipping, the rate rule and the skipping of faults on the device."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters
from torch.optim.adam import adam

from ppo.algorithm.networks import ActorCritic, padded
from ppo.config import AgentConfig

MIN_RATE, MAX_RATE, RATE_FACTOR = 1e-5, 1e-2, 1.5
SLICES = 32  # fused Adam spreads a small model over the GPU only if it comes as many tensors


class Optimizer:
    """Makes the model's parameters views of `weights`: the actor's, then the critic's."""

    def __init__(self, model: ActorCritic, agent: AgentConfig) -> None:
        self._agent = agent
        self._shapes = {name: parameter.shape for name, parameter in model.named_parameters()}
        self._actor_size = sum(parameter.numel() for parameter in model.actor.parameters())
        self.weights = parameters_to_vector(model.parameters()).detach()
        vector_to_parameters(self.weights, model.parameters())
        self._moments = {name: torch.zeros_like(self.weights) for name in ("exp_avg", "exp_avg_sq")}
        self._steps = self.weights.new_zeros(len(self._slices(self.weights)))
        self.rate = self.weights.new_tensor(agent.learning_rate)
        self.faults = self.weights.new_zeros(2)  # non-finite gradients of the actor and of the critic

    def control(self, gradient: Tensor, kl: Tensor) -> tuple[Tensor, Tensor]:
        """Adapt the rate and count faults. Returns what to divide the gradient by, and 1 if it must be skipped."""
        actor, critic = gradient[: self._actor_size], gradient[self._actor_size :]
        norms = torch.stack([torch.linalg.vector_norm(actor), torch.linalg.vector_norm(critic)])
        faulty = ~norms.isfinite()
        skip = faulty.any()
        self.faults.add_(faulty)
        if self._agent.schedule == "adaptive":
            self.rate.copy_(torch.where(skip, self.rate, adapt_rate(self.rate, kl, self._agent.desired_kl)))
        return (torch.linalg.vector_norm(norms) / self._agent.max_grad_norm).clamp(min=1.0), skip.float()

    def step(self, gradient: Tensor, divisor: Tensor, skip: Tensor) -> None:
        adam(
            self._slices(self.weights),
            self._slices(gradient),
            self._slices(self._moments["exp_avg"]),
            self._slices(self._moments["exp_avg_sq"]),
            [],
            list(self._steps),
            fused=True,
            grad_scale=divisor,
            found_inf=skip,
            lr=self.rate,
            beta1=0.9,
            beta2=0.999,
            eps=1e-8,
            weight_decay=0.0,
            amsgrad=False,
            maximize=False,
        )

    def state_dict(self) -> dict[str, Any]:
        """The step count, and each moment by parameter name."""
        sizes = [shape.numel() for shape in self._shapes.values()]
        state: dict[str, Any] = {"step": int(self._steps[0])}
        for moment, vector in self._moments.items():
            parts = zip(self._shapes.items(), vector.split(sizes), strict=True)
            state[moment] = {name: part.view(shape).clone() for (name, shape), part in parts}
        return state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._steps.fill_(state["step"])
        for moment, vector in self._moments.items():
            vector.copy_(torch.cat([state[moment][name].flatten() for name in self._shapes]))

    def _slices(self, vector: Tensor) -> list[Tensor]:
        return list(vector.split(padded(len(vector) // SLICES + 1))) if vector.is_cuda else [vector]


def adapt_rate(rate: Tensor, kl: Tensor, desired_kl: float) -> Tensor:
    slower, faster = (rate / RATE_FACTOR).clamp(min=MIN_RATE), (rate * RATE_FACTOR).clamp(max=MAX_RATE)
    return torch.where(kl > 2 * desired_kl, slower, torch.where((kl > 0) & (kl < desired_kl / 2), faster, rate))
