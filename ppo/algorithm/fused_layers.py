"""A whole perceptron and its gradient on the kernels of `layer_kernels`, as operators that can be traced."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from triton import cdiv

from ppo.algorithm import layer_kernels as kernels


class Tiling(NamedTuple):
    """Fixed rather than chosen by timing, because it decides the order of the sums."""

    HEIGHT: int
    WIDTH: int
    DEPTH: int
    num_warps: int
    num_stages: int

    def tiles(self, height: int, width: int) -> int:
        return cdiv(height, self.HEIGHT) * cdiv(width, self.WIDTH)


FORWARD, BACKWARD, ALONG_ROWS = Tiling(128, 128, 64, 8, 3), Tiling(64, 128, 32, 4, 4), Tiling(64, 128, 64, 4, 4)
SMALL = Tiling(64, 64, 64, 4, 3)
PROGRAMS = 128  # about as many as a large GPU has multiprocessors
MAX_PARTS = 48
MANY_ROWS = 2**16  # from here on, twice as many parts of a gradient repay the cost of adding them up


def _tiling(large: Tiling, height: int, width: int) -> Tiling:
    return large if width >= large.WIDTH and large.tiles(height, width) >= PROGRAMS else SMALL


@torch.library.custom_op("wheelleg::layer_forward", mutates_args=())
def _forward(x: Tensor, weight: Tensor, bias: Tensor, activation: str) -> Tensor:
    y = _allocate_forward(x, weight, bias, activation)
    tiling = _tiling(FORWARD, *y.shape)
    kernels.forward[(tiling.tiles(*y.shape),)](
        x, weight, bias, y, *x.shape, len(weight), activation, **tiling._asdict()
    )
    return y


def _allocate_forward(x: Tensor, weight: Tensor, bias: Tensor, activation: str) -> Tensor:
    return x.new_empty(len(x), len(weight))


@torch.library.custom_op("wheelleg::layer_backward", mutates_args=())
def _backward(gradient: Tensor, weight: Tensor, x: Tensor, activation: str) -> Tensor:
    result = _allocate_backward(gradient, weight, x, activation)
    tiling = _tiling(BACKWARD, *x.shape)
    launch = kernels.backward[(tiling.tiles(*x.shape),)]
    launch(gradient, weight, x, result, *x.shape, len(weight), activation, **tiling._asdict())
    return result


def _allocate_backward(gradient: Tensor, weight: Tensor, x: Tensor, activation: str) -> Tensor:
    return torch.empty_like(x)


@torch.library.custom_op("wheelleg::layer_gradient_parts", mutates_args=())
def _gradient_parts(gradient: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
    weight_parts, bias_parts = _allocate_gradient_parts(gradient, x)
    parts, outputs, inputs = weight_parts.shape
    launch = kernels.parameter_gradients[(ALONG_ROWS.tiles(outputs, inputs), parts)]
    launch(gradient, x, weight_parts, bias_parts, *x.shape, outputs, **ALONG_ROWS._asdict())
    return weight_parts, bias_parts


def _allocate_gradient_parts(gradient: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
    outputs, inputs = gradient.shape[1], x.shape[1]
    programs = 2 * PROGRAMS if len(x) >= MANY_ROWS else PROGRAMS
    parts = min(cdiv(programs, ALONG_ROWS.tiles(outputs, inputs)), MAX_PARTS)  # that the rows are split into
    return x.new_empty(parts, outputs, inputs, dtype=torch.float32), x.new_empty(parts, outputs, dtype=torch.float32)


_forward.register_fake(_allocate_forward)
_backward.register_fake(_allocate_backward)
_gradient_parts.register_fake(_allocate_gradient_parts)


def run(layers: Sequence[tuple[Tensor, Tensor]], x: Tensor, activation: str) -> Tensor:
    """Every layer but the last is followed by the activation. The input gets no gradient."""
    return _Perceptron.apply(activation, x.contiguous(), *(part for layer in layers for part in layer))


class _Perceptron(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, activation: str, x: Tensor, *parameters: Tensor) -> Tensor:
        weights, biases, inputs = parameters[::2], parameters[1::2], [x]
        for weight, bias in zip(weights[:-1], biases, strict=False):
            inputs.append(_forward(inputs[-1], weight, bias, activation))
        context.activation = activation
        context.save_for_backward(*(part for layer in zip(inputs, weights, strict=True) for part in layer))
        return _forward(inputs[-1], weights[-1], biases[-1], "none")

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        saved, gradient = list(context.saved_tensors), gradient.contiguous()
        parts: list[Tensor] = []
        while saved:
            weight, x = saved.pop(), saved.pop()
            parts[:0] = _gradient_parts(gradient, x)
            if saved:
                gradient = _backward(gradient, weight, x, context.activation)
        return None, None, *(part.sum(0) for part in parts)
