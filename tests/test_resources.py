import pytest
import torch

from wheelleg_gym.errors import InputError
from wheelleg_gym.resources import MAX_ROBOTS, check_capacity, check_memory, choose_device

CPU = torch.device("cpu")


def test_the_default_device_is_cuda_where_there_is_one():
    assert choose_device() == (torch.device("cuda:0") if torch.cuda.is_available() else CPU)
    assert choose_device("cpu:0") == CPU


@pytest.mark.parametrize(
    ("device", "message"),
    [("gpu", "choose cpu, cuda"), ("mps", "choose cpu, cuda"), ("cuda:99", "use the device cpu|the last GPU is")],
)
def test_a_missing_device_is_refused(device, message):
    with pytest.raises(InputError, match=message):
        choose_device(device)


@pytest.mark.parametrize("num_envs", [0, -1, 2.5, True, "4", MAX_ROBOTS + 1])
def test_an_impossible_number_of_robots_is_refused(num_envs):
    with pytest.raises(InputError, match=f"from 1 to {MAX_ROBOTS}"):
        check_capacity(num_envs, 9, CPU)


def test_a_batch_beyond_the_free_memory_is_refused():
    check_memory(1000, 1024, CPU)
    with pytest.raises(InputError, match="lower num_envs"):
        check_memory(MAX_ROBOTS, 2**30, CPU)
