"""Rewards for the joints and the actions."""

import torch
from pydantic import PositiveFloat
from torch import Tensor
from torch.linalg import vector_norm

from wheelleg_gym.task.signals import Signals
from wheelleg_gym.task.terms.base_rewards import sum_of_squares
from wheelleg_gym.task.terms.parameters import JointGroups, JointPairs, Joints


def joint_torques_l2(s: Signals, joints: Joints = "legs") -> Tensor:
    return sum_of_squares(s.state.joint_torque[:, joints])


def joint_vel_l2(s: Signals, joints: Joints = "legs") -> Tensor:
    return sum_of_squares(s.state.joint_vel[:, joints])


def joint_acc_l2(s: Signals, joints: Joints = "legs") -> Tensor:
    return sum_of_squares(s.state.joint_acc[:, joints])


def joint_power(s: Signals, joints: Joints = "legs") -> Tensor:
    return (s.state.joint_torque * s.state.joint_vel).abs()[:, joints].sum(1)


def joint_pos_limits(s: Signals, joints: Joints = "legs", soft_ratio: PositiveFloat = 0.9) -> Tensor:
    """How far the joints are outside the central `soft_ratio` of their ranges."""
    off_centre = (s.state.joint_pos - s.layout.joint_range_centre).abs()
    return off_centre.sub(s.layout.joint_half_range, alpha=soft_ratio).relu()[:, joints].sum(1)


def joint_vel_limits(s: Signals, joints: Joints = "wheels") -> Tensor:
    return (s.state.joint_vel.abs() - s.layout.speed_limit).clamp(0.0, 1.0)[:, joints].sum(1)


def applied_torque_limits(s: Signals, joints: Joints = "all") -> Tensor:
    return (s.state.joint_torque - s.state.joint_torque_demand).abs()[:, joints].sum(1)


def joint_deviation_l1(s: Signals, joints: Joints = "legs") -> Tensor:
    return s.joint_offset[:, joints].abs().sum(1)


def stand_still(s: Signals, joints: Joints = "legs", command_threshold: float = 0.06) -> Tensor:
    """Also applies while turning on the spot."""
    return joint_deviation_l1(s, joints) * (s.command_speed < command_threshold)


def stand_still_without_cmd(s: Signals, joints: Joints = "legs", command_threshold: float = 0.1) -> Tensor:
    return joint_deviation_l1(s, joints) * (s.command_norm < command_threshold)


def joint_pos_penalty(
    s: Signals,
    joints: Joints = "legs",
    stand_still_scale: float = 5.0,
    command_threshold: float = 0.1,
    speed_threshold: float = 0.5,
) -> Tensor:
    distance = vector_norm(s.joint_offset[:, joints], dim=1)
    return torch.where(s.moving(command_threshold, speed_threshold), distance, distance * stand_still_scale)


def knee_inward_fold_penalty(s: Signals, joints: Joints = ".*knee.*", margin: float = 0.0) -> Tensor:
    """How far the joints are past zero, on the side away from their default angles."""
    past_zero = s.state.joint_pos * s.layout.fold_direction
    return (past_zero - margin).relu()[:, joints].sum(1)


def joint_mirror(s: Signals, pairs: JointPairs = "diagonal") -> Tensor:
    return _magnitude_mismatch(s.state.joint_pos, pairs) * s.upright_gate


def action_mirror(s: Signals, pairs: JointPairs = "diagonal") -> Tensor:
    return _magnitude_mismatch(s.action, pairs)


def action_sync(s: Signals, groups: JointGroups = "actuators") -> Tensor:
    size = s.action.abs()
    return torch.stack([size[:, group].var(1, correction=0) for group in groups]).mean(0)


def action_rate_l2(s: Signals) -> Tensor:
    return sum_of_squares(s.action - s.previous_action)


def _magnitude_mismatch(values: Tensor, pairs: JointPairs) -> Tensor:
    """Magnitudes, because partnered joints may bend opposite ways."""
    size, (first, second) = values.abs(), pairs
    return (size[:, first] - size[:, second]).square().mean(1)
