"""The actor and the critic. Weights are float32; a network computes in the type of its input."""

import copy
import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ppo.config import Activation, AgentConfig

ALIGNMENT = 8  # tensor cores need rows whose length is a multiple of this

Layers = list[tuple[Tensor, Tensor]]


def padded(size: int) -> int:
    return math.ceil(size / ALIGNMENT) * ALIGNMENT


class Normalizer(nn.Module):
    """Centres and scales observations by the moments of all that it has absorbed, as RSL-RL's does."""

    mean: Tensor
    std: Tensor
    count: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.floor = 0.01
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("std", torch.ones(size))
        self.register_buffer("count", torch.zeros((), dtype=torch.int64))

    def forward(self, observation: Tensor) -> Tensor:
        return (observation - self.mean) / (self.std + self.floor)

    def absorb(self, mean: Tensor, variance: Tensor, count: int) -> None:
        """Add a batch, given the moments of what `forward` made of it."""
        scale = self.std + self.floor
        shift, variance = mean * scale, variance * scale**2
        self.count += count
        share = count / self.count
        merged = (1 - share) * self.std**2 + share * variance + share * (1 - share) * shift**2
        finite = merged.isfinite()  # a fault is reported through the gradient; it must not outlive the batch
        self.mean.copy_(torch.where(finite, self.mean + share * shift, self.mean))
        self.std.copy_(torch.where(finite, merged.sqrt(), self.std))


class _QuickElu(torch.autograd.Function):
    """ELU in place by `exp2`, which on a CPU takes a quarter of the time of PyTorch's `expm1`."""

    @staticmethod
    def forward(context: Any, value: Tensor) -> Tensor:
        value.clamp_(min=value.clamp(max=0).mul_(math.log2(math.e)).exp2_().sub_(1))
        context.mark_dirty(value)
        context.save_for_backward(value)
        return value

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return torch.ops.aten.elu_backward(gradient, 1, 1, 1, True, *context.saved_tensors)


class Network(nn.Module):
    """A multilayer perceptron that reads observations as `prepare` stores them: normalised and padded."""

    def __init__(
        self, inputs: int, hidden: tuple[int, ...], outputs: int, activation: Activation, normalize: bool
    ) -> None:
        super().__init__()
        self.inputs, self.outputs = inputs, outputs
        self.normalizer = Normalizer(inputs) if normalize else None
        self.linears = nn.ModuleList(nn.Linear(*sizes) for sizes in pairwise((inputs, *hidden, outputs)))
        # In place, the backward pass reuses the result and needs no second exponential.
        self.activation = {"elu": nn.ELU(inplace=True), "relu": nn.ReLU(inplace=True), "tanh": nn.Tanh()}[activation]
        self._hidden, self._activation_name = hidden, activation
        self._fused: Callable[[Layers, Tensor], Tensor] | None = None

    def fuse(self) -> None:
        """From now on run bfloat16 inputs on a GPU through kernels of our own, if the layers' widths allow it."""
        from ppo.algorithm import fused_layers  # needs Triton

        if not any(width % ALIGNMENT for width in self._hidden):
            self._fused = partial(fused_layers.run, activation=self._activation_name)

    def prepare(self, observation: Tensor, into: Tensor) -> None:
        into[:, : self.inputs] = self.normalizer(observation) if self.normalizer else observation

    def layers(self, dtype: torch.dtype) -> Layers:
        """Each layer's weight and bias in the given type, with the network's inputs and outputs padded."""
        parameters: list[Tensor] = list(self.linears.parameters())
        weights, biases = parameters[::2], parameters[1::2]
        if spare := padded(self.inputs) - self.inputs:
            weights[0] = F.pad(weights[0], (0, spare))
        if spare := padded(self.outputs) - self.outputs:
            weights[-1], biases[-1] = F.pad(weights[-1], (0, 0, 0, spare)), F.pad(biases[-1], (0, spare))
        return [(weight.to(dtype), bias.to(dtype)) for weight, bias in zip(weights, biases, strict=True)]

    def run(self, layers: Layers, prepared: Tensor) -> Tensor:
        """The output in the layers' type. A rollout converts its layers once and calls this at each step."""
        if self._fused and prepared.is_cuda and prepared.dtype == torch.bfloat16:
            return self._fused(layers, prepared)[:, : self.outputs]
        quick = self._activation_name == "elu" and prepared.is_cpu and prepared.dtype == torch.float32
        hidden, activation = prepared, _QuickElu.apply if quick else self.activation
        for weight, bias in layers[:-1]:
            hidden = activation(F.linear(hidden, weight, bias))
        return F.linear(hidden, *layers[-1])[:, : self.outputs]

    def forward(self, prepared: Tensor) -> Tensor:
        return self.run(self.layers(prepared.dtype), prepared).float()

    def deployable(self) -> nn.Sequential:
        """A float32 copy on the CPU that reads raw observations."""
        modules: list[nn.Module] = [self.normalizer] if self.normalizer else []
        for linear in self.linears:
            modules += [linear, self.activation]
        return nn.Sequential(*map(copy.deepcopy, modules[:-1])).cpu().eval().requires_grad_(False)


class GaussianActor(nn.Module):
    """A mean from the observation, and a spread that is the same in every state."""

    def __init__(self, network: Network, initial_std: float) -> None:
        super().__init__()
        self.network = network
        self.log_std = nn.Parameter(torch.full((network.outputs,), math.log(initial_std)))

    def forward(self, prepared: Tensor) -> tuple[Tensor, Tensor]:
        loc = self.network(prepared)
        return loc, self.log_std.exp().expand_as(loc)

    def entropy(self) -> Tensor:
        return (self.log_std + 0.5 * math.log(2 * math.pi * math.e)).sum()


class ActorCritic(nn.Module):
    def __init__(self, agent: AgentConfig, policy_obs_size: int, critic_obs_size: int, num_actions: int) -> None:
        super().__init__()
        with torch.random.fork_rng(devices=[]):  # the same weights on every rank, whatever ran before
            torch.default_generator.manual_seed(agent.seed)
            mean = Network(
                policy_obs_size, agent.actor_hidden_dims, num_actions, agent.activation, agent.actor_obs_normalization
            )
            self.actor = GaussianActor(mean, agent.init_noise_std)
            self.critic = Network(
                critic_obs_size, agent.critic_hidden_dims, 1, agent.activation, agent.critic_obs_normalization
            )

    @property
    def sizes(self) -> tuple[int, int, int]:
        """Of the policy's observation, the critic's, and the action."""
        return self.actor.network.inputs, self.critic.inputs, self.actor.network.outputs
