"""The live view's plots of what the followed robot is told and what it does."""

import time
from typing import Any

import numpy as np
import viser
from viser import uplot

from wheelleg_gym.task.signals import Signals
from wheelleg_gym.task.task import Task

WINDOW = 8.0  # s
REFRESH = 0.1  # s
GREY, ORANGE, BLUE = "#687180", "#e8791e", "#2f7bd0"
NO_TICKS: Any = {"show": False}
# In the order of `Signals.motion`.
PLOTS = {
    "Speed (m/s)": {"commanded": GREY, "actual": ORANGE},
    "Yaw rate (rad/s)": {"commanded": GREY, "actual": ORANGE},
    "Tilt (rad)": {"roll": ORANGE, "pitch": BLUE},
}


class Plots:
    def __init__(self, gui: viser.GuiApi, task: Task) -> None:
        self._task = task
        steps = max(round(WINDOW / task.dt), 2)
        self._time: np.ndarray = np.arange(1 - steps, 1) * task.dt
        self._samples = np.zeros((2 * len(PLOTS), steps))
        self._refreshed = 0.0
        self._captions, self._plots = [], []
        with gui.add_folder("Followed robot", order=1000):
            for lines in PLOTS.values():
                series = [uplot.Series(label=name, stroke=colour, width=1.5) for name, colour in lines.items()]
                self._captions.append(gui.add_html(""))
                self._plots.append(
                    gui.add_uplot(
                        (self._time, *self._samples[:2]),
                        (uplot.Series(label="time (s)"), *series),
                        scales={"x": uplot.Scale(time=False)},
                        axes=(uplot.Axis(size=20, ticks=NO_TICKS), uplot.Axis(size=46, space=18, ticks=NO_TICKS)),
                        legend=uplot.Legend(show=False),
                        cursor=uplot.Cursor(show=False),
                        height=100,
                        padding=(6, 10, 0, 0),
                    )
                )

    def record(self, robot: int) -> None:
        self._samples = np.roll(self._samples, -1, axis=1)
        self._samples[:, -1] = Signals(self._task.sources).motion[:, robot].nan_to_num(0.0, 0.0, 0.0).cpu().numpy()
        if time.monotonic() - self._refreshed < REFRESH:
            return
        self._refreshed = time.monotonic()
        pairs = self._samples.reshape(len(PLOTS), 2, -1)
        for (title, lines), caption, plot, pair in zip(PLOTS.items(), self._captions, self._plots, pairs, strict=True):
            plot.data = (self._time, *pair)
            readings = (
                f'<span style="color: {colour}">{name} {value:+.2f}</span>'
                for (name, colour), value in zip(lines.items(), pair[:, -1], strict=True)
            )
            caption.content = (
                '<div style="display: flex; gap: 1em; padding: 0 1em; font-size: 12px; '
                f'font-variant-numeric: tabular-nums"><b style="flex: 1">{title}</b> {" ".join(readings)}</div>'
            )
