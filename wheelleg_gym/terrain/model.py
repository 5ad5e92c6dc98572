"""The ground: a triangulated height field, with flat-topped blocks in its place where there are steps."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class HeightField:
    """Node (i, j) lies at corner + (i, j) * spacing. Each cell is split along its (i, j)-(i + 1, j + 1) diagonal.

    The field covers the tiles and not the border: off it the ground is flat at 0. It is 0 on the two outermost
    rings of nodes of every tile, and all over tiles that are made of blocks.
    """

    heights: np.ndarray  # (nx, ny) float32
    corner: tuple[float, float]
    spacing: float
    cells_per_tile: int


@dataclass(frozen=True, eq=False)
class Blocks:
    """A rectilinear grid over the tiles. A cell with a top replaces the height field there and has vertical sides.

    A tile is made of blocks entirely or not at all, and its outermost blocks have their tops at 0.
    """

    x_edges: np.ndarray  # (nx + 1,), increasing
    y_edges: np.ndarray  # (ny + 1,)
    tops: np.ndarray  # (nx, ny) float32; NaN where the height field is the ground


@dataclass(frozen=True, eq=False)
class Terrain:
    """A map centred on the world origin: levels along x, columns along y. A plane is one flat tile without bounds."""

    field: HeightField
    blocks: Blocks | None
    origins: np.ndarray  # (rows, columns, 3): where robots start
    column_kinds: tuple[str, ...]
    tile_size: float
    half_extent: tuple[float, float]  # of the whole map, border included; infinite for a plane

    @property
    def is_plane(self) -> bool:
        return bool(np.isinf(self.half_extent[0]))
