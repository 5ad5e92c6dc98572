"""Where a line chart's lines and ticks go, in the units of its SVG."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator

WIDTH, HEIGHT = 280, 150
LEFT, RIGHT, TOP, BOTTOM = 42, WIDTH - 12, 8, HEIGHT - 20
MOST_DOTS = 20  # a line with no more points has each one marked


@dataclass(frozen=True, eq=False)
class Line:
    x: np.ndarray
    y: np.ndarray
    colour: int  # the place of its evaluation in the report
    style: str = ""  # a class of the page


@dataclass(frozen=True)
class Chart:
    title: str
    unit: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    lines: list[tuple[str, str]]  # classes and points


def line_chart(title: str, unit: str, lines: Sequence[Line], from_zero: bool = False) -> Chart | None:
    """None where there is nothing to draw."""
    finite = [(line, np.isfinite(line.y)) for line in lines if np.isfinite(line.y).any()]
    if not finite:
        return None
    xs = np.concatenate([line.x[kept] for line, kept in finite])
    ys = np.concatenate([line.y[kept] for line, kept in finite] + [np.zeros(int(from_zero))])
    x_range = (xs.min(), xs.max()) if np.ptp(xs) else (xs[0] - 1, xs[0] + 1)
    x_ticks = [x for x in MaxNLocator(5, steps=[1, 2, 5], integer=True).tick_values(*x_range) if _within(x, x_range)]
    low, high = (ys.min(), ys.max()) if np.ptp(ys) > 1e-9 * np.abs(ys).max() else (min(ys[0], 0), max(ys[0], 0) or 1)
    y_ticks = MaxNLocator(4, steps=[1, 2, 5]).tick_values(low, high)

    def across(x: np.ndarray | float) -> np.ndarray:
        return np.asarray(np.interp(x, x_range, (LEFT, RIGHT))).round(1)

    def down(y: np.ndarray | float) -> np.ndarray:
        return np.asarray(np.interp(y, (y_ticks[0], y_ticks[-1]), (BOTTOM, TOP))).round(1)

    return Chart(
        title,
        unit,
        [(float(across(x)), f"{x:g}") for x in x_ticks],
        [(float(down(y)), f"{y + 0:.4g}") for y in y_ticks],
        [
            (f"c{line.colour % 8} {line.style}", _points(across(line.x[kept]), down(line.y[kept])))
            for line, kept in finite
        ],
    )


def _within(value: float, bounds: tuple[float, float]) -> bool:
    return bounds[0] <= value <= bounds[1]


def _points(x: np.ndarray, y: np.ndarray) -> str:
    return " ".join(f"{across:g},{down:g}" for across, down in zip(x, y, strict=True))
