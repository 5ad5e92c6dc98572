"""The articulated-body pass, kept as a factorisation M = L Lᵀ of the mass matrix.

A generalised impulse p is handled as L⁻¹p, called whitened here. In those terms the velocity that one constraint
sees from another is a dot product, and a single pass down the tree turns their sum into the change of velocity.
"""

import warp as wp

from wheelleg_gym.sim.builtin.data import Model, Robots
from wheelleg_gym.sim.builtin.kinematics import joint_twist, own_axes, place_link, wrench_at
from wheelleg_gym.sim.builtin.team import aligned_struct


@aligned_struct
class Articulated:
    """A link with all that hangs from it, and the joint that carries it."""

    force: wp.spatial_vector  # applied and inertial, on the subtree
    motion: wp.spatial_vector  # first the acceleration at zero joint accelerations, then the change of twist
    axis: wp.spatial_vector  # S
    coupling: wp.spatial_vector  # I S / √D, where D = Sᵀ I S + armature
    scale: float  # 1 / √D
    impulse: float  # the joint's entry of the whitened impulse
    parent: int


Links, Inertias = wp.array[Articulated], wp.array[wp.spatial_matrix]


@wp.struct
class Body:
    """A link's own inertia about the base's origin."""

    mass: float
    moment: wp.vec3  # mass times the centre of mass
    rotational: wp.mat33


@wp.func
def _body(mass: float, com: wp.vec3, inertia_b: wp.mat33, axes: wp.mat33) -> Body:
    moment, half_turned = mass * com, inertia_b * axes
    rotational = wp.mat33()
    for row in range(3):
        for column in range(3):
            if column <= row:
                entry = wp.dot(axes[:, row], half_turned[:, column]) - moment[row] * com[column]
                if column == row:
                    entry += wp.dot(moment, com)
                rotational[row, column] = entry
                rotational[column, row] = entry
    return Body(mass, moment, rotational)


@wp.func
def _momentum(body: Body, twist: wp.spatial_vector) -> wp.spatial_vector:
    spin, velocity = wp.spatial_top(twist), wp.spatial_bottom(twist)
    angular = body.rotational * spin + wp.cross(body.moment, velocity)
    return wp.spatial_vector(angular, body.mass * velocity - wp.cross(body.moment, spin))


@wp.func
def _spatial_inertia(body: Body) -> wp.spatial_matrix:
    moment = wp.skew(body.moment)
    inertia = wp.spatial_matrix()
    for row in range(3):
        inertia[row + 3, row + 3] = body.mass
        for column in range(3):
            inertia[row, column] = body.rotational[row, column]
            inertia[row, column + 3] = moment[row, column]
            inertia[column + 3, row] = moment[row, column]
    return inertia


@wp.func
def _inverse_cholesky(matrix: wp.spatial_matrix) -> wp.spatial_matrix:
    """L⁻¹, by elimination. Only the lower triangle of the matrix is read."""
    rest = matrix
    inverse = wp.identity(6, dtype=float)
    for pivot in range(6):
        scale = 1.0 / wp.sqrt(rest[pivot, pivot])
        for column in range(6):
            if column <= pivot:
                inverse[pivot, column] = scale * inverse[pivot, column]
        for row in range(6):
            if row > pivot:
                factor = scale * rest[row, pivot]
                for column in range(6):
                    if column <= pivot:
                        inverse[row, column] = inverse[row, column] - factor * inverse[pivot, column]
                    else:
                        rest[row, column] = rest[row, column] - factor * (scale * rest[column, pivot])
    return inverse


