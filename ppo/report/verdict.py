"""Whether a policy carries over from the first simulator to the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ppo.evaluation import Evaluation


@dataclass(frozen=True)
class Limits:
    fall_increase: float = 0.05
    error_ratio: float = 1.5


def find_failures(results: Sequence["Evaluation"], limits: Limits) -> list[str]:
    """One line for each metric that is too much worse than in the same policy's first result."""
    failures = []
    firsts: dict[str, Evaluation] = {}
    for result in results:
        first = firsts.setdefault(result.policy, result)
        bounds = {
            "fall_rate": first.metrics["fall_rate"] + limits.fall_increase,
            "speed_error": first.metrics["speed_error"] * limits.error_ratio,
            "yaw_rate_error": first.metrics["yaw_rate_error"] * limits.error_ratio,
        }
        failures += [
            f"{result.policy} does not carry over to {result.simulator}: {metric} is {result.metrics[metric]:.4f} "
            f"against {first.metrics[metric]:.4f} in {first.simulator} (limit {bound:.4f})"
            for metric, bound in bounds.items()
            if result is not first and not result.metrics[metric] <= bound + 1e-9  # NaN fails; rounding does not
        ]
    return failures
