"""What a reward, termination or observation can read."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.linalg import vector_norm

from wheelleg_gym.sim.frames import to_body, to_world
from wheelleg_gym.sim.protocol import RobotState
from wheelleg_gym.task.layout import Layout

GROUND_PATCH = [(x, y) for y in (-0.05, 0.0, 0.05) for x in (-0.05, 0.0, 0.05)]  # m, round the base, yaw-aligned


@dataclass(frozen=True, eq=False)
class Sources:
    """The task's live tensors and constants."""

    state: RobotState
    layout: Layout
    dt: float  # s, the control period
    max_episode_length: int
    map_half_extent: Tensor  # (2,), infinite for a plane
    command: Tensor  # (N, 3): forward speed, sideways speed, yaw rate
    action: Tensor  # (N, actions), clipped
    previous_action: Tensor
    episode_length: Tensor  # (N,) int64
    terminated: Tensor  # (N,) bool; rewards see this step's
    heights: Tensor  # (N, points), of the terrain: under GROUND_PATCH, then under the scan
    scan_offset: float


class Signals:
    """One instant of every robot: the sources, and quantities derived from them. Terms must not write to any."""

    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.state = sources.state
        self.layout = sources.layout
        self.command = sources.command
        self.action = sources.action
        self.previous_action = sources.previous_action
        self.episode_length = sources.episode_length
        self.dt = sources.dt

    @cached_property
    def roll(self) -> Tensor:
        _, y, z = self.state.gravity_b.neg().unbind(1)
        return torch.atan2(y, z)

    @cached_property
    def pitch(self) -> Tensor:
        return self.state.gravity_b[:, 0].clamp(-1.0, 1.0).asin()

    @cached_property
    def uprightness(self) -> Tensor:
        """The cosine of the tilt."""
        return self.state.gravity_b[:, 2].neg()

    @cached_property
    def upright_gate(self) -> Tensor:
        return self.uprightness.clamp(0.0, 0.7) / 0.7

    @cached_property
    def planar_velocity(self) -> Tensor:
        return self.state.root_lin_vel_b[:, :2]

    @cached_property
    def planar_speed(self) -> Tensor:
        return vector_norm(self.planar_velocity, dim=1)

    @cached_property
    def command_velocity(self) -> Tensor:
        return self.command[:, :2]

    @cached_property
    def command_speed(self) -> Tensor:
        return vector_norm(self.command_velocity, dim=1)

    @cached_property
    def command_yaw_rate(self) -> Tensor:
        return self.command[:, 2]

    @cached_property
    def command_turn_speed(self) -> Tensor:
        return self.command_yaw_rate.abs()

    @cached_property
    def command_norm(self) -> Tensor:
        return vector_norm(self.command, dim=1)

    @cached_property
    def speed_error(self) -> Tensor:
        return vector_norm(self.command_velocity - self.planar_velocity, dim=1)

    @cached_property
    def yaw_rate_error(self) -> Tensor:
        return (self.command_yaw_rate - self.state.root_ang_vel_b[:, 2]).abs()

    @cached_property
    def speed_along_command(self) -> Tensor:
        """0 where no speed is commanded."""
        return (self.planar_velocity * self.command_velocity).sum(1) / self.command_speed.clamp(min=1e-9)

    @cached_property
    def joint_offset(self) -> Tensor:
        """(N, joints), from the default pose."""
        return self.state.joint_pos - self.layout.default_joint_pos

    @cached_property
    def base_height(self) -> Tensor:
        """Above the mean of the ground under the base."""
        return self.state.root_pos_w[:, 2] - self.sources.heights[:, : len(GROUND_PATCH)].mean(1)

    @cached_property
    def touchdown(self) -> Tensor:
        """(N, wheels) bool: the contact began within this control step."""
        return self._began_this_step(self.state.contact_time)

    @cached_property
    def liftoff(self) -> Tensor:
        return self._began_this_step(self.state.air_time)

    @cached_property
    def wheel_pos_w(self) -> Tensor:
        """(N, wheels, 3), of the centres."""
        links, centres = self.layout.wheel_links, self.layout.wheel_centres[None]
        return self.state.link_pos_w[:, links] + to_world(self.state.link_quat_w[:, links], centres)

    @cached_property
    def wheel_pos_b(self) -> Tensor:
        return self._to_base_axes(self.wheel_pos_w - self.state.root_pos_w[:, None])

    @cached_property
    def wheel_vel_b(self) -> Tensor:
        """(N, wheels, 3), relative to the base."""
        velocity_b = self._to_base_axes(self.state.link_lin_vel_w[:, self.layout.wheel_links])
        return velocity_b - self.state.root_lin_vel_b[:, None]

    @cached_property
    def motion(self) -> Tensor:
        """(6, N), for plots: commanded and actual forward speed, the same for yaw rate, then roll and pitch."""
        speed, yaw_rate = self.state.root_lin_vel_b[:, 0], self.state.root_ang_vel_b[:, 2]
        return torch.stack([self.command[:, 0], speed, self.command_yaw_rate, yaw_rate, self.roll, self.pitch])

    def moving(self, command_threshold: float, speed_threshold: float) -> Tensor:
        return (self.command_norm > command_threshold) | (self.planar_speed > speed_threshold)

    def _began_this_step(self, timer: Tensor) -> Tensor:
        elapsed = timer[:, self.layout.wheel_links]
        return (elapsed > 0.0) & (elapsed < self.dt * 1.001)  # the timers are sums of rounded substeps

    def _to_base_axes(self, vectors_w: Tensor) -> Tensor:
        return to_body(self.state.root_quat_w[:, None], vectors_w)
