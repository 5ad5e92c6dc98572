"""The articulated-body pass, kept as a factorisation M = L Lᵀ of the mass matrix.

A generalised impulse p is handled as L⁻¹p, called whitened here. In those terms the velocity that one constraint
sees from another is a dot product, and a single pass down the tree turns their sum into the change of velocity.
"""

import warp as wp

from wheelleg_gym.sim.builtin.data import Model, Robots
from wheelleg_gym.sim.builtin.kinematics import joint_twist, wrench_at


@wp.struct
class Articulated:
    """A link with all that hangs from it, and the joint that carries it."""

    inertia: wp.spatial_matrix
    force: wp.spatial_vector  # applied and inertial, on the subtree
    motion: wp.spatial_vector  # first the acceleration at zero joint accelerations, then the change of twist
    axis: wp.spatial_vector  # S
    coupling: wp.spatial_vector  # I S / √D, where D = Sᵀ I S + armature
    scale: float  # 1 / √D
    impulse: float  # the joint's entry of the whitened impulse
    parent: int


@wp.func
def _spatial_inertia(mass: float, com: wp.vec3, inertia_w: wp.mat33) -> wp.spatial_matrix:
    moment = mass * wp.skew(com)
    rotational = inertia_w + mass * (wp.diag(wp.vec3(wp.length_sq(com))) - wp.outer(com, com))
    inertia = wp.spatial_matrix()
    for row in range(3):
        inertia[row + 3, row + 3] = mass
        for column in range(3):
            inertia[row, column] = rotational[row, column]
            inertia[row, column + 3] = moment[row, column]
            inertia[column + 3, row] = moment[row, column]
    return inertia


@wp.func
def _inverse_cholesky(matrix: wp.spatial_matrix) -> wp.spatial_matrix:
    """L⁻¹, by elimination."""
    rest = matrix
    inverse = wp.identity(6, dtype=float)
    for pivot in range(6):
        scale = 1.0 / wp.sqrt(rest[pivot, pivot])
        inverse[pivot] = scale * inverse[pivot]
        for row in range(6):
            if row > pivot:
                factor = scale * rest[row, pivot]
                rest[row] = rest[row] - (factor * scale) * rest[pivot]
                inverse[row] = inverse[row] - factor * inverse[pivot]
    return inverse


@wp.func
def load_links(model: Model, robots: Robots, robot: int, links: wp.array[Articulated]) -> None:
    """Each link's own inertia and the force on it: gravity, Coriolis terms and, on the base, the external wrench."""
    # Seen from a frame that moves with the base, its spatial acceleration is its ordinary one.
    drift = wp.spatial_vector(wp.vec3(), wp.spatial_bottom(robots.twist[robot, 0]))
    for order in range(-1, model.traversal.shape[0]):
        index = int(0)
        if order >= 0:
            index = model.traversal[order] + 1
        pose = robots.pose[robot, index]
        twist = robots.twist[robot, index] - drift
        rotation = wp.quat_to_matrix(wp.transform_get_rotation(pose))
        com = wp.transform_get_translation(pose) + rotation * robots.com[robot, index]
        inertia_w = rotation * robots.inertia[robot, index] * wp.transpose(rotation)
        inertia = _spatial_inertia(robots.mass[robot, index], com, inertia_w)

        force = -wp.spatial_cross_dual(twist, inertia * twist)
        acceleration = wp.spatial_vector(0.0, 0.0, 0.0, 0.0, 0.0, model.gravity)
        if index == 0:
            force += wrench_at(com, rotation * robots.external_force_b[robot])
            force += wp.spatial_vector(rotation * robots.external_torque_b[robot], wp.vec3())
        else:
            parent = model.joints[index - 1].parent
            axis = joint_twist(pose, model.joints[index - 1].axis)
            acceleration = links[parent].motion + wp.spatial_cross(twist, axis * robots.joint_vel[robot, index - 1])
            links[index].axis = axis
            links[index].parent = parent
        links[index].inertia = inertia
        links[index].motion = acceleration
        links[index].force = force - inertia * acceleration


@wp.func
def factorise(model: Model, robots: Robots, robot: int, links: wp.array[Articulated]) -> wp.spatial_matrix:
    """Fold each link into its parent, whitening the substep's free impulse on the way. Returns the base's L⁻¹."""
    for order in range(model.traversal.shape[0] - 1, -1, -1):
        joint = model.traversal[order]
        link = links[joint + 1]
        parent = link.parent
        momentum = link.inertia * link.axis
        scale = 1.0 / wp.sqrt(wp.dot(link.axis, momentum) + model.joints[joint].armature)
        coupling = scale * momentum
        whitened = scale * (robots.joint_torque[robot, joint] + wp.dot(link.axis, link.force))
        links[joint + 1].scale = scale
        links[joint + 1].coupling = coupling
        links[joint + 1].impulse = model.dt * whitened
        links[parent].inertia = links[parent].inertia + (link.inertia - wp.outer(coupling, coupling))
        links[parent].force = links[parent].force + (link.force - whitened * coupling)
    return _inverse_cholesky(links[0].inertia)


@wp.func
def move_joints(model: Model, robots: Robots, robot: int, links: wp.array[Articulated]) -> None:
    """Turn the whitened impulse into joint speeds, given the base's change of twist, and move at those."""
    for order in range(model.traversal.shape[0]):
        joint = model.traversal[order]
        index = joint + 1
        parent = links[index].parent
        parent_change = links[parent].motion
        change = links[index].scale * (links[index].impulse - wp.dot(links[index].coupling, parent_change))
        links[index].motion = parent_change + change * links[index].axis
        speed = robots.joint_vel[robot, joint] + change
        robots.joint_acc[robot, joint] = change / model.dt
        robots.joint_vel[robot, joint] = speed
        robots.joint_pos[robot, joint] = robots.joint_pos[robot, joint] + model.dt * speed
