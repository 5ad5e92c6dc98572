"""What the task asks of the ground, on every simulator: height scans, and room to spawn."""

import numpy as np
import torch
import warp as wp
from torch import Tensor

from wheelleg_gym.kernels import FAST_CPU_OPTIONS, BatchLaunch, as_warp, launch
from wheelleg_gym.robot.geometry import surface_points
from wheelleg_gym.robot.model import Robot
from wheelleg_gym.sim.protocol import EpisodeStart, RobotState, Scene
from wheelleg_gym.terrain.ground import STRIP_CELLS, Ground, cover_with_blocks, field_height, ground_height, ground_on

wp.set_module_options(FAST_CPU_OPTIONS | {"default_grid_stride": False})

SPAWN_CLEARANCE = 0.01  # m
SCAN_WIDTHS = {"cpu": STRIP_CELLS, "cuda": 4}  # points that a thread takes at once


def _lanes(device: torch.device, wanted: int) -> int:
    """Threads that share one robot's points."""
    return wanted if device.type == "cuda" else 1


def _make_scan(width: int) -> wp.Kernel:
    Points = wp.types.vector(width, float)  # one coordinate of each

    @wp.kernel(enable_backward=False)
    def scan(
        first: int,
        lanes: int,
        ground: Ground,
        offsets: wp.array2d[Points],
        mask: wp.array[wp.bool],
        root_pos_w: wp.array[wp.vec3],
        root_quat_w: wp.array[wp.quat],
        heights_out: wp.array2d[float],
    ) -> None:
        index, lane = wp.tid()
        robot = first + index
        if not mask[robot]:
            return
        forward = wp.quat_rotate(root_quat_w[robot], wp.vec3(1.0, 0.0, 0.0))
        heading = wp.normalize(wp.vec2(forward[0], forward[1]))
        centre = root_pos_w[robot]
        for group in range(lane, offsets.shape[0], lanes):
            x = Points(centre[0]) + heading[0] * offsets[group, 0] - heading[1] * offsets[group, 1]
            y = Points(centre[1]) + heading[1] * offsets[group, 0] + heading[0] * offsets[group, 1]
            heights, point = Points(), int(0)  # noqa: RUF046, UP018 (a variable, not a constant)
            while point < width:
                heights[point] = field_height(ground.field, wp.vec2(x[point], y[point]))
                point += 1
            for slot in range(width):
                column = slot * offsets.shape[0] + group  # so that neighbouring threads have neighbouring points
                if column < heights_out.shape[1]:
                    heights_out[robot, column] = cover_with_blocks(
                        ground.blocks, wp.vec2(x[slot], y[slot]), heights[slot]
                    )

    return scan


_SCANS = {kind: _make_scan(width) for kind, width in SCAN_WIDTHS.items()}


class HeightScanner:
    """The ground's height under points that follow each robot's position and heading."""

    def __init__(self, scene: Scene, state: RobotState, offsets_xy: np.ndarray) -> None:
        self.heights = torch.zeros(scene.num_envs, len(offsets_xy), device=scene.device)
        self._device = device = scene.device
        self._kernel, width = _SCANS[device.type], SCAN_WIDTHS[device.type]
        padded = np.pad(offsets_xy, ((0, -len(offsets_xy) % width), (0, 0)))
        groups = padded.reshape(width, -1, 2).transpose(1, 2, 0)
        offsets = torch.tensor(groups, dtype=torch.float32, device=device).contiguous()
        self._lanes = lanes = _lanes(device, len(groups))
        self._inputs = [lanes, ground_on(scene.terrain, device), as_warp(offsets, wp.types.vector(width, float))]
        everyone = torch.ones(scene.num_envs, dtype=torch.bool, device=device)
        arguments = self._arguments(everyone, state)
        self._scan_all = BatchLaunch(self._kernel, arguments, scene.num_envs, device, lambda robots: (robots, lanes))

    def update(self) -> None:
        self._scan_all()

    def restart(self, mask: Tensor, start: EpisodeStart) -> None:
        """Scan where the masked robots are about to start. How high they start does not matter."""
        launch(self._kernel, (len(mask), self._lanes), [0, *self._arguments(mask, start)], self._device)

    def _arguments(self, mask: Tensor, robots: RobotState | EpisodeStart) -> list[object]:
        pose = as_warp(robots.root_pos_w, wp.vec3), as_warp(robots.root_quat_w, wp.quat)
        return [*self._inputs, as_warp(mask), *pose, as_warp(self.heights)]


@wp.kernel(enable_backward=False)
def _lift(
    lanes: int,
    ground: Ground,
    underside_b: wp.array[wp.vec3],
    mask: wp.array[wp.bool],
    root_quat_w: wp.array[wp.quat],
    root_pos_w: wp.array[wp.vec3],
    root_height_out: wp.array[float],
) -> None:
    robot, lane = wp.tid()
    if not mask[robot]:
        return
    root = root_pos_w[robot]
    height = root[2]
    for point in range(lane, underside_b.shape[0], lanes):
        offset = wp.quat_rotate(root_quat_w[robot], underside_b[point])
        floor = ground_height(ground, wp.vec2(root[0] + offset[0], root[1] + offset[1]))
        height = wp.max(height, floor + SPAWN_CLEARANCE - offset[2])
    if height > root[2]:
        wp.atomic_max(root_height_out, robot, height)


def _underside(robot: Robot) -> np.ndarray:
    """Points on the lower half of every collider, in the base frame and the default pose."""
    link_poses = robot.model.link_poses(robot.default_joint_pos)
    wheel_links = {wheel.link for wheel in robot.model.wheels}
    points = [np.zeros((1, 3))]
    for link, shape in robot.model.shapes:
        pose = link_poses[link] @ shape.pose
        offsets = surface_points(shape, 72 if link in wheel_links else 8) @ pose[:3, :3].T
        points.append(pose[:3, 3] + offsets[offsets[:, 2] <= 1e-6])
    return np.concatenate(points)


class SpawnClearance:
    """Keeps robots from starting inside the ground."""

    def __init__(self, scene: Scene) -> None:
        self._device = scene.device
        self._ground = ground_on(scene.terrain, scene.device)
        self._underside_b = as_warp(
            torch.tensor(_underside(scene.robot), dtype=torch.float32, device=scene.device), wp.vec3
        )

    def lift(self, mask: Tensor, root_pos_w: Tensor, root_quat_w: Tensor) -> None:
        """Raise the masked robots' `root_pos_w` in place, as far as their default pose needs."""
        lanes = _lanes(self._device, 128)
        pose = [as_warp(root_quat_w.contiguous(), wp.quat), as_warp(root_pos_w.contiguous(), wp.vec3)]
        arguments = [lanes, self._ground, self._underside_b, as_warp(mask), *pose, as_warp(root_pos_w[:, 2])]
        launch(_lift, (len(mask), lanes), arguments, self._device)
