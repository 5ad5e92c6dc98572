"""Finding the wheels among a robot's joints, and measuring their tyres."""

import re

import numpy as np

from wheelleg_gym.errors import InputError
from wheelleg_gym.robot.config import WheelConfig
from wheelleg_gym.robot.geometry import pose_along, transform
from wheelleg_gym.robot.model import RobotModel, Shape
from wheelleg_gym.robot.names import match_names
from wheelleg_gym.robot.urdf.colliders import Solids

_WHEEL_NAME = re.compile("wheel|tyre|tire", re.IGNORECASE)
_FULL_TURN = 6.28
_ROUNDNESS = 0.85  # least over greatest reach from the axle; a square has 0.71
_LEAST_SHARE = 0.6  # of the largest radius: anything smaller that spins is a rotor or a sensor


def find_tyres(model: RobotModel, colliders: list[Solids], config: WheelConfig) -> dict[int, Shape]:
    """For each wheel's joint, one cylinder or sphere with its z along the joint's axis."""
    chosen = match_names(config.joints or (), model.joint_names, "robot.wheels.joints")
    solids = {joint: _with_visuals(model, joint, colliders[joint + 1]) for joint in chosen or _candidates(model)}
    tyres = {joint: _measure(each, model.joints[joint].axis) for joint, each in solids.items()}
    poses = model.link_poses(np.zeros(len(model.joints)))
    axles = {joint: poses[joint + 1, :3, :3] @ model.joints[joint].axis for joint in solids}
    wheels = chosen or _most_parallel(_likely(tyres, solids), axles)
    if not wheels:
        raise InputError("no wheels found (round end links on joints without limits); name them in robot.wheels.joints")
    middle = poses[[joint + 1 for joint in wheels], :3, 3].mean(axis=0)
    finished = {}
    for joint in wheels:
        outwards = np.sign(axles[joint] @ (poses[joint + 1, :3, 3] - middle))
        tyre = tyres[joint] or _unmeasured(model, joint, solids[joint], config)
        centre = tyre.pose[:3, 3] if config.offset is None else config.offset * outwards * model.joints[joint].axis
        radius = config.radius or tyre.half_size[0]
        kind = "cylinder" if config.width else tyre.kind
        half_width = radius if kind == "sphere" else (config.width or 2 * tyre.half_size[2]) / 2
        pose = pose_along(model.joints[joint].axis, centre)
        finished[joint] = Shape(kind, pose, np.array([radius, radius, half_width]))
    return finished


def _candidates(model: RobotModel) -> list[int]:
    carriers = {joint.parent for joint in model.joints}
    ends = {index: joint for index, joint in enumerate(model.joints) if index + 1 not in carriers}
    named = [index for index, joint in ends.items() if _WHEEL_NAME.search(joint.name + model.links[index + 1].name)]
    spinning = [index for index, joint in ends.items() if joint.upper - joint.lower >= _FULL_TURN]
    return named if len(named) >= 2 else spinning


def _with_visuals(model: RobotModel, joint: int, colliders: Solids) -> Solids:
    if colliders.primitives or colliders.meshes:
        return colliders
    visuals = Solids.read(model.links[joint + 1].visuals)
    return Solids(visuals.primitives, visuals.meshes, colliders.faults + visuals.faults)


def _likely(tyres: dict[int, Shape | None], solids: dict[int, Solids]) -> list[int]:
    radii = {joint: tyre.half_size[0] for joint, tyre in tyres.items() if tyre}
    large = [joint for joint, radius in radii.items() if radius >= _LEAST_SHARE * max(radii.values())]
    unknown = [joint for joint, tyre in tyres.items() if not tyre and solids[joint].faults]
    return large + unknown or list(tyres)


def _most_parallel(joints: list[int], axles: dict[int, np.ndarray]) -> list[int]:
    families = [[other for other in joints if abs(axles[joint] @ axles[other]) > 0.7] for joint in joints]
    return max(families, key=len, default=[])


def _measure(solids: Solids, axis: np.ndarray) -> Shape | None:
    """The tyre, if the geometry is round about the axis."""
    points = transform(np.linalg.inv(pose_along(axis)), solids.points)
    if not len(points):
        return None
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    reaches = [(points[:, :2] @ (np.cos(angle), np.sin(angle))).max() for angle in angles]
    for shape in sorted(solids.primitives, key=lambda shape: -shape.half_size[0]):
        centre, radius = shape.pose[:3, 3], shape.half_size[0]
        aligned = shape.kind == "sphere" or (shape.kind == "cylinder" and abs(shape.pose[:3, 2] @ axis) > 0.99)
        if aligned and np.linalg.norm(np.cross(centre, axis)) < 0.1 * radius and radius > 0.98 * min(reaches):
            return Shape(shape.kind, pose_along(axis, centre @ axis * axis), shape.half_size)
    if min(reaches) <= _ROUNDNESS * max(reaches):
        return None
    distance = np.linalg.norm(points[:, :2], axis=1)
    radius, tread = distance.max(), points[distance > 0.9 * distance.max(), 2]
    half_size = np.array([radius, radius, max(np.ptp(tread) / 2, 5e-4)])
    return Shape("cylinder", pose_along(axis, (tread.max() + tread.min()) / 2 * axis), half_size)


def _unmeasured(model: RobotModel, joint: int, solids: Solids, config: WheelConfig) -> Shape:
    link, axis = model.links[joint + 1], model.joints[joint].axis
    if config.radius is None:
        cause = solids.faults[0] if solids.faults else "it has no geometry that is round about its axle"
        raise InputError(
            f"wheel {link.name} cannot be measured: {cause}; set robot.wheels.radius, in metres, "
            "or if it is no wheel, name the wheels in robot.wheels.joints"
        )
    return Shape("cylinder", pose_along(axis, link.com @ axis * axis), config.radius * np.array([1, 1, 0.25]))
