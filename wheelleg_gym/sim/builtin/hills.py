"""A shape against the height field's triangles, edges and nodes.

An edge or node counts only if no ground next to it lies beyond its contact plane. Without that test a wheel would
trip on the seams between triangles.

The search narrows in passes, each of which lists what the next must look at. Listing without a branch keeps a CPU's
pipeline full and a GPU's threads in step.
"""

import warp as wp

from wheelleg_gym.sim.builtin.manifold import NORMAL_TOLERANCE, Manifold, add_contact, add_edge_contact
from wheelleg_gym.sim.builtin.shapes import PlacedShape, distance, nearest_on_edge, tip, tip_count, unit
from wheelleg_gym.terrain.ground import Field, field_cells

FACE_OVERLAP = 0.01  # of a cell
LEAST_CREASE = 1.0e-5  # m
CELLS_AT_ONCE = 12
CellList = wp.types.vector(CELLS_AT_ONCE, int)
CreaseList = wp.types.vector(3 * CELLS_AT_ONCE, int)


@wp.func
def _half_width(half_x: wp.vec3, half_y: wp.vec3, half_z: float, direction: wp.vec3) -> float:
    along_x = half_x[0] * direction[0] + half_x[2] * direction[2]
    along_y = half_y[1] * direction[1] + half_y[2] * direction[2]
    return wp.abs(along_x) + wp.abs(along_y) + wp.abs(half_z * direction[2])


@wp.func
def _could_touch(shape: PlacedShape, middle: wp.vec3, half_x: wp.vec3, half_y: wp.vec3, half_z: float) -> bool:
    """Whether a slab of ground, spanned by three half sides, may meet the shape's bounding cylinder in this substep."""
    axis, half_travel = shape.axes[2], 0.5 * shape.dt * shape.lin_vel
    along = wp.dot(middle - half_travel, axis)
    radial = middle - half_travel - along * axis
    slab_along = _half_width(half_x, half_y, half_z, axis) + wp.abs(wp.dot(half_travel, axis))
    slab_radial = _half_width(half_x, half_y, half_z, radial) + wp.abs(wp.dot(half_travel, radial))
    # The squared radius lies above its tangent plane, which spares a root.
    least_radius_sq = wp.length_sq(radial) - 2.0 * slab_radial
    past_cap = wp.abs(along) - slab_along - shape.bound_length
    return bool(int(past_cap < 0.0) & int(least_radius_sq < shape.bound_radius * shape.bound_radius))


@wp.func
def _node(field: Field, shape: PlacedShape, i: int, j: int) -> wp.vec3:
    """From the shape's centre. Index -1 wraps to the field's far edge, which is at 0 like all the ground beyond it."""
    xy = field.corner + field.spacing * wp.vec2(float(i), float(j))
    return wp.vec3(xy[0], xy[1], field.heights[i, j]) - shape.centre_w


@wp.func
def _edge(field: Field, i: int, j: int, step_i: int, step_j: int) -> wp.vec3:
    rise = field.heights[i + step_i, j + step_j] - field.heights[i, j]
    return wp.vec3(float(step_i) * field.spacing, float(step_j) * field.spacing, rise)


