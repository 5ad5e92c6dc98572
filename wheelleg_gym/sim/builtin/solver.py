"""Projected Gauss-Seidel over a robot's contacts and joints.

A constraint on a link moves only the base and the joints between the two. So its row has six entries for the base and
one for each link of that chain, and the code is specialised to the longest chain.
"""

import functools
from dataclasses import dataclass
from typing import Any

import warp as wp

from wheelleg_gym.sim.builtin.constraints import (
    ContactMass,
    contact_axes,
    contact_friction,
    contact_impulse,
    contact_mass,
    greatest_approach,
    is_constrained,
    joint_friction,
    joint_impulse,
    speed_bounds,
)
from wheelleg_gym.sim.builtin.data import Model, Robots, contact_gap, contact_normal, contact_point
from wheelleg_gym.sim.builtin.dynamics import Links
from wheelleg_gym.sim.builtin.kinematics import point_velocity, wrench_at
from wheelleg_gym.sim.builtin.team import aligned_struct

Wrenches = wp.types.matrix((3, 6), float)


@dataclass(frozen=True)
class Solver:
    ContactRows: Any
    JointRow: Any
    prepare_contact: wp.Function
    prepare_joint: wp.Function
    solve: wp.Function


@functools.cache
def make_solver(depth: int) -> Solver:
    Whitened = wp.types.vector(6 + depth, float)
    WhitenedAxes = wp.types.matrix((3, 6 + depth), float)
    Chain = wp.types.vector(depth, wp.uint8)  # links towards the base, which pads the list and has no entry

    @aligned_struct
    class ContactRows:
        rows: WhitenedAxes  # a unit impulse along each contact axis
        axes: wp.mat33
        mass: ContactMass
        velocity: wp.vec3  # before any impulse, with the allowed approach added
        friction: wp.vec2
        impulse: wp.vec3
        chain: Chain

    @wp.struct
    class JointRow:
        row: Whitened
        response: float  # 0 where the joint is free
        speed: float
        bounds: wp.vec2
        friction: wp.vec2
        impulse: float
        chain: Chain

    @wp.func
    def whiten(
        links: Links, base_factor: wp.spatial_matrix, link: int, wrenches: Wrenches, torque: float
    ) -> tuple[WhitenedAxes, Chain]:
        """L⁻¹ of three wrenches on a link, the first together with a torque at its joint."""
        rows, chain = WhitenedAxes(), Chain()
        index, passed_on, applied = int(link), wrenches, wp.vec3(torque, 0.0, 0.0)
        for place in range(depth):
            if index > 0:
                entries = links[index].scale * (applied + passed_on * links[index].axis)
                for axis in range(3):
                    rows[axis, 6 + place] = entries[axis]
                chain[place] = wp.uint8(index)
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
        return rows, chain

    @wp.func
    def along_rows(rows: WhitenedAxes, vector: Whitened) -> wp.vec3:
        return wp.vec3(wp.dot(rows[0], vector), wp.dot(rows[1], vector), wp.dot(rows[2], vector))

    @wp.func
    def along_chain(total: Whitened, links: Links, chain: Chain) -> Whitened:
        """The whitened impulse so far: the base's entries, which `total` carries, and those of these links."""
        turned = total
        for place in range(depth):
            turned[6 + place] = links[int(chain[place])].impulse
        return turned

    @wp.func
    def note(total: Whitened, links: Links, chain: Chain) -> Whitened:
        for place in range(depth):
            links[int(chain[place])].impulse = total[6 + place]
        return total

    @wp.func
    def prepare_joint(
        model: Model,
        robots: Robots,
        robot: int,
        joint: int,
        links: Links,
        base_factor: wp.ref[wp.spatial_matrix],
        row_out: wp.ref[JointRow],
    ) -> None:
        properties = model.joints[joint]
        speed = robots.joint_vel[robot, joint]
        bounds = speed_bounds(properties, robots.joint_pos[robot, joint], model.dt)
        speed_per_torque = model.dt * links[joint + 1].scale * links[joint + 1].scale
        guess = robots.joint_impulse[robot, joint]
        if is_constrained(properties, bounds, speed, robots.joint_torque[robot, joint], speed_per_torque):
            rows, chain = whiten(links, base_factor, joint + 1, Wrenches(), 1.0)
            friction = model.dt * joint_friction(properties, speed)
            row_out = JointRow(rows[0], wp.dot(rows[0], rows[0]), speed, bounds, friction, guess, chain)
        else:
            row_out.response = 0.0
            robots.joint_impulse[robot, joint] = 0.0

    @wp.func
    def prepare_contact(
        model: Model,
        robots: Robots,
        robot: int,
        choice: wp.vec2i,
        links: Links,
        base_factor: wp.ref[wp.spatial_matrix],
    ) -> ContactRows:
        collider, slot = choice[0], choice[1]
        contact = robots.contacts[robot, collider, slot]
        link = model.colliders[collider].link
        axes = contact_axes(contact_normal(contact))
        velocity = axes * point_velocity(robots.twist[robot, link], contact_point(contact))
        velocity[0] += greatest_approach(contact_gap(contact), model.dt)
        static, sliding = robots.static_friction[robot, collider], robots.sliding_friction[robot, collider]
        wrenches = Wrenches()
        for axis in range(3):
            wrenches[axis] = wrench_at(contact_point(contact), axes[axis])
        rows, chain = whiten(links, base_factor, link, wrenches, 0.0)
        response = wp.matrix_from_rows(along_rows(rows, rows[0]), along_rows(rows, rows[1]), along_rows(rows, rows[2]))
        touch = ContactRows()
        touch.rows = rows
        touch.axes = axes
        touch.mass = contact_mass(response)
        touch.velocity = velocity
        touch.friction = model.ground_friction * contact_friction(static, sliding, velocity)
        touch.impulse = axes * robots.contact_impulse[robot, collider, slot]
        touch.chain = chain
        return touch

    @wp.func
    def solve(
        model: Model,
        robots: Robots,
        robot: int,
        links: Links,
        base_impulse: wp.spatial_vector,
        joint_rows: wp.array[JointRow],
        contact_rows: wp.array[ContactRows],
        contact_count: int,
    ) -> wp.spatial_vector:
        """Add the constraints' impulses to the links' whitened ones, and return the base's."""
        side_grip = robots.side_grip[robot]
        total = Whitened()
        for axis in range(6):
            total[axis] = base_impulse[axis]
        links[0].impulse = 0.0

        joint_count = int(0)
        for joint in range(joint_rows.shape[0]):
            if joint_rows[joint].response != 0.0:
                limit = joint_rows[joint]
                joint_rows[joint_count] = limit
                joint_count += 1
                total = note(along_chain(total, links, limit.chain) + limit.impulse * limit.row, links, limit.chain)
        for index in range(contact_count):
            touch = contact_rows[index]
            total = note(along_chain(total, links, touch.chain) + touch.impulse * touch.rows, links, touch.chain)

        for _sweep in range(model.sweeps):
            for index in range(joint_count):
                limit = joint_rows[index]
                total = along_chain(total, links, limit.chain)
                free_speed = limit.speed + wp.dot(limit.row, total) - limit.response * limit.impulse
                torque_impulse, sticks = joint_impulse(free_speed, limit.response, limit.bounds, limit.friction)
                if not sticks:
                    joint_rows[index].friction = wp.vec2(limit.friction[1])
                total = note(total + (torque_impulse - limit.impulse) * limit.row, links, limit.chain)
                joint_rows[index].impulse = torque_impulse
            for index in range(contact_count):
                touch = contact_rows[index]
                total = along_chain(total, links, touch.chain)
                velocity = touch.velocity + along_rows(touch.rows, total)
                if touch.impulse[0] == 0.0 and velocity[0] > 0.0:
                    continue  # open, and staying so
                impulse = contact_impulse(touch.impulse, velocity, touch.mass, touch.friction, side_grip)
                total = note(total + (impulse - touch.impulse) * touch.rows, links, touch.chain)
                contact_rows[index].impulse = impulse

        for index in range(joint_count):
            limit = joint_rows[index]
            robots.joint_impulse[robot, int(limit.chain[0]) - 1] = limit.impulse
        return wp.spatial_vector(total[0], total[1], total[2], total[3], total[4], total[5])

    return Solver(ContactRows, JointRow, prepare_contact, prepare_joint, solve)
