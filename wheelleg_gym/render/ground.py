"""The look of the ground, made in square patches so that only what is near a robot need exist."""

import math
from itertools import product

import numpy as np

from wheelleg_gym.render.look import Surface, smooth
from wheelleg_gym.terrain.ground import heights_at
from wheelleg_gym.terrain.mesh import terrain_mesh
from wheelleg_gym.terrain.model import Terrain

PATCH_SIZE = 8.0  # m, at least; a patch holds whole tiles
TEXELS = 512
CHECKER_SIZE = 0.5  # m
HOLLOW, LEVEL, CREST = (96, 140, 134), (168, 184, 156), (226, 208, 166)
HALF_TINT_HEIGHT = 0.1  # m: the height that is half way to the crests' colour

Patch = tuple[int, int]


class GroundPatches:
    def __init__(self, terrain: Terrain) -> None:
        self._terrain = terrain
        self._size = math.ceil(PATCH_SIZE / terrain.tile_size) * terrain.tile_size
        self._corner = -np.array(terrain.origins.shape[:2]) * terrain.tile_size / 2

    def near(self, point: np.ndarray, reach: float) -> list[Patch]:
        """Those within a distance of a point, nearest first."""
        place, patches = (point[:2] - self._corner) / self._size, reach / self._size
        spans = (range(math.floor(along - patches), math.floor(along + patches) + 1) for along in place)
        gaps = {(i, j): math.dist(place, place.clip((i, j), (i + 1, j + 1))) for i, j in product(*spans)}
        return sorted((patch for patch in gaps if gaps[patch] <= patches), key=gaps.__getitem__)

    def surface(self, patch: Patch) -> Surface:
        """In the world frame."""
        low = self._corner + np.array(patch) * self._size
        high = low + self._size
        vertices, faces = terrain_mesh(self._terrain, ((low[0], low[1]), (high[0], high[1])))
        vertices, faces, normals = smooth(vertices, faces)
        uv = ((vertices[:, :2] - low) / self._size).clip(0.5 / TEXELS, 1 - 0.5 / TEXELS)
        return Surface(vertices, faces, normals, uv, self._texture(low))

    def _texture(self, low: np.ndarray) -> np.ndarray:
        """Colour shows height, a faint checker shows motion, and a dark line marks the edge of each step."""
        texel = self._size / TEXELS
        x, y = low[:, None] + (np.arange(TEXELS) + 0.5) * texel
        heights = heights_at(self._terrain, np.stack(np.meshgrid(x, y, indexing="ij"), axis=-1))
        tint = heights / (np.abs(heights) + HALF_TINT_HEIGHT)
        colour = np.stack([np.interp(tint, (-1, 0, 1), stops) for stops in zip(HOLLOW, LEVEL, CREST, strict=True)], -1)
        is_dark = (x // CHECKER_SIZE % 2)[:, None] != y // CHECKER_SIZE % 2
        edge = sum(np.abs(np.gradient(np.gradient(heights, axis=axis), axis=axis)) for axis in (0, 1)) / texel
        brightness = np.where(is_dark, 0.95, 1.0) * np.interp(edge, (0.15, 0.6), (1.0, 0.8))
        return (colour * brightness[..., None]).astype(np.uint8)
