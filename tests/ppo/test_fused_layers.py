"""The Triton kernels against PyTorch's own layers: on a GPU, or else in Triton's interpreter."""

import os
import subprocess
import sys

import pytest
import torch
from support.environments import needs_cuda

pytest.importorskip("triton")

ACTIVATIONS = {"elu": torch.nn.functional.elu, "relu": torch.relu, "tanh": torch.tanh}


def greatest_error(activation, rows, widths, dtype, device):
    """Relative to float64, over the output and every parameter's gradient."""
    from ppo.algorithm import fused_layers

    generator = torch.Generator().manual_seed(0)

    def draw(*shape):
        return torch.randn(shape, generator=generator).to(device, dtype)

    x, gradient = draw(rows, widths[0]), draw(rows, widths[-1])
    layers = [(draw(after, before) / before**0.5, draw(after)) for before, after in zip(widths, widths[1:])]  # noqa: B905, RUF007
    parameters = [part.requires_grad_() for layer in layers for part in layer]
    exact = x.double()
    for index, (weight, bias) in enumerate(layers):
        exact = (ACTIVATIONS[activation](exact) if index else exact) @ weight.double().T + bias.double()
    ours, theirs = (
        [y, *torch.autograd.grad(y, parameters, gradient)] for y in (fused_layers.run(layers, x, activation), exact)
    )
    return torch.stack([(a.double() - b).norm() / b.norm() for a, b in zip(ours, theirs, strict=True)]).max().item()


@needs_cuda
@pytest.mark.parametrize(
    ("activation", "limit"), [("elu", 0.01), ("tanh", 0.02), ("relu", 0.1)]
)  # rounding flips a ReLU
@pytest.mark.parametrize(
    ("rows", "widths"), [(24576, [224, 512, 256, 128, 8]), (9001, [40, 264, 136, 16]), (3, [8, 8])]
)
def test_outputs_and_gradients_on_a_gpu(activation, limit, rows, widths):
    assert greatest_error(activation, rows, widths, torch.bfloat16, "cuda") < limit


def test_outputs_and_gradients_in_the_interpreter():
    """Triton chooses the interpreter when it is imported, so this needs a process of its own."""
    pytest.importorskip("triton", minversion="3.7", reason="older interpreters fail on the newest NumPy")
    environment = os.environ | {"TRITON_INTERPRET": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.run([sys.executable, __file__], env=environment, capture_output=True, text=True, check=True)
    assert [float(error) < 1e-5 for error in printed.stdout.split()[-3:]] == [True] * 3


if __name__ == "__main__":
    print(*(greatest_error(name, 150, [40, 72, 16, 8], torch.float32, "cpu") for name in ACTIVATIONS))
