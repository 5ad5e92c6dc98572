"""Evaluations side by side, as a table and as JSON."""

import json
import math
from collections.abc import Sequence
from typing import Any

from ppo.evaluation import Evaluation

UNITS = {
    "speed_error": "m/s",
    "idle_error": "m/s",
    "standstill_drift": "m/s",
    "yaw_rate_error": "rad/s",
    "roll_rms": "rad",
    "pitch_rms": "rad",
    "roll_peak": "rad",
    "pitch_peak": "rad",
    "mean_episode_length": "steps",
    "torque_rms": "N m",
    "mean_power": "W",
}


def format_table(results: Sequence[Evaluation]) -> str:
    rows = [["", *(result.policy for result in results)]] if _several_policies(results) else []
    rows.append(["", *(result.simulator for result in results)])
    for metric in results[0].metrics:
        label = f"{metric} ({UNITS[metric]})" if metric in UNITS else metric
        rows.append([label, *(format_score(result.metrics[metric]) for result in results)])
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("   ".join([label.ljust(first), *map(str.rjust, cells, widths)]) for label, *cells in rows)


def format_json(results: Sequence[Evaluation]) -> str:
    """`{simulator: metrics}`, under each policy's name if there are several. What was never measured is null."""
    policies: dict[str, dict[str, Any]] = {}
    for result in results:
        metrics = {name: value if math.isfinite(value) else None for name, value in result.metrics.items()}
        policies.setdefault(result.policy, {})[result.simulator] = metrics
    return json.dumps(policies if _several_policies(results) else policies[results[0].policy], indent=2) + "\n"


def _several_policies(results: Sequence[Evaluation]) -> bool:
    return len({result.policy for result in results}) > 1


def format_score(value: float) -> str:
    if isinstance(value, int):
        return str(value)
    return f"{value:.{4 if abs(value) < 10 else 2}f}" if math.isfinite(value) else "-"
