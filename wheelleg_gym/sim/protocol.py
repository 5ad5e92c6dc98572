"""The boundary between the task and a simulator.

Tensors are float32 on the scene's device unless marked, with one row per robot. Joints, links and shapes are in
the order of `RobotModel`. Suffixes name the frame: `_w` world, `_b` base. Quaternions are (x, y, z, w).
"""

from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor

from wheelleg_gym.robot.model import Robot
from wheelleg_gym.sim.config import SimConfig
from wheelleg_gym.terrain.model import Terrain

CONTACT_THRESHOLD = 1.0  # N: a link with a greater net force on it is in contact
CONTACT_HISTORY = 3  # substeps over which the peak force is taken


@dataclass(frozen=True, eq=False)
class Scene:
    """All that a simulator is built from."""

    robot: Robot
    terrain: Terrain
    config: SimConfig
    num_envs: int
    device: torch.device
    track_links: bool = False  # whether anything reads the `link_*` fields of the state


@dataclass(frozen=True, eq=False)
class RobotState:
    """Allocated once, and updated in place by every `step`, `reset` and `push`. Only the simulator writes."""

    root_pos_w: Tensor  # (3,), the base's origin
    root_quat_w: Tensor  # (4,)
    root_lin_vel_b: Tensor  # (3,), of the base's centre of mass
    root_ang_vel_b: Tensor  # (3,)
    root_lin_acc_w: Tensor  # (3,), of the base's centre of mass, over the last substep
    gravity_b: Tensor  # (3,), unit
    joint_pos: Tensor  # (joints,)
    joint_vel: Tensor  # (joints,)
    joint_acc: Tensor  # (joints,), over the last substep
    joint_torque: Tensor  # (joints,), of the last substep, clipped
    joint_torque_demand: Tensor  # (joints,), the same before clipping
    contact_force_w: Tensor  # (links, 3), net force of the last substep, friction included
    contact_force_peak: Tensor  # (links,), greatest norm over the last CONTACT_HISTORY substeps
    air_time: Tensor  # (links,), 0 while in contact
    contact_time: Tensor  # (links,), 0 while in the air
    last_air_time: Tensor  # (links,), of the last completed flight
    last_contact_time: Tensor  # (links,)
    link_pos_w: Tensor  # (links, 3), of each link's origin; the link fields need `Scene.track_links`
    link_quat_w: Tensor  # (links, 4)
    link_lin_vel_w: Tensor  # (links, 3), of each link's origin

    @classmethod
    def allocate(cls, scene: Scene) -> "RobotState":
        joints, links = len(scene.robot.model.joints), len(scene.robot.model.links)
        shapes = [
            ((3,), "root_pos_w root_lin_vel_b root_ang_vel_b root_lin_acc_w gravity_b"),
            ((4,), "root_quat_w"),
            ((links, 3), "contact_force_w link_pos_w link_lin_vel_w"),
            ((links, 4), "link_quat_w"),
            ((joints,), "joint_pos joint_vel joint_acc joint_torque joint_torque_demand"),
            ((links,), "contact_force_peak air_time contact_time last_air_time last_contact_time"),
        ]
        tensors = {
            name: torch.zeros(scene.num_envs, *shape, device=scene.device)
            for shape, names in shapes
            for name in names.split()
        }
        return cls(**tensors)


@dataclass(frozen=True, eq=False)
class BodyParameters:
    """What is randomised once, at start-up."""

    mass: Tensor  # (links,)
    com: Tensor  # (links, 3), link frame
    inertia: Tensor  # (links, 3, 3), about the centre of mass, link axes
    static_friction: Tensor  # (shapes,)
    sliding_friction: Tensor  # (shapes,)


@dataclass(frozen=True, eq=False)
class EpisodeStart:
    """A robot's first state, and what is randomised for each episode."""

    root_pos_w: Tensor  # (3,)
    root_quat_w: Tensor  # (4,)
    root_lin_vel_w: Tensor  # (3,), of the base's centre of mass
    root_ang_vel_w: Tensor  # (3,)
    joint_pos: Tensor  # (joints,)
    joint_vel: Tensor  # (joints,)
    stiffness: Tensor  # (joints,)
    damping: Tensor  # (joints,)
    delay: Tensor  # (joints,) int32, in substeps; equal within an actuator group
    force_b: Tensor  # (3,), at the base's centre of mass, held all episode
    torque_b: Tensor  # (3,)


class Simulator(Protocol):
    """Physics and actuators, with no task logic. Masks are bool, one per robot."""

    scene: Scene
    state: RobotState
    capturable: bool  # whether its calls can be recorded in a CUDA graph

    def set_body_parameters(self, parameters: BodyParameters) -> None:
        """Replace the nominal values: the model's inertias, and friction 1."""

    def set_targets(self, position: Tensor, velocity: Tensor) -> None:
        """Give every joint its targets for the next control step. They reach the PD law after the robot's delay."""

    def step(self) -> None:
        """Advance by one control step. A robot whose state is not finite disturbs no other."""

    def reset(self, mask: Tensor, start: EpisodeStart) -> None:
        """Restart the masked robots, and clear their delay, contact, torque and acceleration history."""

    def push(self, mask: Tensor, velocity_change_w: Tensor) -> None:
        """Add (3,) to the masked robots' linear velocity."""

    def state_dict(self) -> dict[str, Any]:
        """Copies of all that `load_state_dict` needs to continue, as tensors and plain values."""

    def load_state_dict(self, saved: dict[str, Any]) -> None: ...

    def close(self) -> None: ...
