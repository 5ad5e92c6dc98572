"""From the policy's actions to joint targets."""

import numpy as np
import torch
from torch import Tensor

from wheelleg_gym.robot.model import Robot
from wheelleg_gym.task.batch import Batch, Rows
from wheelleg_gym.task.config import ActionsConfig
from wheelleg_gym.task.faults import Faults, magnitude_is_faulty


class Actions:
    def __init__(self, config: ActionsConfig, robot: Robot, batch: Batch, faults: Faults) -> None:
        drives, joints = robot.actuators, len(robot.model.joints)
        self._clip = config.clip
        self._undriven = joints - drives.num_actions
        self._default = batch.constant(robot.default_joint_pos)
        self._position_scale = batch.constant(np.where(drives.velocity_mode, 0.0, drives.action_scale))
        self._velocity_scale = batch.constant(np.where(drives.velocity_mode, drives.action_scale, 0.0))
        self._faults = faults.counter(["action"])
        self.latest = batch.buffer("actions.latest", drives.num_actions)
        self.previous = batch.buffer("actions.previous", drives.num_actions)
        self.position_target = batch.buffer("actions.position_target", joints)
        self.velocity_target = batch.buffer("actions.velocity_target", joints)

    def accept(self, actions: Tensor) -> None:
        self._faults.add_(magnitude_is_faulty(actions.abs().sum(1, keepdim=True)))
        actions = actions.nan_to_num(0.0).clamp_(-self._clip, self._clip)
        self.previous.copy_(self.latest)
        self.latest.copy_(actions)
        if self._undriven:
            actions = torch.nn.functional.pad(actions, (0, self._undriven))
        position = torch.addcmul(self._default, actions, self._position_scale)
        torch.clamp(position, -self._clip, self._clip, out=self.position_target)
        torch.clamp(actions * self._velocity_scale, -self._clip, self._clip, out=self.velocity_target)

    def restart(self, rows: Rows) -> None:
        rows.fill(self.latest, 0.0)
        rows.fill(self.previous, 0.0)
