"""Bounds on squares of the height field, with which a simulator passes over most of the ground."""

import numpy as np

from wheelleg_gym.terrain.model import Blocks, HeightField

MOST_PATCH_CELLS = 4  # along a side


def patch_cells(field: HeightField) -> int:
    """Patches must not straddle tiles, or the unused field under blocks could be taken for ground."""
    return max(size for size in range(1, MOST_PATCH_CELLS + 1) if field.cells_per_tile % size == 0)


def patch_table(field: HeightField, blocks: Blocks | None) -> np.ndarray:
    """The numbers of `ground.Patch`, (x, y, 6)."""
    cells = patch_cells(field)
    low, high = _ranges(field.heights, cells)
    ceilings = high if blocks is None else _with_blocks(high, blocks, field.corner, cells * field.spacing)
    return np.stack([ceilings, high - low, *_slabs(field.heights, cells)], axis=-1, dtype=np.float32)


def _ranges(heights: np.ndarray, cells: int) -> tuple[np.ndarray, np.ndarray]:
    low = high = np.pad(heights, 1)
    for _ in range(2):
        count = (len(low) - 3) // cells
        windows = [slice(start, start + count * cells, cells) for start in range(cells + 3)]
        low = np.minimum.reduce([low[window] for window in windows]).T
        high = np.maximum.reduce([high[window] for window in windows]).T
    return low, high


def _slabs(heights: np.ndarray, cells: int) -> list[np.ndarray]:
    """For each patch, the plane through its corners' mean and slope, thickened until it holds every node."""
    counts = [(size - 1) // cells for size in heights.shape]
    nodes = {(i, j): heights[i::cells, j::cells][: counts[0], : counts[1]] for i, j in np.ndindex(cells + 1, cells + 1)}
    near, east, north, far = nodes[0, 0], nodes[cells, 0], nodes[0, cells], nodes[cells, cells]
    half_x, half_y = (east + far - near - north) / 4, (north + far - near - east) / 4
    low, high = np.full_like(near, np.inf), np.full_like(near, -np.inf)
    for (i, j), height in nodes.items():
        level = height - (2 * i / cells - 1) * half_x - (2 * j / cells - 1) * half_y
        low, high = np.minimum(low, level), np.maximum(high, level)
    return [(high + low) / 2, half_x, half_y, (high - low) / 2]


def _with_blocks(highest: np.ndarray, blocks: Blocks, corner: tuple[float, float], side: float) -> np.ndarray:
    tops = blocks.tops
    for start, edges, count in zip(corner, (blocks.x_edges, blocks.y_edges), highest.shape, strict=True):
        starts = start + side * np.arange(count)
        firsts = np.searchsorted(edges[1:-1], starts - 1e-3)
        ends = np.searchsorted(edges[1:-1], starts + side + 1e-3) + 1
        tops = np.stack([np.fmax.reduce(tops[first:end]) for first, end in zip(firsts, ends, strict=True)], axis=1)
    # The field's unused 0 under a pit is not its ceiling.
    return np.where(tops < 0.0, tops, np.fmax(highest, tops))