@wp.func
def _load_link(model: Model, robots: Robots, robot: int, index: int, links: Links) -> wp.spatial_matrix:
    """Note the force on a link: gravity, Coriolis terms and, on the base, the external wrench. Returns its inertia."""
    # Seen from a frame that moves with the base, its spatial acceleration is its ordinary one.
    twist = robots.twist[robot, index] - wp.spatial_vector(wp.vec3(), wp.spatial_bottom(robots.twist[robot, 0]))
    pose = robots.pose[robot, index]
    axes = own_axes(wp.transform_get_rotation(pose))
    com = wp.transform_get_translation(pose) + robots.com[robot, index] * axes
    body = _body(robots.mass[robot, index], com, robots.inertia[robot, index], axes)

    force = -wp.spatial_cross_dual(twist, _momentum(body, twist))
    acceleration = wp.spatial_vector(0.0, 0.0, 0.0, 0.0, 0.0, model.gravity)
    if index == 0:
        force += wrench_at(com, robots.external_force_b[robot] * axes)
        force += wp.spatial_vector(robots.external_torque_b[robot] * axes, wp.vec3())
    else:
        parent = model.joints[index - 1].parent
        axis = joint_twist(wp.transform_get_translation(pose), model.joints[index - 1].axis * axes)
        if parent > 0:
            acceleration = links[parent].motion
        acceleration += wp.spatial_cross(twist, axis * robots.joint_vel[robot, index - 1])
        links[index].axis = axis
        links[index].parent = parent
    links[index].motion = acceleration
    links[index].force = force - _momentum(body, acceleration)
    return _spatial_inertia(body)


@wp.func
def load_limb(model: Model, robots: Robots, robot: int, limb: int, links: Links, inertias: Inertias) -> None:
    for order in range(model.limb_starts[limb], model.limb_starts[limb + 1]):
        index = model.limb_links[order]
        inertias[index] = _load_link(model, robots, robot, index, links)


@wp.func
def fold_limb(model: Model, robots: Robots, robot: int, limb: int, links: Links, inertias: Inertias) -> None:
    """Fold each link into its parent, whitening the substep's free impulse on the way.

    The limb's first link is left holding what it passes on to the base.
    """
    for order in range(model.limb_starts[limb + 1] - 1, wp.max(model.limb_starts[limb] - 1, 0), -1):
        index = model.limb_links[order]
        link = links[index]
        inertia = inertias[index]
        momentum = link.axis * inertia
        scale = 1.0 / wp.sqrt(wp.dot(link.axis, momentum) + model.joints[index - 1].armature)
        coupling = scale * momentum
        whitened = scale * (robots.joint_torque[robot, index - 1] + wp.dot(link.axis, link.force))
        links[index].scale = scale
        links[index].coupling = coupling
        links[index].impulse = model.dt * whitened
        inertia, force = inertia - wp.outer(coupling, coupling), link.force - whitened * coupling
        if link.parent > 0:
            index = link.parent
            inertia, force = inertia + inertias[index], force + links[index].force
        inertias[index] = inertia
        links[index].force = force


@wp.func
def fold_base(model: Model, links: Links, inertias: Inertias) -> wp.spatial_matrix:
    """Fold the limbs into the base, and return its L⁻¹."""
    inertia, force = wp.spatial_matrix(), wp.spatial_vector()
    for limb in range(model.limb_starts.shape[0] - 1):
        index = model.limb_links[model.limb_starts[limb]]
        inertia += inertias[index]
        force += links[index].force
    links[0].force = force
    return _inverse_cholesky(inertia)


@wp.func
def move_limb(model: Model, robots: Robots, robot: int, limb: int, links: Links) -> None:
    """Turn the whitened impulse into joint speeds, given the base's change of twist, and move at those."""
    for order in range(model.limb_starts[limb], model.limb_starts[limb + 1]):
        index = model.limb_links[order]
        joint = index - 1
        parent = links[index].parent
        parent_change = links[parent].motion
        change = links[index].scale * (links[index].impulse - wp.dot(links[index].coupling, parent_change))
        links[index].motion = parent_change + change * links[index].axis
        speed = robots.joint_vel[robot, joint] + change
        angle = robots.joint_pos[robot, joint] + model.dt * speed
        place_link(model, robots, robot, index, angle, speed)
        robots.joint_acc[robot, joint] = change / model.dt
