"""One control step, as each kind of device runs it best. Both call the same stages."""

import functools
from collections.abc import Callable

import warp as wp

from wheelleg_gym.kernels import FAST_CPU_OPTIONS, BatchLaunch
from wheelleg_gym.sim.builtin.actuators import drive_joint
from wheelleg_gym.sim.builtin.collision import collide
from wheelleg_gym.sim.builtin.data import Model, Robots, memory_for
from wheelleg_gym.sim.builtin.dynamics import Articulated, factorise, load_links, move_joints
from wheelleg_gym.sim.builtin.kinematics import base_com_velocity, move_base, update_links
from wheelleg_gym.sim.builtin.readout import publish_motion, record_contact
from wheelleg_gym.sim.builtin.solver import make_solver
from wheelleg_gym.sim.protocol import Scene
from wheelleg_gym.terrain.ground import Ground

MAX_CONTACTS = 12  # solved at once for one robot
# CUDA's fast maths only shortens division, roots and sines.
_cuda_kernel = wp.kernel(module="unique", enable_backward=False, module_options={"fast_math": True})
_cpu_kernel = wp.kernel(module="unique", enable_backward=False, module_options=FAST_CPU_OPTIONS)


@functools.cache
def _make_advance(num_joints: int) -> wp.Function:
    solve = make_solver(num_joints, MAX_CONTACTS)
    num_links = num_joints + 1
    LinkMemory, ForceMemory = memory_for(num_links, Articulated), wp.types.matrix((num_links, 3), float)

    @wp.func
    def advance(model: wp.ref[Model], robots: wp.ref[Robots], robot: int, substep: int) -> None:
        """Semi-implicit Euler, given the torques and the contacts."""
        link_memory, force_memory = LinkMemory(), ForceMemory()
        links = wp.array(ptr=wp.address_of(link_memory), shape=(num_links,), dtype=Articulated)
        forces = wp.array(ptr=wp.address_of(force_memory), shape=(num_links,), dtype=wp.vec3)
        load_links(model, robots, robot, links)
        base_factor = factorise(model, robots, robot, links)
        base_change = solve(model, robots, robot, links, base_factor, forces) * base_factor

        com_velocity = base_com_velocity(robots, robot)
        links[0].motion = base_change
        move_base(robots, robot, robots.twist[robot, 0] + base_change, model.dt)
        move_joints(model, robots, robot, links)
        update_links(model, robots, robot)

        for link in range(robots.pose.shape[1]):
            robots.substep_forces[robot, link, substep] = wp.length(forces[link])
        if substep == model.substeps - 1:
            for link in range(robots.pose.shape[1]):
                robots.contact_force_w[robot, link] = forces[link]
            robots.root_lin_acc_w[robot] = (base_com_velocity(robots, robot) - com_velocity) / model.dt
            robots.has_past_targets[robot] = True
            publish_motion(model, robots, robot)

    return advance


@functools.cache
def _whole_step_kernel(num_joints: int) -> wp.Kernel:
    advance = _make_advance(num_joints)

    @_cpu_kernel
    def whole_step(first: int, model: Model, ground: Ground, robots: Robots) -> None:
        robot = first + wp.tid()
        for substep in range(model.substeps):
            for collider in range(model.colliders.shape[0]):
                collide(model, ground, robots, robot, collider)
            for joint in range(model.joints.shape[0]):
                drive_joint(model, robots, robot, joint, substep)
            advance(model, robots, robot, substep)
        for link in range(robots.pose.shape[1]):
            record_contact(model, robots, robot, link)

    return whole_step


@_cuda_kernel
def _collide_and_drive(first: int, model: Model, ground: Ground, robots: Robots, substep: int) -> None:
    lane, index = wp.tid()
    if lane < model.colliders.shape[0]:
        collide(model, ground, robots, first + index, lane)
    else:
        drive_joint(model, robots, first + index, lane - model.colliders.shape[0], substep)


@_cuda_kernel
def _record_contacts(first: int, model: Model, robots: Robots) -> None:
    link, index = wp.tid()
    record_contact(model, robots, first + index, link)


@functools.cache
def _advance_kernel(num_joints: int) -> wp.Kernel:
    advance = _make_advance(num_joints)

    @_cuda_kernel
    def advance_all(first: int, model: Model, robots: Robots, substep: int) -> None:
        advance(model, robots, first + wp.tid(), substep)

    return advance_all


def step_launches(scene: Scene, model: Model, ground: Ground, robots: Robots) -> list[Callable[[], None]]:
    """A CPU takes one robot through all its substeps while it is in cache. A GPU gives each collider a thread."""
    num_joints, num_colliders = len(scene.robot.model.joints), len(scene.robot.model.shapes)
    bind = functools.partial(BatchLaunch, num_envs=scene.num_envs, device=scene.device)
    if scene.device.type == "cpu":
        return [bind(_whole_step_kernel(num_joints), [model, ground, robots])]
    launches: list[Callable[[], None]] = []
    for substep in range(scene.config.substeps):
        arguments = [model, ground, robots, substep]
        launches.append(bind(_collide_and_drive, arguments, grid=lambda count: (num_colliders + num_joints, count)))
        launches.append(bind(_advance_kernel(num_joints), [model, robots, substep]))
    return [*launches, bind(_record_contacts, [model, robots], grid=lambda count: (num_joints + 1, count))]
