"""Where the links are and how they move, given the base and the joints."""

import warp as wp

from wheelleg_gym.sim.builtin.data import Model, Robots


@wp.func
def point_velocity(twist: wp.spatial_vector, point: wp.vec3) -> wp.vec3:
    return wp.spatial_bottom(twist) + wp.cross(wp.spatial_top(twist), point)


@wp.func
def wrench_at(point: wp.vec3, force: wp.vec3) -> wp.spatial_vector:
    return wp.spatial_vector(wp.cross(point, force), force)


@wp.func
def joint_twist(child_pose: wp.transform, axis: wp.vec3) -> wp.spatial_vector:
    """The child link's motion at unit joint speed."""
    axis_w = wp.transform_vector(child_pose, axis)
    return wp.spatial_vector(axis_w, wp.cross(wp.transform_get_translation(child_pose), axis_w))


@wp.func
def base_com_velocity(robots: Robots, robot: int) -> wp.vec3:
    return point_velocity(robots.twist[robot, 0], wp.quat_rotate(robots.root_quat_w[robot], robots.com[robot, 0]))


@wp.func
def update_links(model: Model, robots: Robots, robot: int) -> None:
    """Carry the base's orientation and twist down the tree."""
    robots.pose[robot, 0] = wp.transform(wp.vec3(), robots.root_quat_w[robot])
    for order in range(model.traversal.shape[0]):
        index = model.traversal[order]
        joint = model.joints[index]
        turn = wp.transform(wp.vec3(), wp.quat_from_axis_angle(joint.axis, robots.joint_pos[robot, index]))
        pose = robots.pose[robot, joint.parent] * (joint.origin * turn)
        robots.pose[robot, index + 1] = pose
        motion = joint_twist(pose, joint.axis) * robots.joint_vel[robot, index]
        robots.twist[robot, index + 1] = robots.twist[robot, joint.parent] + motion


@wp.func
def move_base(robots: Robots, robot: int, twist: wp.spatial_vector, dt: float) -> None:
    """Give the base its new twist, and move it at that for one substep."""
    robots.twist[robot, 0] = twist
    # 80 m out, float32 would drop any step shorter than 4 micrometres.
    exact = wp.vec3d(robots.root_pos_w[robot]) + wp.vec3d(
        robots.root_pos_remainder[robot] + dt * wp.spatial_bottom(twist)
    )
    rounded = wp.vec3(exact)
    robots.root_pos_w[robot] = rounded
    robots.root_pos_remainder[robot] = wp.vec3(exact - wp.vec3d(rounded))
    spin = wp.spatial_top(twist)
    turn = wp.quat_from_axis_angle(wp.normalize(spin), dt * wp.length(spin))
    robots.root_quat_w[robot] = wp.normalize(turn * robots.root_quat_w[robot])
