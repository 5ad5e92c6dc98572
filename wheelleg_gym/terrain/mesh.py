"""The ground as triangles, with vertical risers and with flat areas merged."""

from typing import NamedTuple

import numpy as np

from wheelleg_gym.terrain.model import Blocks, HeightField, Terrain
from wheelleg_gym.terrain.rectangles import equal_rectangles

Region = tuple[tuple[float, float], tuple[float, float]]  # (least x, least y), (greatest x, greatest y)

PLANE_HALF_EXTENT = 100.0  # of the mesh of a whole plane
_LEAST_MERGED_CELLS = 8  # a narrower flat strip would fan out into slivers
_WELD = 1e-4  # m: vertices nearer than this in plan are one


class Mesh(NamedTuple):
    vertices: np.ndarray  # (n, 3) float32, world frame
    faces: np.ndarray  # (m, 3) int32, anticlockwise seen from the air


def terrain_mesh(terrain: Terrain, region: Region | None = None) -> Mesh:
    """The whole map with its border, or the tiles that touch a region and the flat ground in the rest of it.

    Faces that meet flush share their vertices, so an engine finds no open edge for a wheel to catch on.
    """
    if region is None:
        x, y = (PLANE_HALF_EXTENT,) * 2 if terrain.is_plane else terrain.half_extent
        region = (-x, -y), (x, y)
    rows, columns = terrain.origins.shape[:2]
    first_row, x_cuts = _cuts(region[0][0], region[1][0], rows, terrain.tile_size)
    first_column, y_cuts = _cuts(region[0][1], region[1][1], columns, terrain.tile_size)

    builder = _Builder()
    i, j = np.indices((len(x_cuts) - 1, len(y_cuts) - 1))
    on_map = (i + first_row >= 0) & (i + first_row < rows) & (j + first_column >= 0) & (j + first_column < columns)
    off_i, off_j = i[~on_map], j[~on_map]
    builder.add_flats(x_cuts, y_cuts, np.zeros(i.shape), np.stack([off_i, off_i + 1, off_j, off_j + 1], axis=1))
    for a, b in np.argwhere(on_map).tolist():
        blocks = terrain.blocks and blocks_within(terrain.blocks, x_cuts[a : a + 2], y_cuts[b : b + 2])
        if blocks and not np.isnan(blocks.tops).any():
            _add_blocks(builder, blocks)
        else:
            _add_field_tile(builder, terrain.field, a + first_row, b + first_column)
    return builder.finish()


def blocks_within(blocks: Blocks, x_bounds: np.ndarray, y_bounds: np.ndarray) -> Blocks:
    """The cells that overlap a rectangle."""
    (i0, i1), (j0, j1) = (
        (max(np.searchsorted(edges, low + _WELD / 2) - 1, 0), np.searchsorted(edges, high - _WELD / 2))
        for edges, (low, high) in ((blocks.x_edges, x_bounds), (blocks.y_edges, y_bounds))
    )
    return Blocks(blocks.x_edges[i0 : i1 + 1], blocks.y_edges[j0 : j1 + 1], blocks.tops[i0:i1, j0:j1])


def _cuts(low: float, high: float, tiles: int, size: float) -> tuple[int, np.ndarray]:
    """The seams of the tile grid, continued past the map, from `low` to `high`; and the first tile's index."""
    first, last = int(np.floor(low / size + tiles / 2 + 1e-9)), int(np.ceil(high / size + tiles / 2 - 1e-9))
    cuts = (np.arange(first, max(last, first + 1) + 1) - tiles / 2) * size
    return first, cuts.clip(min(low, -tiles * size / 2), max(high, tiles * size / 2))


