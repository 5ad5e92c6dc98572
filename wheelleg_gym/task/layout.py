"""What the terms need to know about a robot, worked out once from its geometry."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from wheelleg_gym.errors import InputError
from wheelleg_gym.robot.geometry import transform
from wheelleg_gym.robot.model import Robot
from wheelleg_gym.robot.names import match_names

Index = slice | Tensor


class Layout:
    """Indices are for the last axis of joint tensors, or the second of link tensors. Wheels are in joint order."""

    def __init__(self, robot: Robot, device: torch.device) -> None:
        model, self.device = robot.model, device
        wheels = sorted(model.wheels, key=lambda wheel: wheel.joint)
        self.robot = robot
        self.num_actions = robot.actuators.num_actions
        self.root_height = float(robot.root_height)
        self.joint_names = [joint.name for joint in model.joints]
        self.link_names = [link.name for link in model.links]
        self._wheel_joints = [wheel.joint for wheel in wheels]
        self._wheel_links = [wheel.link for wheel in wheels]
        self._leg_joints = [joint for joint in range(self.num_actions) if joint not in self._wheel_joints]

        self.wheel_joints = self.index(self._wheel_joints)
        self.wheel_links = self.index(self._wheel_links)
        self.is_leg = self._tensor([joint in self._leg_joints for joint in range(self.num_actions)])
        self.default_joint_pos = self._tensor(robot.default_joint_pos)
        self.fold_direction = self._tensor(-np.sign(robot.default_joint_pos))
        self.speed_limit = self._tensor(robot.actuators.speed_limit)
        limits = np.array([(joint.lower, joint.upper) for joint in model.joints])
        bounded = np.isfinite(limits).all(axis=1)
        limits[~bounded] = 0.0
        self.joint_range_centre = self._tensor(limits.mean(axis=1))
        self.joint_half_range = self._tensor(np.where(bounded, np.ptp(limits, axis=1) / 2, np.inf))

        poses = model.link_poses(robot.default_joint_pos)
        centres_b = np.array([transform(poses[wheel.link], wheel.centre) for wheel in wheels]).reshape(-1, 3)
        self._spread = centres_b[:, :2] - centres_b[:, :2].sum(axis=0) / max(len(wheels), 1)
        side = np.sign(self._spread[:, 1].round(3))  # +1 left, -1 right
        share = np.array([own / np.sum(side == own) for own in side])  # weights for: left mean - right mean
        self.track = float(share @ centres_b[:, 1])
        self.wheel_side = self._tensor(side)
        self.wheel_centres = self._tensor(np.array([wheel.centre for wheel in wheels]).reshape(-1, 3))  # link frames
        rolling = np.array([wheel.radius * wheel.forward for wheel in wheels])
        self.yaw_rate_per_wheel_speed = self._tensor(-share * rolling / (self.track or 1.0))

    def index(self, indices: Sequence[int]) -> Index:
        """A slice where one will do, because it selects without copying."""
        if not indices:
            return slice(0, 0)
        step = indices[1] - indices[0] if len(indices) > 1 else 1
        if step > 0 and list(indices) == list(range(indices[0], indices[-1] + 1, step)):
            return slice(indices[0], indices[-1] + 1, step)
        return torch.tensor(indices, device=self.device)

    def joints(self, choice: str | Sequence[str], setting: str) -> Index:
        named = {"legs": self._leg_joints, "wheels": self._wheel_joints, "all": range(len(self.joint_names))}
        return self._choose(choice, named, self.joint_names, setting)

    def links(self, choice: str | Sequence[str], setting: str) -> Index:
        every = range(len(self.link_names))
        others = [link for link in every if link not in self._wheel_links]
        named = {"base": [0], "wheels": self._wheel_links, "non_wheels": others, "all": every}
        return self._choose(choice, named, self.link_names, setting)

    def joint_pairs(self, choice: str | Sequence[tuple[str, str]], setting: str) -> tuple[Index, Index]:
        """The first and the second joints of the named pairs, or of the pairs that match on partnered legs."""
        if isinstance(choice, str):
            legs = [
                [joint for joint in self.robot.model.chains[link] if joint in self._leg_joints]
                for link in self._wheel_links
            ]
            pairs = [
                pair
                for one, other in self._wheel_pairs(choice)
                for pair in zip(legs[one], legs[other], strict=False)
                if pair[0] != pair[1]
            ]
        else:
            pairs = []
            for names in choice:
                first, second = (match_names([name], self._driven_names, setting) for name in names)
                if len(first) != len(second):
                    raise InputError(f"{setting}: the two sides of {list(names)} must match equally many joints")
                pairs += zip(first, second, strict=True)
        if not pairs:
            raise InputError(f"{setting}: this robot has no such pairs; list them as [[joint, joint], ...]")
        return self.index([first for first, _ in pairs]), self.index([second for _, second in pairs])

    def joint_groups(self, choice: str | Sequence[Sequence[str]], setting: str) -> tuple[Index, ...]:
        if isinstance(choice, str):
            group = self.robot.actuators.group
            return tuple(self.index(np.flatnonzero(group == index).tolist()) for index in np.unique(group[group >= 0]))
        return tuple(self.index(match_names(patterns, self._driven_names, setting)) for patterns in choice)

    def wheel_partners(self, choice: str, setting: str) -> Tensor:
        """(wheels, wheels) bool: whether the two form a pair."""
        partners = np.zeros((len(self._wheel_joints),) * 2, dtype=bool)
        for one, other in self._wheel_pairs(choice):
            partners[one, other] = partners[other, one] = True
        if not partners.any():
            raise InputError(f"{setting}: this robot has no {choice} pairs of wheels")
        return torch.tensor(partners, device=self.device)

    @property
    def _driven_names(self) -> list[str]:
        return self.joint_names[: self.num_actions]

    def _wheel_pairs(self, kind: str) -> list[tuple[int, int]]:
        """Each wheel with the one nearest to its mirror image. On two wheels, diagonal is left-right too."""
        images = self._spread * ((-1, -1) if kind == "diagonal" else (1, -1))
        nearest = [int(np.linalg.norm(self._spread - image, axis=1).argmin()) for image in images]
        return [(one, other) for one, other in enumerate(nearest) if one < other]

    def _choose(self, choice: str | Sequence[str], named: dict[str, Any], names: list[str], setting: str) -> Index:
        if isinstance(choice, str):
            return self.index(named[choice] if choice in named else match_names([choice], names, setting))
        return self.index(match_names(choice, names, setting))

    def _tensor(self, values: Any) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.device)
