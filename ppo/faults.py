"""Counting non-finite values by their source, and stopping a run in which they persist."""

from collections import Counter
from collections.abc import Mapping

PREFIX = "Faults/"


class TrainingStopped(Exception):
    """A run cannot go on. The message is one line that names the cause."""


def count_faults(logs: Mapping[str, float]) -> dict[str, int]:
    return {tag.removeprefix(PREFIX): int(count) for tag, count in logs.items() if tag.startswith(PREFIX) and count > 0}


class FaultWatch:
    def __init__(self, patience: int) -> None:
        self._patience = patience
        self._streaks: dict[str, int] = {}
        self.totals: Counter[str] = Counter()

    @property
    def active(self) -> bool:
        """Whether the latest iteration had a fault."""
        return bool(self._streaks)

    def note(self, logs: Mapping[str, float]) -> list[str]:
        """Count one iteration's faults, and return the sources that were not seen before."""
        counts = count_faults(logs)
        new = [source for source in counts if source not in self.totals]
        self.totals.update(counts)
        self._streaks = {source: self._streaks.get(source, 0) + 1 for source in counts}
        return new

    def stop_if_persistent(self) -> None:
        if sources := [source for source, streak in self._streaks.items() if streak >= self._patience]:
            named = ", ".join(f"{source} ({self.totals[source]} times)" for source in sources)
            raise TrainingStopped(
                f"non-finite values in {self._patience} iterations in a row (agent.fault_patience), from {named}"
            )
