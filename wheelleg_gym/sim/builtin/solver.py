"""Projected Gauss-Seidel over a robot's contacts and joints, specialised to its size."""

import functools

import warp as wp

from wheelleg_gym.sim.builtin.constraints import (
    contact_axes,
    contact_friction,
    contact_impulse,
    greatest_approach,
    is_constrained,
    joint_friction,
    joint_impulse,
    speed_bounds,
)
from wheelleg_gym.sim.builtin.data import Model, Robots, contact_gap, contact_normal, contact_point, memory_for
from wheelleg_gym.sim.builtin.dynamics import Articulated
from wheelleg_gym.sim.builtin.kinematics import point_velocity, wrench_at

READ_AHEAD = 10  # a GPU waits as long for this many reads as for one
CountsAhead = wp.types.vector(READ_AHEAD, int)
Wrenches = wp.types.matrix((3, 6), float)


@wp.func
def _displace_widest(robots: Robots, robot: int, chosen: wp.array[wp.vec2i], newcomer: wp.vec2i) -> None:
    widest, widest_gap = int(-1), float(contact_gap(robots.contacts[robot, newcomer[0], newcomer[1]]))
    for other in range(chosen.shape[0]):
        gap = contact_gap(robots.contacts[robot, chosen[other][0], chosen[other][1]])
        if gap > widest_gap:
            widest, widest_gap = other, gap
    if widest >= 0:
        chosen[widest] = newcomer


@wp.func
def _choose_contacts(robots: Robots, robot: int, chosen: wp.array[wp.vec2i]) -> int:
    """List the contacts as (collider, slot). When there are too many, the widest wait for the next substep."""
    count = int(0)
    num_colliders = robots.contact_count.shape[1]
    for first in range(0, num_colliders, READ_AHEAD):
        counts = CountsAhead()
        for ahead in range(READ_AHEAD):
            counts[ahead] = robots.contact_count[robot, wp.min(first + ahead, num_colliders - 1)]
        for collider in range(first, wp.min(first + READ_AHEAD, num_colliders)):
            for slot in range(counts[collider - first]):
                if count < chosen.shape[0]:
                    chosen[count] = wp.vec2i(collider, slot)
                    count += 1
                else:
                    _displace_widest(robots, robot, chosen, wp.vec2i(collider, slot))
    return count


