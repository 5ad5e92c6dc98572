"""The parts of the robots' state that the physics does not need but the task reads."""

import warp as wp

from wheelleg_gym.sim.builtin.data import Model, Robots
from wheelleg_gym.sim.builtin.kinematics import base_com_velocity, point_velocity
from wheelleg_gym.sim.protocol import CONTACT_THRESHOLD


@wp.func
def record_contact(robots: Robots, robot: int, link: int, force_w: wp.vec3, dt: float) -> None:
    """Take one substep's force on a link into its history and its timers."""
    force = wp.length(force_w)
    past = robots.past_contact_forces[robot, link]
    air_time, contact_time = robots.air_time[robot, link], robots.contact_time[robot, link]
    touching = force > CONTACT_THRESHOLD
    robots.contact_force_w[robot, link] = force_w
    robots.contact_force_peak[robot, link] = wp.max(force, wp.max(past))
    robots.past_contact_forces[robot, link] = wp.vec2(force, past[0])
    if touching and air_time > 0.0:
        robots.last_air_time[robot, link] = air_time
    if not touching and contact_time > 0.0:
        robots.last_contact_time[robot, link] = contact_time
    robots.air_time[robot, link] = wp.where(touching, 0.0, air_time + dt)
    robots.contact_time[robot, link] = wp.where(touching, contact_time + dt, 0.0)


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
