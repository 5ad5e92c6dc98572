"""Which tile each robot starts on."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.linalg import vector_norm

from wheelleg_gym.task.arguments import whole_number
from wheelleg_gym.task.batch import Batch, Rows, Uniform
from wheelleg_gym.task.config import TaskConfig
from wheelleg_gym.task.signals import Signals
from wheelleg_gym.terrain.model import Terrain


class TerrainCurriculum:
    def __init__(self, task: TaskConfig, terrain: Terrain, batch: Batch, spawn_pos_w: Tensor, evaluation: bool) -> None:
        config = task.curriculum.terrain
        self._batch, self._evaluation, self._is_plane = batch, evaluation, terrain.is_plane
        self.rule = "none" if evaluation or terrain.is_plane else config.rule
        self.levels, self.columns = terrain.origins.shape[:2]
        self.kinds = list(dict.fromkeys(terrain.column_kinds))
        self._kind_of_column = np.array([self.kinds.index(kind) for kind in terrain.column_kinds])
        self._is_kind = batch.constant(np.eye(len(self.kinds))[self._kind_of_column])
        self._origins = batch.constant(terrain.origins)
        self._plane_origins = batch.constant(_square_grid(batch.size) * task.reset.plane_spacing)
        self._max_init_level = min(config.max_init_level, self.levels - 1)
        self._promote_distance, self._episode_seconds = config.promote_distance, task.episode_length_s
        self._demote_below, self._promote_from = config.demote_below, config.promote_from
        self._draws_column = batch.size < self.columns and not evaluation
        self._any_level = Uniform(batch, [(0, self.levels - 0.001)])
        self._any_column = Uniform(batch, [(0, self.columns - 0.001)])
        self._spawn_pos_w = spawn_pos_w

        self.level = batch.buffer("terrain.level", dtype=torch.int64)
        self.column = batch.buffer("terrain.column", dtype=torch.int64)
        self._pinned = batch.buffer("terrain.pinned", dtype=torch.bool)  # placed by the caller
        self._travel = batch.buffer("terrain.travel", 2)  # as commanded, and as achieved along the command
        self._reach = batch.buffer("terrain.reach")  # the greatest distance from the spawn point

    def begin(self) -> None:
        batch, robot = self._batch, np.arange(self._batch.size)
        if self._evaluation:
            cycle = min(batch.size, self.levels)
            self.level.copy_(batch.constant((2 * (robot % cycle) + 1) * self.levels // (2 * cycle), torch.int64))
            kind = robot * len(self.kinds) // batch.size
            column = np.zeros_like(robot)
            for index in np.unique(kind):
                own, count = np.flatnonzero(self._kind_of_column == index), np.sum(kind == index)
                column[kind == index] = own[(2 * np.arange(count) + 1) * len(own) // (2 * count)]
        else:
            self.level.copy_(batch.integers(self._max_init_level + 1, batch.size))
            column = robot * self.columns // batch.size
        self.column.copy_(batch.constant(column, torch.int64))

    def record(self, signals: Signals, void: Tensor) -> None:
        if self.rule == "tracking":
            distance = vector_norm((signals.state.root_pos_w - self._spawn_pos_w)[:, :2], dim=1)
            measures = torch.stack([signals.command_speed, signals.speed_along_command, distance], dim=1)
            self._batch.zero(void, measures)
            self._travel.add_(measures[:, :2], alpha=signals.dt)
            self._reach.clamp_(min=measures[:, 2])

    def judge(self, rows: Rows, signals: Signals, terminated: Tensor, invalid: Tensor) -> None:
        """Choose the next level of robots whose episodes have just finished."""
        if self.rule == "none":
            return
        if self.rule == "displacement":
            distance = vector_norm((rows.take(signals.state.root_pos_w) - self.origin_w(rows))[:, :2], dim=1)
            commanded = rows.take(signals.command_speed) * self._episode_seconds
            promote = (distance > self._promote_distance) & ~rows.take(invalid)
            demote = ~promote & (distance < self._demote_below * commanded)
        else:
            commanded, achieved = rows.take(self._travel).unbind(1)
            tested = commanded >= self._promote_distance
            demote = rows.take(terminated) | (tested & (achieved < self._demote_below * commanded))
            went_far = rows.take(self._reach) > self._promote_distance
            promote = ~demote & tested & went_far & (achieved >= self._promote_from * commanded)
        level = rows.take(self.level)
        moved = (level + promote.long() - demote.long()).clamp(min=0)
        moved = torch.where(moved < self.levels, moved, self._any_level.draw(rows)[:, 0].long())
        rows.put(self.level, torch.where(rows.take(self._pinned), level, moved))

    def restart(self, rows: Rows) -> None:
        if self._draws_column:
            drawn = self._any_column.draw(rows)[:, 0].long()
            rows.put(self.column, torch.where(rows.take(self._pinned), rows.take(self.column), drawn))
        if self.rule == "tracking":
            rows.fill(self._travel, 0.0)
            rows.fill(self._reach, 0.0)

    def pin(self, mask: Tensor, level: int | None, column: int | None) -> None:
        """Keep robots on a tile, or free them if neither part of it is given."""
        parts = [("level", level, self.levels, self.level), ("column", column, self.columns, self.column)]
        given = [
            (buffer, whole_number(value, name, count)) for name, value, count, buffer in parts if value is not None
        ]
        for buffer, value in given:
            buffer.masked_fill_(mask, value)
        self._pinned.masked_fill_(mask, bool(given))

    def origin_w(self, rows: Rows) -> Tensor:
        if self._is_plane:
            return rows.take(self._plane_origins)
        return self._origins[rows.take(self.level), rows.take(self.column)]

    def totals(self) -> Tensor:
        """For each kind of ground, the sum of its robots' levels; then for each, their number."""
        is_kind = self._is_kind[self.column]
        return torch.cat([(is_kind * self.level[:, None]).sum(0), is_kind.sum(0)])

    def read_totals(self, totals: list[float]) -> dict[str, float]:
        if self._is_plane:
            return {}
        levels, robots = totals[: len(self.kinds)], totals[len(self.kinds) :]
        return {"Curriculum/terrain_levels": sum(levels) / sum(robots)} | {
            f"Curriculum/terrain_levels/{kind}": level / count
            for kind, level, count in zip(self.kinds, levels, robots, strict=True)
            if count
        }


def _square_grid(count: int) -> np.ndarray:
    """(count, 3) points on the ground, one apart and centred on the origin."""
    row, column = np.divmod(np.arange(count), math.ceil(math.sqrt(count)))
    return np.column_stack([row - row.max() / 2, column - column.max() / 2, np.zeros(count)])
