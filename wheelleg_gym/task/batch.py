"""Storage, random numbers and subsets for a batch of robots.

Work for some robots only is written once, against `Rows`, and runs in one of two ways. With fixed shapes it is
computed for all and kept under a mask, so it never waits for the device and can be compiled and captured. Otherwise
it is computed for just those robots, and skipped when there are none.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from wheelleg_gym.errors import InputError
from wheelleg_gym.task.replay import Recording


class Batch:
    """Owns every tensor that changes while a task runs, so that none can be left out of a checkpoint."""

    def __init__(self, size: int, device: torch.device) -> None:
        self.size = size
        self.device = device
        self.fixed_shapes = device.type != "cpu"
        self.recording: Recording | None = None  # while one is being made
        self.generator = torch.Generator(device)
        self.everyone = torch.ones(size, dtype=torch.bool, device=device)
        self.random_block = torch.empty(size, 0, device=device)
        self._buffers: dict[str, Tensor] = {}
        self._lasting: set[str] = set()

    def buffer(self, name: str, *shape: int, dtype: torch.dtype = torch.float32, lasting: bool = False) -> Tensor:
        """Zeros with one row per robot. A lasting buffer survives `clear`."""
        if lasting:
            self._lasting.add(name)
        return self.shared_buffer(name, self.size, *shape, dtype=dtype)

    def shared_buffer(self, name: str, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        self._buffers[name] = torch.zeros(shape, dtype=dtype, device=self.device)
        return self._buffers[name]

    def constant(self, values: Any, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.tensor(values, dtype=dtype, device=self.device)

    def clear(self) -> None:
        for name, buffer in self._buffers.items():
            if name not in self._lasting:
                buffer.zero_()

    def any(self, mask: Tensor) -> bool:
        """False only if the mask is known to be empty."""
        return self.fixed_shapes or bool(np.count_nonzero(mask.numpy()))  # quicker than `mask.any()`

    def when(self, mask: Tensor, work: Callable[["Rows"], None]) -> None:
        """Do some work for the masked robots. It must leave its results in existing tensors."""
        if self.fixed_shapes:
            work(Rows(self, mask))
        elif self.recording is not None:
            self.recording.call_live(partial(self._if_any, mask, work))
        else:
            self._if_any(mask, work)

    def _if_any(self, mask: Tensor, work: Callable[["Rows"], None]) -> None:
        if self.any(mask):
            work(Rows(self, mask))

    def zero(self, mask: Tensor, target: Tensor) -> None:
        self.when(mask, lambda rows: rows.fill(target, 0.0))

    def reserve_random(self, width: int) -> slice:
        """Claim columns of the block that `roll` fills."""
        start = self.random_block.shape[1]
        self.random_block = torch.empty(self.size, start + width, device=self.device)
        return slice(start, start + width)

    def roll(self) -> None:
        """Draw all that one step could need. Compiled code cannot take a generator, so it reads this block."""
        if self.fixed_shapes:
            self.random_block.uniform_(generator=self.generator)

    def uniform(self, bounds: tuple[float, float], *shape: int) -> Tensor:
        return torch.empty(shape, device=self.device).uniform_(*bounds, generator=self.generator)

    def integers(self, count: int, *shape: int) -> Tensor:
        return torch.randint(count, shape, generator=self.generator, device=self.device)

    def state_dict(self) -> dict[str, Tensor]:
        return {name: buffer.clone() for name, buffer in self._buffers.items()} | {"random": self.generator.get_state()}

    def load_state_dict(self, saved: dict[str, Tensor]) -> None:
        """Overwrite in place, which keeps captured graphs valid. Nothing changes if the state does not fit."""
        here = self._buffers | {"random": self.generator.get_state()}
        for name in here | saved:
            shapes = [tuple(side[name].shape) if name in side else "absent" for side in (saved, here)]
            if shapes[0] != shapes[1]:
                raise InputError(
                    f"the saved state does not fit this task: {name} is {shapes[0]} there and {shapes[1]} here; "
                    "use the same settings, number of robots and kind of device"
                )
        for name, buffer in self._buffers.items():
            buffer.copy_(saved[name])
        self.generator.set_state(saved["random"].cpu())


class Rows:
    """Some robots of a batch. What `take` and `uniform` give can be combined freely and handed to `put`."""

    def __init__(self, batch: Batch, mask: Tensor) -> None:
        self._batch = batch
        self._mask = mask
        self._index = None if batch.fixed_shapes else mask.nonzero()[:, 0]

    def take(self, source: Tensor) -> Tensor:
        return source if self._index is None else source.index_select(0, self._index)

    def put(self, target: Tensor, values: Tensor) -> None:
        if self._index is None:
            target.copy_(torch.where(self._mask_for(target), values, target))
        else:
            target[self._index] = values

    def fill(self, target: Tensor, value: float) -> None:
        if self._index is None:
            target.masked_fill_(self._mask_for(target), value)
        else:
            target.index_fill_(0, self._index, value)

    def uniform(self, columns: slice) -> Tensor:
        """Numbers in [0, 1), for columns from `Batch.reserve_random`."""
        if self._index is None:
            return self._batch.random_block[:, columns]
        return torch.rand(len(self._index), columns.stop - columns.start, generator=self._batch.generator)

    def _mask_for(self, target: Tensor) -> Tensor:
        return self._mask.view([-1] + [1] * (target.dim() - 1))


class Uniform:
    """One independent draw from each of several ranges."""

    def __init__(self, batch: Batch, ranges: Sequence[tuple[float, float]]) -> None:
        self._columns = batch.reserve_random(len(ranges))
        self._low = batch.constant([low for low, _ in ranges])
        self._span = batch.constant([high - low for low, high in ranges])

    def draw(self, rows: Rows) -> Tensor:
        return torch.addcmul(self._low, rows.uniform(self._columns), self._span)
