"""Tiles of flat-topped blocks, and how they join into one grid."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from wheelleg_gym.errors import InputError
from wheelleg_gym.terrain.config import MAX_BLOCKS, Boxes, Stairs, TerrainConfig
from wheelleg_gym.terrain.field_tiles import at_difficulty
from wheelleg_gym.terrain.model import Blocks

_EDGE_DECIMALS = 4  # closer edges are one edge: float32 could not tell them apart far from the origin
_LEAST_RIM = 0.01


@dataclass(frozen=True, eq=False)
class BlockTile:
    edges: np.ndarray  # (n + 1,), along both x and y, from the tile's centre
    tops: np.ndarray  # (n, n)

    def tops_at(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self.tops[np.ix_(np.searchsorted(self.edges, x) - 1, np.searchsorted(self.edges, y) - 1)]


def stairs(kind: Stairs, size: float, difficulty: float) -> BlockTile:
    half_width = size / 2 - kind.rim
    steps = int((2 * half_width - kind.platform) / (2 * kind.tread) + 1e-9) + 1
    risers = half_width - kind.tread * np.arange(steps + 1)
    edges = _symmetric_edges(risers[risers > 0], size)
    climbed = (np.floor((half_width - np.abs(_centres(edges))) / kind.tread) + 1).clip(0, steps + 1)
    return BlockTile(edges, at_difficulty(kind.height, difficulty) * np.minimum.outer(climbed, climbed))


def boxes(kind: Boxes, size: float, difficulty: float, rng: np.random.Generator) -> BlockTile:
    height = at_difficulty(kind.height, difficulty)
    count = int((size - 2 * _LEAST_RIM) / kind.width)  # a tile must meet its neighbours at height 0
    grid = (np.arange(count + 1) - count / 2) * kind.width
    half_platform = min(kind.platform / 2, grid[-1])
    edges = _symmetric_edges(np.append(grid, [half_platform] if half_platform else []), size)
    centres = _centres(edges)
    box = np.searchsorted(grid, centres)
    tops = np.pad(rng.uniform(-height, height, (count, count)), 1)[np.ix_(box, box)]
    on_platform = np.abs(centres) < half_platform
    tops[np.ix_(on_platform, on_platform)] = height
    return BlockTile(edges, tops)


def check_block_count(count: float) -> None:
    if count > MAX_BLOCKS:
        raise InputError(
            f"terrain: the map would have {count:,.0f} blocks and the limit is {MAX_BLOCKS:,}; "
            "lower rows, columns or tile_size, or widen the boxes and treads"
        )


def join_blocks(tiles: Mapping[tuple[int, int], BlockTile], config: TerrainConfig) -> Blocks:
    """One grid with the edges of all tiles, which are keyed by (row, column)."""
    size = config.tile_size
    edges, middles = [], []
    for axis, count in enumerate((config.rows, config.columns)):
        middle = (np.arange(count) + 0.5 - count / 2) * size
        seams = (np.arange(count + 1) - count / 2) * size
        inner = [middle[index[axis]] + tile.edges[1:-1] for index, tile in tiles.items()]
        edges.append(np.unique(np.concatenate([seams, *inner]).round(_EDGE_DECIMALS)))
        middles.append(middle)
    x, y = map(_centres, edges)
    check_block_count(len(x) * len(y))
    tops = np.full((len(x), len(y)), np.nan, np.float32)
    for (row, column), tile in tiles.items():
        local_x, local_y = x - middles[0][row], y - middles[1][column]
        in_x, in_y = np.abs(local_x) < size / 2, np.abs(local_y) < size / 2
        tops[np.ix_(in_x, in_y)] = tile.tops_at(local_x[in_x], local_y[in_y])
    return Blocks(edges[0], edges[1], tops)


def _symmetric_edges(inner: np.ndarray, size: float) -> np.ndarray:
    inner = np.unique(np.concatenate([inner, -inner]).round(_EDGE_DECIMALS))
    return np.concatenate([[-size / 2], inner, [size / 2]])


def _centres(edges: np.ndarray) -> np.ndarray:
    return (edges[:-1] + edges[1:]) / 2
