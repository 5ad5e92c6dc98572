"""A leg: the joints that move one wheel and no other."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from wheelleg_gym.robot.geometry import transform
from wheelleg_gym.robot.mechanics import joint_axes
from wheelleg_gym.robot.model import RobotModel, Wheel

_MARGIN = 0.1  # of a joint's range, kept free at each end


@dataclass(frozen=True, eq=False)
class Leg:
    wheel: Wheel
    joints: list[int]  # from the hip down
    pitch_joints: list[int]  # those parallel to the axle
    hip: np.ndarray  # (3,), base frame: the first pitch joint, or the wheel if there is none
    length: float  # from the hip to the axle, stretched out
    chain: RobotModel  # the links from the base to the wheel alone, which are quicker to pose


def usable_range(model: RobotModel) -> tuple[np.ndarray, np.ndarray]:
    lower, upper = np.array([(joint.lower, joint.upper) for joint in model.joints]).T
    margin = _MARGIN * np.minimum(upper - lower, np.pi)
    return lower + margin, upper - margin


def neutral_pose(model: RobotModel) -> np.ndarray:
    return np.zeros(len(model.joints)).clip(*usable_range(model))


def find_legs(model: RobotModel) -> list[Leg]:
    neutral = neutral_pose(model)
    poses, axes = model.link_poses(neutral), joint_axes(model, neutral)
    wheels_moved = Counter(joint for wheel in model.wheels for joint in model.chains[wheel.link])
    legs = []
    for wheel in model.wheels:
        chain = model.chains[wheel.link][::-1]
        joints = [joint for joint in chain[:-1] if wheels_moved[joint] == 1]
        pitch = [joint for joint in joints if abs(axes[joint] @ axes[wheel.joint]) > 0.9]
        points = np.array([*(poses[joint + 1, :3, 3] for joint in pitch), transform(poses[wheel.link], wheel.centre)])
        length = np.linalg.norm(np.cross(np.diff(points, axis=0), axes[wheel.joint]), axis=1).sum()
        alone = RobotModel(
            model.name,
            (model.links[0], *(model.links[joint + 1] for joint in chain)),
            tuple(replace(model.joints[joint], parent=parent) for parent, joint in enumerate(chain)),
        )
        legs.append(Leg(wheel, joints, pitch, points[0], float(length), alone))
    return legs
