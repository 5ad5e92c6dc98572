"""Triton kernels for one linear layer in bfloat16. Matrices are contiguous, with widths that are multiples of 8.

The update waits on memory, not on arithmetic. So the bias, the activation, its slope and the bias's gradient are all
worked out inside the matrix products, and no other kernel passes over the activations.
"""

import triton
import triton.language as tl
from triton.language import constexpr, tensor

SIZES = ("rows", "inputs", "outputs")  # one compilation serves every layer


@triton.jit
def _activate(value: tensor, ACTIVATION: constexpr) -> tensor:
    if ACTIVATION == "elu":
        value = tl.where(value > 0, value, tl.exp(value) - 1)
    elif ACTIVATION == "relu":
        value = tl.where(value < 0, 0, value)
    elif ACTIVATION == "tanh":
        value = 2 * tl.sigmoid(2 * value) - 1
    return value


@triton.jit
def _slope(activated: tensor, ACTIVATION: constexpr) -> tensor:
    if ACTIVATION == "elu":
        slope = tl.minimum(activated, 0) + 1
    elif ACTIVATION == "relu":
        slope = tl.where(activated > 0, 1.0, 0.0)
    else:
        slope = 1 - activated * activated
    return slope


@triton.jit
def _tile(
    matrix: tensor, top: tensor, left: tensor, height: tensor, width: tensor, HEIGHT: constexpr, WIDTH: constexpr
) -> tuple[tensor, tensor]:
    """The addresses of a tile, and which of them lie inside the matrix."""
    width = width // 8 * 8  # changes nothing, but tells the compiler that it may move 16 bytes at a time
    down, across = tl.arange(0, HEIGHT)[:, None], left + tl.arange(0, WIDTH)[None, :]
    addresses = matrix + tl.cast(top, tl.int64) * width + (down * width + across)
    return addresses, (down < height - top) & (across < width)


@triton.jit
def _load(
    matrix: tensor, top: tensor, left: tensor, height: tensor, width: tensor, HEIGHT: constexpr, WIDTH: constexpr
) -> tensor:
    addresses, inside = _tile(matrix, top, left, height, width, HEIGHT, WIDTH)
    return tl.load(addresses, inside, other=0.0)


@triton.jit
def _store(matrix: tensor, top: tensor, left: tensor, height: tensor, width: tensor, values: tensor) -> None:
    addresses, inside = _tile(matrix, top, left, height, width, values.shape[0], values.shape[1])
    tl.store(addresses, values, inside)


@triton.jit
def _corner(width: tensor, HEIGHT: constexpr, WIDTH: constexpr) -> tuple[tensor, tensor]:
    """Of this program's tile. Neighbouring programs share rows, and so find them in the cache."""
    across = tl.cdiv(width, WIDTH)
    return tl.program_id(0) // across * HEIGHT, tl.program_id(0) % across * WIDTH


@triton.jit(do_not_specialize=SIZES)
def forward(
    x: tensor, weight: tensor, bias: tensor, y: tensor, rows: tensor, inputs: tensor, outputs: tensor,
    ACTIVATION: constexpr, HEIGHT: constexpr, WIDTH: constexpr, DEPTH: constexpr,
) -> None:  # fmt: skip
    """y = activation(x weightᵀ + bias)"""
    top, left = _corner(outputs, HEIGHT, WIDTH)
    total = tl.zeros((HEIGHT, WIDTH), tl.float32)
    for start in range(0, inputs, DEPTH):
        weights = _load(weight, left, start, outputs, inputs, WIDTH, DEPTH)
        total = tl.dot(_load(x, top, start, rows, inputs, HEIGHT, DEPTH), weights.T, total)
    total += _load(bias, 0, left, 1, outputs, 1, WIDTH).to(tl.float32)
    _store(y, top, left, rows, outputs, _activate(total, ACTIVATION))


@triton.jit(do_not_specialize=SIZES)
def backward(
    gradient: tensor, weight: tensor, x: tensor, result: tensor, rows: tensor, inputs: tensor, outputs: tensor,
    ACTIVATION: constexpr, HEIGHT: constexpr, WIDTH: constexpr, DEPTH: constexpr,
) -> None:  # fmt: skip
    """From the gradient before this layer's activation, that before the previous layer's, which gave x."""
    top, left = _corner(inputs, HEIGHT, WIDTH)
    total = tl.zeros((HEIGHT, WIDTH), tl.float32)
    for start in range(0, outputs, DEPTH):
        weights = _load(weight, start, left, outputs, inputs, DEPTH, WIDTH)
        total = tl.dot(_load(gradient, top, start, rows, outputs, HEIGHT, DEPTH), weights, total)
    activated = _load(x, top, left, rows, inputs, HEIGHT, WIDTH).to(tl.float32)
    _store(result, top, left, rows, inputs, total * _slope(activated, ACTIVATION))


@triton.jit(do_not_specialize=SIZES)
def parameter_gradients(
    gradient: tensor, x: tensor, weight_parts: tensor, bias_parts: tensor,
    rows: tensor, inputs: tensor, outputs: tensor, HEIGHT: constexpr, WIDTH: constexpr, DEPTH: constexpr,
) -> None:  # fmt: skip
    """gradientᵀ x and the sum of the gradient, for each share of the rows. Atomic sums would not repeat exactly."""
    top, left = _corner(inputs, HEIGHT, WIDTH)
    part, share = tl.program_id(1), tl.cdiv(rows, tl.num_programs(1) * DEPTH) * DEPTH
    total, sums = tl.zeros((HEIGHT, WIDTH), tl.float32), tl.zeros((HEIGHT, 16), tl.float32)
    ones = tl.full((DEPTH, 16), 1, x.dtype.element_ty)  # 16 columns is the least that tensor cores take
    for start in range(part * share, tl.minimum((part + 1) * share, rows), DEPTH):
        addresses, inside = _tile(gradient, start, top, rows, outputs, DEPTH, HEIGHT)
        gradients = tl.load(addresses.T, inside.T, other=0.0)  # before Hopper, turning it later prevents prefetching
        total = tl.dot(gradients, _load(x, start, left, rows, inputs, DEPTH, WIDTH), total)
        sums = tl.dot(gradients, ones, sums)
    _store(weight_parts, part * outputs + top, left, (part + 1) * outputs, inputs, total)
    if left == 0:
        output = top + tl.arange(0, HEIGHT)
        tl.store(bias_parts + part * outputs + output, tl.sum(sums, 1) / 16, output < outputs)
