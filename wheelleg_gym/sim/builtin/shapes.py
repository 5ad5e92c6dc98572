"""Geometry of the robot's convex shapes. Points are in world axes, from the shape's centre."""

import warp as wp

from wheelleg_gym.sim.builtin.data import BOX, CYLINDER, SPHERE

UP = wp.vec3(0.0, 0.0, 1.0)
EDGE_SEARCH_STEPS = 4
EDGE_SEARCH_TOLERANCE = 2.0e-5  # m
CAP_FIRST = 0.7  # cosine between a cylinder's axis and a plane's normal
TIE_BREAK = 1.0e-4  # picks a point of the rim when all are equally near


@wp.struct
class PlacedShape:
    kind: int
    half_size: wp.vec3
    axes: wp.mat33  # rows: the shape's x, y and z
    centre: wp.vec3  # from the base's origin
    centre_w: wp.vec3
    lin_vel: wp.vec3
    ang_vel: wp.vec3
    dt: float
    margin: float  # ground farther away than this cannot be reached within a substep
    reach: wp.vec3  # half size of the bounding box, margin included
    bound_radius: float  # of a bounding cylinder along the shape's z, with a margin for all but `lin_vel`
    bound_length: float  # half of its length


@wp.func
def unit(vector: wp.vec3) -> wp.vec3:
    """`normalize` with one division, and no branch."""
    return vector * (1.0 / wp.sqrt(wp.length_sq(vector) + 1.0e-20))


@wp.func
def _extent_along(shape: PlacedShape, local: wp.vec3) -> float:
    if shape.kind == CYLINDER:
        return shape.half_size[0] * wp.length(wp.vec2(local[0], local[1])) + shape.half_size[2] * wp.abs(local[2])
    if shape.kind == BOX:
        return wp.dot(shape.half_size, wp.abs(local))
    return shape.half_size[0]


@wp.func
def extent(shape: PlacedShape, direction: wp.vec3) -> float:
    """How far the shape reaches along a unit direction."""
    return _extent_along(shape, shape.axes * direction)


@wp.func
def half_box(shape: PlacedShape) -> wp.vec3:
    """The same along each of the world's axes."""
    axes = wp.transpose(shape.axes)
    return wp.vec3(_extent_along(shape, axes[0]), _extent_along(shape, axes[1]), _extent_along(shape, axes[2]))


@wp.func
def tip_count(shape: PlacedShape, normal: wp.vec3) -> int:
    if shape.kind == CYLINDER:
        return wp.where(wp.abs(wp.dot(normal, shape.axes[2])) > CAP_FIRST, 4, 2)
    return wp.where(shape.kind == BOX, 8, 1)


@wp.func
def _outermost(shape: PlacedShape, normal: wp.vec3) -> wp.vec3:
    """The direction in which a sphere, or a cylinder's rim, comes nearest to a plane with this normal."""
    flat, axis = float(shape.kind == CYLINDER), shape.axes[2]
    return unit((flat * wp.dot(normal, axis)) * axis - normal + (flat * TIE_BREAK) * shape.axes[0])


@wp.func
def _on_rim(shape: PlacedShape, outward: wp.vec3, side: float) -> wp.vec3:
    return shape.half_size[0] * outward + (side * float(shape.kind == CYLINDER) * shape.half_size[2]) * shape.axes[2]


@wp.func
def rim_tips(shape: PlacedShape, normal: wp.vec3) -> tuple[wp.vec3, wp.vec3]:
    """A round shape's first two tips, without a branch."""
    outward = _outermost(shape, normal)
    return _on_rim(shape, outward, -1.0), _on_rim(shape, outward, 1.0)


