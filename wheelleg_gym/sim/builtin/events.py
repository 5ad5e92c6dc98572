"""Kernels that restart and push robots."""

import warp as wp

from wheelleg_gym.sim.builtin.data import CONTACTS_PER_SHAPE, Model, Robots
from wheelleg_gym.sim.builtin.kinematics import update_links
from wheelleg_gym.sim.builtin.readout import publish_motion

wp.set_module_options({"enable_backward": False})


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


@wp.kernel
def restart(model: Model, mask: wp.array[wp.bool], start: Start, robots: Robots) -> None:
    robot = wp.tid()
    if not mask[robot]:
        return
    orientation, spin = start.root_quat_w[robot], start.root_ang_vel_w[robot]
    com = wp.quat_rotate(orientation, robots.com[robot, 0])
    robots.root_pos_w[robot] = start.root_pos_w[robot]
    robots.root_pos_remainder[robot] = wp.vec3()
    robots.root_quat_w[robot] = orientation
    robots.twist[robot, 0] = wp.spatial_vector(spin, start.root_lin_vel_w[robot] - wp.cross(spin, com))
    robots.root_lin_acc_w[robot] = wp.vec3()
    robots.external_force_b[robot] = start.force_b[robot]
    robots.external_torque_b[robot] = start.torque_b[robot]
    robots.has_past_targets[robot] = False

    longest_delay = (robots.past_targets.shape[2] - 1) * model.substeps
    for joint in range(model.joints.shape[0]):
        robots.joint_pos[robot, joint] = start.joint_pos[robot, joint]
        robots.joint_vel[robot, joint] = start.joint_vel[robot, joint]
        robots.stiffness[robot, joint] = start.stiffness[robot, joint]
        robots.damping[robot, joint] = start.damping[robot, joint]
        robots.delay[robot, joint] = wp.clamp(start.delay[robot, joint], 0, longest_delay)
        robots.joint_acc[robot, joint] = 0.0
        robots.joint_torque[robot, joint] = 0.0
        robots.joint_torque_demand[robot, joint] = 0.0
        robots.joint_impulse[robot, joint] = 0.0
    for link in range(robots.pose.shape[1]):
        robots.contact_force_w[robot, link] = wp.vec3()
        robots.contact_force_peak[robot, link] = 0.0
        robots.past_contact_forces[robot, link] = wp.vec3()
        robots.air_time[robot, link] = 0.0
        robots.contact_time[robot, link] = 0.0
        robots.last_air_time[robot, link] = 0.0
        robots.last_contact_time[robot, link] = 0.0
    for collider in range(model.colliders.shape[0]):
        for slot in range(CONTACTS_PER_SHAPE):
            robots.contact_impulse[robot, collider, slot] = wp.vec3()
    update_links(model, robots, robot)
    publish_motion(model, robots, robot)


@wp.kernel
def push(model: Model, mask: wp.array[wp.bool], velocity_change_w: wp.array[wp.vec3], robots: Robots) -> None:
    robot = wp.tid()
    if not mask[robot]:
        return
    for link in range(robots.twist.shape[1]):
        robots.twist[robot, link] = robots.twist[robot, link] + wp.spatial_vector(wp.vec3(), velocity_change_w[robot])
    publish_motion(model, robots, robot)
