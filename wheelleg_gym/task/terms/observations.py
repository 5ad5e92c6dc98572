"""Observation terms, each (N, size), before noise, clipping and scaling. Joint terms cover the driven joints."""

from torch import Tensor

from wheelleg_gym.task.signals import GROUND_PATCH, Signals


def base_lin_vel(s: Signals) -> Tensor:
    return s.state.root_lin_vel_b


def base_ang_vel(s: Signals) -> Tensor:
    return s.state.root_ang_vel_b


def projected_gravity(s: Signals) -> Tensor:
    return s.state.gravity_b


def velocity_commands(s: Signals) -> Tensor:
    return s.command


def joint_pos(s: Signals) -> Tensor:
    """From the default pose. A wheel's angle means nothing, so its slot is 0."""
    return s.joint_offset[:, : s.layout.num_actions] * s.layout.is_leg


def joint_vel(s: Signals) -> Tensor:
    return s.state.joint_vel[:, : s.layout.num_actions]


def actions(s: Signals) -> Tensor:
    return s.action


def height_scan(s: Signals) -> Tensor:
    """The base's height above each point of the scan, less the offset."""
    return (s.state.root_pos_w[:, 2:] - s.sources.scan_offset) - s.sources.heights[:, len(GROUND_PATCH) :]
