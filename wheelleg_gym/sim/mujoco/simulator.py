"""The `Simulator` protocol on MuJoCo's own engine."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from wheelleg_gym.robot.model import RobotModel
from wheelleg_gym.sim.frames import to_body, to_world, write_root
from wheelleg_gym.sim.history import ContactTracker, DelayLine
from wheelleg_gym.sim.mujoco.batch import Batch
from wheelleg_gym.sim.mujoco.ground import LocalGround
from wheelleg_gym.sim.mujoco.robot_spec import principal_inertia
from wheelleg_gym.sim.mujoco.world import build_world
from wheelleg_gym.sim.protocol import BodyParameters, EpisodeStart, RobotState, Scene

_TOP_SPEED = 10.0  # m/s, for sizing the ground that a robot is given
_DIVERGED = 1e6  # a state with a greater value is reported as NaN, before MuJoCo would complain about it
_BODY_ARRAYS = "body_mass", "body_subtreemass", "body_ipos", "body_iquat", "body_inertia", "geom_friction"
_XYZW = [1, 2, 3, 0]  # from MuJoCo's (w, x, y, z)
_POS, _QUAT = slice(0, 3), np.add(3, _XYZW)  # in a robot's row of the batch's state


class MujocoSimulator:
    """Steps on all cores in double precision, whatever device the scene's tensors are on."""

    capturable = False

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.state = RobotState.allocate(scene)
        self._delay_line, self._contacts = DelayLine(scene), ContactTracker(scene, self.state)
        self._ground = LocalGround(scene.terrain, _reach(scene.robot.model) + _TOP_SPEED * scene.config.control_period)
        self._world = world = build_world(scene, self._ground)

        self._squares = np.zeros((scene.num_envs, 2), np.int64)  # whose ground each robot holds
        self._own_arrays = (*_BODY_ARRAYS, "actuator_biasprm")
        nominal = {name: getattr(world.model, name) for name in self._own_arrays}
        self._batch = Batch(world.model, scene.num_envs, nominal | self._ground.describe(self._squares[0]))
        self._wrench = np.zeros((scene.num_envs, 6))
        # The negated stiffness and damping, (robots, joints, 2), where MuJoCo reads them.
        self._feedback = self._batch.arrays["actuator_biasprm"][:, : len(world.joint_qpos), 1:3]
        self._feedback[:] = -np.stack([scene.robot.actuators.stiffness, scene.robot.actuators.damping], axis=-1)
        self._base_com = self._batch.arrays["body_ipos"][:, world.bodies[0]]

        qvel = world.model.nq
        self._origin_vel_w, self._ang_vel_b = slice(qvel, qvel + 3), slice(qvel + 3, qvel + 6)
        self._joint_pos, self._joint_vel = world.joint_qpos, qvel + world.joint_qvel
        self._publish(np.arange(scene.num_envs))

    def set_body_parameters(self, parameters: BodyParameters) -> None:
        arrays, bodies = self._batch.arrays, self._world.bodies
        arrays["body_mass"][:, bodies] = _array(parameters.mass)
        arrays["body_ipos"][:, bodies] = _array(parameters.com)
        moments, axes = principal_inertia(_array(parameters.inertia))
        arrays["body_inertia"][:, bodies], arrays["body_iquat"][:, bodies] = moments, axes
        subtree = arrays["body_subtreemass"]
        subtree[:] = arrays["body_mass"]
        for body in range(subtree.shape[1] - 1, 0, -1):
            subtree[:, self._world.model.body_parentid[body]] += subtree[:, body]
        friction = _array(parameters.static_friction + parameters.sliding_friction) / 2  # MuJoCo has one coefficient
        arrays["geom_friction"][:, self._world.geoms, 0] = friction * self.scene.config.ground_friction

    def set_targets(self, position: Tensor, velocity: Tensor) -> None:
        self._delay_line.set(position, velocity)

    def step(self) -> None:
        config, state = self.scene.config, self.state
        controls = self._controls()
        robots = np.flatnonzero(_sound(self._batch.state) & ~np.isnan(controls).any(axis=(1, 2)))
        self._follow_with_ground(robots)
        states, sensors = self._batch.step(robots, controls)
        self._batch.state[~_sound(self._batch.state)] = np.nan
        self._delay_line.advance()

        for force_w in self._tensor(sensors).unbind(dim=1):
            self._contacts.update(force_w.reshape(state.contact_force_w.shape))
        before, after = states[:, -2], self._batch.state
        joint_state = np.stack([before[:, self._joint_pos], before[:, self._joint_vel]], axis=-1)
        demand = controls[:, -1, :-6] + (self._feedback * joint_state).sum(axis=-1)
        limit = self.scene.robot.actuators.effort_limit
        state.joint_torque_demand.copy_(self._tensor(demand))
        state.joint_torque.copy_(self._tensor(demand.clip(-limit, limit)))
        state.joint_acc.copy_(self._tensor((after - before)[:, self._joint_vel] / config.dt))
        state.root_lin_acc_w.copy_((self._com_velocity(after) - self._com_velocity(before)) / config.dt)
        self._publish(np.arange(self.scene.num_envs))

    def reset(self, mask: Tensor, start: EpisodeStart) -> None:
        robots = np.flatnonzero(mask.cpu().numpy())
        if not len(robots):
            return
        quat = torch.nn.functional.normalize(start.root_quat_w[mask].double().cpu(), dim=-1)
        rows = np.zeros((len(robots), self._batch.state.shape[1]))
        rows[:, _POS], rows[:, _QUAT] = _array(start.root_pos_w[mask]), quat.numpy()
        rows[:, self._joint_pos] = _array(start.joint_pos[mask])
        rows[:, self._joint_vel] = _array(start.joint_vel[mask])
        rows[:, self._ang_vel_b] = to_body(quat, start.root_ang_vel_w[mask].double().cpu()).numpy()
        rows[:, self._origin_vel_w] = _array(start.root_lin_vel_w[mask]) - self._com_velocity(rows, robots).numpy()
        self._batch.state[robots], self._batch.warm_start[robots] = rows, 0.0
        self._feedback[robots] = -_array(torch.stack([start.stiffness[mask], start.damping[mask]], dim=-1))
        self._wrench[robots] = _array(torch.cat([start.force_b[mask], start.torque_b[mask]], dim=-1))

        self._delay_line.reset(mask, start.delay)
        self._contacts.reset(mask)
        state = self.state
        for history in (state.joint_acc, state.joint_torque, state.joint_torque_demand, state.root_lin_acc_w):
            history[mask] = 0.0
        self._publish(robots)

    def push(self, mask: Tensor, velocity_change_w: Tensor) -> None:
        robots = np.flatnonzero(mask.cpu().numpy())
        if len(robots):
            self._batch.state[robots, self._origin_vel_w] += _array(velocity_change_w[mask])
            self._publish(robots)

    def state_dict(self) -> dict[str, Any]:
        return {name: tensor.clone() for name, tensor in self._live_tensors().items()}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        for name, tensor in self._live_tensors().items():
            tensor.copy_(saved[name])

    def close(self) -> None:
        self._batch.close()

    def _live_tensors(self) -> dict[str, Tensor]:
        arrays = {name: self._batch.arrays[name] for name in self._own_arrays}
        arrays |= {"physics": self._batch.state, "warm_start": self._batch.warm_start, "wrench": self._wrench}
        tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
        return tensors | vars(self.state) | self._delay_line.tensors() | self._contacts.tensors()

    def _controls(self) -> np.ndarray:
        """(robots, substeps, joints + 6): the targets' part of the PD law, and the wrench about the base's origin."""
        substeps = self.scene.config.substeps
        targets = torch.stack([self._delay_line.at(substep) for substep in range(substeps)]).permute(2, 0, 3, 1)
        controls = np.empty((self.scene.num_envs, substeps, self._world.model.nu))
        with np.errstate(invalid="ignore"):
            controls[..., :-6] = -(self._feedback[:, None] * _array(targets)).sum(axis=-1)
            controls[..., -6:] = self._wrench[:, None]
            controls[..., -3:] += np.cross(self._base_com, self._wrench[:, :3])[:, None]
        return controls.clip(-_DIVERGED, _DIVERGED)

    def _follow_with_ground(self, robots: np.ndarray) -> None:
        squares = self._ground.squares(self._batch.state[robots, _POS][:, :2])
        moved = (squares != self._squares[robots]).any(axis=1)
        for robot, square in zip(robots[moved], squares[moved], strict=True):
            for name, values in self._ground.describe(square).items():
                self._batch.arrays[name][robot] = values
        self._squares[robots] = squares

    def _com_velocity(self, rows: np.ndarray, robots: np.ndarray | slice = slice(None)) -> Tensor:
        """The world velocity of the base's centre of mass, given those robots' physics states."""
        physics = torch.from_numpy(rows)
        swing_b = torch.linalg.cross(physics[:, self._ang_vel_b], torch.from_numpy(self._base_com[robots]))
        return physics[:, self._origin_vel_w] + to_world(physics[:, _QUAT], swing_b)

    def _publish(self, moved: np.ndarray) -> None:
        """Bring poses and velocities in `state` up to date."""
        state, physics = self.state, self._tensor(self._batch.state)
        quat = physics[:, _QUAT]
        com_velocity = self._com_velocity(self._batch.state).to(physics)
        write_root(state, physics[:, _POS], quat, com_velocity, to_world(quat, physics[:, self._ang_vel_b]))
        state.joint_pos.copy_(physics[:, self._joint_pos])
        state.joint_vel.copy_(physics[:, self._joint_vel])
        if self.scene.track_links:
            motion = self._tensor(self._batch.body_motion(moved)[:, self._world.bodies])
            state.link_pos_w[moved] = motion[..., _POS]
            state.link_quat_w[moved] = motion[..., _QUAT]
            state.link_lin_vel_w[moved] = motion[..., 7:]

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.scene.device, torch.float32)


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().double().numpy()


def _sound(physics: np.ndarray) -> np.ndarray:
    return (np.abs(physics) < _DIVERGED).all(axis=1)


def _reach(model: RobotModel) -> float:
    """A bound on the distance from the base's origin to any point of any collider, in any pose."""
    offsets = [np.linalg.norm(joint.origin[:3, 3]) for joint in model.joints]
    reaches = (
        sum(offsets[joint] for joint in model.chains[link])
        + np.linalg.norm(shape.pose[:3, 3])
        + np.linalg.norm(shape.half_size)
        for link, shape in model.shapes
    )
    return float(max(reaches, default=0.0))
