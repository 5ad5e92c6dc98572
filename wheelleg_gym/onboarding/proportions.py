"""A task's ranges and weights in proportion to its robot."""

from typing import Any

import numpy as np

from wheelleg_gym.onboarding.physique import Physique, rounded
from wheelleg_gym.robot.mechanics import GRAVITY, wheel_centres
from wheelleg_gym.robot.model import Robot

_SPEED_SHARE = 0.8  # of what the wheels' speed limit allows; the rest is for steering and balance

Section = dict[str, Any]


def top_speed(physique: Physique, robot: Robot) -> float:
    """Robots of one shape move alike at speeds in proportion to the root of their size."""
    natural = (0.5 if physique.balancing else 0.8) * np.sqrt(GRAVITY * physique.size)
    wheels = min(robot.actuators.speed_limit[wheel.joint] * wheel.radius for wheel in robot.model.wheels)
    return rounded(min(np.clip(natural, 1.0, 2.0), _SPEED_SHARE * wheels))


def commands(physique: Physique, robot: Robot) -> Section:
    speed, track = top_speed(physique, robot), np.ptp(wheel_centres(physique.model, physique.pose)[:, 1])
    return {"vx": _either_way(speed), "yaw_rate": _either_way(min(1.0, speed / max(track, 0.01)))}


def observations(physique: Physique, robot: Robot) -> Section:
    wheel_speed = top_speed(physique, robot) / physique.radius
    points = [7, 5] if physique.balancing else [11, 7]
    return {
        "height_scan": {"points": points, "spacing": 0.1, "offset": round(robot.root_height, 3)},
        "policy": {"joint_vel": {"scale": rounded(min(1 / wheel_speed, 0.1))}},
    }


def rewards(physique: Physique, robot: Robot) -> Section:
    """Each weight is a pure number over the term's natural size for this robot."""
    legs = len(physique.model.joints) - len(physique.model.wheels)
    weights = {
        "base_height_l2": 2.0 / physique.size**2,
        "action_rate_l2": 0.12 / robot.actuators.num_actions,
    }
    if legs:
        weights |= {
            "joint_deviation_l1": 1.5 / legs,
            "joint_torques_l2": 0.1 / (legs * (physique.wheel_load * physique.leg_length) ** 2),
            "joint_acc_l2": 1e-6 / legs,
        }
    section: Section = {name: {"weight": -rounded(weight)} for name, weight in weights.items()}
    wheel_weight = 0.02 / (len(physique.model.wheels) * (physique.wheel_load * physique.radius) ** 2)
    section["joint_torques_wheel_l2"] = {"weight": -rounded(wheel_weight)}
    return section


def terminations(physique: Physique) -> Section:
    """Episodes end while the wheels are still on the map. Below 1 m, the buffer suits maps of small tiles too."""
    reach = np.linalg.norm(wheel_centres(physique.model, physique.pose)[:, :2], axis=1).max() + physique.radius
    return {"terrain_out_of_bounds": {"buffer": rounded(min(reach + 0.2, 0.9))}}


def randomization(physique: Physique) -> Section:
    weight, base = physique.mass * GRAVITY, physique.model.links[0].mass
    share = 0.01 if physique.balancing else 0.03  # a robot on one axle can answer a steady load only by leaning
    return {
        "base_added_mass": [-rounded(min(0.05 * physique.mass, 0.2 * base)), rounded(0.12 * physique.mass)],
        "base_com_offset": [rounded((0.03 if physique.balancing else 0.06) * physique.size)] * 3,
        "base_force": _either_way(share * weight),
        "base_torque": _either_way(share * weight * physique.size),
        "push_velocity": _either_way((0.15 if physique.balancing else 0.25) * np.sqrt(GRAVITY * physique.size)),
    }


def _either_way(value: float) -> list[float]:
    return [-rounded(value), rounded(value)]
