"""A terrain on a device, and the ground's height under a point."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
import torch
import warp as wp

from wheelleg_gym.kernels import as_warp, fill_struct, launch
from wheelleg_gym.terrain.model import Blocks, HeightField, Terrain
from wheelleg_gym.terrain.patches import patch_cells, patch_table

wp.set_module_options({"enable_backward": False})

NO_BLOCK = -1.0e9
STRIP_CELLS = 8  # that a CPU's vector registers take at once
RING_CELLS = 12  # of level ground round the field: whole patches, and room for a strip
Strip = wp.types.vector(STRIP_CELLS + 1, float)
FINEST_BIN = 0.01  # m


@wp.struct
class Field:
    heights: wp.array2d[float]
    strips: wp.array2d[Strip]  # a view of the heights from each node on along y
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
class Patch:
    """A square of the field's cells, held in a tilted slab."""

    ceiling: float  # blocks included
    unevenness: float  # the range of its heights and of the nodes round it
    middle: float  # the slab's height
    half_rise: wp.vec2  # along x and y
    half_thickness: float


@wp.struct
class Ground:
    field: Field
    blocks: BlockGrid
    patches: wp.array2d[Patch]
    patch_cells: int  # along a side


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
def _clamped(place: float, nodes: int) -> float:
    """NaN comes out as 0."""
    return wp.clamp(place, 0.0, float(nodes) - 1.5)


@wp.func
def field_place(field: Field, point: wp.vec2) -> wp.vec2:
    """A point in units of nodes. One off the field is brought to its edge, where the ground is level at 0 too."""
    place = (point - field.corner) * field.nodes_per_metre
    return wp.vec2(_clamped(place[0], field.heights.shape[0]), _clamped(place[1], field.heights.shape[1]))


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
def field_height(field: Field, point: wp.vec2) -> float:
    return field_surface(field, field_place(field, point))[2]


@wp.func
def cover_with_blocks(blocks: BlockGrid, point: wp.vec2, height: float) -> float:
    """The top of the block at a point or, where there is none, the field's height."""
    if blocks.present and is_in_range(wp.abs(point[0]) + wp.abs(point[1])):
        cell = block_cell(blocks, point)
        top = blocks.tops[cell[0], cell[1]]
        if top != NO_BLOCK:
            return top
    return height


@wp.func
def ground_height(ground: wp.ref[Ground], point: wp.vec2) -> float:
    return cover_with_blocks(ground.blocks, point, field_height(ground.field, point))


def _with_ring(field: HeightField) -> HeightField:
    x, y = (coordinate - RING_CELLS * field.spacing for coordinate in field.corner)
    return replace(field, heights=np.pad(field.heights, RING_CELLS), corner=(x, y))


def _upload_field(field: HeightField, device: torch.device) -> Field:
    heights = torch.as_tensor(field.heights, dtype=torch.float32, device=device).contiguous()
    return fill_struct(
        Field,
        heights=heights,
        strips=heights.unfold(1, STRIP_CELLS + 1, 1),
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


def _upload(terrain: Terrain, device: torch.device) -> Ground:
    field = _with_ring(terrain.field)
    patches = np.ascontiguousarray(patch_table(field, terrain.blocks)).view(Patch.numpy_dtype())[..., 0]
    return fill_struct(
        Ground,
        field=_upload_field(field, device),
        blocks=BlockGrid() if terrain.blocks is None else _upload_blocks(terrain.blocks, device),
        patches=wp.array(patches, dtype=Patch, device=str(device)),
        patch_cells=patch_cells(field),
    )


_uploaded: WeakKeyDictionary[Terrain, dict[torch.device, Ground]] = WeakKeyDictionary()


def ground_on(terrain: Terrain, device: torch.device) -> Ground:
    """The terrain as kernels read it, shared by all that use it on this device."""
    grounds = _uploaded.setdefault(terrain, {})
    if device not in grounds:
        grounds[device] = _upload(terrain, device)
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
