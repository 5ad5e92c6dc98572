"""The steps from a URDF file to a model."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from wheelleg_gym.errors import InputError
from wheelleg_gym.robot.config import RobotConfig
from wheelleg_gym.robot.geometry import make_pose
from wheelleg_gym.robot.model import RobotModel, Shape, Wheel
from wheelleg_gym.robot.urdf.colliders import Solids, link_shapes
from wheelleg_gym.robot.urdf.document import read_document
from wheelleg_gym.robot.urdf.elements import Body, read_bodies, read_connections
from wheelleg_gym.robot.urdf.frame import find_base_rpy
from wheelleg_gym.robot.urdf.spelling import find_slips
from wheelleg_gym.robot.urdf.tree import build_tree, moved
from wheelleg_gym.robot.urdf.wheels import find_tyres

MAX_COLLIDERS = 256
_PACKAGED = "package://wheelleg_gym/"


def load_model(config: RobotConfig) -> RobotModel:
    """The robot with the URDF's own joint signs, and its joints in an order that the file's does not affect."""
    path = Path(config.urdf).expanduser()
    if config.urdf.startswith(_PACKAGED):
        path = Path(__file__).parents[2] / config.urdf.removeprefix(_PACKAGED)
    try:
        return _load(path.absolute(), config)
    except InputError as error:
        raise InputError(f"{config.urdf}: {error}") from None


def _load(path: Path, config: RobotConfig) -> RobotModel:
    document, notes = read_document(path), list[str]()
    parts = read_bodies(document, path.parent, notes)
    notes += find_slips(document)
    bodies, joints = build_tree(parts, read_connections(document), config.locked_joints, notes)
    if sum(len(body.colliders) for body in bodies) > MAX_COLLIDERS:
        raise InputError(f"more than {MAX_COLLIDERS} colliders; keep those that can touch the ground")
    model = RobotModel(document.get("name") or path.stem, tuple(body.link for body in bodies), tuple(joints))
    solids = [Solids.read(body.colliders) for body in bodies]
    tyres = find_tyres(model, solids, config.wheels)
    for index, link in enumerate(model.links):
        if not (index - 1 in tyres and config.wheels.radius):
            notes += [f"{link.name}: a collider is left out, as {fault}" for fault in solids[index].faults]
    model = _with_colliders(model, solids, tyres)
    model = _turned(model, find_base_rpy(model, tyres) if config.base_rpy is None else np.array(config.base_rpy))
    model = _with_wheels(model, tyres, notes)
    return replace(model, notes=tuple(notes))


def _with_colliders(model: RobotModel, solids: list[Solids], tyres: dict[int, Shape]) -> RobotModel:
    def shapes(link: int) -> tuple[Shape, ...]:
        if link - 1 in tyres:
            return (tyres[link - 1],)
        carried = [(model.joints[joint], tyre) for joint, tyre in tyres.items() if model.joints[joint].parent == link]
        return link_shapes(solids[link], [replace(tyre, pose=joint.origin @ tyre.pose) for joint, tyre in carried])

    return replace(model, links=tuple(replace(link, shapes=shapes(index)) for index, link in enumerate(model.links)))


def _turned(model: RobotModel, rpy: np.ndarray) -> RobotModel:
    turn, base = make_pose(rpy=rpy), model.links[0]
    shapes = tuple(replace(shape, pose=turn @ shape.pose) for shape in base.shapes)
    base = replace(moved(Body(base, ()), turn).link, shapes=shapes)
    joints = tuple(joint if joint.parent else replace(joint, origin=turn @ joint.origin) for joint in model.joints)
    return replace(model, links=(base, *model.links[1:]), joints=joints, base_rpy=rpy)


def _with_wheels(model: RobotModel, tyres: dict[int, Shape], notes: list[str]) -> RobotModel:
    poses = model.link_poses(np.zeros(len(model.joints)))
    joints, wheels = list(model.joints), []
    for index, tyre in sorted(tyres.items()):
        joint = joints[index]
        if np.isfinite([joint.lower, joint.upper]).any():
            notes.append(f"{joint.name} is a wheel, so its limits ({joint.lower:g} to {joint.upper:g}) are dropped")
        joints[index] = replace(joint, lower=-np.inf, upper=np.inf)
        forward = 1.0 if poses[index + 1, 1, :3] @ joint.axis >= 0 else -1.0
        wheels.append(Wheel(index, float(tyre.half_size[0]), float(2 * tyre.half_size[2]), tyre.pose[:3, 3], forward))
    return replace(model, joints=tuple(joints), wheels=tuple(wheels))
