"""The processes that `torchrun` started, and what they work out together. Alone, every method is trivial."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch
from torch import Tensor
from torch import distributed as dist

from ppo.faults import TrainingStopped
from wheelleg_gym.errors import InputError
from wheelleg_gym.resources import choose_device

PATIENCE = timedelta(minutes=5)  # for a silent rank; longer than a cold start


@dataclass(frozen=True)
class Ranks:
    device: torch.device
    rank: int = 0
    size: int = 1
    connected: bool = False

    @property
    def leads(self) -> bool:
        """Whether this is the rank that prints and writes."""
        return self.rank == 0

    @property
    def launcher(self) -> list[str]:
        """The start of a command for as many ranks. Across machines, the user adds where they meet."""
        if not self.connected:
            return ["python"]
        local = int(os.environ.get("LOCAL_WORLD_SIZE", self.size))
        machines = "--standalone" if local == self.size else f"--nnodes={self.size // local}"
        return ["torchrun", machines, f"--nproc_per_node={local}"]

    def reduce(self, tensor: Tensor, operation: str = "sum") -> None:
        """Replace a tensor with the "sum" or the "max" over all ranks."""
        if self.connected:
            self._together(dist.all_reduce, tensor, {"sum": dist.ReduceOp.SUM, "max": dist.ReduceOp.MAX}[operation])

    def average(self, tensor: Tensor) -> Tensor:
        """In place."""
        self.reduce(tensor)
        return tensor.div_(self.size) if self.size > 1 else tensor

    def moments(self, rows: Tensor) -> tuple[Tensor, Tensor, int]:
        """The mean, population variance and count of all ranks' rows."""
        own_mean = rows.mean(0, dtype=torch.float32)
        own_variance = (rows - own_mean).square_().mean(0)  # on a CPU, `var_mean` takes five times as long
        mean = self.average(own_mean.clone())
        return mean, self.average(own_variance + (own_mean - mean) ** 2), len(rows) * self.size

    def any(self, flag: bool) -> bool:
        """Agreed on the host, without waiting for the GPU."""
        votes = torch.tensor(int(flag))
        self.reduce(votes)
        return bool(votes)

    def gather[T](self, value: T) -> list[T]:
        """Every rank's value, by rank."""
        values = [value] * self.size
        if self.connected:
            self._together(dist.all_gather_object, values, value)
        return values

    def _together(self, collective: Callable[..., Any], *arguments: Any) -> None:
        try:
            collective(*arguments)
        except RuntimeError as error:
            cause = str(error).partition("\n")[0]
            raise TrainingStopped(f"rank {self.rank} lost contact with another rank ({cause})") from error


@contextmanager
def join_ranks(device: str | None) -> Iterator[Ranks]:
    """Join the job if `torchrun` started this process. There, each rank takes the GPU of its local index."""
    chosen = choose_device(device)
    launched = "RANK" in os.environ and "WORLD_SIZE" in os.environ
    if chosen.type == "cuda":
        if launched:
            if device not in (None, "cuda"):
                raise InputError("under torchrun, choose GPUs with CUDA_VISIBLE_DEVICES and leave out --device")
            chosen = choose_device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}")
        torch.cuda.set_device(chosen)
    if not launched:
        yield Ranks(chosen)
        return
    dist.init_process_group("cpu:gloo,cuda:nccl" if chosen.type == "cuda" else "gloo", timeout=PATIENCE)
    yield Ranks(chosen, dist.get_rank(), dist.get_world_size(), connected=True)
    dist.destroy_process_group()  # not after an error: it would wait for the ranks that are gone
