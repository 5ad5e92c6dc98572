"""Geometry of the robot's convex shapes. Points are in world axes, from the shape's centre."""

import warp as wp

from wheelleg_gym.sim.builtin.data import BOX, CYLINDER, SPHERE

EDGE_SEARCH_STEPS = 4
CAP_FIRST = 0.95  # cosine between a cylinder's axis and a plane's normal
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
def extent(shape: PlacedShape, direction: wp.vec3) -> float:
    """How far the shape reaches along a unit direction."""
    local = shape.axes * direction
    if shape.kind == CYLINDER:
        return shape.half_size[0] * wp.length(wp.vec2(local[0], local[1])) + shape.half_size[2] * wp.abs(local[2])
    if shape.kind == BOX:
        return wp.dot(shape.half_size, wp.abs(local))
    return shape.half_size[0]


@wp.func
def tip_count(shape: PlacedShape, normal: wp.vec3) -> int:
    if shape.kind == CYLINDER:
        return wp.where(wp.abs(wp.dot(normal, shape.axes[2])) > CAP_FIRST, 4, 2)
    return wp.where(shape.kind == BOX, 8, 1)


@wp.func
def tip(shape: PlacedShape, normal: wp.vec3, index: int) -> wp.vec3:
    """A point that can be the first to meet a plane with this normal.

    Those of a box are its corners. A cylinder has the nearest point of each rim and, when it comes cap first, two
    more on that cap.
    """
    if shape.kind == SPHERE:
        return -shape.half_size[0] * normal
    side = float(2 * (index & 1) - 1)
    if shape.kind == CYLINDER:
        axis = shape.axes[2]
        along = wp.dot(normal, axis)
        outward = unit(along * axis - normal + TIE_BREAK * shape.axes[0])
        if index >= 2:
            outward = side * wp.sqrt(0.75) * wp.cross(axis, outward) - 0.5 * outward
            side = -wp.sign(along)
        return shape.half_size[0] * outward + side * shape.half_size[2] * axis
    corner = wp.vec3(side, float((index & 2) - 1), float((index & 4) // 2 - 1))
    return wp.cw_mul(corner, shape.half_size) * shape.axes


@wp.func
def distance(shape: PlacedShape, point: wp.vec3) -> tuple[float, wp.vec3]:
    """How far a point is outside the face that it is farthest outside of, and that face's outward normal.

    This is convex, zero on the surface, and never more than the true distance.
    """
    if shape.kind == CYLINDER:
        axis = shape.axes[2]
        along = wp.dot(point, axis)
        radial = point - along * axis
        radius = wp.length(radial)
        past_tread = radius - shape.half_size[0]
        past_cap = wp.abs(along) - shape.half_size[2]
        on_tread = past_tread > past_cap
        outward = wp.where(on_tread, radial * (1.0 / (radius + 1.0e-12)), wp.sign(along) * axis)
        return wp.where(on_tread, past_tread, past_cap), outward
    if shape.kind == BOX:
        local = shape.axes * point
        past = wp.abs(local) - shape.half_size
        farthest = wp.max(past)
        face = wp.where(past[0] == farthest, shape.axes[0], wp.where(past[1] == farthest, shape.axes[1], shape.axes[2]))
        return farthest, wp.sign(wp.dot(face, point)) * face
    return wp.length(point) - shape.half_size[0], unit(point)


@wp.func
def nearest_on_edge(shape: PlacedShape, start: wp.vec3, end: wp.vec3) -> tuple[float, wp.vec3]:
    """Where along a segment (0 to 1) the shape comes nearest, and the contact normal there, towards the shape.

    The normal is zero if the segment is out of reach. The search cuts at the crossing of the tangents on either side
    of the minimum, which finds a kink, such as a wheel's rim, at once.
    """
    edge = end - start
    low, high = float(0.0), float(1.0)
    low_distance, low_outward = distance(shape, start)
    high_distance, high_outward = distance(shape, end)
    low_slope, high_slope = wp.dot(low_outward, edge), wp.dot(high_outward, edge)
    if low_slope >= 0.0:
        return 0.0, wp.where(low_distance < shape.margin, -low_outward, wp.vec3())
    if high_slope <= 0.0:
        return 1.0, wp.where(high_distance < shape.margin, -high_outward, wp.vec3())

    cut = float(0.5)
    for step in range(EDGE_SEARCH_STEPS + 1):
        cut = (high_distance - low_distance + low_slope * low - high_slope * high) / (low_slope - high_slope)
        cut = wp.clamp(cut, low, high)
        if low_distance + low_slope * (cut - low) > shape.margin:
            return cut, wp.vec3()
        if step == EDGE_SEARCH_STEPS:
            break
        cut_distance, cut_outward = distance(shape, start + cut * edge)
        cut_slope = wp.dot(cut_outward, edge)
        if cut_slope < 0.0:
            low, low_distance, low_outward, low_slope = cut, cut_distance, cut_outward, cut_slope
        else:
            high, high_distance, high_outward, high_slope = cut, cut_distance, cut_outward, cut_slope
    # The one blend of the two sides' normals that is square to the edge.
    outward = wp.lerp(low_outward, high_outward, low_slope / (low_slope - high_slope))
    return wp.clamp(cut, 1.0e-6, 1.0 - 1.0e-6), -unit(outward)
