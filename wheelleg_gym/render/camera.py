"""Frames of a task, from a camera that follows one robot."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
import warp as wp

from wheelleg_gym.kernels import BatchLaunch, fill_struct
from wheelleg_gym.render import rays
from wheelleg_gym.render.ground import Patch
from wheelleg_gym.render.look import GAMMA, SKY, SUN, Surface
from wheelleg_gym.render.stage import Stage
from wheelleg_gym.task.task import Task
from wheelleg_gym.terrain.ground import heights_at

SIZE = (640, 360)
FIELD_OF_VIEW = math.radians(34)  # vertical
DISTANCE, REACH = 4.6, 20.0  # in robot radii: of the camera from the robot, and of the ground that is drawn
TURN_RATE = 0.02  # the share of the robot's turn that the camera makes up in each frame


class _Loaded(NamedTuple):
    skin: Any
    mesh: wp.Mesh  # the skin holds only its id
    centre: np.ndarray
    radius: float


class Camera:
    def __init__(self, task: Task, size: tuple[int, int] = SIZE) -> None:
        wp.init()
        self.stage, self._size, self._device = Stage(task), size, task.device
        self._links = [self._load(surface) for surface in self.stage.links.values()]
        self._patches: dict[Patch, _Loaded] = {}
        self._heading: float | None = None

    def render(self) -> np.ndarray:
        """(height, width, 3) uint8."""
        stage, (width, height) = self.stage, self._size
        poses = stage.update()[:, list(stage.links)]
        reach = REACH * stage.robot_radius
        self._patches = {
            patch: self._patches.get(patch) or self._load(stage.ground.surface(patch))
            for patch in stage.ground.near(stage.focus_w, reach)
        }
        arrays = self._arrange(poses) | self._aim()
        shot = fill_struct(rays.Shot, **arrays, reach=reach, sun=wp.vec3(SUN), sky=wp.vec3(np.divide(SKY, 255)))
        draft = wp.empty((height, width), wp.vec3, device=str(self._device))
        picture = wp.empty((height, width), wp.vec3ub, device=str(self._device))
        wp.synchronize_device(str(self._device))  # Warp fills arrays on its own stream, and kernels run on PyTorch's
        for kernel, images in ((rays.sketch, [draft]), (rays.refine, [draft, picture])):
            BatchLaunch(kernel, [shot, *images], width, self._device, grid=lambda columns: (height, columns))()
        return wp.to_torch(picture).to("cpu", torch.uint8, copy=True).numpy()

    def close(self) -> None:
        self._patches.clear()

    def _arrange(self, link_poses: np.ndarray) -> dict[str, Any]:
        robots, links = link_poses.shape[:2]
        loaded, patches = [*self._links, *self._patches.values()], len(self._patches)
        skins = np.concatenate([np.tile(np.arange(links), robots), links + np.arange(patches)])
        poses = np.concatenate([link_poses.reshape(-1, 4, 4), np.tile(np.eye(4), (patches, 1, 1))])
        centres = np.einsum("nij,nj->ni", poses[:, :3], np.array([(*part.centre, 1.0) for part in loaded])[skins])
        radii = np.array([part.radius for part in loaded])[skins]
        sizes = [links] * robots + [1] * patches
        starts = np.cumsum([0, *sizes])
        middles = np.add.reduceat(centres, starts[:-1]) / np.array(sizes)[:, None]
        extents = np.linalg.norm(centres - middles.repeat(sizes, axis=0), axis=1) + radii
        return {
            "skins": self._array([part.skin for part in loaded], rays.Skin),
            "item_skin": self._array(skins, int),
            "item_pose": self._array(poses, wp.mat44),
            "item_sphere": self._array(np.column_stack([centres, radii]), wp.vec4),
            "group_start": self._array(starts, int),
            "group_sphere": self._array(np.column_stack([middles, np.maximum.reduceat(extents, starts[:-1])]), wp.vec4),
            "robots": robots,
        }

    def _aim(self) -> dict[str, Any]:
        stage, (width, height) = self.stage, self._size
        heading = stage.heading if self._heading is None else self._heading
        self._heading = heading + TURN_RATE * math.remainder(stage.heading - heading, math.tau)
        offset = stage.eye(self._heading, DISTANCE)
        # Rise until no hill or stair stands between the camera and the robot.
        shares = np.linspace(0.4, 1.0, 13)
        ground = heights_at(stage.task.sim.scene.terrain, stage.focus_w[:2] + shares[:, None] * offset[:2])
        offset[2] = max(offset[2], ((ground + 0.4 * stage.robot_radius - stage.focus_w[2]) / shares).max())
        forward = -offset / np.linalg.norm(offset)
        right = np.array([forward[1], -forward[0], 0.0]) / math.hypot(*forward[:2])
        down, pixel = np.cross(forward, right), 2 * math.tan(FIELD_OF_VIEW / 2) / min(width, height)
        corner = forward - pixel * (width * right + height * down) / 2
        lens = np.column_stack([pixel * right, pixel * down, corner])
        return {"eye": wp.vec3(stage.focus_w + offset), "lens": wp.mat33(lens), "focus": wp.vec3(stage.focus_w)}

    def _load(self, surface: Surface) -> _Loaded:
        mesh = wp.Mesh(self._array(surface.vertices, wp.vec3), self._array(surface.faces.ravel(), int))
        skin = fill_struct(
            rays.Skin,
            mesh=mesh.id,
            normals=self._array(surface.normals, wp.vec3),
            uv=self._array(surface.uv, wp.vec2),
            texture=self._array((np.linspace(0, 1, 256, dtype=np.float32) ** GAMMA)[surface.texture], wp.vec3),
        )
        centre = (surface.vertices.min(axis=0) + surface.vertices.max(axis=0)) / 2
        return _Loaded(skin, mesh, centre, float(np.linalg.norm(surface.vertices - centre, axis=1).max()))

    def _array(self, values: Any, dtype: Any) -> wp.array:
        return wp.array(values, dtype=dtype, device=str(self._device))
