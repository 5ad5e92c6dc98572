"""Rewards for the wheels and for contacts. The published names call wheels feet."""

import torch
from pydantic import PositiveFloat
from torch import Tensor
from torch.linalg import vector_norm

from wheelleg_gym.sim.protocol import CONTACT_THRESHOLD
from wheelleg_gym.task.signals import Signals
from wheelleg_gym.task.terms.base_rewards import bell, sum_of_squares
from wheelleg_gym.task.terms.parameters import Links, WheelPartners


def track_diff_wheel_yaw_exp(s: Signals, std: PositiveFloat = 0.6, command_threshold: float = 0.05) -> Tensor:
    """Tracking by the yaw rate that the wheel speeds would give without slip."""
    implied = (s.state.joint_vel[:, s.layout.wheel_joints] * s.layout.yaw_rate_per_wheel_speed).sum(1)
    return bell(s.command_yaw_rate - implied, std) * (s.command_turn_speed > command_threshold)


def wheel_vel_penalty(s: Signals, command_threshold: float = 0.1, speed_threshold: float = 0.5) -> Tensor:
    counted = s.liftoff | ~s.moving(command_threshold, speed_threshold)[:, None]
    return (s.state.joint_vel[:, s.layout.wheel_joints].abs() * counted).sum(1)


def undesired_contacts(s: Signals, links: Links = "non_wheels", threshold: float = CONTACT_THRESHOLD) -> Tensor:
    return (s.state.contact_force_peak > threshold)[:, links].sum(1, dtype=torch.float32)


def contact_forces(s: Signals, links: Links = "wheels", threshold: float = 100.0) -> Tensor:
    return (s.state.contact_force_peak[:, links] - threshold).relu().sum(1)


def feet_contact_without_cmd(s: Signals, command_threshold: float = 0.5) -> Tensor:
    return s.touchdown.sum(1, dtype=torch.float32) * (s.command_norm < command_threshold)


def feet_contact(s: Signals, expected: int = 2, command_threshold: float = 0.5) -> Tensor:
    return s.upright_gate * ((s.touchdown.sum(1) != expected) & (s.command_norm > command_threshold))


def feet_air_time(s: Signals, threshold: float = 0.5, command_threshold: float = 0.1) -> Tensor:
    flight = s.state.last_air_time[:, s.layout.wheel_links]
    return ((flight - threshold) * s.touchdown).sum(1) * (s.command_norm > command_threshold)


def feet_air_time_variance(s: Signals, max_time: PositiveFloat = 0.5) -> Tensor:
    flight = s.state.last_air_time[:, s.layout.wheel_links].clamp(max=max_time)
    stance = s.state.last_contact_time[:, s.layout.wheel_links].clamp(max=max_time)
    return flight.var(1) + stance.var(1)


def feet_stumble(s: Signals, ratio: float = 4.0) -> Tensor:
    force = s.state.contact_force_w[:, s.layout.wheel_links]
    return (vector_norm(force[..., :2], dim=2) > ratio * force[..., 2].abs()).any(1).float()


def feet_slide(s: Signals) -> Tensor:
    touching = s.state.contact_force_peak[:, s.layout.wheel_links] > CONTACT_THRESHOLD
    return (vector_norm(s.wheel_vel_b[..., :2], dim=2) * touching).sum(1)


def feet_height(s: Signals, target_height: float = 0.1, command_threshold: float = 0.2) -> Tensor:
    return sum_of_squares(s.wheel_pos_w[..., 2] - target_height) * (s.command_norm > command_threshold)


def feet_height_body(
    s: Signals, target_height: float = -0.4, speed_scale: float = 2.0, command_threshold: float = 0.1
) -> Tensor:
    swinging = torch.tanh(speed_scale * vector_norm(s.wheel_vel_b[..., :2], dim=2))
    return ((s.wheel_pos_b[..., 2] - target_height).square() * swinging).sum(1) * (s.command_norm > command_threshold)


def feet_distance_y_exp(s: Signals, std: PositiveFloat = 0.5) -> Tensor:
    off_track = s.wheel_pos_b[..., 1] - s.layout.wheel_side * (s.layout.track / 2)
    return bell(vector_norm(off_track, dim=1), std)


def feet_gait(
    s: Signals,
    pairs: WheelPartners = "diagonal",
    scale: PositiveFloat = 0.5**0.5,
    max_error: PositiveFloat = 0.2,
    command_threshold: float = 0.1,
    speed_threshold: float = 0.5,
) -> Tensor:
    """Partners should lift and land together, and any other two wheels in turn."""
    air = s.state.air_time[:, s.layout.wheel_links]
    contact = s.state.contact_time[:, s.layout.wheel_links]

    def mismatch(first: Tensor, second: Tensor) -> Tensor:
        return (first[:, :, None] - second[:, None, :]).square().clamp(max=max_error**2)

    together = mismatch(air, air) + mismatch(contact, contact)
    in_turn = mismatch(air, contact) + mismatch(contact, air)
    error = torch.where(pairs, together, in_turn).triu(1).sum((1, 2))
    return torch.exp(-error / scale) * s.moving(command_threshold, speed_threshold)
