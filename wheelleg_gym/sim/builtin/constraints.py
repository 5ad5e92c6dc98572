"""The laws of a single contact and a single joint: the impulse that each wants, given its present velocity."""

import warp as wp

from wheelleg_gym.sim.builtin.data import Joint
from wheelleg_gym.sim.builtin.shapes import unit

RECOVERY_RATE = 0.2  # share of a penetration that one substep removes
FASTEST_RECOVERY = 1.0  # m/s, or rad/s at a joint limit
ALLOWED_PENETRATION = 1.0e-4  # m or rad; pushing back from less would make a resting robot tremble
# A contact gives way by this share of the speed that its own impulse would cause. Redundant contacts then share a
# load evenly, where rigid ones could stay pressed against each other for ever.
COMPLIANCE = 0.01
# The solver leaves a little speed in what it holds still. Below these, friction is static even when overloaded.
RESTING_SPEED = 0.05  # rad/s
RESTING_SLIP = 0.02  # m/s
IMPACT_ALLOWANCE = 2.0  # rad/s that other constraints may add to a joint within a substep


@wp.func
def greatest_approach(gap: float, dt: float) -> float:
    """The fastest that a gap may close: no more than shuts it within the substep. Negative in penetration."""
    if gap >= 0.0:
        return gap / dt
    return wp.clamp(RECOVERY_RATE * (gap + ALLOWED_PENETRATION) / dt, -FASTEST_RECOVERY, 0.0)


@wp.func
def contact_axes(normal: wp.vec3) -> wp.mat33:
    """Rows: the normal and two tangents."""
    square_to_x, square_to_y = wp.vec3(0.0, normal[2], -normal[1]), wp.vec3(-normal[2], 0.0, normal[0])
    tangent = unit(wp.where(wp.abs(normal[0]) < 0.7, square_to_x, square_to_y))
    return wp.matrix_from_rows(normal, tangent, wp.cross(normal, tangent))


@wp.func
def contact_friction(static: float, sliding: float, velocity: wp.vec3) -> wp.vec2:
    """The coefficient that can stop a contact, and the one against it if that is not enough."""
    is_resting = velocity[1] * velocity[1] + velocity[2] * velocity[2] < RESTING_SLIP * RESTING_SLIP
    return wp.vec2(static, wp.where(is_resting, static, sliding))


@wp.struct
class ContactMass:
    """Impulse per velocity in contact axes, worked out once for all sweeps."""

    give: wp.vec3  # velocity per impulse
    normal: float
    slip_per_normal: wp.vec2
    tangential: wp.mat22
    lightest: float  # of the two tangents


@wp.func
def contact_mass(response: wp.mat33) -> ContactMass:
    """`response` is velocity per impulse. Only its lower triangle is read."""
    first, second, mixed = response[1, 1], response[2, 2], response[2, 1]
    return ContactMass(
        COMPLIANCE * wp.get_diag(response),
        1.0 / response[0, 0],
        wp.vec2(response[1, 0], response[2, 0]),
        wp.mat22(second, -mixed, -mixed, first) * (1.0 / (first * second - mixed * mixed)),
        1.0 / wp.max(first, second),
    )


@wp.func
def contact_impulse(
    impulse: wp.vec3, rigid_velocity: wp.vec3, mass: ContactMass, friction: wp.vec2, side_grip: float
) -> wp.vec3:
    """Coulomb's law in contact axes. `friction` is (static, sliding)."""
    velocity = rigid_velocity + wp.cw_mul(mass.give, impulse)
    normal = wp.max(impulse[0] - velocity[0] * mass.normal, 0.0)
    slip = wp.vec2(velocity[1], velocity[2]) + (normal - impulse[0]) * mass.slip_per_normal
    previous = wp.vec2(impulse[1], impulse[2])
    tangential = previous - mass.tangential * slip
    if wp.length_sq(tangential) > friction[0] * friction[0] * normal * normal:
        # One step size for both directions leaves sliding friction exactly against the slip. Scaling down the impulse
        # that would stick, as PhysX does, turns it towards the heavy direction: across a spinning wheel.
        tangential = wp.lerp(previous - slip * mass.lightest, tangential, side_grip)
        tangential *= wp.min(1.0, friction[1] * normal / wp.sqrt(wp.length_sq(tangential) + 1.0e-24))
    return wp.vec3(normal, tangential[0], tangential[1])


@wp.func
def speed_bounds(joint: Joint, angle: float, dt: float) -> wp.vec2:
    """The speeds that keep a joint within its limits of angle and speed."""
    return wp.vec2(
        -wp.min(greatest_approach(angle - joint.lower, dt), joint.speed_limit),
        wp.min(greatest_approach(joint.upper - angle, dt), joint.speed_limit),
    )


@wp.func
def is_constrained(joint: Joint, bounds: wp.vec2, speed: float, torque: float, speed_per_torque: float) -> bool:
    """Whether a limit or friction may act on a joint within this substep."""
    change = speed_per_torque * (wp.abs(torque) + joint.static_friction)
    room = wp.min(speed - bounds[0], bounds[1] - speed)
    may_stick = joint.static_friction > 0.0 and wp.abs(speed) <= change + RESTING_SPEED
    return room < change + IMPACT_ALLOWANCE or may_stick or joint.sliding_friction > 0.0


@wp.func
def joint_friction(joint: Joint, speed: float) -> wp.vec2:
    """The greatest torque that can stop a joint, and the torque against it if that is not enough."""
    is_resting = wp.abs(speed) < RESTING_SPEED
    return wp.vec2(joint.static_friction, wp.where(is_resting, joint.static_friction, joint.sliding_friction))


@wp.func
def joint_impulse(free_speed: float, response: float, bounds: wp.vec2, friction: wp.vec2) -> tuple[float, bool]:
    """The impulse of friction, then of the limits, and whether the joint sticks. `friction` is in impulses."""
    stopping = -free_speed / response
    sticks = wp.abs(stopping) <= friction[0]
    braking = wp.where(sticks, stopping, wp.clamp(stopping, -friction[1], friction[1]))
    speed = free_speed + response * braking
    return braking + (wp.clamp(speed, bounds[0], bounds[1]) - speed) / response, sticks
