"""The control contract: all that a robot needs, beside the network, to run a policy as it was trained."""

import math
from typing import Any

from wheelleg_gym.task.task import Task

CONTRACT_VERSION = 1


def describe_contract(task: Task) -> dict[str, Any]:
    """Plain data that JSON can hold. docs/deployment.md explains each key."""
    joints = [_describe_joint(task, index) for index in range(len(task.robot.model.joints))]
    commands = task.config.commands
    return {
        "contract_version": CONTRACT_VERSION,
        "control_period": task.dt,
        "pd_period": task.config.sim.dt,
        "base_rpy": task.robot.model.base_rpy.tolist(),
        "root_height": task.robot.root_height,
        "command_ranges": {"vx": commands.vx, "vy": commands.vy, "yaw_rate": commands.yaw_rate},
        "observation": task.describe_policy_observation(),
        "action_clip": task.config.actions.clip,
        "joints": joints[: task.num_actions],
        "passive_joints": [joint["name"] for joint in joints[task.num_actions :]],
    }


def _describe_joint(task: Task, index: int) -> dict[str, Any]:
    robot, drives = task.robot, task.robot.actuators
    numbers = "action_scale stiffness damping effort_limit speed_limit armature static_friction sliding_friction"
    values = {name: float(getattr(drives, name)[index]) for name in numbers.split()}
    return {
        "name": robot.model.joint_names[index],
        "sign": int(robot.joint_signs[index]),
        "mode": "velocity" if drives.velocity_mode[index] else "position",
        "default_position": float(robot.default_joint_pos[index]),
        **{name: value if math.isfinite(value) else None for name, value in values.items()},
    }
