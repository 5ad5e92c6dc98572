"""Numbers that cannot be real are kept from spreading, and counted by their source."""

from collections.abc import Sequence

import torch
from torch import Tensor

from wheelleg_gym.task.batch import Batch

SANE_LIMIT = 1e7  # far above any real state, action or reward, and its square is far below float32's greatest


def magnitude_is_faulty(magnitude: Tensor) -> Tensor:
    """True for NaN too."""
    return ~(magnitude < SANE_LIMIT)


class Faults:
    """Counts robot-steps. Each robot has its own counts, so that a step needs no sum over the batch."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._counts: list[Tensor] = []
        self.sources: list[str] = []

    def counter(self, sources: Sequence[str]) -> Tensor:
        """(N, sources), for the caller to add to."""
        self._counts.append(self._batch.buffer(f"faults.{len(self._counts)}", len(sources)))
        self.sources += sources
        return self._counts[-1]

    def collect(self) -> Tensor:
        """The count for each source since the last call."""
        totals = torch.cat(self._counts, dim=1).sum(0)
        for counts in self._counts:
            counts.zero_()
        return totals
