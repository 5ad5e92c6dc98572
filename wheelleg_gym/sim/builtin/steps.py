"""A shape against blocks: their tops, their risers, and the edges and corners of those.

Only a real drop has a riser, so blocks that are flush with each other make one seamless floor.
"""

import warp as wp

from wheelleg_gym.sim.builtin.manifold import NORMAL_TOLERANCE, SUNK, Manifold, add_contact, add_edge_contact
from wheelleg_gym.sim.builtin.shapes import UP, PlacedShape, distance, extent, nearest_on_edge, tip, tip_count, unit
from wheelleg_gym.sim.builtin.team import Team
from wheelleg_gym.terrain.ground import NO_BLOCK, BlockGrid, block_cell, block_top

DEEPEST_RISER_CONTACT = 0.02  # m; a tip farther behind a riser has reached over the block, not through it
FACE_OVERLAP = 0.001  # m
RESTING_DEPTH = 0.005  # m; a tip this little below a top is on it, however near the edge


@wp.func
def _grid_step(axis: int, sign: int) -> wp.vec2i:
    return wp.vec2i(sign * (1 - axis), sign * axis)


@wp.func
def _direction(step: wp.vec2i) -> wp.vec3:
    return wp.vec3(float(step[0]), float(step[1]), 0.0)


