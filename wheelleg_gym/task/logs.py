"""The logged quantities, under Isaac Lab's tag names."""

from dataclasses import dataclass

import torch
from torch import Tensor

from wheelleg_gym.task.faults import Faults
from wheelleg_gym.task.speed_curriculum import SpeedCurriculum
from wheelleg_gym.task.statistics import Episodes
from wheelleg_gym.task.terrain_curriculum import TerrainCurriculum


@dataclass(frozen=True)
class Logs:
    """Collecting runs on the device and gives sums, which add up over ranks. Reading turns them into figures."""

    episodes: Episodes
    faults: Faults
    terrain: TerrainCurriculum
    speed: SpeedCurriculum

    def collect(self) -> Tensor:
        vx_range = self.speed.vx_range
        return torch.cat(
            [vx_range.new_ones(1), vx_range, self.episodes.collect(), self.faults.collect(), self.terrain.totals()]
        )

    def read(self, totals: Tensor) -> dict[str, float]:
        sizes = [3, self.episodes.totals_size, len(self.faults.sources), 2 * len(self.terrain.kinds)]
        (ranks, vx_min, vx_max), episodes, faults, terrain = (part.tolist() for part in totals.cpu().split(sizes))
        logs = self.episodes.read_totals(episodes) | self.terrain.read_totals(terrain)
        if self.speed.rule != "none":
            logs |= {"Curriculum/command_vx_min": vx_min / ranks, "Curriculum/command_vx_max": vx_max / ranks}
        for source, count in zip(self.faults.sources, faults, strict=True):
            if count:
                logs[f"Faults/{source}"] = logs.get(f"Faults/{source}", 0.0) + count
        return logs
