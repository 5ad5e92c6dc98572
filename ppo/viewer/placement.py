"""Putting a task's robots on show."""

from collections.abc import Container

import numpy as np

from wheelleg_gym.build import TaskSpec
from wheelleg_gym.config.validation import check_choice
from wheelleg_gym.task.task import Task

EPISODE_SECONDS = 10_000.0
ROBOTS_PER_TILE = 3
MOST_SPREAD = 1.0  # m


def for_show(spec: TaskSpec, robots: int, given: Container[str]) -> TaskSpec:
    """The task without time-outs to speak of, and with room for several robots on one tile. `given` settings stay."""
    changes: dict[str, object] = {"episode_length_s": EPISODE_SECONDS}
    if robots > 1 and not spec.config.terrain.is_plane:
        spread = min(spec.config.terrain.tile_size / 4, MOST_SPREAD)
        for axis in "xy":
            low, high = getattr(spec.config.reset, axis)
            changes[f"reset.{axis}"] = [min(low, -spread), max(high, spread)]
    return spec.with_overrides({key: value for key, value in changes.items() if key not in given})


def place_robots(task: Task, kind: str, level: int) -> None:
    """Restart the robots on one level of a kind of ground: a few to a tile, from its middle column outwards."""
    check_choice("--ground", kind, task.terrain_curriculum.kinds)
    columns = [column for column, name in enumerate(task.sim.scene.terrain.column_kinds) if name == kind]
    middle = columns[len(columns) // 2]
    nearest = sorted(columns, key=lambda column: abs(column - middle))
    tile = np.arange(task.num_envs) // ROBOTS_PER_TILE % len(nearest)
    for index in np.unique(tile):
        task.place(level, nearest[index], tile == index)
