"""The few quantities that a new task's settings are scaled by."""

from dataclasses import dataclass

import numpy as np

from wheelleg_gym.onboarding.legs import find_legs
from wheelleg_gym.robot import mechanics
from wheelleg_gym.robot.model import RobotModel


@dataclass(frozen=True, eq=False)
class Physique:
    model: RobotModel
    pose: np.ndarray
    mass: float
    height: float  # of the base's origin
    size: float  # the height of the centre of mass
    leg_length: float
    radius: float
    balancing: bool

    @classmethod
    def measure(cls, model: RobotModel, pose: np.ndarray) -> "Physique":
        height, radius = mechanics.standing_height(model, pose), min(wheel.radius for wheel in model.wheels)
        size = max(height + mechanics.centre_of_mass(model, pose)[2], radius)
        length = max(radius, *(leg.length for leg in find_legs(model)))
        mass = mechanics.total_mass(model)
        return cls(model, pose, mass, height, float(size), length, radius, mechanics.must_balance(model, pose))

    @property
    def wheel_load(self) -> float:
        return self.mass * mechanics.GRAVITY / len(self.model.wheels)


def rounded(value: float, digits: int = 2) -> float:
    return float(f"{value:.{digits}g}")
