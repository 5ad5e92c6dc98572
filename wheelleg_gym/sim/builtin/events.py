"""Kernels that restart and push robots."""

import warp as wp

from wheelleg_gym.sim.builtin.data import CONTACTS_PER_SHAPE, Model, Robots
from wheelleg_gym.sim.builtin.kinematics import place_base, place_link
from wheelleg_gym.sim.builtin.readout import publish_motion
from wheelleg_gym.sim.builtin.team import wait_for_team

wp.set_module_options({"enable_backward": False, "default_grid_stride": False})


@wp.struct
class Start:
    """The fields of `EpisodeStart`."""

    root_pos_w: wp.array[wp.vec3]
    root_quat_w: wp.array[wp.quat]
    root_lin_vel_w: wp.array[wp.vec3]
    root_ang_vel_w: wp.array[wp.vec3]
    joint_pos: wp.array2d[float]
    joint_vel: wp.array2d[float]
    stiffness: wp.array2d[float]
    damping: wp.array2d[float]
    delay: wp.array2d[int]
    force_b: wp.array[wp.vec3]
    torque_b: wp.array[wp.vec3]


@wp.func
def _restart_base(start: Start, robots: Robots, robot: int) -> None:
    orientation = start.root_quat_w[robot]
    spin = start.root_ang_vel_w[robot]
    com = wp.quat_rotate(orientation, robots.com[robot, 0])
    place_base(robots, robot, orientation, wp.spatial_vector(spin, start.root_lin_vel_w[robot] - wp.cross(spin, com)))
    robots.root_pos_w[robot] = start.root_pos_w[robot]
    robots.root_pos_remainder[robot] = wp.vec3()
    robots.root_lin_acc_w[robot] = wp.vec3()
    robots.external_force_b[robot] = start.force_b[robot]
    robots.external_torque_b[robot] = start.torque_b[robot]
    robots.has_past_targets[robot] = False


@wp.func
def _restart_joint(model: Model, start: Start, robots: Robots, robot: int, joint: int) -> None:
    longest_delay = (robots.past_targets.shape[2] - 1) * model.substeps
    robots.stiffness[robot, joint] = start.stiffness[robot, joint]
    robots.damping[robot, joint] = start.damping[robot, joint]
    robots.delay[robot, joint] = wp.clamp(start.delay[robot, joint], 0, longest_delay)
    robots.joint_acc[robot, joint] = 0.0
    robots.joint_torque[robot, joint] = 0.0
    robots.joint_torque_demand[robot, joint] = 0.0
    robots.joint_impulse[robot, joint] = 0.0


@wp.func
def _forget_contact(robots: Robots, robot: int, link: int) -> None:
    robots.contact_force_w[robot, link] = wp.vec3()
    robots.contact_force_peak[robot, link] = 0.0
    robots.past_contact_forces[robot, link] = wp.vec3()
    robots.air_time[robot, link] = 0.0
    robots.contact_time[robot, link] = 0.0
    robots.last_air_time[robot, link] = 0.0
    robots.last_contact_time[robot, link] = 0.0


@wp.kernel
def restart(lanes: int, model: Model, mask: wp.array[wp.bool], start: Start, robots: Robots) -> None:
    robot, lane = wp.tid()
    if not mask[robot]:
        return
    if lane == 0:
        _restart_base(start, robots, robot)
    for joint in range(lane, model.joints.shape[0], lanes):
        _restart_joint(model, start, robots, robot, joint)
    for link in range(lane, robots.pose.shape[1], lanes):
        _forget_contact(robots, robot, link)
    for collider in range(lane, model.colliders.shape[0], lanes):
        for slot in range(CONTACTS_PER_SHAPE):
            robots.contact_impulse[robot, collider, slot] = wp.vec3()
    wait_for_team()
    for limb in range(1 + lane, model.limb_starts.shape[0] - 1, lanes):
        for order in range(model.limb_starts[limb], model.limb_starts[limb + 1]):
            link = model.limb_links[order]
            place_link(model, robots, robot, link, start.joint_pos[robot, link - 1], start.joint_vel[robot, link - 1])
    wait_for_team()
    if lane == 0:
        publish_motion(model, robots, robot)


@wp.kernel
def push(model: Model, mask: wp.array[wp.bool], velocity_change_w: wp.array[wp.vec3], robots: Robots) -> None:
    robot = wp.tid()
    if not mask[robot]:
        return
    for link in range(robots.twist.shape[1]):
        robots.twist[robot, link] = robots.twist[robot, link] + wp.spatial_vector(wp.vec3(), velocity_change_w[robot])
    publish_motion(model, robots, robot)
