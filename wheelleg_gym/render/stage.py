"""Where the robots are, and where to look."""

import math

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from wheelleg_gym.render.ground import GroundPatches
from wheelleg_gym.render.robot import link_surfaces
from wheelleg_gym.robot.geometry import transform
from wheelleg_gym.task.task import Task

MOST_ROBOTS = 64  # that are drawn: those nearest to the followed one
HEIGHT_LAG = 0.4  # s: the focus rises and falls more calmly than the body


class Stage:
    def __init__(self, task: Task) -> None:
        self.task, self.followed = task, 0
        self.links = link_surfaces(task.robot.model)
        self.ground = GroundPatches(task.sim.scene.terrain)
        poses = task.robot.model.link_poses(task.robot.default_joint_pos)
        extents = [
            np.linalg.norm(transform(poses[link], part.vertices), axis=1).max() for link, part in self.links.items()
        ]
        self.robot_radius = float(max([task.robot.root_height, *extents]))
        self.focus_w = np.full(3, np.inf)
        self.heading = 0.0
        self._age = 0

    def update(self) -> np.ndarray:
        """Move the focus, and return (robots, links, 4, 4) poses in the world, the followed robot's first."""
        state = self.task.sim.state
        nearest = (state.root_pos_w - state.root_pos_w[self.followed]).norm(dim=1).nan_to_num(math.inf)
        nearest[self.followed] = -1.0
        robots = nearest.topk(min(MOST_ROBOTS, len(nearest)), largest=False).indices
        rows = torch.cat([state.root_pos_w[robots], state.root_quat_w[robots], state.joint_pos[robots]], dim=1)
        values = rows.cpu().double().numpy()
        values[~(np.abs(values).max(axis=1) < 1e9)] = np.eye(values.shape[1])[6]  # a diverged robot awaits its reset
        bases = np.tile(np.eye(4), (len(values), 1, 1))
        bases[:, :3, 3], bases[:, :3, :3] = values[:, :3], Rotation.from_quat(values[:, 3:7]).as_matrix()
        self._follow(bases[0])
        return bases[:, None] @ self.task.robot.model.link_poses(values[:, 7:])

    def _follow(self, base: np.ndarray) -> None:
        age = int(self.task.episode_length[self.followed])
        elapsed, self._age = (age - self._age) * self.task.dt, age
        target = base[:3, 3] - (0.0, 0.0, 0.35 * self.task.robot.root_height)
        jumped = elapsed < 0 or math.dist(target, self.focus_w) > 2 * self.robot_radius
        if not jumped:  # by a reset, or to another robot
            target[2] += (self.focus_w[2] - target[2]) * math.exp(-elapsed / HEIGHT_LAG)
        self.focus_w, self.heading = target, math.atan2(base[1, 0], base[0, 0])

    def eye(self, heading: float, distance: float) -> np.ndarray:
        """From the focus to a viewpoint ahead of a robot, above it and to its right. `distance` is in robot radii."""
        azimuth, elevation = heading - math.radians(58), math.radians(19)
        direction = np.array([math.cos(azimuth), math.sin(azimuth), math.tan(elevation)]) * math.cos(elevation)
        return distance * self.robot_radius * direction
