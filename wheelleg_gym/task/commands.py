"""What each robot is told to do: forward speed, sideways speed and yaw rate, in its own frame."""

import math

import torch
from torch import Tensor
from torch.linalg import vector_norm

from wheelleg_gym.sim.frames import yaw_of
from wheelleg_gym.task.batch import Batch, Rows, Uniform
from wheelleg_gym.task.config import TaskConfig


class Commands:
    def __init__(self, task: TaskConfig, batch: Batch, vx_range: Tensor) -> None:
        config = task.commands
        self._batch = batch
        self._vx_range = vx_range  # (2,), which the speed curriculum widens
        self._yaw_rate_range = config.yaw_rate
        self._heading_gain = config.heading_gain
        self._min_speed = config.min_speed
        self._standing_probability = config.standing_probability
        self._choices = Uniform(batch, [(0, 1), config.vy, config.yaw_rate, (-math.pi, math.pi), (0, 1)])
        self._steps_per_command = task.steps_per_command
        self.value = batch.buffer("commands.value", 3, lasting=True)
        self.standing = batch.buffer("commands.standing", dtype=torch.bool, lasting=True)
        self.age = batch.buffer("commands.age", dtype=torch.int64)  # in steps
        self._held = batch.buffer("commands.held", dtype=torch.bool, lasting=True)
        self._steered = batch.buffer("commands.steered", dtype=torch.bool)
        self._heading = batch.buffer("commands.heading")

    def restart(self, rows: Rows) -> None:
        rows.fill(self.age, 0)

    def advance(self, running: Tensor) -> Tensor:
        """Let a step pass, and return whose commands have expired."""
        return self.age.add_(running) >= self._steps_per_command

    def redraw(self, expired: Tensor, starting: Tensor) -> None:
        free = ~self._held
        self.age.masked_fill_(expired & free, 0)
        self._batch.when((expired | starting) & free, self._draw)

    def _draw(self, rows: Rows) -> None:
        share, vy, yaw_rate, heading, chance = self._choices.draw(rows).unbind(1)
        velocity = torch.stack([torch.lerp(self._vx_range[0], self._vx_range[1], share), vy], dim=1)
        velocity = velocity.masked_fill(vector_norm(velocity, dim=1, keepdim=True) <= self._min_speed, 0.0)
        standing = chance < self._standing_probability
        rows.put(self.value, torch.cat([velocity, yaw_rate[:, None]], dim=1).masked_fill(standing[:, None], 0.0))
        rows.put(self.standing, standing)
        if self._heading_gain:
            rows.put(self._heading, heading)
            rows.put(self._steered, ~standing)

    def steer(self, quat_w: Tensor, running: Tensor) -> None:
        """Turn each robot towards its heading."""
        if self._heading_gain:
            error = (self._heading - yaw_of(quat_w)).nan_to_num(0.0)
            wrapped = torch.atan2(error.sin(), error.cos())
            yaw_rate, law = self.value[:, 2], (wrapped * self._heading_gain).clamp(*self._yaw_rate_range)
            yaw_rate.copy_(torch.where(self._steered & running, law, yaw_rate))

    def hold(self, mask: Tensor, command: Tensor) -> None:
        """Keep (N, 3) commands, through resets too, until `release`."""
        self.age.masked_fill_(mask & (command != self.value).any(1), 0)
        self.value.copy_(torch.where(mask[:, None], command, self.value))
        self.standing.copy_(torch.where(mask, (command == 0).all(1), self.standing))
        self._held.logical_or_(mask)
        self._steered.logical_and_(~mask)

    def release(self, mask: Tensor, quat_w: Tensor) -> None:
        released = mask & self._held
        self._held.logical_and_(~mask)
        self.redraw(released, released)
        self.steer(quat_w, released)