@wp.func
def _side_offset(blocks: BlockGrid, cell: wp.vec2i, axis: int, sign: int, point_w: wp.vec3) -> float:
    """How far one side of a cell lies from a point, along that side's outward normal."""
    return float(sign) * (blocks.edges[axis, cell[axis] + (sign + 1) // 2] - point_w[axis])


@wp.func
def collide_top(
    manifold: wp.ref[Manifold], shape: PlacedShape, blocks: BlockGrid, cell: wp.vec2i, point: wp.vec3
) -> None:
    """A tip over or in a block. One that came in through a riser leaves the same way, and stands on the floor there."""
    point_w = shape.centre_w + point
    floor = blocks.tops[cell[0], cell[1]]
    depth = floor - point_w[2]
    if depth > RESTING_DEPTH:
        way_out = wp.vec3()
        for side in range(4):
            axis, sign = side // 2, 2 * (side % 2) - 1
            outside = block_top(blocks, cell + _grid_step(axis, sign))
            offset = _side_offset(blocks, cell, axis, sign, point_w)
            if outside < point_w[2] + RESTING_DEPTH and offset < depth:
                floor, depth, way_out = outside, offset, _direction(_grid_step(axis, sign))
        if wp.length_sq(way_out) > 0.0:
            add_contact(manifold, shape, point, way_out, -depth)
    add_contact(manifold, shape, point, UP, point_w[2] - floor)


@wp.struct
class Riser:
    """One side of a block. Lengths are from the shape's centre."""

    cell: wp.vec2i
    outward: wp.vec2i
    sideways: wp.vec2i
    offset: float  # along the normal
    first: float  # its ends, along `sideways`
    last: float
    foot: float
    top: float


@wp.func
def _riser(shape: PlacedShape, blocks: BlockGrid, cell: wp.vec2i, axis: int, sign: int) -> Riser:
    outward, centre_w = _grid_step(axis, sign), shape.centre_w
    return Riser(
        cell,
        outward,
        _grid_step(1 - axis, 1),
        _side_offset(blocks, cell, axis, sign, centre_w),
        -_side_offset(blocks, cell, 1 - axis, -1, centre_w),
        _side_offset(blocks, cell, 1 - axis, 1, centre_w),
        block_top(blocks, cell + outward) - centre_w[2],
        blocks.tops[cell[0], cell[1]] - centre_w[2],
    )


@wp.func
def _point_on(riser: Riser, place: float, height: float) -> wp.vec3:
    return riser.offset * _direction(riser.outward) + place * _direction(riser.sideways) + height * UP


@wp.func
def _sideways_reach(shape: PlacedShape, riser: Riser) -> float:
    return wp.dot(shape.reach, _direction(riser.sideways))


@wp.func
def _collide_face(manifold: wp.ref[Manifold], shape: PlacedShape, riser: Riser) -> None:
    normal, lift = _direction(riser.outward), riser.top + extent(shape, UP) - RESTING_DEPTH
    for index in range(tip_count(shape, normal)):
        point = tip(shape, normal, index)
        gap, place = wp.dot(point, normal) - riser.offset, wp.dot(point, _direction(riser.sideways))
        past_ends = wp.max(riser.first - place, place - riser.last)
        past_rim = wp.max(past_ends, wp.max(point[2] - riser.top, riser.foot - point[2]))
        # The face takes over early from its edges, whose normals stray in penetration.
        if past_rim < FACE_OVERLAP - wp.min(gap, 0.0) and -gap < wp.min(DEEPEST_RISER_CONTACT, lift) and lift > 0.0:
            add_contact(manifold, shape, point, normal, gap)


@wp.func
def _dig_out(manifold: wp.ref[Manifold], shape: PlacedShape, point: wp.vec3, one: wp.vec3, other: wp.vec3) -> None:
    """For a point of an edge whose nearest way out of the shape leads into the block.

    If it has sunk in, it leaves along the normal of either face of the block, or between them: whichever is shortest.
    """
    past, _outward = distance(shape, point)
    if past < -SUNK:
        way_out, least = wp.vec3(), float(wp.inf)
        for turn in range(3):
            normal = unit(wp.lerp(one, other, 0.5 * float(turn)))
            depth = wp.dot(normal, point) + extent(shape, normal)
            way_out, least = wp.where(depth < least, normal, way_out), wp.min(depth, least)
        add_edge_contact(manifold, shape, point, way_out)


@wp.func
def _collide_top_edge(manifold: wp.ref[Manifold], shape: PlacedShape, blocks: BlockGrid, riser: Riser) -> None:
    """Its end is a corner only where the ground drops past it too."""
    reach = _sideways_reach(shape, riser)
    start = _point_on(riser, wp.max(riser.first, -reach), riser.top)
    end = _point_on(riser, wp.min(riser.last, reach), riser.top)
    share, normal = nearest_on_edge(shape, start, end)
    facing = wp.min(normal[2], wp.dot(normal, _direction(riser.outward)))
    if wp.length_sq(normal) > 0.0 and facing > -NORMAL_TOLERANCE:
        lean = wp.dot(normal, _direction(riser.sideways))
        past_end = block_top(blocks, riser.cell + int(wp.sign(lean)) * riser.sideways) - shape.centre_w[2]
        if wp.abs(lean) < NORMAL_TOLERANCE or past_end < riser.top:
            add_edge_contact(manifold, shape, wp.lerp(start, end, share), normal)
    else:
        _dig_out(manifold, shape, wp.lerp(start, end, share), UP, _direction(riser.outward))


@wp.func
def _collide_upright_edge(
    manifold: wp.ref[Manifold], shape: PlacedShape, blocks: BlockGrid, riser: Riser, end_sign: int
) -> None:
    place = wp.where(end_sign < 0, riser.first, riser.last)
    if wp.abs(place) >= _sideways_reach(shape, riser):
        return
    beside = riser.cell + end_sign * riser.sideways
    highest_beside = wp.max(block_top(blocks, beside), block_top(blocks, beside + riser.outward))
    bottom = wp.max(riser.foot, highest_beside - shape.centre_w[2])
    if bottom < riser.top:
        start, end = _point_on(riser, place, bottom), _point_on(riser, place, riser.top)
        share, normal = nearest_on_edge(shape, start, end)
        outward, onward = _direction(riser.outward), _direction(end_sign * riser.sideways)
        if wp.length_sq(normal) > 0.0 and wp.abs(normal[2]) < NORMAL_TOLERANCE:
            if wp.min(wp.dot(normal, outward), wp.dot(normal, onward)) > -NORMAL_TOLERANCE:
                add_edge_contact(manifold, shape, wp.lerp(start, end, share), normal)
            else:
                _dig_out(manifold, shape, wp.lerp(start, end, share), outward, onward)


@wp.func
def collide_risers(manifold: wp.ref[Manifold], shape: PlacedShape, blocks: BlockGrid, team: Team) -> None:
    """Each pair of neighbours within reach has at most one riser, which belongs to the higher."""
    centre = wp.vec2(shape.centre_w[0], shape.centre_w[1])
    reach = wp.vec2(shape.reach[0], shape.reach[1])
    first = block_cell(blocks, centre - reach)
    span = block_cell(blocks, centre + reach) - first
    pairs_along_x = span[0] * (span[1] + 1)
    for pair in range(team.lane, pairs_along_x + (span[0] + 1) * span[1], team.lanes):
        axis = int(pair >= pairs_along_x)
        number, columns = pair - axis * pairs_along_x, span[1] + 1 - axis
        cell = first + wp.vec2i(number // columns, number % columns)
        neighbour = cell + _grid_step(axis, 1)
        top, other = blocks.tops[cell[0], cell[1]], block_top(blocks, neighbour)
        if top != NO_BLOCK and other != top and wp.max(top, other) > shape.centre_w[2] - shape.reach[2]:
            riser = _riser(shape, blocks, wp.where(top > other, cell, neighbour), axis, wp.where(top > other, 1, -1))
            _collide_face(manifold, shape, riser)
            _collide_top_edge(manifold, shape, blocks, riser)
            # An upright edge is shared by a riser of each axis, and is left to the first.
            for end_sign in range(-1, 2 - 3 * axis, 2):
                _collide_upright_edge(manifold, shape, blocks, riser, end_sign)
