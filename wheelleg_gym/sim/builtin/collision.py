"""One collider of one robot against the ground."""

import warp as wp

from wheelleg_gym.sim.builtin.data import BOX, CONTACTS_PER_SHAPE, CYLINDER, Collider, Contact, Model, Robots
from wheelleg_gym.sim.builtin.hills import collide_hills
from wheelleg_gym.sim.builtin.kinematics import own_axes, point_velocity
from wheelleg_gym.sim.builtin.manifold import SLACK, Manifold, add_contact, keep
from wheelleg_gym.sim.builtin.reach import Reach, ground_in_reach, join
from wheelleg_gym.sim.builtin.shapes import UP, PlacedShape, half_box, tip, tip_count, unit
from wheelleg_gym.sim.builtin.steps import collide_risers, collide_top
from wheelleg_gym.sim.builtin.team import Team, wait_for_team
from wheelleg_gym.terrain.ground import (
    NO_BLOCK,
    Ground,
    block_cell,
    field_place,
    field_surface,
    is_in_range,
)

WIDEST_MARGIN = 0.1  # m
BURIED = 0.01  # m


@wp.struct
class Found:
    """What one lane has found, where its team can see it."""

    slots: wp.types.matrix((CONTACTS_PER_SHAPE, 7), float)
    count: int
    reach: Reach


@wp.func
def _place(
    collider: Collider, pose: wp.transform, twist: wp.spatial_vector, root_pos_w: wp.vec3, dt: float
) -> PlacedShape:
    centre = wp.transform_get_translation(pose)
    shape = PlacedShape()
    shape.kind = collider.kind
    shape.half_size = collider.half_size
    shape.axes = own_axes(wp.transform_get_rotation(pose))
    shape.centre = centre
    shape.centre_w = root_pos_w + centre
    shape.lin_vel = point_velocity(twist, centre)
    shape.ang_vel = wp.spatial_top(twist)
    shape.dt = dt
    # A wheel's spin brings nothing nearer.
    tumble = wp.where(shape.kind == CYLINDER, wp.cross(shape.ang_vel, shape.axes[2]), shape.ang_vel)
    swing = SLACK + dt * wp.sqrt(wp.length_sq(tumble) * wp.length_sq(shape.half_size))
    shape.margin = wp.min(swing + dt * wp.length(shape.lin_vel), WIDEST_MARGIN)
    shape.reach = half_box(shape) + wp.vec3(shape.margin)
    half_diagonal = wp.length(wp.vec2(shape.half_size[0], shape.half_size[1]))
    shape.bound_radius = wp.where(shape.kind == BOX, half_diagonal, shape.half_size[0]) + swing
    shape.bound_length = shape.half_size[2] + swing
    return shape


@wp.func
def _lands_flat(shape: PlacedShape) -> bool:
    """A box, or a cylinder cap first. As it tumbles, its nearest point jumps from tip to tip, so all must be known."""
    return tip_count(shape, UP) > 2


@wp.func
def _collide_floor(manifold: wp.ref[Manifold], shape: PlacedShape, ground: Ground, point: wp.vec3) -> None:
    """One of the shape's lowest points against the ground below it.

    On hills a tread's tips depend on the triangle, so there this only digs out one that is buried.
    """
    point_w = shape.centre_w + point
    xy = wp.vec2(point_w[0], point_w[1])
    if ground.blocks.present:
        cell = block_cell(ground.blocks, xy)
        if ground.blocks.tops[cell[0], cell[1]] != NO_BLOCK:
            collide_top(manifold, shape, ground.blocks, cell, point)
            return
    surface = field_surface(ground.field, field_place(ground.field, xy))
    normal = unit(wp.vec3(-surface[0], -surface[1], ground.field.spacing))
    gap = (point_w[2] - surface[2]) * normal[2]
    is_level = surface[0] == 0.0 and surface[1] == 0.0
    if is_level or _lands_flat(shape) or gap < -BURIED:
        add_contact(manifold, shape, point, normal, gap)


@wp.func
def _search(manifold: wp.ref[Manifold], shape: PlacedShape, ground: wp.ref[Ground], reach: Reach, team: Team) -> None:
    collide_hills(manifold, shape, ground.field, reach, team)
    for index in range(team.lane, tip_count(shape, UP), team.lanes):
        point = tip(shape, UP, index)
        if shape.centre_w[2] + point[2] < reach.ceiling + shape.margin:
            _collide_floor(manifold, shape, ground, point)
    if reach.has_level and ground.blocks.present:
        collide_risers(manifold, shape, ground.blocks, team)


@wp.func
def _slots(found: wp.ref[Found]) -> wp.array[Contact]:
    return wp.array(ptr=wp.address_of(found.slots), shape=(CONTACTS_PER_SHAPE,), dtype=Contact)


@wp.func
def collide(
    model: wp.ref[Model],
    ground: wp.ref[Ground],
    robots: wp.ref[Robots],
    robot: int,
    index: int,
    team: Team,
    found: wp.array[Found],
) -> None:
    """Find the contacts of collider `index` for the coming substep. Each lane has one of `found` for its own."""
    collider, lane, old_count = model.colliders[index], int(team.lane), int(robots.contact_count[robot, index])
    pose = robots.pose[robot, collider.link] * collider.pose
    shape = _place(collider, pose, robots.twist[robot, collider.link], robots.root_pos_w[robot], model.dt)
    reach = Reach(NO_BLOCK, 0, wp.vec2i(), wp.vec2i())
    if is_in_range(wp.length_sq(shape.centre_w) * 1.0e-6 + wp.length_sq(shape.reach)):
        reach = ground_in_reach(shape, ground, team)
    found[lane].reach = reach
    wait_for_team()
    for other in range(1, team.lanes):
        reach = join(reach, found[lane ^ other].reach)

    slots = _slots(found[lane])
    manifold = Manifold(0, slots)
    if reach.ceiling > NO_BLOCK:
        _search(manifold, shape, ground, reach, team)
    found[lane].count = manifold.count
    wait_for_team()
    if lane > 0:
        return
    for other in range(1, team.lanes):
        for slot in range(found[other].count):
            keep(manifold, _slots(found[other])[slot])
    for slot in range(manifold.count):
        robots.contacts[robot, index, slot] = slots[slot]
    for slot in range(manifold.count, old_count):
        robots.contact_impulse[robot, index, slot] = wp.vec3()
    robots.contact_count[robot, index] = manifold.count
