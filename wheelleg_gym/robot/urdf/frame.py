"""Finding forward and up in a URDF whose root has other axes, as CAD exports often do."""

import re
from itertools import product

import numpy as np

from wheelleg_gym.robot.geometry import make_pose, transform
from wheelleg_gym.robot.model import RobotModel, Shape

_LEFT = re.compile(r"left|(^|[\W_\d])([fhrb]?l|l[fhrb])($|[\W_\d])", re.IGNORECASE)
_QUARTER_TURNS = (0.0, np.pi / 2, -np.pi / 2, np.pi)


def find_base_rpy(model: RobotModel, tyres: dict[int, Shape]) -> np.ndarray:
    """The quarter turns that lay the axles along y and put the wheels underneath. Level robots get none."""
    poses = model.link_poses(np.zeros(len(model.joints)))
    centres = np.array([transform(poses[joint + 1], tyre.pose[:3, 3]) for joint, tyre in tyres.items()])
    hips = np.array([poses[model.chains[joint + 1][-1] + 1, :3, 3] for joint in tyres])
    axles = np.abs([poses[joint + 1, :3, :3] @ model.joints[joint].axis for joint in tyres]).sum(axis=0)
    lateral = int(np.argmax(axles))
    drop = (centres - hips).mean(axis=0)
    radius = max(tyre.half_size[0] for tyre in tyres.values())

    others = [axis for axis in (2, 1, 0) if axis != lateral]
    wheelbase = np.ptp(hips, axis=0)[others]
    if wheelbase.max() > 2 * radius:  # front and hind hips lie in a level plane
        vertical = others[int(np.argmin(wheelbase))]
    elif lateral == 1:  # a biped's legs may well point backwards at zero
        vertical = 2
    else:
        vertical = others[int(np.argmax(np.abs(drop[others])))]
    up = np.eye(3)[vertical] * (-1 if drop[vertical] > radius else 1)
    if lateral == 1 and up[2] == 1:
        return np.zeros(3)

    named_left = np.array([bool(_LEFT.search(model.joints[joint].name)) for joint in tyres])
    side = (centres - centres.mean(axis=0))[named_left, lateral].sum()
    left = np.eye(3)[lateral]
    left = left * np.sign(side or np.cross(left, up).sum())  # without names, forward is a positive axis
    wanted = np.array([np.cross(left, up), left, up])
    turns = ((roll, pitch, yaw) for pitch, roll, yaw in product(_QUARTER_TURNS, repeat=3))
    return np.array(next(rpy for rpy in turns if np.allclose(make_pose(rpy=rpy)[:3, :3], wanted)))
