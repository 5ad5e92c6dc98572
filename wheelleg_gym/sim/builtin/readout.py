"""The parts of the robots' state that the physics does not need but the task reads."""

import warp as wp

from wheelleg_gym.sim.builtin.data import Model, Robots
from wheelleg_gym.sim.builtin.kinematics import base_com_velocity, point_velocity
from wheelleg_gym.sim.protocol import CONTACT_THRESHOLD


@wp.func
def _record_contact(model: Model, robots: Robots, robot: int, link: int) -> None:
    """Take a control step's forces on a link into its history and its timers."""
    past = robots.past_contact_forces[robot, link]
    air_time = robots.air_time[robot, link]
    contact_time = robots.contact_time[robot, link]
    for substep in range(model.substeps):
        force = robots.substep_forces[robot, link, substep]
        touching = force > CONTACT_THRESHOLD
        past = wp.vec3(force, past[0], past[1])
        if touching and air_time > 0.0:
            robots.last_air_time[robot, link] = air_time
        if not touching and contact_time > 0.0:
            robots.last_contact_time[robot, link] = contact_time
        air_time = wp.where(touching, 0.0, air_time + model.dt)
        contact_time = wp.where(touching, contact_time + model.dt, 0.0)
    robots.past_contact_forces[robot, link] = past
    robots.contact_force_peak[robot, link] = wp.max(past)
    robots.air_time[robot, link] = air_time
    robots.contact_time[robot, link] = contact_time


@wp.func
def record_force(model: Model, robots: Robots, robot: int, link: int, substep: int, force_w: wp.vec3) -> None:
    robots.substep_forces[robot, link, substep] = wp.length(force_w)
    if substep == model.substeps - 1:
        robots.contact_force_w[robot, link] = force_w
        _record_contact(model, robots, robot, link)


@wp.func
def publish_motion(model: Model, robots: Robots, robot: int) -> None:
    orientation = robots.root_quat_w[robot]
    robots.root_lin_vel_b[robot] = wp.quat_rotate_inv(orientation, base_com_velocity(robots, robot))
    robots.root_ang_vel_b[robot] = wp.quat_rotate_inv(orientation, wp.spatial_top(robots.twist[robot, 0]))
    robots.gravity_b[robot] = wp.quat_rotate_inv(orientation, wp.vec3(0.0, 0.0, -1.0))
    if model.track_links:
        for link in range(robots.pose.shape[1]):
            offset = wp.transform_get_translation(robots.pose[robot, link])
            robots.link_pos_w[robot, link] = robots.root_pos_w[robot] + offset
            robots.link_quat_w[robot, link] = wp.transform_get_rotation(robots.pose[robot, link])
            robots.link_lin_vel_w[robot, link] = point_velocity(robots.twist[robot, link], offset)