@wp.func
def tip(shape: PlacedShape, normal: wp.vec3, index: int) -> wp.vec3:
    """A point that can be the first to meet a plane with this normal.

    Those of a box are its corners. A cylinder has the nearest point of each rim and, when it comes cap first, two
    more on that cap.
    """
    side = float(2 * (index & 1) - 1)
    if shape.kind == BOX:
        corner = wp.vec3(side, float((index & 2) - 1), float((index & 4) // 2 - 1))
        return wp.cw_mul(corner, shape.half_size) * shape.axes
    outward = _outermost(shape, normal)
    if index >= 2:
        outward = side * wp.sqrt(0.75) * wp.cross(shape.axes[2], outward) - 0.5 * outward
        side = -wp.sign(wp.dot(normal, shape.axes[2]))
    return _on_rim(shape, outward, side)


@wp.func
def _own_distance(kind: int, half_size: wp.vec3, point: wp.vec3) -> tuple[float, wp.vec3]:
    """How far a point is outside the face that it is farthest outside of, and that face's outward normal.

    Both vectors are in the shape's own axes. This is convex, zero on the surface, and never more than the true
    distance. Choices are made among numbers, because a choice among vectors keeps a CPU from taking eight at once.
    """
    x, y, z = point[0], point[1], point[2]
    if kind == BOX:
        past_x, past_y, past_z = wp.abs(x) - half_size[0], wp.abs(y) - half_size[1], wp.abs(z) - half_size[2]
        on_x = past_x > past_y
        past = wp.where(on_x, past_x, past_y)
        x, y = wp.where(on_x, wp.sign(x), 0.0), wp.where(on_x, 0.0, wp.sign(y))
        side_z = float(0.0)
    else:
        round_z = wp.where(kind == SPHERE, z, 0.0)
        radius = wp.sqrt(x * x + y * y + round_z * round_z + 1.0e-24)
        past, past_z = radius - half_size[0], wp.abs(z) - wp.where(kind == SPHERE, wp.inf, half_size[2])
        x, y, side_z = x / radius, y / radius, round_z / radius
    on_side = past > past_z
    outward = wp.vec3(wp.where(on_side, x, 0.0), wp.where(on_side, y, 0.0), wp.where(on_side, side_z, wp.sign(z)))
    return wp.where(on_side, past, past_z), outward


@wp.func
def distance(shape: PlacedShape, point: wp.vec3) -> tuple[float, wp.vec3]:
    """The same in world axes."""
    past, outward = _own_distance(shape.kind, shape.half_size, shape.axes * point)
    return past, outward * shape.axes


@wp.func
def _found(outward: wp.vec3, place: float) -> wp.vec4:
    return wp.vec4(outward[0], outward[1], outward[2], place)


@wp.func
def _search_edge(kind: int, half_size: wp.vec3, margin: float, start: wp.vec3, edge: wp.vec3) -> wp.vec4:
    """Cut at the crossing of the tangents on either side of the minimum, which finds a kink, such as a rim, at once.

    Returns the outward normal, in the shape's axes like the segment, and the place.
    """
    low, high = float(0.0), float(1.0)
    low_distance, low_outward = _own_distance(kind, half_size, start)
    high_distance, high_outward = _own_distance(kind, half_size, start + edge)
    low_slope, high_slope = wp.dot(low_outward, edge), wp.dot(high_outward, edge)
    if low_slope >= 0.0:
        return _found(float(low_distance < margin) * low_outward, 0.0)
    if high_slope <= 0.0:
        return _found(float(high_distance < margin) * high_outward, 1.0)

    cut, steps_left = float(0.5), int(EDGE_SEARCH_STEPS)
    while True:
        cut = (high_distance - low_distance + low_slope * low - high_slope * high) / (low_slope - high_slope)
        cut = wp.clamp(cut, low, high)
        least = low_distance + low_slope * (cut - low)
        if least > margin:
            return _found(wp.vec3(), cut)
        if steps_left == 0:
            break
        cut_distance, cut_outward = _own_distance(kind, half_size, start + cut * edge)
        cut_slope = wp.dot(cut_outward, edge)
        steps_left = wp.where(cut_distance - least < EDGE_SEARCH_TOLERANCE, 0, steps_left - 1)
        if cut_slope < 0.0:
            low, low_distance, low_outward, low_slope = cut, cut_distance, cut_outward, cut_slope
        else:
            high, high_distance, high_outward, high_slope = cut, cut_distance, cut_outward, cut_slope
    # The one blend of the two sides' normals that is square to the edge.
    outward = wp.lerp(low_outward, high_outward, low_slope / (low_slope - high_slope))
    return _found(unit(outward), wp.clamp(cut, 1.0e-6, 1.0 - 1.0e-6))


@wp.func
def nearest_on_edge(shape: PlacedShape, start: wp.vec3, end: wp.vec3) -> tuple[float, wp.vec3]:
    """Where along a segment (0 to 1) the shape comes nearest, and the contact normal there, towards the shape.

    The normal is zero if the segment is out of reach.
    """
    found = _search_edge(shape.kind, shape.half_size, shape.margin, shape.axes * start, shape.axes * (end - start))
    return found[3], -wp.vec3(found[0], found[1], found[2]) * shape.axes
