"""The live display in the terminal."""

import sys
import time
from collections.abc import Mapping

from tqdm import tqdm

FIGURES = {
    "Train/mean_reward": "return {:.1f}",
    "Metrics/speed_error": "speed error {:.2f}",
    "Metrics/yaw_rate_error": "yaw error {:.2f}",
    "Metrics/fall_rate": "falls {:.1%}",
}
LAYOUT = "{n}/{total} |{bar}| {desc}"
LOG_FILE_INTERVAL = 10.0  # seconds between lines when the output is no terminal


class Progress:
    def __init__(self, first: int, last: int) -> None:
        self._live = sys.stderr.isatty()
        self._bar = tqdm(initial=first, total=last, bar_format=LAYOUT, dynamic_ncols=True, disable=not self._live)
        self._figures = tqdm(bar_format="{desc}", disable=not self._live)  # a line of its own, to fit 80 columns
        self._last = last
        self._printed_at = -float("inf")
        self._latest: dict[str, float] = {}  # an iteration in which no episode ends has no episodic figures

    def show(self, iteration: int, logs: Mapping[str, float], seconds_left: float) -> None:
        self._latest.update(logs)
        figures = [layout.format(self._latest[tag]) for tag, layout in FIGURES.items() if tag in self._latest]
        speed = tqdm.format_sizeof(logs["Perf/total_fps"], " samples/s")
        pace = f"{tqdm.format_interval(seconds_left)} left, {speed}"
        if self._live:
            for line, text in ((self._bar, pace), (self._figures, ", ".join(figures))):
                line.set_description_str(text, refresh=False)
                line.update()
        elif iteration == self._last or time.monotonic() - self._printed_at > LOG_FILE_INTERVAL:
            self._printed_at = time.monotonic()
            self.say(", ".join([f"{iteration}/{self._last}", pace, *figures]))

    def say(self, message: str) -> None:
        self._bar.write(message, file=sys.stderr)

    def close(self) -> None:
        self._bar.close()
        self._figures.close()
