"""Actuator groups in proportion to a robot's weight and size."""

from typing import Any

import numpy as np

from wheelleg_gym.onboarding.legs import find_legs
from wheelleg_gym.onboarding.physique import Physique, rounded
from wheelleg_gym.robot import mechanics
from wheelleg_gym.robot.model import RobotModel

_BUCKLING_MARGIN = 3.0  # a loaded leg on a free wheel folds below a stiffness of load x length
_MOST_SAG = 0.1  # rad, under the robot's weight
_MOST_SPLAY = 0.125  # rad, when a wheel scrubs sideways in a turn with a friction of 1
_STABILITY_MARGIN = 1.5  # armature alone keeps the PD law stable, in any pose and with randomised gains
_SPEED_PER_ACTION = 0.5  # m/s
_LEAST_TOP_SPEED = 0.5  # m/s: a wheel limit below this is a placeholder


def size_actuators(physique: Physique, dt: float, notes: list[str]) -> dict[str, dict[str, Any]]:
    """The `robot.actuators` section. `notes` gains a line for each limit that had to be estimated."""
    model = physique.model
    wheels = [wheel.joint for wheel in model.wheels]
    pitch = {joint for leg in find_legs(model) for joint in leg.pitch_joints}
    sideways = set(range(len(model.joints))) - pitch - set(wheels)
    torques = np.abs(mechanics.holding_torques(model, physique.pose))
    moment = physique.wheel_load * physique.leg_length
    leg_stiffness = max(_BUCKLING_MARGIN * moment, torques.max() / _MOST_SAG)
    hip_stiffness = leg_stiffness if physique.balancing else max(leg_stiffness, moment / _MOST_SPLAY)
    delay = [0, 2 if physique.balancing else 4]

    groups: dict[str, dict[str, Any]] = {}
    # Legs this stiff need small action scales, or exploration makes the wheels hop.
    for name, members, scale, stiffness in (
        ("hips", sorted(sideways), 0.08 if physique.balancing else 0.04, rounded(hip_stiffness)),
        ("legs", sorted(pitch), 0.15, rounded(leg_stiffness)),
    ):
        if members:
            groups[name] = {
                "joints": [model.joints[joint].name for joint in members],
                "action_scale": scale,
                "stiffness": stiffness,
                "damping": rounded(stiffness * 0.035 * np.sqrt(physique.leg_length)),
            } | _missing_limits(model, members, (torques[members].max(), 2 * moment), (1.0, 20.0), notes)

    # Balancing needs wheels that follow their targets sooner.
    response_time = 0.05 if physique.balancing else 0.08
    grip = physique.wheel_load * physique.radius
    speeds = (_LEAST_TOP_SPEED / physique.radius, 4.0 / physique.radius)
    groups["wheels"] = {
        "joints": [model.joints[joint].name for joint in wheels],
        "mode": "velocity",
        "action_scale": rounded(_SPEED_PER_ACTION / physique.radius),
        "damping": rounded(grip / mechanics.GRAVITY * physique.radius / response_time),
    } | _missing_limits(model, wheels, (0.1 * grip, 2 * grip), speeds, notes)

    for group in groups.values():
        needed = mechanics.least_stable_inertia(group.get("stiffness", 0.0), group["damping"], dt)
        group |= {"armature": rounded(_STABILITY_MARGIN * float(needed)), "delay": list(delay)}
    return groups


def _missing_limits(
    model: RobotModel, members: list[int], effort: tuple[float, float], speed: tuple[float, float], notes: list[str]
) -> dict[str, float]:
    """Estimates for limits that are absent or too low to be meant. Each pair is (too low, the estimate)."""
    limits = {}
    for setting, field, (too_low, estimate) in (("effort_limit", "effort", effort), ("speed_limit", "velocity", speed)):
        joints = [model.joints[joint] for joint in members]
        if unusable := [joint.name for joint in joints if not too_low < getattr(joint, field) < np.inf]:
            limits[setting] = rounded(max(estimate, 2 * too_low))
            notes.append(
                f"the URDF's {field} limit is absent or too low to drive on for {', '.join(unusable)}; "
                f"the task estimates {setting}: {limits[setting]:g}, so enter your motor's"
            )
    return limits
