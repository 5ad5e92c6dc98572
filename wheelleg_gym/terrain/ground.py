"""A terrain on a device, and the ground's height under a point."""

from weakref import WeakKeyDictionary

import numpy as np
import torch
import warp as wp

from wheelleg_gym.kernels import as_warp, fill_struct, launch
from wheelleg_gym.terrain.model import Blocks, HeightField, Terrain

wp.set_module_options({"enable_backward": False})

NO_BLOCK = -1.0e9
PATCH_CELLS = 4  # at most, along a patch's side
FINEST_BIN = 0.01  # m


@wp.struct
class Field:
    heights: wp.array2d[float]
    patches: wp.array2d[wp.vec2]  # least and greatest height of a square of cells and of the nodes round it
    slabs: wp.array2d[wp.vec4]  # that hold each patch: middle height, half rise along x and y, half thickness
    patch_cells: int
    corner: wp.vec2
    spacing: float
    nodes_per_metre: float


@wp.struct
class BlockGrid:
    present: bool
    tops: wp.array2d[float]  # with a ring of NO_BLOCK cells round it, which stands for everywhere else
    edges: wp.array2d[float]  # (axis, index): cell i lies between edges i and i + 1
    bins: wp.array2d[int]  # (axis, bin): the first cell that reaches into each of many equal bins
    corner: wp.vec2
    bins_per_metre: float


@wp.struct
class Ground:
    field: Field
    blocks: BlockGrid
    ceilings: wp.array2d[float]  # the greatest height in each of the field's patches, blocks included


@wp.func
def block_index(blocks: BlockGrid, axis: int, coordinate: float) -> int:
    place = (coordinate - blocks.corner[axis]) * blocks.bins_per_metre + 1.0
    index = blocks.bins[axis, int(wp.clamp(place, 0.0, float(blocks.bins.shape[1] - 1)))]
    while coordinate >= blocks.edges[axis, index + 1]:
        index += 1
    return index


@wp.func
def block_cell(blocks: BlockGrid, point: wp.vec2) -> wp.vec2i:
    return wp.vec2i(block_index(blocks, 0, point[0]), block_index(blocks, 1, point[1]))


@wp.func
def block_top(blocks: BlockGrid, cell: wp.vec2i) -> float:
    """The height beside or on a block: the height field is at 0 wherever it meets one."""
    top = blocks.tops[cell[0], cell[1]]
    return wp.where(top == NO_BLOCK, 0.0, top)


@wp.func
def field_place(field: Field, point: wp.vec2) -> wp.vec2:
    """A point in units of nodes. One off the field is brought to its edge, where the height is 0 too."""
    place = (point - field.corner) * field.nodes_per_metre
    return wp.vec2(
        wp.clamp(place[0], 0.0, float(field.heights.shape[0]) - 1.5),
        wp.clamp(place[1], 0.0, float(field.heights.shape[1]) - 1.5),
    )


@wp.func
def field_cells(field: Field, centre: wp.vec3, reach: wp.vec3) -> tuple[wp.vec2i, wp.vec2i]:
    """The first and last cell under a box."""
    low, high = centre - reach, centre + reach
    return wp.vec2i(field_place(field, wp.vec2(low[0], low[1]))), wp.vec2i(
        field_place(field, wp.vec2(high[0], high[1]))
    )


@wp.func
def field_surface(field: Field, place: wp.vec2) -> wp.vec3:
    """The rise per cell along x and y, and the height."""
    i, j = wp.max(int(place[0]), 0), wp.max(int(place[1]), 0)
    u, v = place[0] - float(i), place[1] - float(j)
    below_diagonal = int(u >= v)
    near, far = field.heights[i, j], field.heights[i + 1, j + 1]
    side = field.heights[i + below_diagonal, j + 1 - below_diagonal]
    rise_x = wp.lerp(far - side, side - near, float(below_diagonal))  # not a branch, which would be a coin toss
    rise_y = far - near - rise_x
    return wp.vec3(rise_x, rise_y, near + u * rise_x + v * rise_y)


@wp.func
def is_in_range(value: float) -> bool:
    """False for NaN too. What fails this must not be turned into an index."""
    return wp.abs(value) < 1.0e6


@wp.func
def ground_height(ground: wp.ref[Ground], point: wp.vec2) -> float:
    if not is_in_range(wp.abs(point[0]) + wp.abs(point[1])):
        return 0.0
    if ground.blocks.present:
        cell = block_cell(ground.blocks, point)
        top = ground.blocks.tops[cell[0], cell[1]]
        if top != NO_BLOCK:
            return top
    return field_surface(ground.field, field_place(ground.field, point))[2]


