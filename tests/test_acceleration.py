import pytest
import torch
import warp as wp
from support.environments import needs_cuda

from wheelleg_gym.acceleration import Graphed

DEVICES = ["cpu", pytest.param("cuda", marks=needs_cuda)]


@wp.kernel(enable_backward=False)
def double(values: wp.array(dtype=float)):
    values[wp.tid()] *= 2.0


@pytest.mark.parametrize("device", DEVICES)
def test_each_call_does_the_torch_and_warp_work_once_and_in_order(device):
    wp.init()
    value = torch.zeros(1, device=device)
    array = wp.from_torch(value)

    def work():
        value.add_(1)
        wp.launch(double, 1, [array], device=array.device)
        return value - 1

    graphed = Graphed(work, device)
    assert [graphed().item() for _ in range(6)] == [1, 5, 13, 29, 61, 125]
    assert graphed.captured == (device == "cuda")


@pytest.mark.parametrize("device", DEVICES)
def test_calls_draw_the_eager_stream_of_noise_and_follow_a_new_seed(device):
    generator, reference = torch.Generator(device), torch.Generator(device)
    graphed = Graphed(lambda: torch.rand(8, generator=generator, device=device), device, [generator])
    for seed in (0, 1):
        generator.manual_seed(seed)
        reference.manual_seed(seed)
        for _ in range(5):
            assert torch.equal(graphed(), torch.rand(8, generator=reference, device=device))


@needs_cuda
def test_python_runs_again_only_when_disabled_or_invalidated():
    value, step = torch.zeros(1, device="cuda"), [1]
    captured, eager = (Graphed(lambda: value.add_(step[0]), "cuda", enabled=enabled) for enabled in (True, False))
    for _ in range(4):
        captured()
        eager()
    step[0] = 100
    assert [captured().item(), eager().item()] == [9, 109]
    captured.invalidate()
    assert [captured().item() for _ in range(4)] == [209, 309, 409, 509]


@needs_cuda
def test_a_graph_recorded_in_inference_mode_replays_outside_it():
    generator = torch.Generator("cuda")
    graphed = Graphed(lambda: torch.rand(8, generator=generator, device="cuda"), "cuda", [generator])
    with torch.inference_mode():
        draws = [graphed().tolist() for _ in range(4)]
    assert graphed().tolist() not in draws


@needs_cuda
def test_one_graph_can_call_another():
    value = torch.zeros(1, device="cuda")
    inner = Graphed(lambda: value.add_(1), "cuda")
    outer = Graphed(lambda: [inner() for _ in range(3)], "cuda")
    for _ in range(5):
        outer()
    assert value.item() == 15