class _Builder:
    def __init__(self) -> None:
        self._vertices: list[np.ndarray] = []
        self._faces: list[np.ndarray] = []
        self._flats: list[np.ndarray] = []
        self._count = 0

    def add_quads(self, vertices: np.ndarray, corners: np.ndarray) -> None:
        """Each row of `corners` indexes four vertices anticlockwise. The split joins its first and third."""
        self._faces.append(self._add(vertices, corners)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3))

    def add_flats(self, x: np.ndarray, y: np.ndarray, z: np.ndarray, rectangles: np.ndarray) -> None:
        """Level rectangles of a grid. They are triangulated last, when their neighbours' vertices are known."""
        i, j = rectangles[:, [0, 1, 1, 0]], rectangles[:, [2, 2, 3, 3]]
        corners = np.stack([x[i], y[j], np.repeat(z[i[:, :1], j[:, :1]], 4, axis=1)], axis=-1)
        self._flats.append(self._add(corners.reshape(-1, 3), np.arange(i.size).reshape(-1, 4)))

    def _add(self, vertices: np.ndarray, indices: np.ndarray) -> np.ndarray:
        self._vertices.append(vertices)
        self._count += len(vertices)
        return (indices + (self._count - len(vertices))).astype(np.int32)

    def finish(self) -> Mesh:
        vertices = np.concatenate(self._vertices)
        x, y = (np.unique(np.rint(vertices[:, k] / _WELD), return_inverse=True)[1] for k in (0, 1))
        z = np.unique(vertices[:, 2], return_inverse=True)[1]
        nx, ny = x.max() + 1, y.max() + 1
        _, kept, welded = np.unique((z * nx + x) * ny + y, return_index=True, return_inverse=True)
        vertices, welded = vertices[kept], welded.astype(np.int32)
        along_x = np.argsort(((z * ny + y) * nx + x)[kept])  # the vertices themselves are now in order along y
        centres, fans = _triangulate_flats(vertices, welded[np.concatenate(self._flats)], along_x)
        faces = np.concatenate([*(welded[part] for part in self._faces), fans], dtype=np.int32)
        return Mesh(np.concatenate([vertices, centres], dtype=np.float32), faces)


def _triangulate_flats(vertices: np.ndarray, flats: np.ndarray, along_x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fans from each rectangle's centre to every vertex on its sides, as (new vertices, faces)."""
    along_y = np.arange(len(vertices))
    rank_x = np.empty_like(along_x)
    rank_x[along_x] = along_y
    faces = []
    for side, (order, rank) in enumerate([(along_x, rank_x), (along_y, along_y)] * 2):
        start, stop = rank[flats[:, side]], rank[flats[:, (side + 1) % 4]]
        counts, direction = np.abs(stop - start), 1 if side < 2 else -1
        flat = np.repeat(np.arange(len(flats)), counts)
        position = start[flat] + direction * (np.arange(len(flat)) - (np.cumsum(counts) - counts)[flat])
        faces.append(np.stack([len(vertices) + flat, order[position], order[position + direction]], axis=1))
    return vertices[flats].mean(axis=1), np.concatenate(faces)


def _add_field_tile(builder: _Builder, field: HeightField, row: int, column: int) -> None:
    cells = field.cells_per_tile
    nodes = np.arange(cells + 1)
    x = field.corner[0] + (row * cells + nodes) * field.spacing
    y = field.corner[1] + (column * cells + nodes) * field.spacing
    z = field.heights[row * cells : (row + 1) * cells + 1, column * cells : (column + 1) * cells + 1]
    level = (z[:-1, :-1] == z[1:, :-1]) & (z[:-1, :-1] == z[:-1, 1:]) & (z[:-1, :-1] == z[1:, 1:])
    flats = equal_rectangles(np.where(level, z[:-1, :-1], np.nan))
    flats = flats[(flats[:, [1, 3]] - flats[:, [0, 2]]).min(axis=1) >= _LEAST_MERGED_CELLS]
    builder.add_flats(x, y, z, flats)

    remaining = np.ones((cells, cells), bool)
    for i0, i1, j0, j1 in flats:
        remaining[i0:i1, j0:j1] = False
    i, j = np.nonzero(remaining)
    corners = (i * (cells + 1) + j)[:, None] + [0, cells + 1, cells + 2, 1]
    used = np.zeros(z.size, bool)
    used[corners] = True
    i, j = np.divmod(np.flatnonzero(used), cells + 1)
    builder.add_quads(np.stack([x[i], y[j], z[i, j]], axis=1), (np.cumsum(used) - 1)[corners])


def _add_blocks(builder: _Builder, blocks: Blocks) -> None:
    x, y, tops = blocks.x_edges, blocks.y_edges, blocks.tops
    builder.add_flats(x, y, tops, equal_rectangles(tops))
    for risers in (_risers(x, y, tops), _risers(y, x, tops.T)[:, ::-1, [1, 0, 2]]):
        builder.add_quads(risers.reshape(-1, 3), np.arange(4 * len(risers)).reshape(-1, 4))


def _risers(x: np.ndarray, y: np.ndarray, tops: np.ndarray) -> np.ndarray:
    """(n, 4, 3) corners of the faces across x, each as long as the heights on both its sides stay the same."""
    before, after = tops[:-1], tops[1:]
    changes = np.ones((len(before), len(y)), bool)
    changes[:, 1:-1] = (np.diff(before) != 0) | (np.diff(after) != 0)
    i, j0 = np.nonzero(changes[:, :-1] & (before != after))
    j1 = np.nonzero(changes[:, 1:] & (before != after))[1] + 1
    z0, z1 = before[i, j0], after[i, j0]
    return np.array([[x[i + 1]] * 4, [y[j0], y[j0], y[j1], y[j1]], [z0, z1, z1, z0]]).T
