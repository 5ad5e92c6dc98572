"""What the task asks of the ground, on every simulator: height scans, and room to spawn."""

import numpy as np
import torch
import warp as wp
from torch import Tensor

from wheelleg_gym.kernels import FAST_CPU_OPTIONS, BatchLaunch, as_warp, launch
from wheelleg_gym.robot.geometry import surface_points
from wheelleg_gym.robot.model import Robot
from wheelleg_gym.sim.protocol import RobotState, Scene
from wheelleg_gym.terrain.ground import Ground, ground_height, ground_on

wp.set_module_options(FAST_CPU_OPTIONS)

SPAWN_CLEARANCE = 0.01  # m


def _lanes(device: torch.device) -> int:
    """Threads that share one robot's points."""
    return 32 if device.type == "cuda" else 1


@wp.kernel(enable_backward=False)
def _scan(
    first: int,
    lanes: int,
    ground: Ground,
    offsets: wp.array[wp.vec2],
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
    left = wp.vec2(-heading[1], heading[0])
    centre = wp.vec2(root_pos_w[robot][0], root_pos_w[robot][1])
    for point in range(lane, offsets.shape[0], lanes):
        offset = offsets[point]
        heights_out[robot, point] = ground_height(ground, centre + offset[0] * heading + offset[1] * left)


class HeightScanner:
    """The ground's height under points that follow each robot's position and heading."""

    def __init__(self, scene: Scene, state: RobotState, offsets_xy: np.ndarray) -> None:
        self.heights = torch.zeros(scene.num_envs, len(offsets_xy), device=scene.device)
        self._mask = torch.ones(scene.num_envs, dtype=torch.bool, device=scene.device)
        offsets = torch.tensor(offsets_xy, dtype=torch.float32, device=scene.device).contiguous()
        lanes = _lanes(scene.device)

        def bind(mask: Tensor) -> BatchLaunch:
            inputs = [lanes, ground_on(scene.terrain, scene.device), as_warp(offsets, wp.vec2), as_warp(mask)]
            pose = [as_warp(state.root_pos_w, wp.vec3), as_warp(state.root_quat_w, wp.quat)]
            arguments = [*inputs, *pose, as_warp(self.heights)]
            return BatchLaunch(_scan, arguments, scene.num_envs, scene.device, lambda robots: (robots, lanes))

        self._scan_all, self._scan_masked = bind(self._mask.clone()), bind(self._mask)

    def update(self, mask: Tensor | None = None) -> None:
        if mask is None:
            self._scan_all()
        else:
            self._mask.copy_(mask)
            self._scan_masked()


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
        lanes = _lanes(self._device)
        pose = [as_warp(root_quat_w.contiguous(), wp.quat), as_warp(root_pos_w.contiguous(), wp.vec3)]
        arguments = [lanes, self._ground, self._underside_b, as_warp(mask), *pose, as_warp(root_pos_w[:, 2])]
        launch(_lift, (len(mask), lanes), arguments, self._device)
