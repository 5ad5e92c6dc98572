"""How fast a run goes."""

import time
from collections import deque

WARM_UP_ITERATIONS = 2  # the first compiles, and the second records the CUDA graphs
WINDOW = 20  # iterations over which the current speed is taken


class Pace:
    """Create it just before the first iteration, and call `tick` as each one's results arrive."""

    def __init__(self, launched: float, samples_per_iteration: int) -> None:
        self._launched, self._samples = launched, samples_per_iteration
        self._began = self._first_done = self._warm_since = time.perf_counter()
        self._recent = deque([self._began], maxlen=WINDOW + 1)
        self._done = 0

    def tick(self) -> None:
        now = time.perf_counter()
        self._done += 1
        if self._done == 1:
            self._first_done = now
        if self._done <= WARM_UP_ITERATIONS:
            self._warm_since = now
        if self._done <= WARM_UP_ITERATIONS + 1:
            self._recent = deque([self._recent[-1]], maxlen=WINDOW + 1)
        self._recent.append(now)

    @property
    def warm(self) -> bool:
        return self._done >= WARM_UP_ITERATIONS

    @property
    def seconds_per_iteration(self) -> float:
        return (self._recent[-1] - self._recent[0]) / (len(self._recent) - 1)

    def summary(self) -> dict[str, float]:
        ended, steady = self._recent[-1], self._done - WARM_UP_ITERATIONS
        per_iteration = (ended - self._warm_since) / steady if steady > 0 else self.seconds_per_iteration
        return {
            "iterations": self._done,
            "samples": self._done * self._samples,
            "samples_per_second": self._samples / per_iteration,
            "startup_seconds": self._first_done - self._launched,
            "train_seconds": ended - self._first_done,
        }
