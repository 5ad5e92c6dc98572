"""From settings to a map."""

from collections.abc import Mapping

import numpy as np

from wheelleg_gym.terrain import block_tiles, field_tiles
from wheelleg_gym.terrain.block_tiles import BlockTile
from wheelleg_gym.terrain.config import (
    MIN_CELLS_PER_TILE,
    BlockKind,
    Boxes,
    FieldKind,
    Function,
    HeightMap,
    Kind,
    RandomRough,
    Sinusoid,
    Slope,
    Stairs,
    TerrainConfig,
    kind_name,
)
from wheelleg_gym.terrain.height_maps import read_height_maps
from wheelleg_gym.terrain.model import HeightField, Terrain

_SPAWN_HALF_WIDTH = 1.0  # on continuous ground, the origin is as high as the highest point this near the centre


def generate_terrain(config: TerrainConfig, height_maps: Mapping[str, np.ndarray] | None = None) -> Terrain:
    """The same settings always give the same map. `height_maps` stands in for the files that the settings name."""
    if config.is_plane:
        return _plane(config.tile_size)
    if height_maps is None:
        height_maps = read_height_maps(config)
    rows, columns, size, cells = config.rows, config.columns, config.tile_size, config.cells_per_tile
    kinds = column_kinds(config)
    block_tiles.check_block_count(rows * sum(_blocks_across(kind, size) ** 2 for kind in kinds))
    axis = np.linspace(-size / 2, size / 2, cells + 1)
    central = np.abs(axis) <= max(_SPAWN_HALF_WIDTH, size / cells) + 1e-9

    heights = np.zeros((rows * cells + 1, columns * cells + 1), np.float32)
    origins = np.zeros((rows, columns, 3), np.float32)
    blocks = {}
    for row, column in np.ndindex(rows, columns):
        kind = kinds[column]
        rng = np.random.default_rng((config.seed, row, column))
        difficulty = (row + rng.random()) / rows
        top = 0.0
        if isinstance(kind, BlockKind):
            blocks[row, column] = _block_tile(kind, size, difficulty, rng)
            top = blocks[row, column].tops_at(np.zeros(1), np.zeros(1)).item()
        elif isinstance(kind, FieldKind):
            tile = _field_tile(kind, axis, difficulty, rng, height_maps)
            tile = np.rint(tile / config.vertical_resolution) * config.vertical_resolution
            heights[row * cells : (row + 1) * cells + 1, column * cells : (column + 1) * cells + 1] = tile
            top = tile[central][:, central].max()
        origins[row, column] = (row + 0.5 - rows / 2) * size, (column + 0.5 - columns / 2) * size, top

    half_x, half_y = rows * size / 2, columns * size / 2
    return Terrain(
        field=HeightField(heights, (-half_x, -half_y), size / cells, cells),
        blocks=block_tiles.join_blocks(blocks, config) if blocks else None,
        origins=origins,
        column_kinds=tuple(map(kind_name, kinds)),
        tile_size=size,
        half_extent=(half_x + config.border, half_y + config.border),
    )


def column_kinds(config: TerrainConfig) -> list[Kind]:
    """Each column takes the first kind whose cumulative share lies beyond the column's start."""
    proportions = np.array([kind.proportion for kind in config.kinds])
    cumulative = np.cumsum(proportions / proportions.max())
    starts = np.arange(config.columns) / config.columns + 0.001
    return [config.kinds[index] for index in np.searchsorted(cumulative / cumulative[-1], starts, side="right")]


def _plane(size: float) -> Terrain:
    cells = MIN_CELLS_PER_TILE
    field = HeightField(np.zeros((cells + 1, cells + 1), np.float32), (-size / 2, -size / 2), size / cells, cells)
    return Terrain(field, None, np.zeros((1, 1, 3), np.float32), ("plane",), size, (np.inf, np.inf))


def _blocks_across(kind: Kind, size: float) -> float:
    return size / kind.width if isinstance(kind, Boxes) else size / kind.tread if isinstance(kind, Stairs) else 0.0


def _block_tile(kind: BlockKind, size: float, difficulty: float, rng: np.random.Generator) -> BlockTile:
    if isinstance(kind, Stairs):
        tile = block_tiles.stairs(kind, size, difficulty)
    else:
        tile = block_tiles.boxes(kind, size, difficulty, rng)
    return BlockTile(tile.edges, -tile.tops) if kind.inverted else tile


def _field_tile(
    kind: FieldKind,
    axis: np.ndarray,
    difficulty: float,
    rng: np.random.Generator,
    height_maps: Mapping[str, np.ndarray],
) -> np.ndarray:
    # The two outer rings of nodes stay at 0 however coarse the grid, as `HeightField` promises.
    half_width = min(axis[-1] - kind.rim, axis[-2])
    inside = np.abs(axis) < half_width - 1e-9
    inner = axis[inside]
    if not len(inner):
        return np.zeros((len(axis), len(axis)))
    match kind:
        case Sinusoid():
            heights = field_tiles.sinusoid(kind, inner, difficulty, rng)
        case RandomRough():
            heights = field_tiles.random_rough(kind, inner, difficulty, rng)
        case Slope():
            heights = field_tiles.slope(kind, inner, difficulty, half_width)
        case HeightMap():
            heights = field_tiles.height_map(kind, inner, difficulty, half_width, height_maps[kind.file])
        case Function():
            heights = field_tiles.from_function(kind, inner, difficulty, rng)
    if isinstance(kind, Sinusoid | HeightMap | Function):
        heights *= field_tiles.taper(inner, half_width, kind.taper)
    return np.pad(-heights if kind.inverted else heights, int(inside.argmax()))
