"""What a figure was measured on."""

import platform
import re
import sys
from importlib.metadata import distributions
from itertools import islice
from pathlib import Path

import torch

from wheelleg_gym.resources import choose_device

_DISTRIBUTIONS = {
    "torch": "torch",
    "warp": "warp-lang",
    "mujoco": "mujoco",
    "mujoco_warp": "mujoco-warp",
    "rsl_rl": "rsl-rl-lib",
    "isaaclab": "isaaclab",
}


def describe_hardware(device: str | None) -> str:
    chosen = choose_device(device)
    if chosen.type == "cuda":
        return torch.cuda.get_device_name(chosen)
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", info.read_text()) if info.is_file() else None
    return f"{name[1] if name else platform.processor()}, {torch.get_num_threads()} thread(s)"


def package_versions() -> dict[str, str]:
    """Of the engines that this process has used."""
    used = {name for module, name in _DISTRIBUTIONS.items() if module in sys.modules}
    return {name: found.version for name in sorted(used) for found in islice(distributions(name=name), 1)}