def _slabs(heights: np.ndarray, cells: int) -> np.ndarray:
    """For each patch, the plane through its corners' mean and slope, thickened until it holds every node."""
    counts = [(size - 1) // cells for size in heights.shape]
    nodes = {(i, j): heights[i::cells, j::cells][: counts[0], : counts[1]] for i, j in np.ndindex(cells + 1, cells + 1)}
    near, east, north, far = nodes[0, 0], nodes[cells, 0], nodes[0, cells], nodes[cells, cells]
    half_x, half_y = (east + far - near - north) / 4, (north + far - near - east) / 4
    low, high = np.full_like(near, np.inf), np.full_like(near, -np.inf)
    for (i, j), height in nodes.items():
        level = height - (2 * i / cells - 1) * half_x - (2 * j / cells - 1) * half_y
        low, high = np.minimum(low, level), np.maximum(high, level)
    return np.stack([(high + low) / 2, half_x, half_y, (high - low) / 2], axis=-1)


def _upload_field(field: HeightField, device: torch.device) -> Field:
    # Patches must not straddle tiles, or the unused field under blocks could be taken for ground.
    patch_cells = max(size for size in range(1, PATCH_CELLS + 1) if field.cells_per_tile % size == 0)
    low = high = np.pad(field.heights, 1)
    for _ in range(2):
        count = (len(low) - 3) // patch_cells
        windows = [slice(start, start + count * patch_cells, patch_cells) for start in range(patch_cells + 3)]
        low = np.minimum.reduce([low[window] for window in windows]).T
        high = np.maximum.reduce([high[window] for window in windows]).T
    return fill_struct(
        Field,
        heights=torch.as_tensor(field.heights, dtype=torch.float32, device=device),
        patches=torch.as_tensor(np.stack([low, high], axis=-1), dtype=torch.float32, device=device).contiguous(),
        slabs=torch.as_tensor(_slabs(field.heights, patch_cells), dtype=torch.float32, device=device),
        patch_cells=patch_cells,
        corner=wp.vec2(*field.corner),
        spacing=field.spacing,
        nodes_per_metre=1.0 / field.spacing,
    )


def _upload_blocks(blocks: Blocks, device: torch.device) -> BlockGrid:
    axes = (blocks.x_edges, blocks.y_edges)
    bin_width = max(min(np.diff(edges).min() for edges in axes), FINEST_BIN)
    # A little early, so that rounding never starts the search past its cell.
    bin_starts = (np.arange(int(max(np.ptp(edges) for edges in axes) / bin_width) + 3) - 1.01) * bin_width
    padded_edges = np.full((2, max(map(len, axes)) + 2), np.inf)
    for padded, edges in zip(padded_edges, axes, strict=True):
        padded[: len(edges) + 1] = (-np.inf, *edges)
    bins = np.stack([np.searchsorted(edges, edges[0] + bin_starts, side="right") for edges in axes])
    tops = np.pad(np.nan_to_num(blocks.tops, nan=NO_BLOCK), 1, constant_values=NO_BLOCK)
    return fill_struct(
        BlockGrid,
        present=True,
        tops=torch.as_tensor(tops, dtype=torch.float32, device=device),
        edges=torch.as_tensor(padded_edges, dtype=torch.float32, device=device),
        bins=torch.as_tensor(bins, dtype=torch.int32, device=device),
        corner=wp.vec2(blocks.x_edges[0], blocks.y_edges[0]),
        bins_per_metre=float(1.0 / bin_width),
    )


def _ceilings(terrain: Terrain, field: Field) -> torch.Tensor:
    highest = wp.to_torch(field.patches)[..., 1].contiguous()
    if terrain.blocks is None:
        return highest
    tops = terrain.blocks.tops
    side = field.patch_cells * terrain.field.spacing
    axes = zip(terrain.field.corner, (terrain.blocks.x_edges, terrain.blocks.y_edges), highest.shape, strict=True)
    for corner, edges, count in axes:
        starts = corner + side * np.arange(count)
        first = np.searchsorted(edges[1:-1], starts - 1e-3)
        ends = np.searchsorted(edges[1:-1], starts + side + 1e-3) + 1
        tops = np.stack([np.fmax.reduce(tops[start:end]) for start, end in zip(first, ends, strict=True)], axis=1)
    # The field's unused 0 under a pit is not its ceiling.
    block_tops = torch.as_tensor(tops, dtype=torch.float32, device=highest.device)
    return torch.where(block_tops < 0.0, block_tops, torch.fmax(highest, block_tops))


_uploaded: WeakKeyDictionary[Terrain, dict[torch.device, Ground]] = WeakKeyDictionary()


def ground_on(terrain: Terrain, device: torch.device) -> Ground:
    """The terrain as kernels read it, shared by all that use it on this device."""
    grounds = _uploaded.setdefault(terrain, {})
    if device not in grounds:
        blocks = BlockGrid() if terrain.blocks is None else _upload_blocks(terrain.blocks, device)
        field = _upload_field(terrain.field, device)
        grounds[device] = fill_struct(Ground, field=field, blocks=blocks, ceilings=_ceilings(terrain, field))
    return grounds[device]


@wp.kernel(enable_backward=False)
def _look_up_heights(ground: Ground, points: wp.array[wp.vec2], heights_out: wp.array[float]) -> None:
    index = wp.tid()
    heights_out[index] = ground_height(ground, points[index])


def heights_at(terrain: Terrain, xy: np.ndarray) -> np.ndarray:
    """The ground's height at world points (..., 2)."""
    points = torch.from_numpy(np.array(xy, dtype=np.float32, order="C")).reshape(-1, 2)
    heights = torch.empty(len(points))
    arguments = [ground_on(terrain, points.device), as_warp(points, wp.vec2), as_warp(heights)]
    launch(_look_up_heights, len(points), arguments, points.device)
    return heights.numpy().reshape(np.shape(xy)[:-1])
