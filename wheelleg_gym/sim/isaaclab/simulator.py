"""The `Simulator` protocol on a live Isaac Lab scene."""

from dataclasses import fields
from typing import Any

import torch
from isaaclab.scene import InteractiveScene
from isaaclab.sim import SimulationContext
from torch import Tensor

from wheelleg_gym.sim.frames import write_root
from wheelleg_gym.sim.history import ContactTracker, DelayLine
from wheelleg_gym.sim.isaaclab.config import engine_of
from wheelleg_gym.sim.isaaclab.friction import ShapeFriction
from wheelleg_gym.sim.isaaclab.names import link_names
from wheelleg_gym.sim.protocol import BodyParameters, EpisodeStart, RobotState, Scene

_SANE = 1e6  # no position or speed beyond this is handed to an engine


class IsaacLabSimulator:
    """Drives a started scene that `config.prepare` described.

    `step` runs the substeps itself. A `DirectRLEnv` runs them instead, with `begin_substep` before each and
    `end_step` after the last.
    """

    capturable = False

    def __init__(self, scene: Scene, world: InteractiveScene) -> None:
        self.scene, self.world = scene, world
        self.state = RobotState.allocate(scene)
        self._articulation, self._sensor = world["robot"], world["contacts"]
        self._engine = engine_of(world.sim.cfg.physics)
        self._friction = ShapeFriction(self._articulation, self._engine, world.sim.physics_manager)
        self._sensor_of_link, _ = self._sensor.find_sensors(link_names(scene.robot.model), preserve_order=True)
        self._delay_line, self._contacts = DelayLine(scene), ContactTracker(scene, self.state)
        self._substep = 0

        def per_robot(values: Any) -> Tensor:
            one = torch.tensor(values, dtype=torch.float32, device=scene.device)
            return one.expand(scene.num_envs, *one.shape).clone()

        actuators = scene.robot.actuators
        self._stiffness, self._damping = per_robot(actuators.stiffness), per_robot(actuators.damping)
        self._effort_limit = per_robot(actuators.effort_limit)
        self._base_com = per_robot(scene.robot.model.links[0].com)
        self._force_b, self._torque_b = per_robot([0.0] * 3), per_robot([0.0] * 3)
        self._root_vel_w = per_robot([0.0] * 6)  # linear, then angular
        # A robot given a non-finite value reports NaN until it is reset. The engine, which all share, never sees one.
        self._broken = torch.zeros(scene.num_envs, dtype=torch.bool, device=scene.device)

        grip = per_robot([scene.config.ground_friction] * len(scene.robot.model.shapes))
        self._friction.set(grip, grip)
        self._read_state()

    def set_body_parameters(self, parameters: BodyParameters) -> None:
        unturned = parameters.com.new_tensor([0.0, 0.0, 0.0, 1.0]).expand(*parameters.mass.shape, 4)
        self._articulation.set_masses_index(masses=parameters.mass.contiguous())
        # In this order: PhysX keeps the principal axes in the pose of the centre of mass.
        self._articulation.set_coms_index(coms=torch.cat([parameters.com, unturned], dim=-1))
        self._articulation.set_inertias_index(inertias=parameters.inertia.flatten(2).contiguous())
        ground = self.scene.config.ground_friction
        self._friction.set(ground * parameters.static_friction, ground * parameters.sliding_friction)
        self._base_com.copy_(parameters.com[:, 0])
        self._write_wrench()

    def set_targets(self, position: Tensor, velocity: Tensor) -> None:
        self._delay_line.set(position, velocity)

    def step(self) -> None:
        for _ in range(self.scene.config.substeps):
            self.begin_substep()
            self.world.write_data_to_sim()
            self.world.sim.step(render=False)
            self.world.update(self.scene.config.dt)
        self.end_step()

    def begin_substep(self) -> None:
        """Record the contacts of the substep before, and set the torques for this one."""
        state, data = self.state, self._articulation.data
        if self._substep:
            self._record_contacts()
        state.joint_vel.copy_(data.joint_vel.torch)
        if self._substep == self.scene.config.substeps - 1:
            self._root_vel_w.copy_(data.root_com_vel_w.torch)
        position, velocity = self._delay_line.at(self._substep)
        demand = self._stiffness * (position - data.joint_pos.torch) + self._damping * (velocity - state.joint_vel)
        state.joint_torque_demand.copy_(demand)
        torch.clamp(demand, -self._effort_limit, self._effort_limit, out=state.joint_torque)
        self._broken |= ~state.joint_torque.isfinite().all(dim=1)
        torque = state.joint_torque.masked_fill(self._broken[:, None], 0.0)
        self._articulation.actuators.target_command.set_effort_index(value=torque)
        self._substep += 1

    def end_step(self) -> None:
        state, data, dt = self.state, self._articulation.data, self.scene.config.dt
        self._record_contacts()
        state.joint_acc.copy_((data.joint_vel.torch - state.joint_vel) / dt)
        state.root_lin_acc_w.copy_((data.root_com_vel_w.torch - self._root_vel_w)[:, :3] / dt)
        self._delay_line.advance()
        self._substep = 0
        self._read_state()

    def reset(self, mask: Tensor, start: EpisodeStart) -> None:
        if not mask.any():
            return
        state = self.state
        self._delay_line.reset(mask, start.delay)
        self._contacts.reset(mask)
        for history in (state.root_lin_acc_w, state.joint_acc, state.joint_torque, state.joint_torque_demand):
            history[mask] = 0.0
        self._stiffness[mask], self._damping[mask] = start.stiffness[mask], start.damping[mask]
        self._force_b[mask], self._torque_b[mask] = start.force_b[mask], start.torque_b[mask]
        self._broken &= ~mask
        pose = torch.cat([start.root_pos_w, start.root_quat_w], dim=1)
        velocity = torch.cat([start.root_lin_vel_w, start.root_ang_vel_w], dim=1)
        self._write_state(mask, pose, velocity, start.joint_pos, start.joint_vel)

    def push(self, mask: Tensor, velocity_change_w: Tensor) -> None:
        if not mask.any():
            return
        velocity = self._articulation.data.root_com_vel_w.torch.clone()
        velocity[:, :3] += velocity_change_w
        if len(robots := self._sane_robots(mask, velocity)):
            self._articulation.write_root_com_velocity_to_sim_index(root_velocity=velocity[robots], env_ids=robots)
        self._read_state()

    def state_dict(self) -> dict[str, Any]:
        """Everything but the engine's contact caches, so a loaded scene continues closely and not bit for bit."""
        return {name: tensor.clone() for name, tensor in self._tensors().items()}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        for name, tensor in self._tensors().items():
            tensor.copy_(saved[name])
        state = self.state
        pose = torch.cat([state.root_pos_w, state.root_quat_w], dim=1)
        self._write_state(~self._broken, pose, self._root_vel_w, state.joint_pos, state.joint_vel)

    def close(self) -> None:
        if SimulationContext.instance() is self.world.sim:
            self.world.sim.stop()
            SimulationContext.clear_instance()

    def _tensors(self) -> dict[str, Tensor]:
        own = ("stiffness", "damping", "force_b", "torque_b", "root_vel_w", "broken")
        return {
            **{field.name: getattr(self.state, field.name) for field in fields(self.state)},
            **{name: getattr(self, f"_{name}") for name in own},
            **self._delay_line.tensors(),
            **self._contacts.tensors(),
        }

    def _sane_robots(self, mask: Tensor, *values: Tensor) -> Tensor:
        """The indices of the masked robots whose values an engine can take. The others are marked as broken."""
        self._broken |= mask & ~(torch.cat(values, dim=1).abs() < _SANE).all(dim=1)
        return (mask & ~self._broken).nonzero().squeeze(1).int()

    def _write_state(self, mask: Tensor, pose: Tensor, velocity: Tensor, joint_pos: Tensor, joint_vel: Tensor) -> None:
        robots = self._sane_robots(mask, pose, velocity, joint_pos, joint_vel, self._force_b, self._torque_b)
        if len(robots):
            articulation = self._articulation
            articulation.write_root_link_pose_to_sim_index(root_pose=pose[robots], env_ids=robots)
            articulation.write_root_com_velocity_to_sim_index(root_velocity=velocity[robots], env_ids=robots)
            articulation.write_joint_state_to_sim_index(
                position=joint_pos[robots], velocity=joint_vel[robots], env_ids=robots
            )
            self.world.sim.forward()
        self._write_wrench()
        self._read_state()

    def _write_wrench(self) -> None:
        torque = self._torque_b
        if self._engine == "ovphysx":  # it applies a force at the link's origin, not at its centre of mass
            torque = torque + torch.linalg.cross(self._base_com, self._force_b)
        force, torque = (part.masked_fill(self._broken[:, None], 0.0)[:, None] for part in (self._force_b, torque))
        self._articulation.permanent_wrench_composer.set_forces_and_torques_index(force, torque, body_ids=[0])

    def _record_contacts(self) -> None:
        self._contacts.update(self._sensor.data.net_forces_w.torch[:, self._sensor_of_link])

    def _read_state(self) -> None:
        state, data = self.state, self._articulation.data
        pose = data.root_link_pose_w.torch.masked_fill(self._broken[:, None], torch.nan)
        self._root_vel_w.copy_(data.root_com_vel_w.torch)
        write_root(state, pose[:, :3], pose[:, 3:], self._root_vel_w[:, :3], self._root_vel_w[:, 3:])
        state.joint_pos.copy_(data.joint_pos.torch)
        state.joint_vel.copy_(data.joint_vel.torch)
        if self.scene.track_links:
            state.link_pos_w.copy_(data.body_link_pos_w.torch)
            state.link_quat_w.copy_(data.body_link_quat_w.torch)
            state.link_lin_vel_w.copy_(data.body_link_lin_vel_w.torch)
