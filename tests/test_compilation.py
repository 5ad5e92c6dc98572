import shutil

import pytest
import torch
from support.environments import needs_cuda

from wheelleg_gym.compilation import Compiled, inductor

BACKENDS = [("cpu", lambda graph, inputs: graph), pytest.param("cuda", inductor, marks=needs_cuda)]


@pytest.mark.parametrize(("device", "backend"), BACKENDS)
def test_each_call_does_the_work_once_on_the_current_values_of_held_tensors(device, backend):
    total, factor, traces = torch.zeros(3, device=device), torch.ones((), device=device), []

    def work(given):
        traces.append(len(given))
        total[1:].add_(1).add_(factor * given.sum())
        return {"twice": 2 * total}

    compiled = Compiled(work, backend)
    assert compiled(torch.ones(2, device=device))["twice"].tolist() == [0, 6, 6]
    factor.fill_(10)
    assert compiled(torch.ones(2, device=device))["twice"].tolist() == [0, 48, 48]
    assert compiled(torch.ones(1, device=device))["twice"].tolist() == [0, 70, 70]
    assert (total.tolist(), traces) == ([0, 35, 35], [2, 1])


@pytest.mark.parametrize(("device", "backend"), BACKENDS)
def test_a_gradient_is_part_of_the_graph(device, backend):
    weight = torch.nn.Parameter(torch.tensor([1.0, 2.0], device=device))
    slope = Compiled(lambda x: torch.autograd.grad((x * weight**2).sum(), weight), backend)
    assert slope(torch.full((2,), 3.0, device=device))[0].tolist() == [6, 12]
    weight.detach().add_(1)
    assert slope(torch.ones(2, device=device))[0].tolist() == [4, 6]


@pytest.mark.parametrize(("device", "backend"), BACKENDS)
def test_a_function_compiled_in_inference_mode_runs_outside_it(device, backend):
    total = torch.zeros(2, device=device)
    add = Compiled(lambda given: total.add_(given).clone(), backend)
    with torch.inference_mode():
        first = add(torch.ones(2, device=device))
    assert (first.tolist(), add(torch.ones(2, device=device)).tolist()) == ([1, 1], [2, 2])


@pytest.mark.skipif(not shutil.which("g++"), reason="Inductor needs a C++ compiler")
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_inductor_draws_fresh_random_numbers(device):
    noisy = Compiled(lambda given: given + torch.randn_like(given))
    first, second = (noisy(torch.zeros(8, device=device)) for _ in range(2))
    assert (first != second).all()
