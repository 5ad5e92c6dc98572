"""The delayed PD actuator."""

import warp as wp

from wheelleg_gym.sim.builtin.data import Model, Robots


@wp.func
def _take_target(robots: Robots, robot: int, joint: int) -> None:
    """Age the past targets by a control step. An episode's first target stands in for the ones it lacks."""
    target = wp.vec2(robots.position_target[robot, joint], robots.velocity_target[robot, joint])
    for age in range(robots.past_targets.shape[2] - 1, 0, -1):
        younger = robots.past_targets[robot, joint, age - 1]
        robots.past_targets[robot, joint, age] = wp.where(robots.has_past_targets[robot], younger, target)
    robots.past_targets[robot, joint, 0] = target


@wp.func
def drive_joint(model: Model, robots: Robots, robot: int, joint: int, substep: int) -> None:
    """Set a joint's torque for the coming substep."""
    if substep == 0:
        _take_target(robots, robot, joint)
    age = (robots.delay[robot, joint] - substep + model.substeps - 1) // model.substeps
    target = robots.past_targets[robot, joint, age]
    demand = robots.stiffness[robot, joint] * (target[0] - robots.joint_pos[robot, joint])
    demand += robots.damping[robot, joint] * (target[1] - robots.joint_vel[robot, joint])
    limit = model.joints[joint].effort_limit
    robots.joint_torque_demand[robot, joint] = demand
    # Unlike `clamp`, this lets a NaN through, to be found and reported.
    robots.joint_torque[robot, joint] = wp.where(wp.abs(demand) > limit, wp.sign(demand) * limit, demand)
