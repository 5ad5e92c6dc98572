"""Projected Gauss-Seidel over a robot's contacts and joints, specialised to its size."""

import functools

import warp as wp

from wheelleg_gym.sim.builtin.constraints import (
    contact_axes,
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


@wp.func
def _choose_contacts(robots: Robots, robot: int, chosen: wp.array[wp.vec2i]) -> int:
    """List the contacts as (collider, slot). When there are too many, the widest wait for the next substep."""
    count = int(0)
    for collider in range(robots.contact_count.shape[1]):
        for slot in range(robots.contact_count[robot, collider]):
            if count < chosen.shape[0]:
                chosen[count] = wp.vec2i(collider, slot)
                count += 1
                continue
            widest, widest_gap = int(-1), float(contact_gap(robots.contacts[robot, collider, slot]))
            for other in range(count):
                gap = contact_gap(robots.contacts[robot, chosen[other][0], chosen[other][1]])
                if gap > widest_gap:
                    widest, widest_gap = other, gap
            if widest >= 0:
                chosen[widest] = wp.vec2i(collider, slot)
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
        links: wp.array[Articulated],
        base_factor: wp.spatial_matrix,
        link: int,
        wrench: wp.spatial_vector,
        torque: float,
    ) -> Whitened:
        """L⁻¹ of a wrench on a link and a torque at its joint."""
        row = Whitened()
        index, passed_on, applied = int(link), wrench, float(torque)
        while index > 0:
            entry = links[index].scale * (applied + wp.dot(links[index].axis, passed_on))
            row[5 + index] = entry
            passed_on = passed_on - entry * links[index].coupling
            applied = 0.0
            index = links[index].parent
        base = base_factor * passed_on
        for axis in range(6):
            row[axis] = base[axis]
        return row

    @wp.func
    def solve(
        model: Model,
        robots: Robots,
        robot: int,
        links: wp.array[Articulated],
        base_factor: wp.spatial_matrix,
        forces_out: wp.array[wp.vec3],
    ) -> wp.spatial_vector:
        total = whiten(links, base_factor, 0, model.dt * links[0].force, 0.0)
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
                row = whiten(links, base_factor, joint + 1, wp.spatial_vector(), 1.0)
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
            rows = WhitenedAxes()
            for axis in range(3):
                rows[axis] = whiten(links, base_factor, link, wrench_at(contact_point(contact), axes[axis]), 0.0)
            velocity = axes * point_velocity(robots.twist[robot, link], contact_point(contact))
            velocity[0] += greatest_approach(contact_gap(contact), model.dt)
            friction = wp.vec2(robots.static_friction[robot, collider], robots.sliding_friction[robot, collider])
            impulse = axes * robots.contact_impulse[robot, collider, slot]
            response = rows * wp.transpose(rows)
            contact_rows[index] = ContactRows(rows, response, velocity, model.ground_friction * friction, impulse)
            total = total + impulse * rows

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
                    touch.impulse, touch.velocity + touch.rows * total, touch.response, touch.friction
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
