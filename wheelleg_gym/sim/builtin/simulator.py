"""The built-in simulator: its memory, and the protocol on top of the kernels."""

import math
from typing import Any

import numpy as np
import torch
import warp as wp
from torch import Tensor

from wheelleg_gym.kernels import as_warp, fill_struct, launch
from wheelleg_gym.robot.model import RobotModel
from wheelleg_gym.sim.builtin import events
from wheelleg_gym.sim.builtin.data import CONTACTS_PER_SHAPE, SHAPE_KINDS, Collider, Joint, Model, Robots
from wheelleg_gym.sim.builtin.step import step_launches
from wheelleg_gym.sim.builtin.team import WARP_THREADS
from wheelleg_gym.sim.protocol import CONTACT_HISTORY, BodyParameters, EpisodeStart, RobotState, Scene
from wheelleg_gym.terrain.ground import ground_on


def _transform(pose: np.ndarray) -> wp.transform:
    return wp.transform(wp.vec3(*pose[:3, 3]), wp.quat_from_matrix(wp.mat33(pose[:3, :3])))


def _limbs(robot: RobotModel) -> list[list[int]]:
    """The base alone, then the links that hang from each of its joints, parents first."""
    limbs: dict[int, list[int]] = {}
    for joint in robot.traversal:
        limbs.setdefault(robot.chains[joint + 1][-1], []).append(joint + 1)
    return [[0], *limbs.values()]


def _upload_model(scene: Scene) -> Model:
    robot, actuators, config = scene.robot.model, scene.robot.actuators, scene.config
    drive_fields = ("speed_limit", "effort_limit", "armature", "static_friction", "sliding_friction")
    joints = [
        fill_struct(
            Joint,
            parent=joint.parent,
            origin=_transform(joint.origin),
            axis=wp.vec3(*joint.axis),
            lower=float(joint.lower),
            upper=float(joint.upper),
            **{name: float(getattr(actuators, name)[index]) for name in drive_fields},
        )
        for index, joint in enumerate(robot.joints)
    ]
    colliders = [
        fill_struct(
            Collider,
            link=link,
            kind=SHAPE_KINDS[shape.kind],
            pose=_transform(shape.pose),
            half_size=wp.vec3(*shape.half_size),
        )
        for link, shape in robot.shapes
    ]
    device, limbs = str(scene.device), _limbs(robot)
    return fill_struct(
        Model,
        joints=wp.array(joints, dtype=Joint, device=device),
        limb_links=wp.array(np.concatenate(limbs), dtype=int, device=device),
        limb_starts=wp.array(np.cumsum([0, *map(len, limbs)]), dtype=int, device=device),
        colliders=wp.array(colliders, dtype=Collider, device=device),
        dt=config.dt,
        substeps=config.substeps,
        sweeps=config.solver_sweeps,
        gravity=config.gravity,
        ground_friction=config.ground_friction,
        track_links=scene.track_links,
    )


def _side_grips(scene: Scene) -> Tensor:
    """Golden-ratio steps let any run of robots cover the range. Cubing crowds them low, where the effect is steep."""
    shares = (0.5 + np.arange(scene.num_envs) * (np.sqrt(5.0) - 1.0) / 2.0) % 1.0
    return torch.tensor(
        np.interp(shares**3, (0.0, 1.0), scene.config.side_grip), dtype=torch.float32, device=scene.device
    )


def _allocate(scene: Scene) -> dict[str, Tensor]:
    """The tensors of `Robots` that are not in `RobotState`."""
    model = scene.robot.model
    joints, links, colliders = len(model.joints), len(model.links), len(model.shapes)
    target_ages = math.ceil(scene.robot.actuators.max_delay / scene.config.substeps) + 1

    def zeros(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.zeros(scene.num_envs, *shape, dtype=dtype, device=scene.device)

    def repeated(values: Any) -> Tensor:
        one = torch.tensor(np.array(values), dtype=torch.float32, device=scene.device)
        return zeros(*one.shape) + one

    return {
        "mass": repeated([link.mass for link in model.links]),
        "com": repeated([link.com for link in model.links]),
        "inertia": repeated([link.inertia for link in model.links]),
        "static_friction": repeated([1.0] * colliders),
        "sliding_friction": repeated([1.0] * colliders),
        "side_grip": _side_grips(scene),
        "stiffness": zeros(joints),
        "damping": zeros(joints),
        "delay": zeros(joints, dtype=torch.int32),
        "position_target": zeros(joints),
        "velocity_target": zeros(joints),
        "past_targets": zeros(joints, target_ages, 2),
        "has_past_targets": zeros(dtype=torch.bool),
        "root_pos_remainder": zeros(3),
        "pose": zeros(links, 7),
        "twist": zeros(links, 6),
        "external_force_b": zeros(3),
        "external_torque_b": zeros(3),
        "contact_count": zeros(colliders, dtype=torch.int32),
        "contacts": zeros(colliders, CONTACTS_PER_SHAPE, 7),
        "contact_impulse": zeros(colliders, CONTACTS_PER_SHAPE, 3),
        "joint_impulse": zeros(joints),
        "substep_forces": zeros(links, scene.config.substeps),
        "past_contact_forces": zeros(links, CONTACT_HISTORY),
    }


class BuiltinSimulator:
    """A floating base and a tree of revolute joints on hills and steps, without self-collision."""

    def __init__(self, scene: Scene) -> None:
        wp.init()
        self.scene = scene
        self.capturable = True
        self.state = RobotState.allocate(scene)
        self._tensors = vars(self.state) | _allocate(scene)
        self._model = _upload_model(scene)
        self._robots = fill_struct(Robots, **self._tensors)
        self._launches = step_launches(scene, self._model, ground_on(scene.terrain, scene.device), self._robots)
        wp.synchronize_device(str(scene.device))  # the uploads ran on Warp's stream, and all else runs on PyTorch's

    def set_body_parameters(self, parameters: BodyParameters) -> None:
        for name, values in vars(parameters).items():
            self._tensors[name].copy_(values)

    def set_targets(self, position: Tensor, velocity: Tensor) -> None:
        self._tensors["position_target"].copy_(position)
        self._tensors["velocity_target"].copy_(velocity)

    def step(self) -> None:
        for stage in self._launches:
            stage()

    def reset(self, mask: Tensor, start: EpisodeStart) -> None:
        values = fill_struct(events.Start, **{name: tensor.contiguous() for name, tensor in vars(start).items()})
        lanes = WARP_THREADS if mask.is_cuda else 1
        arguments = [lanes, self._model, as_warp(mask), values, self._robots]
        launch(events.restart, (len(mask), lanes), arguments, self.scene.device)

    def push(self, mask: Tensor, velocity_change_w: Tensor) -> None:
        change = as_warp(velocity_change_w.contiguous(), wp.vec3)
        launch(events.push, len(mask), [self._model, as_warp(mask), change, self._robots], self.scene.device)

    def state_dict(self) -> dict[str, Any]:
        return {name: tensor.clone() for name, tensor in self._tensors.items()}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        for name, tensor in self._tensors.items():
            tensor.copy_(saved[name])

    def close(self) -> None:
        """Nothing to release: the memory goes with the object."""
