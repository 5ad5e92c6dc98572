"""What follows from a model and one pose, in the base frame, with the base level."""

import numpy as np

from wheelleg_gym.robot.geometry import make_pose, reach, transform
from wheelleg_gym.robot.model import RobotModel

GRAVITY = 9.81


def total_mass(model: RobotModel) -> float:
    return float(sum(link.mass for link in model.links))


def centre_of_mass(model: RobotModel, joint_pos: np.ndarray) -> np.ndarray:
    poses = model.link_poses(joint_pos)
    centres = [transform(pose, link.com) for pose, link in zip(poses, model.links, strict=True)]
    return np.average(centres, axis=0, weights=[link.mass for link in model.links])


def wheel_centres(model: RobotModel, joint_pos: np.ndarray) -> np.ndarray:
    poses = model.link_poses(joint_pos)
    return np.array([transform(poses[wheel.link], wheel.centre) for wheel in model.wheels])


def joint_axes(model: RobotModel, joint_pos: np.ndarray) -> np.ndarray:
    poses = model.link_poses(joint_pos)
    return np.array([pose[:3, :3] @ joint.axis for pose, joint in zip(poses[1:], model.joints, strict=True)])


def link_depths(model: RobotModel, joint_pos: np.ndarray, pitch: float = 0.0) -> np.ndarray:
    """How far below the base's origin each link's colliders reach; -inf without any."""
    poses = make_pose(rpy=(0.0, pitch, 0.0)) @ model.link_poses(joint_pos)
    depths = np.full(len(model.links), -np.inf)
    for link, shape in model.shapes:
        depths[link] = max(depths[link], reach(shape, -poses[link, 2, :3]) - poses[link, 2, 3])
    return depths


def standing_height(model: RobotModel, joint_pos: np.ndarray) -> float:
    return float(link_depths(model, joint_pos)[[wheel.link for wheel in model.wheels]].max())


def scraping_links(model: RobotModel, joint_pos: np.ndarray, pitch: float = 0.0) -> list[str]:
    """The links other than wheels that reach the ground."""
    depths, wheels = link_depths(model, joint_pos, pitch), [wheel.link for wheel in model.wheels]
    touching = depths > depths[wheels].max() - 0.002
    touching[wheels] = False
    return [link.name for link, touches in zip(model.links, touching, strict=True) if touches]


def must_balance(model: RobotModel, joint_pos: np.ndarray) -> bool:
    """Whether all the wheels share one axle."""
    return bool(np.ptp(wheel_centres(model, joint_pos)[:, 0]) < model.wheels[0].radius) or len(model.wheels) <= 2


def holding_torques(model: RobotModel, joint_pos: np.ndarray) -> np.ndarray:
    """The joint torques of standing still, with the weight shared as evenly as its centre allows."""
    poses, centres = model.link_poses(joint_pos), wheel_centres(model, joint_pos)
    arms = (centres - centre_of_mass(model, joint_pos))[:, 1 if must_balance(model, joint_pos) else 0 : 2]
    balance = np.vstack([np.ones(len(centres)), arms.T])
    loads = np.linalg.lstsq(balance, np.eye(len(balance))[0] * total_mass(model))[0]
    torques = np.zeros(len(model.joints))
    for wheel, centre, load in zip(model.wheels, centres, loads, strict=True):
        torques -= _jacobian(model, poses, wheel.link, centre)[2, 6:] * load
    for index, link in enumerate(model.links):
        torques += _jacobian(model, poses, index, transform(poses[index], link.com))[2, 6:] * link.mass
    return GRAVITY * torques


def joint_mobility(model: RobotModel, joint_pos: np.ndarray, armature: np.ndarray) -> np.ndarray:
    """(joints, joints): acceleration per torque in mid-air, where the joints feel the least inertia."""
    poses = model.link_poses(joint_pos)
    matrix = np.diag(np.concatenate([np.zeros(6), armature]))
    for index, (pose, link) in enumerate(zip(poses, model.links, strict=True)):
        jacobian = _jacobian(model, poses, index, transform(pose, link.com))
        linear, angular = jacobian[:3], pose[:3, :3].T @ jacobian[3:]
        matrix += link.mass * linear.T @ linear + angular.T @ link.inertia @ angular
    return np.linalg.inv(matrix)[6:, 6:]


def least_stable_inertia(stiffness: np.ndarray | float, damping: np.ndarray | float, dt: float) -> np.ndarray:
    """With less inertia than this, an explicit PD law under semi-implicit Euler diverges."""
    return np.asarray(damping * dt / 2 + stiffness * dt**2 / 4)


def _jacobian(model: RobotModel, poses: np.ndarray, link: int, point: np.ndarray) -> np.ndarray:
    """(6, 6 + joints): the point's linear and angular velocity, from the base's and the joints'."""
    jacobian = np.eye(6, 6 + len(model.joints))
    jacobian[:3, 3:6] = np.cross(np.eye(3), point).T
    for joint in model.chains[link]:
        axis = poses[joint + 1, :3, :3] @ model.joints[joint].axis
        jacobian[:, 6 + joint] = np.concatenate([np.cross(axis, point - poses[joint + 1, :3, 3]), axis])
    return jacobian
