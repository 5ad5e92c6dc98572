"""The broad phase: which ground, if any, a shape may meet in this substep."""

import warp as wp

from wheelleg_gym.sim.builtin.shapes import PlacedShape
from wheelleg_gym.sim.builtin.team import Team
from wheelleg_gym.terrain.ground import NO_BLOCK, Ground, field_cells


@wp.func
def _half_width(half_x: wp.vec3, half_y: wp.vec3, half_z: float, direction: wp.vec3) -> float:
    along_x = half_x[0] * direction[0] + half_x[2] * direction[2]
    along_y = half_y[1] * direction[1] + half_y[2] * direction[2]
    return wp.abs(along_x) + wp.abs(along_y) + wp.abs(half_z * direction[2])


@wp.func
def could_touch(shape: PlacedShape, middle: wp.vec3, half_x: wp.vec3, half_y: wp.vec3, half_z: float) -> bool:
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


@wp.struct
class Reach:
    ceiling: float  # above all the ground in reach; NO_BLOCK if there is none
    has_level: int  # level ground or blocks
    first_cell: wp.vec2i  # of a rectangle round the hills in reach
    last_cell: wp.vec2i


@wp.func
def join(one: Reach, other: Reach) -> Reach:
    first, last = wp.min(one.first_cell, other.first_cell), wp.max(one.last_cell, other.last_cell)
    return Reach(wp.max(one.ceiling, other.ceiling), one.has_level | other.has_level, first, last)


@wp.func
def ground_in_reach(shape: PlacedShape, ground: Ground, team: Team) -> Reach:
    """Among this lane's share of the patches."""
    first, last = field_cells(ground.field, shape.centre_w, shape.reach)
    cells = ground.patch_cells
    half_side = 0.5 * float(cells) * ground.field.spacing
    first_patch, last_patch = first / cells, last / cells
    ceiling, has_level, low, high = float(NO_BLOCK), int(0), last_patch + wp.vec2i(1), first_patch - wp.vec2i(1)
    i, j = int(first_patch[0]), first_patch[1] + team.lane
    while True:
        while j > last_patch[1]:
            i, j = i + 1, j - (last_patch[1] + 1 - first_patch[1])
        if i > last_patch[0]:
            break
        patch = ground.patches[i, j]
        if patch.ceiling > shape.centre_w[2] - shape.reach[2]:
            if patch.unevenness == 0.0:
                ceiling, has_level = wp.max(ceiling, patch.ceiling), 1
            else:
                xy = ground.field.corner + half_side * wp.vec2(float(2 * i + 1), float(2 * j + 1))
                middle, rise = wp.vec3(xy[0], xy[1], patch.middle) - shape.centre_w, wp.vec2(patch.half_rise)
                half_x, half_y = wp.vec3(half_side, 0.0, rise[0]), wp.vec3(0.0, half_side, rise[1])
                touches = could_touch(shape, middle, half_x, half_y, patch.half_thickness)
                low = wp.where(touches, wp.min(low, wp.vec2i(i, j)), low)
                high = wp.where(touches, wp.max(high, wp.vec2i(i, j)), high)
                is_buried = (middle[2] + patch.half_thickness) * half_side > middle[0] * rise[0] + middle[1] * rise[1]
                ceiling = wp.where(int(touches) | int(is_buried), wp.max(ceiling, patch.ceiling), ceiling)
        j += team.lanes
    return Reach(ceiling, has_level, wp.max(cells * low, first), wp.min(cells * high + wp.vec2i(cells - 1), last))