@wp.func
def _hilly_cells(shape: PlacedShape, field: Field) -> tuple[wp.vec2i, wp.vec2i]:
    """The first and last cell of a rectangle round every patch that is within reach and not level."""
    first, last = field_cells(field, shape.centre_w, shape.reach)
    cells = field.patch_cells
    side = float(cells) * field.spacing
    low, high = last + wp.vec2i(1), first - wp.vec2i(1)
    for i in range(first[0] // cells, last[0] // cells + 1):
        for j in range(first[1] // cells, last[1] // cells + 1):
            bounds, slab = field.patches[i, j], field.slabs[i, j]
            xy = field.corner + side * wp.vec2(float(i) + 0.5, float(j) + 0.5)
            middle = wp.vec3(xy[0], xy[1], slab[0]) - shape.centre_w
            half_x, half_y = wp.vec3(0.5 * side, 0.0, slab[1]), wp.vec3(0.0, 0.5 * side, slab[2])
            is_hilly = wp.max(bounds[0], shape.centre_w[2] - shape.reach[2]) < bounds[1]
            counts = wp.where(is_hilly, _could_touch(shape, middle, half_x, half_y, slab[3]), False)
            low = wp.where(counts, wp.min(low, cells * wp.vec2i(i, j)), low)
            high = wp.where(counts, wp.max(high, cells * wp.vec2i(i, j) + wp.vec2i(cells - 1)), high)
    return wp.max(low, first), wp.min(high, last)


@wp.func
def _cell_could_touch(shape: PlacedShape, field: Field, i: int, j: int) -> bool:
    east, north, diagonal = _edge(field, i, j, 1, 0), _edge(field, i, j, 0, 1), _edge(field, i, j, 1, 1)
    twist = wp.vec3(0.0, 0.0, 0.25 * (diagonal[2] - east[2] - north[2]))
    half_x, half_y = 0.5 * east + twist, 0.5 * north + twist
    return _could_touch(shape, _node(field, shape, i, j) + half_x + half_y - twist, half_x, half_y, twist[2])


@wp.func
def _collide_face(
    manifold: wp.ref[Manifold], shape: wp.ref[PlacedShape], node: wp.vec3, rise: wp.vec2, spacing: float, long_axis: int
) -> None:
    """The triangle of a cell in which a point lies farther from the node along `long_axis` than along the other."""
    normal = unit(wp.vec3(-rise[0], -rise[1], spacing))
    for index in range(tip_count(shape, normal)):
        point = tip(shape, normal, index)
        offset = point - node
        longer, shorter = offset[long_axis], offset[1 - long_axis]
        overlap = -FACE_OVERLAP * spacing
        if int(shorter > overlap) & int(longer - shorter > overlap) & int(spacing - longer > overlap):
            add_contact(manifold, shape, point, normal, wp.dot(normal, offset))


@wp.func
def _collide_node(
    manifold: wp.ref[Manifold], shape: PlacedShape, field: Field, i: int, j: int, outward: wp.vec3
) -> None:
    least = float(wp.inf)
    for step in range(3):
        step_i, step_j = int(step != 1), int(step != 0)
        least = wp.min(least, wp.dot(outward, _edge(field, i, j, step_i, step_j)))
        least = wp.min(least, wp.dot(outward, _edge(field, i, j, -step_i, -step_j)))
    if outward[2] < 0.0 and least > -NORMAL_TOLERANCE * field.spacing:
        add_edge_contact(manifold, shape, _node(field, shape, i, j), -outward)


@wp.func
def _crease(field: Field, i: int, j: int, direction: int) -> tuple[wp.vec3, wp.vec3, wp.vec3]:
    """The edge that leaves a node east (0), north (1) or between (2), and those that flank it."""
    edge = _edge(field, i, j, int(direction != 1), int(direction != 0))
    left = _edge(field, i, j, int(direction == 0) - int(direction == 1), int(direction != 1))
    right = _edge(field, i, j, int(direction != 0), int(direction == 1) - int(direction == 0))
    return edge, left, right


@wp.func
def _may_rest_on_crease(
    shape: PlacedShape, field: Field, i: int, j: int, direction: int, node_outward: wp.vec3
) -> bool:
    """Whether the ground folds downwards there, and the shape comes nearest between the edge's ends."""
    edge, left, right = _crease(field, i, j, direction)
    _end_distance, end_outward = distance(shape, _node(field, shape, i, j) + edge)
    fold = edge[2] - left[2] - right[2] - LEAST_CREASE
    return bool(int(fold > 0.0) & int(wp.dot(node_outward, edge) < 0.0) & int(wp.dot(end_outward, edge) > 0.0))


@wp.func
def _collide_crease(
    manifold: wp.ref[Manifold], shape: PlacedShape, field: Field, i: int, j: int, direction: int
) -> None:
    node = _node(field, shape, i, j)
    edge, left, right = _crease(field, i, j, direction)
    along, normal = nearest_on_edge(shape, node, node + edge)
    beyond = wp.max(wp.dot(normal, left), wp.dot(normal, right))
    if normal[2] > 0.0 and beyond < NORMAL_TOLERANCE * (edge[0] + edge[1]):
        add_edge_contact(manifold, shape, node + along * edge, normal)


@wp.func
def collide_hills(manifold: wp.ref[Manifold], shape: PlacedShape, field: Field) -> None:
    """A cell stands for its two triangles, its first node, and the three edges that leave that node."""
    first, last = _hilly_cells(shape, field)
    cells_i, cells_j, creases = CellList(), CellList(), CreaseList()
    next_i, next_j = int(first[0]), int(first[1])
    while next_i <= last[0] and first[1] <= last[1]:
        cell_count = int(0)
        while next_i <= last[0] and cell_count < CELLS_AT_ONCE:
            cells_i[cell_count] = next_i
            cells_j[cell_count] = next_j
            cell_count += int(_cell_could_touch(shape, field, next_i, next_j))
            next_i += int(next_j == last[1])
            next_j = wp.where(next_j == last[1], first[1], next_j + 1)

        crease_count = int(0)
        for cell in range(cell_count):
            i, j = cells_i[cell], cells_j[cell]
            node = _node(field, shape, i, j)
            node_distance, outward = distance(shape, node)
            for direction in range(3):
                creases[crease_count] = 3 * cell + direction
                crease_count += int(_may_rest_on_crease(shape, field, i, j, direction, outward))
            east, north, far = _edge(field, i, j, 1, 0)[2], _edge(field, i, j, 0, 1)[2], _edge(field, i, j, 1, 1)[2]
            _collide_face(manifold, shape, node, wp.vec2(east, far - east), field.spacing, 0)
            _collide_face(manifold, shape, node, wp.vec2(far - north, north), field.spacing, 1)
            if node_distance < shape.margin:
                _collide_node(manifold, shape, field, i, j, outward)

        for index in range(crease_count):
            cell = creases[index] // 3
            _collide_crease(manifold, shape, field, cells_i[cell], cells_j[cell], creases[index] % 3)
