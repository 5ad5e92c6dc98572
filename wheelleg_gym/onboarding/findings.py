"""What looks wrong about a robot, in sentences that say what to change."""

import numpy as np

from wheelleg_gym.robot import mechanics
from wheelleg_gym.robot.model import Robot, RobotModel

_LARGEST_PART = 5.0  # m
_HEAVIEST_ROBOT = 1000.0  # kg
_MOST_LEAN = 0.1  # rad
_WIDEST_LIMIT = 4 * np.pi


def model_findings(model: RobotModel) -> list[str]:
    """Faults of the URDF itself."""
    findings = list(model.notes)
    wheels = {wheel.joint for wheel in model.wheels}
    for index, joint in enumerate(model.joints):
        if np.isinf(joint.effort):
            kind = "the wheel" if index in wheels else "the joint"
            findings.append(f"{kind} {joint.name} has no effort limit: it is undriven, or the URDF left that blank")
        if index not in wheels and np.isinf([joint.lower, joint.upper]).all():
            findings.append(f"{joint.name} is no wheel, yet its limits are absent or huge; are they in degrees?")
        if any(_WIDEST_LIMIT < abs(limit) < np.inf for limit in (joint.lower, joint.upper)):
            findings.append(f"{joint.name} has a limit beyond two full turns; is it in degrees, not radians?")
    for link in model.links:
        gyration = np.sqrt(np.trace(link.inertia) / (2 * link.mass))
        if gyration > _LARGEST_PART / 5 or np.linalg.norm(link.com) > _LARGEST_PART:
            findings.append(f"{link.name} has the inertia of a part metres across; is it in kg m^2?")
        if any(shape.half_size.max() > _LARGEST_PART / 2 for shape in link.shapes):
            findings.append(f"{link.name} has a collider over {_LARGEST_PART:g} m long; is it in millimetres?")
    if (mass := mechanics.total_mass(model)) > _HEAVIEST_ROBOT:
        findings.append(f"the robot weighs {mass:.0f} kg; are its masses in grams?")
    if not model.links[0].shapes:
        findings.append(f"{model.links[0].name} has no collider, so nothing stops the body sinking into the ground")
    if model.base_rpy.any():
        rpy = ", ".join(f"{angle:.4f}" for angle in model.base_rpy)
        findings.append(f"the base is turned by robot.base_rpy = [{rpy}], so that x is forward and z up")
    return findings


def stance_findings(model: RobotModel, pose: np.ndarray) -> list[str]:
    """Reasons why the robot could not stand in the pose."""
    findings = [f"{name} touches the ground when standing" for name in mechanics.scraping_links(model, pose)]
    height, depths = mechanics.standing_height(model, pose), mechanics.link_depths(model, pose)
    axes, centres = mechanics.joint_axes(model, pose), mechanics.wheel_centres(model, pose)
    for wheel in model.wheels:
        name, gap = model.joints[wheel.joint].name, height - depths[wheel.link]
        if gap > 0.2 * wheel.radius:
            findings.append(f"the wheel {name} is {gap:.3f} m off the ground when standing")
        if abs(axes[wheel.joint, 1]) < 0.95:
            findings.append(f"the wheel {name} does not roll along x; check robot.base_rpy and the pose")
    com = mechanics.centre_of_mass(model, pose)
    if mechanics.must_balance(model, pose):
        ahead = com[0] - centres[:, 0].mean()
        if abs(ahead) > _MOST_LEAN * (com[2] + height):
            side = "ahead of" if ahead > 0 else "behind"
            findings.append(f"the centre of mass is {abs(ahead):.3f} m {side} the axle, so the robot must lean")
    elif not centres[:, 0].min() < com[0] < centres[:, 0].max():
        findings.append("the centre of mass is not between the front and hind wheels")
    return findings


def drive_findings(robot: Robot, dt: float) -> list[str]:
    """Faults of a task's actuators."""
    model, drives, pose = robot.model, robot.actuators, robot.default_joint_pos
    findings = [
        f"the wheel {model.joints[wheel.joint].name} is undriven: it is in no group of robot.actuators"
        for wheel in model.wheels
        if drives.group[wheel.joint] < 0
    ]
    for joint, needed, limit in zip(
        model.joints, mechanics.holding_torques(model, pose), drives.effort_limit, strict=True
    ):
        if abs(needed) > limit:
            findings.append(f"{joint.name} needs {abs(needed):.3g} N m to stand, but its limit is {limit:.3g}")
    needed = np.sqrt(mechanics.least_stable_inertia(drives.stiffness, drives.damping, dt))
    ratios, modes = np.linalg.eigh(np.outer(needed, needed) * mechanics.joint_mobility(model, pose, drives.armature))
    for index in np.flatnonzero((modes[:, ratios >= 1] ** 2).sum(axis=1) > 0.2):
        findings.append(
            f"the gains of {model.joints[index].name} are unstable at sim.dt = {dt:g}; "
            f"raise its armature to {needed[index] ** 2:.2g}, or lower its damping or the time step"
        )
    return findings
