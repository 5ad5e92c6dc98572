"""A shape against the height field's triangles, edges and nodes.

An edge or node counts only if no ground next to it lies beyond its contact plane. Without that test a wheel would
trip on the seams between triangles. One that has sunk into the shape all the same lifts it straight up.

The search narrows in passes, each of which lists what the next must look at. The first two have no branch that
depends on the cell, so a CPU takes eight cells at once and a GPU's threads stay in step.
"""

import warp as wp

from wheelleg_gym.sim.builtin.data import BOX
from wheelleg_gym.sim.builtin.manifold import NORMAL_TOLERANCE, SUNK, Manifold, add_contact, add_edge_contact
from wheelleg_gym.sim.builtin.reach import Reach, could_touch
from wheelleg_gym.sim.builtin.shapes import UP, PlacedShape, distance, nearest_on_edge, rim_tips, tip, tip_count, unit
from wheelleg_gym.sim.builtin.team import Team
from wheelleg_gym.terrain.ground import STRIP_CELLS, Field

FACE_OVERLAP = 0.01  # of a cell
LEAST_CREASE = 1.0e-5  # m
CELLS_AT_ONCE = 16  # with four bits for each in a set
# A cell stands for its two triangles, its first node, and the three edges that leave that node. These are their bits.
FACES, NODE, CREASES = 0, 2, 3
CellList = wp.types.vector(CELLS_AT_ONCE, int)
Set = wp.uint64  # of the numbers below 64
EMPTY = Set(0)


@wp.func
def _take_least(members: wp.ref[Set]) -> int:
    least = members & (~members + Set(1))
    members = members ^ least
    return (wp.cast(float(wp.int64(least)), wp.int32) >> 23 & 0xFF) - 127  # the float's exponent


@wp.func_native(f"#ifdef __CUDA_ARCH__\nreturn 1;\n#else\nreturn {STRIP_CELLS};\n#endif\n")
def _vector_width() -> int: ...


@wp.func
def _position(field: Field, shape: PlacedShape, i: int, j: int, height: float) -> wp.vec3:
    """Of a node, from the shape's centre."""
    xy = field.corner + field.spacing * wp.vec2(float(i), float(j))
    return wp.vec3(xy[0], xy[1], height) - shape.centre_w


@wp.func
def _node(field: Field, shape: PlacedShape, i: int, j: int) -> wp.vec3:
    return _position(field, shape, i, j, field.heights[i, j])


@wp.func
def _edge(field: Field, i: int, j: int, step_i: int, step_j: int) -> wp.vec3:
    rise = field.heights[i + step_i, j + step_j] - field.heights[i, j]
    return wp.vec3(float(step_i) * field.spacing, float(step_j) * field.spacing, rise)


@wp.func
def _cells_in_reach(shape: PlacedShape, field: Field, i: int, first_j: int) -> int:
    """A bit for each cell of a strip that the shape could touch."""
    west = field.strips[i, first_j]
    east = field.strips[i + 1, first_j]
    half, bits, cell = 0.5 * field.spacing, int(0), int(0)
    while cell < STRIP_CELLS:
        near, north, side, far = west[cell], west[cell + 1], east[cell], east[cell + 1]
        middle = _position(field, shape, i, first_j + cell, 0.25 * (near + north + side + far))
        half_x = wp.vec3(half, 0.0, 0.25 * (side + far - near - north))
        half_y = wp.vec3(0.0, half, 0.25 * (north + far - near - side))
        twist = 0.25 * (near + far - side - north)
        bits |= int(could_touch(shape, middle + wp.vec3(half, half, 0.0), half_x, half_y, twist)) << cell
        cell += 1
    return bits


@wp.func
def _face_normal(field: Field, i: int, j: int, long_axis: int) -> wp.vec3:
    """Of the cell's triangle in which a point lies farther from the node along `long_axis` than along the other."""
    longer = _edge(field, i, j, 1 - long_axis, long_axis)[2]
    shorter = _edge(field, i, j, 1, 1)[2] - longer
    rise_x, rise_y = wp.where(long_axis == 0, longer, shorter), wp.where(long_axis == 0, shorter, longer)
    return unit(wp.vec3(-rise_x, -rise_y, field.spacing))


@wp.func
def _is_over_face(offset: wp.vec3, spacing: float, long_axis: int) -> int:
    longer, shorter = wp.where(long_axis == 0, offset[0], offset[1]), wp.where(long_axis == 0, offset[1], offset[0])
    overlap = -FACE_OVERLAP * spacing
    return int(shorter > overlap) & int(longer - shorter > overlap) & int(spacing - longer > overlap)


@wp.func
def _lands_on_face(offset: wp.vec3, normal: wp.vec3, spacing: float, long_axis: int) -> int:
    """Seen along the normal, faces meet a ridge's edge without a gap. Seen from above, they meet in a valley."""
    gap = wp.dot(offset, normal)
    is_in_front = _is_over_face(offset - gap * normal, spacing, long_axis) & int(gap > -SUNK)
    return is_in_front | _is_over_face(offset, spacing, long_axis)


@wp.func
def _crease(field: Field, i: int, j: int, direction: int) -> tuple[wp.vec3, wp.vec3, wp.vec3]:
    """The edge that leaves a node east (0), north (1) or between (2), and those that flank it."""
    edge = _edge(field, i, j, int(direction != 1), int(direction != 0))
    left = _edge(field, i, j, int(direction == 0) - int(direction == 1), int(direction != 1))
    right = _edge(field, i, j, int(direction != 0), int(direction == 1) - int(direction == 0))
    return edge, left, right


