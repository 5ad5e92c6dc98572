"""What the report shows, as tables and charts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from ppo.evaluation import Evaluation
from ppo.report.charts import Chart, Line, line_chart
from ppo.report.scores import UNITS, format_score
from wheelleg_gym.task.statistics import summarize

Curves = Mapping[int, Mapping[str, np.ndarray]]  # by the place of a policy's first evaluation, then by tag

TITLES = {
    "episodes": "Episodes",
    "fall_rate": "Fall rate",
    "speed_error": "Speed error",
    "idle_error": "Speed error of a robot that never moves",
    "yaw_rate_error": "Yaw rate error",
    "roll_rms": "Roll RMS",
    "pitch_rms": "Pitch RMS",
    "roll_peak": "Roll peak",
    "pitch_peak": "Pitch peak",
    "standstill_drift": "Standstill drift",
    "torque_rms": "Torque RMS",
    "mean_power": "Mechanical power",
    "mean_return": "Return",
    "mean_episode_length": "Episode length",
}
BY_LEVEL = ["roll_rms", "pitch_rms", "roll_peak", "pitch_peak", "fall_rate", "speed_error", "torque_rms", "mean_power"]
BY_KIND = ["episodes", *BY_LEVEL[:6], "yaw_rate_error", "standstill_drift", *BY_LEVEL[6:]]
CURVES = {
    "Train/mean_reward": ("Return", ""),
    "Train/mean_episode_length": ("Episode length", "steps"),
    **{f"Metrics/{name}": (TITLES[name], UNITS.get(name, "")) for name in BY_KIND[1:8] if "peak" not in name},
    "Curriculum/terrain_levels": ("Terrain level", ""),
    "Curriculum/command_vx_max": ("Fastest command", "m/s"),
    "Policy/mean_noise_std": ("Action noise", ""),
    "Loss/value_function": ("Value loss", ""),
    "Loss/learning_rate": ("Learning rate", ""),
}
MEASURED_IN = {"drift_steps": ["standstill_drift"], "tilt_steps": BY_LEVEL[:4]}
MOST_TRACE_POINTS = 500


@dataclass(frozen=True)
class Ground:
    kind: str
    scores: list[tuple[int, list[str]]]  # each evaluation's place, and its BY_KIND
    charts: list[Chart]


def score_rows(results: Sequence[Evaluation]) -> list[tuple[str, list[str]]]:
    figures = [_summarize_where(result, slice(None)) for result in results]
    return [(name, [format_score(column[name]) for column in figures]) for name in TITLES]


def learning_charts(curves: Curves) -> list[Chart]:
    return _drawn(line_chart(title, unit, _curve_lines(curves, tag)) for tag, (title, unit) in CURVES.items())


def reward_charts(curves: Curves) -> list[Chart]:
    tags = dict.fromkeys(tag for run in curves.values() for tag in run if tag.startswith("Episode_Reward/"))
    return _drawn(line_chart(tag.partition("/")[2], "", _curve_lines(curves, tag)) for tag in tags)


def reward_rows(results: Sequence[Evaluation]) -> list[tuple[str, list[tuple[float, float] | None]]]:
    """Each term's part of the mean return, and that as a share of the greatest. Rewards first, then costs."""
    means = [
        {name: float(values.mean()) for name, values in result.episodes.items() if name.startswith("reward/")}
        for result in results
    ]
    first = {name: value for terms in reversed(means) for name, value in terms.items()}
    greatest = max((abs(value) for terms in means for value in terms.values()), default=0.0) or 1.0
    return [
        (name.partition("/")[2], [(terms[name], terms[name] / greatest) if name in terms else None for terms in means])
        for name in sorted(first, key=lambda name: (first[name] <= 0, -abs(first[name])))
    ]


def trace_charts(results: Sequence[Evaluation]) -> dict[tuple[int, str, int], list[Chart]]:
    """By traced robot, kind and level. Evaluations of one task trace the same episodes, which share their charts."""
    lines: dict[tuple[int, str, int], dict[str, list[Line]]] = {}
    signals = {"speed": "m/s", "yaw_rate": "rad/s", "roll": "rad", "pitch": "rad"}
    for place, result in enumerate(results):
        for robot, trace in enumerate(result.traces):
            charts = lines.setdefault((robot, trace.kind, trace.level), {name: [] for name in signals})
            kept = slice(None, None, -(-len(trace.time) // MOST_TRACE_POINTS))
            for name in signals:
                charts[name].append(Line(trace.time[kept], getattr(trace, name)[kept], place, "thin"))
                if (command := getattr(trace, f"command_{name}", None)) is not None:
                    charts[name].append(Line(trace.time[kept], command[kept], place, "command"))
    return {
        key: _drawn(
            line_chart(name.replace("_", " ").capitalize(), unit, charts[name], from_zero=True)
            for name, unit in signals.items()
        )
        for key, charts in lines.items()
    }


def grounds(results: Sequence[Evaluation]) -> list[Ground]:
    found = []
    for kind in dict.fromkeys(kind for result in results for kind in result.kinds):
        scores, lines = [], {name: list[Line]() for name in BY_LEVEL}
        for place, result in enumerate(results):
            on_kind = torch.tensor([name == kind for name in result.kinds])[result.episodes["column"].long()]
            if not on_kind.any():
                continue
            figures = _summarize_where(result, on_kind)
            scores.append((place, [format_score(figures[name]) for name in BY_KIND]))
            levels = result.episodes["level"][on_kind].unique()
            by_level = [_summarize_where(result, on_kind & (result.episodes["level"] == level)) for level in levels]
            if result.episodes["level"].any():
                for name in BY_LEVEL:
                    lines[name].append(Line(levels.numpy(), np.array([row[name] for row in by_level]), place))
        if scores:
            charts = (line_chart(TITLES[name], UNITS.get(name, ""), lines[name], from_zero=True) for name in BY_LEVEL)
            found.append(Ground(kind, scores, _drawn(charts)))
    return found


def _summarize_where(result: Evaluation, chosen: torch.Tensor | slice) -> dict[str, float]:
    """What no step measured is NaN, where `summarize` has a 0 that would read as perfect."""
    episodes = {name: values[chosen] for name, values in result.episodes.items()}
    unmeasured = [name for steps, names in MEASURED_IN.items() if not episodes[steps].any() for name in names]
    return summarize(episodes) | dict.fromkeys(unmeasured, np.nan)


def _curve_lines(curves: Curves, tag: str) -> list[Line]:
    return [Line(run[tag][0], run[tag][1], place) for place, run in curves.items() if tag in run]


def _drawn(charts: Iterable[Chart | None]) -> list[Chart]:
    return [chart for chart in charts if chart]
