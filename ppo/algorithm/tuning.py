"""Which of CUDA graphs, bfloat16 and compilation pay on a device."""

import importlib.util
import os
import shutil
from dataclasses import dataclass

import torch

from ppo.config import AgentConfig, Switch

COMPILE_FROM_ITERATIONS = 200  # a shorter run ends before compilation has paid for itself
CPU_ROWS = 4096  # a CPU runs a network on this many rows at a time: larger activations are slow to allocate


@dataclass(frozen=True)
class Tuning:
    cuda_graphs: bool = False
    bfloat16: bool = False
    compile: bool = False

    @property
    def dtype(self) -> torch.dtype:
        return torch.bfloat16 if self.bfloat16 else torch.float32


def choose_tuning(agent: AgentConfig, device: torch.device, iterations: int, was_compiled: bool = False) -> Tuning:
    """`was_compiled` is of the run that this one continues exactly, if any."""

    def choose(switch: Switch, pays: bool) -> bool:
        return pays if switch == "auto" else switch

    cuda = device.type == "cuda"
    wants_compiling = was_compiled or iterations >= COMPILE_FROM_ITERATIONS
    return Tuning(
        cuda_graphs=cuda and choose(agent.cuda_graphs, True),
        bfloat16=choose(agent.bfloat16, _has_bfloat16(device)),
        compile=choose(agent.compile, cuda and wants_compiling and _can_compile(device)),
    )


def rows_at_once(device: torch.device, rows: int) -> int:
    return rows if device.type == "cuda" else CPU_ROWS


def _has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bfloat16. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def _can_compile(device: torch.device) -> bool:
    """Triton builds its launchers with the system's C compiler."""
    compiler = os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")
    return bool(compiler and importlib.util.find_spec("triton")) and torch.cuda.get_device_capability(device) >= (7, 0)
