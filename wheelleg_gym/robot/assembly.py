"""Joining a model and a task's `robot:` section into the robot that is simulated."""

from dataclasses import replace

import numpy as np

from wheelleg_gym.errors import InputError
from wheelleg_gym.robot.config import RobotConfig
from wheelleg_gym.robot.mechanics import standing_height
from wheelleg_gym.robot.model import Actuators, Joint, Robot, RobotModel
from wheelleg_gym.robot.names import match_names, match_values


def assemble_robot(model: RobotModel, config: RobotConfig) -> Robot:
    groups = _group_of_each_joint(model, config)
    undriven = [index for index in match_names([".*"], model.joint_names, "robot.urdf") if index not in groups]
    order = [*groups, *undriven]
    signs = joint_signs(model, config)
    model = _reordered(signed_model(model, signs), order)
    pose = default_pose(model, config)
    return Robot(
        model=model,
        actuators=_actuators(model, config, list(groups.values())),
        default_joint_pos=pose,
        joint_signs=signs[order],
        root_height=standing_height(model, pose) if config.root_height is None else config.root_height,
    )


def joint_signs(model: RobotModel, config: RobotConfig) -> np.ndarray:
    """Unless the task says otherwise, legs keep the URDF's sense and wheels drive forward."""
    given = match_values(config.joint_signs, model.joint_names, "robot.joint_signs")
    signs = {wheel.joint: wheel.forward for wheel in model.wheels} | given
    return np.array([signs.get(index, 1) for index in range(len(model.joints))], dtype=float)


def _group_of_each_joint(model: RobotModel, config: RobotConfig) -> dict[int, str]:
    """The driven joints, in action order."""
    groups: dict[int, str] = {}
    for name, group in config.actuators.items():
        for index in match_names(group.joints, model.joint_names, f"robot.actuators.{name}.joints"):
            if index in groups:
                joint = model.joints[index].name
                raise InputError(f"robot.actuators: {joint} is in both {groups[index]} and {name}; keep it in one")
            groups[index] = name
    if not groups:
        raise InputError("robot.actuators: no joint is driven; `python -m wheelleg_gym new URDF` writes the groups")
    return groups


def signed_model(model: RobotModel, signs: np.ndarray) -> RobotModel:
    def mirrored(joint: Joint) -> Joint:
        return replace(joint, axis=-joint.axis, lower=-joint.upper, upper=-joint.lower)

    return replace(
        model,
        joints=tuple(joint if sign > 0 else mirrored(joint) for joint, sign in zip(model.joints, signs, strict=True)),
        wheels=tuple(replace(wheel, forward=float(wheel.forward * signs[wheel.joint])) for wheel in model.wheels),
    )


def _reordered(model: RobotModel, order: list[int]) -> RobotModel:
    link_order = [0, *(joint + 1 for joint in order)]
    wheels = [replace(wheel, joint=order.index(wheel.joint)) for wheel in model.wheels]
    return replace(
        model,
        links=tuple(model.links[link] for link in link_order),
        joints=tuple(replace(model.joints[old], parent=link_order.index(model.joints[old].parent)) for old in order),
        wheels=tuple(sorted(wheels, key=lambda wheel: wheel.joint)),
    )


def default_pose(model: RobotModel, config: RobotConfig) -> np.ndarray:
    given = match_values(config.default_joint_pos, model.joint_names, "robot.default_joint_pos")
    pose = np.array([given.get(index, 0.0) for index in range(len(model.joints))])
    for joint, angle in zip(model.joints, pose, strict=True):
        if not joint.lower <= angle <= joint.upper:
            raise InputError(
                f"robot.default_joint_pos: {joint.name} is at {angle:g}, outside its limits; "
                f"give an angle from {joint.lower:g} to {joint.upper:g} rad"
            )
    return pose


def _actuators(model: RobotModel, config: RobotConfig, driven: list[str]) -> Actuators:
    """`driven` names the group of each driven joint."""
    names, groups = tuple(config.actuators), [config.actuators[name] for name in driven]
    padding = len(model.joints) - len(driven)

    def column(setting: str) -> np.ndarray:
        return np.array([getattr(group, setting) or 0.0 for group in groups] + [0.0] * padding)

    def limit(setting: str, from_urdf: list[float]) -> np.ndarray:
        return np.where(column(setting) > 0, column(setting), from_urdf)

    for name, group in config.actuators.items():
        if (group.mode == "position") != (group.stiffness > 0):
            needed = "above 0" if group.mode == "position" else "0"
            raise InputError(f"robot.actuators.{name}.stiffness: must be {needed} in {group.mode} mode")
    return Actuators(
        num_actions=len(driven),
        group_names=names,
        group_delays=tuple(group.delay for group in config.actuators.values()),
        group=np.array([names.index(name) for name in driven] + [-1] * padding),
        velocity_mode=np.array([group.mode == "velocity" for group in groups] + [False] * padding),
        action_scale=column("action_scale"),
        stiffness=column("stiffness"),
        damping=column("damping"),
        effort_limit=limit("effort_limit", [joint.effort for joint in model.joints]),
        speed_limit=limit("speed_limit", [joint.velocity for joint in model.joints]),
        armature=column("armature"),
        static_friction=column("static_friction"),
        sliding_friction=column("sliding_friction"),
    )
