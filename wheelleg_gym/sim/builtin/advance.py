"""One substep of one robot, given its contacts: semi-implicit Euler, shared out among its team."""

import ctypes
import functools
from typing import Any

import warp as wp

from wheelleg_gym.sim.builtin.actuators import drive_joint
from wheelleg_gym.sim.builtin.choice import MAX_CONTACTS, choose_contacts
from wheelleg_gym.sim.builtin.data import Model, Robots
from wheelleg_gym.sim.builtin.dynamics import Articulated, fold_base, fold_limb, load_limb, move_limb
from wheelleg_gym.sim.builtin.kinematics import base_com_velocity, move_base
from wheelleg_gym.sim.builtin.readout import publish_motion, record_force
from wheelleg_gym.sim.builtin.solver import make_solver
from wheelleg_gym.sim.builtin.team import Team, aligned_struct, memory_for, wait_for_team


@functools.cache
def make_advance(num_joints: int, depth: int) -> tuple[Any, wp.Function]:
    """The struct that a team works in, and the function."""
    solver, num_links = make_solver(depth), num_joints + 1
    prepare_joint, prepare_contact, solve = solver.prepare_joint, solver.prepare_contact, solver.solve
    ContactRows, JointRow = solver.ContactRows, solver.JointRow
    InertiaMemory, ContactMemory = wp.types.vector(36 * num_links, float), memory_for(MAX_CONTACTS, ContactRows)

    @aligned_struct
    class Workspace:
        links: memory_for(num_links, Articulated)
        # The contacts' rows take the place of the inertias, so that more robots fit in a GPU's shared memory.
        reused: max(InertiaMemory, ContactMemory, key=ctypes.sizeof)
        base_factor: wp.spatial_matrix
        chosen: wp.types.matrix((MAX_CONTACTS, 2), int)
        joint_rows: memory_for(num_joints, JointRow)
        forces: wp.types.matrix((num_links, 3), float)
        contact_count: int

    @wp.func
    def advance(
        model: wp.ref[Model], robots: wp.ref[Robots], robot: int, substep: int, team: Team, work: wp.ref[Workspace]
    ) -> None:
        links = wp.array(ptr=wp.address_of(work.links), shape=(num_links,), dtype=Articulated)
        inertias = wp.array(ptr=wp.address_of(work.reused), shape=(num_links,), dtype=wp.spatial_matrix)
        contact_rows = wp.array(ptr=wp.address_of(work.reused), shape=(MAX_CONTACTS,), dtype=ContactRows)
        joint_rows = wp.array(ptr=wp.address_of(work.joint_rows), shape=(num_joints,), dtype=JointRow)
        forces = wp.array(ptr=wp.address_of(work.forces), shape=(num_links,), dtype=wp.vec3)
        chosen = wp.array(ptr=wp.address_of(work.chosen), shape=(MAX_CONTACTS,), dtype=wp.vec2i)
        lane, lanes, num_limbs = int(team.lane), int(team.lanes), model.limb_starts.shape[0] - 1

        for joint in range(lane, num_joints, lanes):
            drive_joint(model, robots, robot, joint, substep)
        for limb in range(lane, num_limbs, lanes):
            load_limb(model, robots, robot, limb, links, inertias)
        wait_for_team()
        for limb in range(lane, num_limbs, lanes):
            fold_limb(model, robots, robot, limb, links, inertias)
        for link in range(lane, num_links, lanes):
            forces[link] = wp.vec3()
        wait_for_team()
        if lane == 0:
            work.contact_count = choose_contacts(robots, robot, chosen)
            work.base_factor = fold_base(model, links, inertias)
        wait_for_team()

        for joint in range(lane, num_joints, lanes):
            prepare_joint(model, robots, robot, joint, links, work.base_factor, joint_rows[joint])
        for index in range(lane, work.contact_count, lanes):
            contact_rows[index] = prepare_contact(model, robots, robot, chosen[index], links, work.base_factor)
        wait_for_team()
        if lane == 0:
            com_velocity = base_com_velocity(robots, robot)
            free = work.base_factor * (model.dt * links[0].force)
            total = solve(model, robots, robot, links, free, joint_rows, contact_rows, work.contact_count)
            links[0].motion = total * work.base_factor
            move_base(robots, robot, robots.twist[robot, 0] + links[0].motion, model.dt)
            robots.root_lin_acc_w[robot] = (base_com_velocity(robots, robot) - com_velocity) / model.dt
            for index in range(work.contact_count):
                choice, touch = chosen[index], contact_rows[index]
                impulse_w = touch.impulse * touch.axes
                robots.contact_impulse[robot, choice[0], choice[1]] = impulse_w
                link = int(touch.chain[0])
                forces[link] = forces[link] + impulse_w / model.dt
        wait_for_team()

        for limb in range(1 + lane, num_limbs, lanes):
            move_limb(model, robots, robot, limb, links)
        for link in range(lane, num_links, lanes):
            record_force(model, robots, robot, link, substep, forces[link])
        wait_for_team()
        if lane == 0 and substep == model.substeps - 1:
            robots.has_past_targets[robot] = True
            publish_motion(model, robots, robot)

    return Workspace, advance
