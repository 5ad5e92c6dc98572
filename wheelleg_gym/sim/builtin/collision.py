"""One collider of one robot against the ground."""

import warp as wp

from wheelleg_gym.sim.builtin.data import BOX, CONTACTS_PER_SHAPE, CYLINDER, Collider, Contact, Model, Robots
from wheelleg_gym.sim.builtin.hills import collide_hills
from wheelleg_gym.sim.builtin.kinematics import point_velocity
from wheelleg_gym.sim.builtin.manifold import SLACK, Manifold, add_contact
from wheelleg_gym.sim.builtin.shapes import PlacedShape, extent, tip, tip_count
from wheelleg_gym.sim.builtin.steps import UP, collide_risers, collide_top
from wheelleg_gym.terrain.ground import (
    NO_BLOCK,
    Ground,
    block_cell,
    field_cells,
    field_place,
    field_surface,
    is_in_range,
)

WIDEST_MARGIN = 0.1  # m
BURIED = 0.01  # m
ManifoldMemory = wp.types.matrix((CONTACTS_PER_SHAPE, 7), float)


@wp.func
def _place(
    collider: Collider, pose: wp.transform, twist: wp.spatial_vector, root_pos_w: wp.vec3, dt: float
) -> PlacedShape:
    centre = wp.transform_get_translation(pose)
    shape = PlacedShape()
    shape.kind = collider.kind
    shape.half_size = collider.half_size
    shape.axes = wp.transpose(wp.quat_to_matrix(wp.transform_get_rotation(pose)))
    shape.centre = centre
    shape.centre_w = root_pos_w + centre
    shape.lin_vel = point_velocity(twist, centre)
    shape.ang_vel = wp.spatial_top(twist)
    shape.dt = dt
    # A wheel's spin brings nothing nearer.
    tumble = wp.where(shape.kind == CYLINDER, wp.cross(shape.ang_vel, shape.axes[2]), shape.ang_vel)
    swing = SLACK + dt * wp.sqrt(wp.length_sq(tumble) * wp.length_sq(shape.half_size))
    shape.margin = wp.min(swing + dt * wp.length(shape.lin_vel), WIDEST_MARGIN)
    half_box = wp.vec3(extent(shape, wp.vec3(1.0, 0.0, 0.0)), extent(shape, wp.vec3(0.0, 1.0, 0.0)), extent(shape, UP))
    shape.reach = half_box + wp.vec3(shape.margin)
    half_diagonal = wp.length(wp.vec2(shape.half_size[0], shape.half_size[1]))
    shape.bound_radius = wp.where(shape.kind == BOX, half_diagonal, shape.half_size[0]) + swing
    shape.bound_length = shape.half_size[2] + swing
    return shape


@wp.func
def _highest_ground(ground: Ground, shape: PlacedShape) -> float:
    """No ground within the shape's reach is higher than this."""
    first, last = field_cells(ground.field, shape.centre_w, shape.reach)
    first, last = first / ground.field.patch_cells, last / ground.field.patch_cells
    highest = float(NO_BLOCK)
    for i in range(first[0], last[0] + 1):
        for j in range(first[1], last[1] + 1):
            highest = wp.max(highest, ground.ceilings[i, j])
    return highest


@wp.func
def _collide_floor(manifold: wp.ref[Manifold], shape: PlacedShape, ground: Ground, point: wp.vec3) -> None:
    """One of the shape's lowest points against level ground. On hills it only digs out a shape that is buried."""
    point_w = shape.centre_w + point
    xy = wp.vec2(point_w[0], point_w[1])
    if ground.blocks.present:
        cell = block_cell(ground.blocks, xy)
        if ground.blocks.tops[cell[0], cell[1]] != NO_BLOCK:
            collide_top(manifold, shape, ground.blocks, cell, point)
            return
    place = field_place(ground.field, xy)
    bounds = ground.field.patches[int(place[0]) // ground.field.patch_cells, int(place[1]) // ground.field.patch_cells]
    if wp.length_sq(place - (xy - ground.field.corner) * ground.field.nodes_per_metre) > 0.01:
        bounds = wp.vec2()  # off the field
    if bounds[0] == bounds[1]:
        add_contact(manifold, shape, point, UP, point_w[2] - bounds[0])
    elif manifold.count == 0 and point_w[2] < bounds[1]:
        surface = field_surface(ground.field, place)
        normal = wp.normalize(wp.vec3(-surface[0], -surface[1], ground.field.spacing))
        gap = (point_w[2] - surface[2]) * normal[2]
        if gap < -BURIED:
            add_contact(manifold, shape, point, normal, gap)


@wp.func
def _find_contacts(shape: PlacedShape, ground: wp.ref[Ground], ceiling: float, contacts_out: wp.array[Contact]) -> int:
    memory = ManifoldMemory()
    manifold = Manifold(0, wp.array(ptr=wp.address_of(memory), shape=(CONTACTS_PER_SHAPE,), dtype=Contact))
    collide_hills(manifold, shape, ground.field)
    for index in range(tip_count(shape, UP)):
        point = tip(shape, UP, index)
        if point[2] < ceiling:
            _collide_floor(manifold, shape, ground, point)
    if ground.blocks.present:
        collide_risers(manifold, shape, ground.blocks)
    for slot in range(manifold.count):
        contacts_out[slot] = memory[slot]
    return manifold.count


@wp.func
def collide(model: wp.ref[Model], ground: wp.ref[Ground], robots: wp.ref[Robots], robot: int, index: int) -> None:
    """Find the contacts of collider `index` for the coming substep."""
    collider = model.colliders[index]
    pose = robots.pose[robot, collider.link] * collider.pose
    shape = _place(collider, pose, robots.twist[robot, collider.link], robots.root_pos_w[robot], model.dt)

    count = int(0)
    if is_in_range(wp.length_sq(shape.centre_w) * 1.0e-6 + wp.length_sq(shape.reach)):
        ceiling = _highest_ground(ground, shape) - shape.centre_w[2] + shape.margin
        if shape.margin - shape.reach[2] < ceiling:
            count = _find_contacts(shape, ground, ceiling, robots.contacts[robot, index])
    for slot in range(count, robots.contact_count[robot, index]):
        robots.contact_impulse[robot, index, slot] = wp.vec3()
    robots.contact_count[robot, index] = count
