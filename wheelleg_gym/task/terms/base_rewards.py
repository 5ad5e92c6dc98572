"""Rewards for how the base moves and stands."""

import torch
from pydantic import PositiveFloat
from torch import Tensor
from torch.linalg import vector_norm

from wheelleg_gym.task.signals import Signals


def bell(error: Tensor, std: float) -> Tensor:
    return torch.exp(error * error * (-1.0 / std**2))


def sum_of_squares(values: Tensor) -> Tensor:
    return (values * values).sum(1)


def track_lin_vel_xy_exp(s: Signals, std: PositiveFloat = 0.5**0.5) -> Tensor:
    return bell(s.speed_error, std)


def track_ang_vel_z_exp(s: Signals, std: PositiveFloat = 0.5) -> Tensor:
    return bell(s.yaw_rate_error, std)


def lin_vel_xy_yaw_command_l2(s: Signals, min_yaw_command: float = 0.25, max_speed_command: float = 0.15) -> Tensor:
    """Drift while told to turn on the spot."""
    on_the_spot = (s.command_turn_speed > min_yaw_command) & (s.command_speed < max_speed_command)
    return s.planar_speed.square() * on_the_spot


def lin_vel_z_l2(s: Signals) -> Tensor:
    return s.state.root_lin_vel_b[:, 2].square()


def ang_vel_xy_l2(s: Signals) -> Tensor:
    return sum_of_squares(s.state.root_ang_vel_b[:, :2])


def body_lin_acc_l2(s: Signals) -> Tensor:
    """Not squared, in spite of its published name."""
    return vector_norm(s.state.root_lin_acc_w, dim=1)


def roll_l2(s: Signals) -> Tensor:
    return s.roll.square()


def pitch_l2(s: Signals) -> Tensor:
    return s.pitch.square()


def flat_orientation_l2(s: Signals) -> Tensor:
    return sum_of_squares(s.state.gravity_b[:, :2])


def upward(s: Signals) -> Tensor:
    return (s.uprightness + 1.0).square()


def base_height_l2(s: Signals, target_height: float | None = None) -> Tensor:
    """The target is the robot's nominal root height unless one is given."""
    return (s.base_height - (s.layout.root_height if target_height is None else target_height)).square()


def is_terminated(s: Signals) -> Tensor:
    return s.sources.terminated.float()
