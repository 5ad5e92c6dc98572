"""The ground round one robot, as MuJoCo geoms: a plane, a patch of height field, and exact boxes for the steps."""

import mujoco
import numpy as np

from wheelleg_gym.errors import InputError
from wheelleg_gym.terrain.mesh import blocks_within
from wheelleg_gym.terrain.model import Blocks, Terrain
from wheelleg_gym.terrain.rectangles import equal_rectangles

MAX_BOXES = 4096
_PLANE, _FIELD, _FIRST_BOX = 0, 1, 2  # geom ids: the world's geoms come first in a model
_DEPTH = 2.0  # of solid ground under the lowest surface, so that no contact is resolved downwards


class LocalGround:
    """The map is cut into squares, and a robot gets all the ground that it can reach from its square.

    The geoms depend only on the square, never on how the robot got there, so a restored run repeats exactly.
    """

    def __init__(self, terrain: Terrain, reach: float) -> None:
        """`reach` bounds how far from the base's origin a contact can occur within one control step."""
        self._terrain = terrain
        spacing = terrain.field.spacing
        self._square_cells = max(1, round(reach / 2 / spacing))
        self._margin_cells = int(np.ceil(reach / spacing))
        self._nodes = self._square_cells + 2 * self._margin_cells + 1
        self._width = (self._nodes - 1) * spacing
        self._blocks = terrain.blocks and _with_surroundings(terrain.blocks)
        self._boxes = _most_cells(self._blocks, self._width) if self._blocks else 0
        if self._boxes > MAX_BOXES:
            raise InputError(
                f"mujoco would need {self._boxes} boxes round each robot and the limit is {MAX_BOXES}; "
                "widen the terrain's boxes and treads"
            )

    def add_geoms(self, spec: mujoco.MjSpec) -> None:
        """Add the geoms that `describe` places."""
        kinds, half = mujoco.mjtGeom, self._width / 2
        patch = spec.add_hfield(name="patch", nrow=self._nodes, ncol=self._nodes, size=(half, half, 1.0, _DEPTH))
        patch.userdata = np.zeros(self._nodes**2)
        spec.worldbody.add_geom(type=kinds.mjGEOM_PLANE, size=(0, 0, 1), contype=0)
        spec.worldbody.add_geom(type=kinds.mjGEOM_HFIELD, hfieldname="patch", contype=0)
        for _ in range(self._boxes):
            spec.worldbody.add_geom(type=kinds.mjGEOM_BOX, size=(1, 1, 1), contype=0)

    def squares(self, xy: np.ndarray) -> np.ndarray:
        """The integer squares (..., 2) of positions (..., 2). All squares well off the map are alike."""
        if self._terrain.is_plane:
            return np.zeros(xy.shape, np.int64)
        field = self._terrain.field
        node = ((xy - field.corner) / field.spacing).clip(-self._nodes, np.add(field.heights.shape, self._nodes))
        return (node // self._square_cells).astype(np.int64)

    def describe(self, square: np.ndarray) -> dict[str, np.ndarray]:
        """The leading rows of the model's arrays, by name, for a robot in this square."""
        field = self._terrain.field
        i, j = (first + np.arange(self._nodes) for first in square * self._square_cells - self._margin_cells)
        x, y = field.corner[0] + i * field.spacing, field.corner[1] + j * field.spacing
        # The field's outer nodes are 0, so clipping the indices gives the flat ground off the map.
        heights = field.heights[np.ix_(i.clip(0, len(field.heights) - 1), j.clip(0, field.heights.shape[1] - 1))]
        uneven = heights.min() < heights.max()
        floor = float(heights.min()) - (_DEPTH if uneven else 0.0)

        count = _FIRST_BOX + self._boxes
        pos, size, solid = np.zeros((count, 3)), np.ones((count, 3)), np.zeros(count, np.int32)
        blocks = self._blocks and blocks_within(self._blocks, x[[0, -1]], y[[0, -1]])
        if blocks and not np.isnan(blocks.tops).all():
            if uneven:
                tops, floor = blocks.tops, min(floor, float(np.nanmin(blocks.tops)) - _DEPTH)
                heights[_nodes_under(blocks, x, y)] = floor
            else:  # level ground joins the blocks, which leaves fewer seams
                tops = np.nan_to_num(blocks.tops)
                floor = float(tops.min())
            edges = blocks.x_edges.clip(x[0], x[-1]), blocks.y_edges.clip(y[0], y[-1])
            for geom, (top, i0, i1, j0, j1) in enumerate(_covering_boxes(tops, floor), _FIRST_BOX):
                low, high = np.array([[edges[0][i0], edges[1][j0], floor - _DEPTH], [edges[0][i1], edges[1][j1], top]])
                pos[geom], size[geom], solid[geom] = (low + high) / 2, (high - low) / 2, 1

        lowest, span = float(heights.min()), float(np.ptp(heights)) or 1.0
        half = self._width / 2
        pos[_PLANE, 2], solid[_PLANE] = floor, 1
        pos[_FIELD], solid[_FIELD] = (x[0] + half, y[0] + half, lowest), uneven
        size[_FIELD] = half, half, span + _DEPTH
        size[_PLANE] = 0.0  # endless
        return {
            "geom_pos": pos,
            "geom_size": size,
            "geom_rbound": np.linalg.norm(size, axis=1),
            "geom_conaffinity": solid,
            "hfield_size": np.array([[half, half, span, _DEPTH]]),
            "hfield_data": ((heights - lowest) / span).T.ravel(),  # MuJoCo's rows run along y
        }


def _with_surroundings(blocks: Blocks) -> Blocks:
    """The same grid inside a ring of endless cells without tops, so that any window lies within it."""
    x, y = (np.concatenate([[-np.inf], edges, [np.inf]]) for edges in (blocks.x_edges, blocks.y_edges))
    return Blocks(x, y, np.pad(blocks.tops, 1, constant_values=np.nan))


def _most_cells(blocks: Blocks, width: float) -> int:
    """The greatest number of cells that a square window can overlap."""
    across = [
        (np.searchsorted(edges, edges + width) - np.arange(len(edges))).max() + 1
        for edges in (blocks.x_edges, blocks.y_edges)
    ]
    return int(across[0] * across[1])


def _nodes_under(blocks: Blocks, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Which nodes have blocks on every side."""
    under = np.ones((len(x), len(y)), bool)
    for dx in (-1e-3, 1e-3):
        for dy in (-1e-3, 1e-3):
            i, j = np.searchsorted(blocks.x_edges[1:-1], x + dx), np.searchsorted(blocks.y_edges[1:-1], y + dy)
            under &= ~np.isnan(blocks.tops[np.ix_(i, j)])
    return under


def _covering_boxes(tops: np.ndarray, floor: float) -> list[tuple[float, int, int, int, int]]:
    """(top, i0, i1, j0, j1) of boxes whose union is the ground above the floor.

    A wheel feels any edge that lies in the surface under it, so each box grows through all cells as high as itself:
    a flight of stairs becomes a stack of whole slabs.
    """
    boxes = []
    covered = np.zeros(tops.shape, bool)
    for i0, i1, j0, j1 in equal_rectangles(np.where(tops > floor, tops, np.nan)).tolist():
        if covered[i0:i1, j0:j1].all():
            continue
        top = tops[i0, j0]
        solid = tops >= top
        i0, i1 = _grow(solid[:, j0:j1].all(axis=1).tolist(), i0, i1)
        j0, j1 = _grow(solid[i0:i1].all(axis=0).tolist(), j0, j1)
        covered[i0:i1, j0:j1] |= tops[i0:i1, j0:j1] == top
        boxes.append((float(top), i0, i1, j0, j1))
    return boxes


def _grow(solid: list[bool], start: int, stop: int) -> tuple[int, int]:
    while start > 0 and solid[start - 1]:
        start -= 1
    while stop < len(solid) and solid[stop]:
        stop += 1
    return start, stop
