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
def own_axes(rotation: wp.quat) -> wp.mat33:
    """Rows: a frame's x, y and z. `quat_to_matrix` takes three times the arithmetic."""
    x, y, z, w = rotation[0], rotation[1], rotation[2], rotation[3]
    return 2.0 * wp.matrix_from_rows(
        wp.vec3(0.5 - y * y - z * z, x * y + w * z, x * z - w * y),
        wp.vec3(x * y - w * z, 0.5 - x * x - z * z, y * z + w * x),
        wp.vec3(x * z + w * y, y * z - w * x, 0.5 - x * x - y * y),
    )


@wp.func
def joint_twist(origin: wp.vec3, axis_w: wp.vec3) -> wp.spatial_vector:
    """The child link's motion at unit joint speed."""
    return wp.spatial_vector(axis_w, wp.cross(origin, axis_w))


@wp.func
def base_com_velocity(robots: Robots, robot: int) -> wp.vec3:
    return point_velocity(robots.twist[robot, 0], wp.quat_rotate(robots.root_quat_w[robot], robots.com[robot, 0]))


@wp.func
def place_base(robots: Robots, robot: int, orientation: wp.quat, twist: wp.spatial_vector) -> None:
    robots.root_quat_w[robot] = orientation
    robots.pose[robot, 0] = wp.transform(wp.vec3(), orientation)
    robots.twist[robot, 0] = twist


@wp.func
def place_link(model: Model, robots: Robots, robot: int, link: int, angle: float, speed: float) -> None:
    """Set a link's joint, and carry its parent's pose and twist across it."""
    joint = model.joints[link - 1]
    parent_twist = robots.twist[robot, joint.parent]
    unturned = robots.pose[robot, joint.parent] * joint.origin
    origin = wp.transform_get_translation(unturned)
    rotation = wp.transform_get_rotation(unturned) * wp.quat_from_axis_angle(joint.axis, angle)
    robots.pose[robot, link] = wp.transform(origin, rotation)
    robots.twist[robot, link] = parent_twist + joint_twist(origin, wp.transform_vector(unturned, joint.axis)) * speed
    robots.joint_pos[robot, link - 1] = angle
    robots.joint_vel[robot, link - 1] = speed


@wp.func
def move_base(robots: Robots, robot: int, twist: wp.spatial_vector, dt: float) -> None:
    """Give the base its new twist, and move it at that for one substep."""
    orientation = robots.root_quat_w[robot]
    # 80 m out, float32 would drop any step shorter than 4 micrometres.
    exact = wp.vec3d(robots.root_pos_w[robot]) + wp.vec3d(
        robots.root_pos_remainder[robot] + dt * wp.spatial_bottom(twist)
    )
    rounded = wp.vec3(exact)
    robots.root_pos_w[robot] = rounded
    robots.root_pos_remainder[robot] = wp.vec3(exact - wp.vec3d(rounded))
    spin = wp.spatial_top(twist)
    rate = wp.sqrt(wp.length_sq(spin) + 1.0e-20)  # `normalize` overflows on a spin whose square is subnormal
    turn = wp.quat_from_axis_angle(spin / rate, dt * rate)
    place_base(robots, robot, wp.normalize(turn * orientation), twist)
