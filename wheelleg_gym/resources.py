"""Choosing a device, and refusing a batch that it cannot hold."""

from numbers import Integral
from pathlib import Path

import psutil
import torch

from wheelleg_gym.errors import InputError

MAX_ROBOTS = 2**20
BYTES_PER_ROBOT = 1024  # lower bounds, so that nothing that fits is refused
BYTES_PER_LINK = 512
GIB = 2**30
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")  # psutil reports the host's memory


def choose_device(device: str | torch.device | None = None) -> torch.device:
    """The named device, with its index filled in; by default CUDA where there is one."""
    if device is None:
        device = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        chosen = torch.device(device)
    except (RuntimeError, TypeError):
        chosen = None
    if chosen is None or chosen.type not in ("cpu", "cuda"):
        raise InputError(f"unknown device {device!r}; choose cpu, cuda or cuda:N")
    if chosen.type == "cpu":
        return torch.device("cpu")
    if not torch.cuda.is_available():
        cause = "PyTorch finds no CUDA GPU" if torch.version.cuda else "this PyTorch was built without CUDA"
        raise InputError(f"the device {chosen} is not available: {cause}; use the device cpu")
    index = torch.cuda.current_device() if chosen.index is None else chosen.index
    if not 0 <= index < torch.cuda.device_count():
        raise InputError(f"there is no device {chosen}; the last GPU is cuda:{torch.cuda.device_count() - 1}")
    return torch.device("cuda", index)


def check_capacity(num_envs: int, links: int, device: torch.device) -> None:
    if isinstance(num_envs, bool) or not isinstance(num_envs, Integral) or not 1 <= num_envs <= MAX_ROBOTS:
        raise InputError(f"num_envs must be a whole number from 1 to {MAX_ROBOTS}, not {num_envs!r}")
    check_memory(num_envs, BYTES_PER_ROBOT + links * BYTES_PER_LINK, device)


def check_memory(num_envs: int, bytes_per_robot: int, device: torch.device) -> None:
    """Refuse now what would run out of memory later."""
    needed, free = int(num_envs) * bytes_per_robot, free_memory(device)
    if needed > free:
        raise InputError(
            f"{num_envs} robots need at least {needed / GIB:.1f} GiB and {device} has {free / GIB:.1f} GiB free; "
            f"lower num_envs to well under {free // bytes_per_robot}"
        )


def free_memory(device: torch.device) -> int:
    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + cached
    free = psutil.virtual_memory().available
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.is_file() else "max"
    return min(free, int(limit)) if limit.isdecimal() else free
