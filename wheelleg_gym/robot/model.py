"""A robot as a floating base and a tree of revolute joints. SI units; poses are 4x4 matrices."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np


@dataclass(frozen=True, eq=False)
class Shape:
    """A collider. A cylinder's axis is its own z."""

    kind: Literal["box", "cylinder", "sphere"]
    pose: np.ndarray  # in the link frame
    half_size: np.ndarray  # (3,): box half extents; cylinder (r, r, half length); sphere (r, r, r)


@dataclass(frozen=True, eq=False)
class Visual:
    """What a viewer draws. A mesh's file may be absent, as on another machine: draw the link's colliders then."""

    kind: Literal["box", "cylinder", "sphere", "mesh"]
    pose: np.ndarray  # in the link frame
    half_size: np.ndarray  # (3,): as for a Shape; for a mesh, its scale
    path: str = ""  # of a mesh's file
    colour: tuple[float, ...] | None = None  # RGBA in 0..1


@dataclass(frozen=True, eq=False)
class Link:
    name: str
    mass: float
    com: np.ndarray  # (3,), link frame
    inertia: np.ndarray  # (3, 3), about the centre of mass, link axes
    shapes: tuple[Shape, ...] = ()
    visuals: tuple[Visual, ...] = ()


@dataclass(frozen=True, eq=False)
class Joint:
    """A revolute joint. Joint i moves link i + 1."""

    name: str
    parent: int  # link index
    origin: np.ndarray  # the child link's pose in the parent's frame, at angle 0
    axis: np.ndarray  # (3,), unit, child frame
    lower: float = -np.inf
    upper: float = np.inf
    effort: float = np.inf
    velocity: float = np.inf


@dataclass(frozen=True, eq=False)
class Wheel:
    joint: int
    radius: float
    width: float
    centre: np.ndarray  # (3,), link frame
    forward: float = 1.0  # +1 where a positive joint speed drives the robot forward, else -1

    @property
    def link(self) -> int:
        return self.joint + 1


@dataclass(frozen=True, eq=False)
class RobotModel:
    """Link 0 is the base, with x forward, y left and z up. Joints may come in any order."""

    name: str
    links: tuple[Link, ...]
    joints: tuple[Joint, ...]
    wheels: tuple[Wheel, ...] = ()
    base_rpy: np.ndarray = field(default_factory=lambda: np.zeros(3))  # the URDF root's axes, seen from the base
    notes: tuple[str, ...] = ()  # what reading the URDF repaired or left out

    @cached_property
    def joint_names(self) -> tuple[str, ...]:
        return tuple(joint.name for joint in self.joints)

    @cached_property
    def chains(self) -> tuple[tuple[int, ...], ...]:
        """For each link, the joints between it and the base, nearest to the link first."""

        def chain(link: int) -> tuple[int, ...]:
            return (link - 1, *chain(self.joints[link - 1].parent)) if link else ()

        return tuple(chain(link) for link in range(len(self.links)))

    @cached_property
    def traversal(self) -> tuple[int, ...]:
        """Joint indices with every parent before its children."""
        return tuple(sorted(range(len(self.joints)), key=lambda joint: len(self.chains[joint + 1])))

    @cached_property
    def shapes(self) -> tuple[tuple[int, Shape], ...]:
        """Every collider with its link's index, in link order."""
        return tuple((index, shape) for index, link in enumerate(self.links) for shape in link.shapes)

    def link_poses(self, joint_pos: np.ndarray) -> np.ndarray:
        """(..., links, 4, 4) poses in the base frame at the given (..., joints) angles."""
        origin, first, second = self._rodrigues_terms
        angles = np.asarray(joint_pos)[..., None, None]
        local = origin + np.sin(angles) * first + (1.0 - np.cos(angles)) * second
        poses = np.empty((*angles.shape[:-3], len(self.links), 4, 4))
        poses[..., 0, :, :] = np.eye(4)
        for index in self.traversal:
            poses[..., index + 1, :, :] = poses[..., self.joints[index].parent, :, :] @ local[..., index, :, :]
        return poses

    @cached_property
    def _rodrigues_terms(self) -> np.ndarray:
        """(3, joints, 4, 4): each joint's origin times the powers 0, 1 and 2 of its axis's cross-product matrix."""
        terms = np.empty((3, len(self.joints), 4, 4))
        for index, joint in enumerate(self.joints):
            cross = np.pad(np.cross(np.eye(3), joint.axis), (0, 1))
            terms[:, index] = joint.origin, joint.origin @ cross, joint.origin @ cross @ cross
        return terms


@dataclass(frozen=True, eq=False)
class Actuators:
    """Nominal drives, one value per joint. Driven joints come first, in action order; the rest have zero gains."""

    num_actions: int
    group_names: tuple[str, ...]
    group_delays: tuple[tuple[int, int], ...]  # least and greatest delay of each group, in substeps
    group: np.ndarray  # index into group_names; -1 for an undriven joint
    velocity_mode: np.ndarray  # bool: the action sets a speed, not an angle
    action_scale: np.ndarray
    stiffness: np.ndarray
    damping: np.ndarray
    effort_limit: np.ndarray
    speed_limit: np.ndarray
    armature: np.ndarray
    static_friction: np.ndarray  # breakaway torque
    sliding_friction: np.ndarray

    @property
    def max_delay(self) -> int:
        return max((greatest for _, greatest in self.group_delays), default=0)


@dataclass(frozen=True, eq=False)
class Robot:
    """A model as a task uses it: joints in action order, with the task's signs folded into their axes and limits."""

    model: RobotModel
    actuators: Actuators
    default_joint_pos: np.ndarray
    joint_signs: np.ndarray  # URDF angle = sign * our angle
    root_height: float