@functools.cache
def make_solver(num_joints: int, max_contacts: int) -> wp.Function:
    """A function that adds the constraints' impulses to the links' whitened ones, and returns the base's."""
    Whitened = wp.types.vector(6 + num_joints, float)
    WhitenedAxes = wp.types.matrix((3, 6 + num_joints), float)

    @wp.struct
    class ContactRows:
        rows: WhitenedAxes  # a unit impulse along each contact axis
        response: wp.mat33
        velocity: wp.vec3  # before any impulse, with the allowed approach added
        friction: wp.vec2
        impulse: wp.vec3

    @wp.struct
    class JointRow:
        joint: int
        row: Whitened
        response: float
        speed: float
        bounds: wp.vec2
        friction: wp.vec2
        impulse: float

    JointMemory, ContactMemory = memory_for(num_joints, JointRow), memory_for(max_contacts, ContactRows)
    ChoiceMemory = wp.types.matrix((max_contacts, 2), int)

    @wp.func
    def whiten(
        links: wp.array[Articulated], base_factor: wp.spatial_matrix, link: int, wrenches: Wrenches, torque: float
    ) -> WhitenedAxes:
        """L⁻¹ of three wrenches on a link, the first together with a torque at its joint."""
        rows = WhitenedAxes()
        index, passed_on, applied = int(link), wrenches, wp.vec3(torque, 0.0, 0.0)
        while index > 0:
            entries = links[index].scale * (applied + passed_on * links[index].axis)
            for axis in range(3):
                rows[axis, 5 + index] = entries[axis]
            passed_on = passed_on - wp.outer(entries, links[index].coupling)
            applied = wp.vec3()
            index = links[index].parent
        for axis in range(3):
            for column in range(6):
                entry = float(0.0)
                for inner in range(6):
                    if inner <= column:
                        entry += base_factor[column, inner] * passed_on[axis, inner]
                rows[axis, column] = entry
        return rows

    @wp.func
    def along_rows(rows: WhitenedAxes, vector: Whitened) -> wp.vec3:
        return wp.vec3(wp.dot(rows[0], vector), wp.dot(rows[1], vector), wp.dot(rows[2], vector))

    @wp.func
    def solve(
        model: Model,
        robots: Robots,
        robot: int,
        links: wp.array[Articulated],
        base_factor: wp.spatial_matrix,
        forces_out: wp.array[wp.vec3],
    ) -> wp.spatial_vector:
        total = Whitened()
        base_impulse = base_factor * (model.dt * links[0].force)
        for axis in range(6):
            total[axis] = base_impulse[axis]
        for joint in range(num_joints):
            total[6 + joint] = links[joint + 1].impulse

        joint_memory, contact_memory, choice_memory = JointMemory(), ContactMemory(), ChoiceMemory()
        joint_rows = wp.array(ptr=wp.address_of(joint_memory), shape=(num_joints,), dtype=JointRow)
        joint_count = int(0)
        for joint in range(model.joints.shape[0]):
            properties = model.joints[joint]
            speed = robots.joint_vel[robot, joint]
            bounds = speed_bounds(properties, robots.joint_pos[robot, joint], model.dt)
            speed_per_torque = model.dt * links[joint + 1].scale * links[joint + 1].scale
            guess = robots.joint_impulse[robot, joint]
            robots.joint_impulse[robot, joint] = 0.0
            if is_constrained(properties, bounds, speed, robots.joint_torque[robot, joint], speed_per_torque):
                row = whiten(links, base_factor, joint + 1, Wrenches(), 1.0)[0]
                friction = model.dt * joint_friction(properties, speed)
                joint_rows[joint_count] = JointRow(joint, row, wp.dot(row, row), speed, bounds, friction, guess)
                total = total + guess * row
                joint_count += 1

        chosen = wp.array(ptr=wp.address_of(choice_memory), shape=(max_contacts,), dtype=wp.vec2i)
        contact_count = _choose_contacts(robots, robot, chosen)
        contact_rows = wp.array(ptr=wp.address_of(contact_memory), shape=(max_contacts,), dtype=ContactRows)
        for index in range(contact_count):
            collider, slot = chosen[index][0], chosen[index][1]
            contact = robots.contacts[robot, collider, slot]
            link = model.colliders[collider].link
            axes = contact_axes(contact_normal(contact))
            wrenches = Wrenches()
            for axis in range(3):
                wrenches[axis] = wrench_at(contact_point(contact), axes[axis])
            rows = whiten(links, base_factor, link, wrenches, 0.0)
            velocity = axes * point_velocity(robots.twist[robot, link], contact_point(contact))
            velocity[0] += greatest_approach(contact_gap(contact), model.dt)
            static, sliding = robots.static_friction[robot, collider], robots.sliding_friction[robot, collider]
            friction = contact_friction(static, sliding, velocity)
            impulse = axes * robots.contact_impulse[robot, collider, slot]
            response = wp.matrix_from_rows(
                along_rows(rows, rows[0]), along_rows(rows, rows[1]), along_rows(rows, rows[2])
            )
            contact_rows[index] = ContactRows(rows, response, velocity, model.ground_friction * friction, impulse)
            total = total + impulse * rows

        side_grip = robots.side_grip[robot]
        for _sweep in range(model.sweeps):
            for index in range(joint_count):
                limit = joint_rows[index]
                free_speed = limit.speed + wp.dot(limit.row, total) - limit.response * limit.impulse
                torque_impulse, sticks = joint_impulse(free_speed, limit.response, limit.bounds, limit.friction)
                if not sticks:
                    joint_rows[index].friction = wp.vec2(limit.friction[1])
                total = total + (torque_impulse - limit.impulse) * limit.row
                joint_rows[index].impulse = torque_impulse
            for index in range(contact_count):
                touch = contact_rows[index]
                impulse = contact_impulse(
                    touch.impulse,
                    touch.velocity + along_rows(touch.rows, total),
                    touch.response,
                    touch.friction,
                    side_grip,
                )
                total = total + (impulse - touch.impulse) * touch.rows
                contact_rows[index].impulse = impulse

        for index in range(joint_count):
            robots.joint_impulse[robot, joint_rows[index].joint] = joint_rows[index].impulse
        for index in range(contact_count):
            collider, slot = chosen[index][0], chosen[index][1]
            impulse_w = contact_rows[index].impulse * contact_axes(
                contact_normal(robots.contacts[robot, collider, slot])
            )
            robots.contact_impulse[robot, collider, slot] = impulse_w
            link = model.colliders[collider].link
            forces_out[link] = forces_out[link] + impulse_w / model.dt
        for joint in range(num_joints):
            links[joint + 1].impulse = total[6 + joint]
        return wp.spatial_vector(total[0], total[1], total[2], total[3], total[4], total[5])

    return solve
