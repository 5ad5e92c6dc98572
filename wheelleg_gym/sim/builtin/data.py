"""What the kernels read and write.

Spatial vectors are (angular, linear), in world axes about the base's origin. So nothing is transformed between
links, and nothing loses precision far from the map's centre.
"""

import warp as wp

SPHERE, CYLINDER, BOX = 0, 1, 2
SHAPE_KINDS = {"sphere": SPHERE, "cylinder": CYLINDER, "box": BOX}
CONTACTS_PER_SHAPE = 4


@wp.struct
class Joint:
    parent: int
    origin: wp.transform
    axis: wp.vec3
    lower: float
    upper: float
    speed_limit: float
    effort_limit: float
    armature: float
    static_friction: float
    sliding_friction: float


@wp.struct
class Collider:
    link: int
    kind: int
    pose: wp.transform
    half_size: wp.vec3


@wp.struct
class Model:
    """The same for every robot."""

    joints: wp.array[Joint]
    limb_links: wp.array[int]  # the base, then each limb's links, parents first; a limb hangs from the base
    limb_starts: wp.array[int]  # places in that list, with the base as limb 0, and its end
    colliders: wp.array[Collider]
    dt: float
    substeps: int
    sweeps: int
    gravity: float
    ground_friction: float
    track_links: bool


# A point on the robot's surface from the base's origin, the normal out of the ground, and the gap between the two,
# which is negative in penetration.
Contact = wp.types.vector(7, float)


@wp.func
def contact_point(contact: Contact) -> wp.vec3:
    return wp.vec3(contact[0], contact[1], contact[2])


@wp.func
def contact_normal(contact: Contact) -> wp.vec3:
    return wp.vec3(contact[3], contact[4], contact[5])


@wp.func
def contact_gap(contact: Contact) -> float:
    return contact[6]


@wp.struct
class Robots:
    """One row per robot."""

    # The fields of `RobotState`.
    root_pos_w: wp.array[wp.vec3]
    root_quat_w: wp.array[wp.quat]
    root_lin_vel_b: wp.array[wp.vec3]
    root_ang_vel_b: wp.array[wp.vec3]
    root_lin_acc_w: wp.array[wp.vec3]
    gravity_b: wp.array[wp.vec3]
    joint_pos: wp.array2d[float]
    joint_vel: wp.array2d[float]
    joint_acc: wp.array2d[float]
    joint_torque: wp.array2d[float]
    joint_torque_demand: wp.array2d[float]
    contact_force_w: wp.array2d[wp.vec3]
    contact_force_peak: wp.array2d[float]
    air_time: wp.array2d[float]
    contact_time: wp.array2d[float]
    last_air_time: wp.array2d[float]
    last_contact_time: wp.array2d[float]
    link_pos_w: wp.array2d[wp.vec3]
    link_quat_w: wp.array2d[wp.quat]
    link_lin_vel_w: wp.array2d[wp.vec3]

    # The fields of `BodyParameters`.
    mass: wp.array2d[float]
    com: wp.array2d[wp.vec3]
    inertia: wp.array2d[wp.mat33]
    static_friction: wp.array2d[float]
    sliding_friction: wp.array2d[float]

    side_grip: wp.array[float]  # this robot's value of the setting

    # Actuators.
    stiffness: wp.array2d[float]
    damping: wp.array2d[float]
    delay: wp.array2d[int]
    position_target: wp.array2d[float]
    velocity_target: wp.array2d[float]
    past_targets: wp.array3d[wp.vec2]  # (robot, joint, age in control steps)
    has_past_targets: wp.array[wp.bool]

    # Motion.
    root_pos_remainder: wp.array[wp.vec3]  # what float32 cannot hold of the position
    pose: wp.array2d[wp.transform]  # of each link, from the base's origin
    twist: wp.array2d[wp.spatial_vector]
    external_force_b: wp.array[wp.vec3]
    external_torque_b: wp.array[wp.vec3]

    # Constraints. The last substep's impulses are the next one's first guess.
    contact_count: wp.array2d[int]
    contacts: wp.array3d[Contact]  # (robot, collider, slot)
    contact_impulse: wp.array3d[wp.vec3]
    joint_impulse: wp.array2d[float]
    substep_forces: wp.array3d[float]  # (robot, link, substep): norms of the net contact force
    past_contact_forces: wp.array2d[wp.vec3]  # the last three of those