@wp.func
def _features_in_reach(shape: PlacedShape, field: Field, i: int, j: int) -> int:
    """A bit for each of a cell's features that the shape may rest on."""
    node = _node(field, shape, i, j)
    node_distance, outward = distance(shape, node)
    bits, is_peak = int(0), int(node_distance < shape.margin) & int(outward[2] < 0.0)
    for direction in range(3):
        edge, left, right = _crease(field, i, j, direction)
        _end_distance, end_outward = distance(shape, node + edge)
        # The ground must fold downwards, and the shape come nearest between the edge's ends.
        folds, slope = int(edge[2] - left[2] - right[2] > LEAST_CREASE), wp.dot(outward, edge)
        bits |= (folds & int(slope < 0.0) & int(wp.dot(end_outward, edge) > 0.0)) << (CREASES + direction)
        back_slope = wp.dot(outward, _edge(field, i, j, -int(direction != 1), -int(direction != 0)))
        tolerance = -NORMAL_TOLERANCE * field.spacing
        is_peak &= int(slope > tolerance) & int(back_slope > tolerance)
    for long_axis in range(2):
        normal = _face_normal(field, i, j, long_axis)
        first_tip, second_tip = rim_tips(shape, normal)
        may_land = _lands_on_face(first_tip - node, normal, field.spacing, long_axis) | int(
            tip_count(shape, normal) > 2
        )
        may_land |= _lands_on_face(second_tip - node, normal, field.spacing, long_axis)
        bits |= (may_land & int(shape.kind != BOX)) << (FACES + long_axis)  # a box's corners go to the floor's test
    return bits | ((is_peak | int(node_distance < -SUNK)) << NODE)


@wp.func
def _collide_face(manifold: wp.ref[Manifold], shape: PlacedShape, field: Field, i: int, j: int, long_axis: int) -> None:
    node, normal = _node(field, shape, i, j), _face_normal(field, i, j, long_axis)
    for index in range(tip_count(shape, normal)):
        point = tip(shape, normal, index)
        if _lands_on_face(point - node, normal, field.spacing, long_axis):
            add_contact(manifold, shape, point, normal, wp.dot(normal, point - node))


@wp.func
def _collide_node(manifold: wp.ref[Manifold], shape: PlacedShape, field: Field, i: int, j: int) -> None:
    node = _node(field, shape, i, j)
    past, outward = distance(shape, node)
    if past < -SUNK:
        add_contact(manifold, shape, node, UP, past)
    else:
        add_edge_contact(manifold, shape, node, -outward)


@wp.func
def _collide_crease(
    manifold: wp.ref[Manifold], shape: PlacedShape, field: Field, i: int, j: int, direction: int
) -> None:
    node = _node(field, shape, i, j)
    edge, left, right = _crease(field, i, j, direction)
    along, normal = nearest_on_edge(shape, node, node + edge)
    point, beyond = node + along * edge, wp.max(wp.dot(normal, left), wp.dot(normal, right))
    if normal[2] > 0.0 and beyond < NORMAL_TOLERANCE * (edge[0] + edge[1]):
        add_edge_contact(manifold, shape, point, normal)
    else:
        past, _outward = distance(shape, point)
        if past < -SUNK:
            add_contact(manifold, shape, point, UP, past)


@wp.func
def _cell(corner: wp.vec2i, number: int) -> tuple[int, int]:
    return corner[0] + (number >> 3), corner[1] + (number & 7)


@wp.func
def _collide_cells(
    manifold: wp.ref[Manifold], shape: PlacedShape, field: Field, corner: wp.vec2i, cells: wp.ref[Set]
) -> None:
    """Take a batch from a set of cells, which are numbered strip by strip from the corner."""
    batch, count = CellList(), int(0)
    while cells != EMPTY and count < CELLS_AT_ONCE:
        batch[count] = _take_least(cells)
        count += 1

    others, creases, first = Set(0), Set(0), int(0)
    while first < count:
        offset, found_others, found_creases = int(0), int(0), int(0)
        while offset < _vector_width():
            i, j = _cell(corner, batch[first + offset])
            bits = _features_in_reach(shape, field, i, j) * int(first + offset < count)
            found_others |= (bits & 7) << (4 * offset)
            found_creases |= (bits >> CREASES) << (4 * offset)
            offset += 1
        others |= Set(found_others) << Set(4 * first)
        creases |= Set(found_creases) << Set(4 * first)
        first += _vector_width()

    while others != EMPTY:
        member = _take_least(others)
        i, j = _cell(corner, batch[member >> 2])
        if member & 3 == NODE:
            _collide_node(manifold, shape, field, i, j)
        else:
            _collide_face(manifold, shape, field, i, j, (member & 3) - FACES)
    while creases != EMPTY:
        member = _take_least(creases)
        i, j = _cell(corner, batch[member >> 2])
        _collide_crease(manifold, shape, field, i, j, member & 3)


@wp.func
def collide_hills(manifold: wp.ref[Manifold], shape: PlacedShape, field: Field, reach: Reach, team: Team) -> None:
    """Cover the cells in reach with squares that are a strip wide. The team's lanes take the strips in turn."""
    first, last = reach.first_cell, reach.last_cell
    for i in range(first[0], last[0] + 1, STRIP_CELLS):
        for j in range(first[1], last[1] + 1, STRIP_CELLS):
            cells, inside = Set(0), (1 << wp.min(STRIP_CELLS, last[1] - j + 1)) - 1
            for strip in range(team.lane, wp.min(STRIP_CELLS, last[0] - i + 1), team.lanes):
                cells |= Set(_cells_in_reach(shape, field, i + strip, j) & inside) << Set(STRIP_CELLS * strip)
            while cells != EMPTY:
                _collide_cells(manifold, shape, field, wp.vec2i(i, j), cells)
