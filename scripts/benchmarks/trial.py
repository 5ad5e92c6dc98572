"""One case on one task and batch size. This imports nothing heavy, so that a case can time its own start-up."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

Figures = dict[str, float]


@dataclass(frozen=True)
class Trial:
    case: str
    task: str
    num_envs: int
    device: str | None
    overrides: dict[str, Any]
    steps: int
    seconds: float
    lock: Path
    launched: float = 0.0  # time.time() when its process was started
