"""A shape against blocks: their tops, their risers, and the edges and corners of those.

Only a real drop has a riser, so blocks that are flush with each other make one seamless floor.
"""

import warp as wp

from wheelleg_gym.sim.builtin.manifold import NORMAL_TOLERANCE, Manifold, add_contact, add_edge_contact
from wheelleg_gym.sim.builtin.shapes import PlacedShape, extent, nearest_on_edge, tip, tip_count
from wheelleg_gym.terrain.ground import NO_BLOCK, BlockGrid, block_cell, block_top

UP = wp.vec3(0.0, 0.0, 1.0)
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


@wp.func
def _collide_riser(
    manifold: wp.ref[Manifold], shape: PlacedShape, blocks: BlockGrid, cell: wp.vec2i, axis: int, sign: int
) -> None:
    outward, sideways = _grid_step(axis, sign), _grid_step(1 - axis, 1)
    offset = _side_offset(blocks, cell, axis, sign, shape.centre_w)
    top = blocks.tops[cell[0], cell[1]] - shape.centre_w[2]
    foot = block_top(blocks, cell + outward) - shape.centre_w[2]
    normal, along = _direction(outward), _direction(sideways)
    first = -_side_offset(blocks, cell, 1 - axis, -1, shape.centre_w)
    last = _side_offset(blocks, cell, 1 - axis, 1, shape.centre_w)

    lift = top + extent(shape, UP) - RESTING_DEPTH
    deepest = wp.min(DEEPEST_RISER_CONTACT, lift)
    for index in range(tip_count(shape, normal)):
        point = tip(shape, normal, index)
        gap = wp.dot(point, normal) - offset
        place = wp.dot(point, along)
        # The face takes over early from its edges, whose normals stray in penetration.
        overlap = FACE_OVERLAP - wp.min(gap, 0.0)
        is_on_face = wp.max(wp.max(first - place, place - last), wp.max(point[2] - top, foot - point[2])) < overlap
        if is_on_face and -gap < deepest and lift > 0.0:
            add_contact(manifold, shape, point, normal, gap)

    # The top edge. Its end is a corner only where the ground drops past it too.
    reach = shape.reach[1 - axis]
    start = offset * normal + wp.max(first, -reach) * along + top * UP
    end = offset * normal + wp.min(last, reach) * along + top * UP
    share, contact_normal = nearest_on_edge(shape, start, end)
    if (
        wp.length_sq(contact_normal) > 0.0
        and wp.min(contact_normal[2], wp.dot(contact_normal, normal)) > -NORMAL_TOLERANCE
    ):
        lean = wp.dot(contact_normal, along)
        past_end = block_top(blocks, cell + int(wp.sign(lean)) * sideways) - shape.centre_w[2]
        if wp.abs(lean) < NORMAL_TOLERANCE or past_end < top:
            add_edge_contact(manifold, shape, wp.lerp(start, end, share), contact_normal)

    # An upright edge is shared by a riser of each axis, and is left to the first.
    for end_sign in range(-1, 2 - 3 * axis, 2):
        place = wp.where(end_sign < 0, first, last)
        beside = cell + end_sign * sideways
        bottom = wp.max(
            foot, wp.max(block_top(blocks, beside), block_top(blocks, beside + outward)) - shape.centre_w[2]
        )
        if wp.abs(place) < reach and bottom < top:
            start = offset * normal + place * along + bottom * UP
            end = start + (top - bottom) * UP
            share, contact_normal = nearest_on_edge(shape, start, end)
            facing = wp.min(wp.dot(contact_normal, normal), float(end_sign) * wp.dot(contact_normal, along))
            is_square = wp.length_sq(contact_normal) > 0.0 and wp.abs(contact_normal[2]) < NORMAL_TOLERANCE
            if is_square and facing > -NORMAL_TOLERANCE:
                add_edge_contact(manifold, shape, wp.lerp(start, end, share), contact_normal)


@wp.func
def collide_risers(manifold: wp.ref[Manifold], shape: PlacedShape, blocks: BlockGrid) -> None:
    centre = wp.vec2(shape.centre_w[0], shape.centre_w[1])
    reach = wp.vec2(shape.reach[0], shape.reach[1])
    first, last = block_cell(blocks, centre - reach), block_cell(blocks, centre + reach)
    # Each pair of neighbours within reach has at most one riser, which belongs to the higher.
    for i in range(first[0], last[0] + 1):
        for j in range(first[1], last[1] + 1):
            top = blocks.tops[i, j]
            if top == NO_BLOCK:
                continue
            for axis in range(wp.where(i < last[0], 0, 1), wp.where(j < last[1], 2, 1)):
                neighbour = wp.vec2i(i, j) + _grid_step(axis, 1)
                other = block_top(blocks, neighbour)
                if other != top and wp.max(top, other) > shape.centre_w[2] - shape.reach[2]:
                    higher = wp.where(top > other, wp.vec2i(i, j), neighbour)
                    _collide_riser(manifold, shape, blocks, higher, axis, wp.where(top > other, 1, -1))
