"""What differs from robot to robot, from episode to episode, and by chance during one."""

import numpy as np
import torch
from torch import Tensor

from wheelleg_gym.errors import InputError
from wheelleg_gym.robot.model import Robot
from wheelleg_gym.sim.frames import quat_from_rpy
from wheelleg_gym.sim.protocol import BodyParameters, EpisodeStart
from wheelleg_gym.task.batch import Batch, Rows, Uniform
from wheelleg_gym.task.config import FrictionConfig, RandomizationConfig, TaskConfig

FRICTION_BUCKETS = 1024  # PhysX holds a limited number of distinct materials


class Bodies:
    """Masses, inertias and friction, drawn at start-up."""

    def __init__(self, config: RandomizationConfig, robot: Robot, batch: Batch) -> None:
        self._config, self._model, self._batch = config, robot.model, batch
        links, shapes, base_mass = len(robot.model.links), len(robot.model.shapes), robot.model.links[0].mass
        if config.base_added_mass[0] < 0 and base_mass + config.base_added_mass[0] <= 0:
            raise InputError(
                f"randomization.base_added_mass would leave the base, of {base_mass:g} kg, with no mass; "
                f"start the range above {-base_mass:g}"
            )
        self.parameters = BodyParameters(
            mass=batch.buffer("bodies.mass", links),
            com=batch.buffer("bodies.com", links, 3),
            inertia=batch.buffer("bodies.inertia", links, 3, 3),
            static_friction=batch.buffer("bodies.static_friction", shapes),
            sliding_friction=batch.buffer("bodies.sliding_friction", shapes),
        )

    def begin(self) -> None:
        config, batch, links, drawn = self._config, self._batch, self._model.links, self.parameters
        ratio = batch.uniform(config.link_mass_scale, batch.size, len(links))
        added = batch.uniform(config.base_added_mass, batch.size)
        ratio[:, 0] = 1.0 + added / links[0].mass if links[0].mass else 1.0
        drawn.mass.copy_(ratio * batch.constant([link.mass for link in links]))
        drawn.mass[:, 0] = links[0].mass + added
        # One factor for the whole tensor keeps it physically possible.
        factor = ratio * batch.uniform(config.inertia_scale, batch.size, len(links))
        drawn.inertia.copy_(factor[..., None, None] * batch.constant(np.array([link.inertia for link in links])))
        drawn.com.copy_(batch.constant(np.array([link.com for link in links])))
        drawn.com[:, 0] += batch.uniform((-1.0, 1.0), batch.size, 3) * batch.constant(config.base_com_offset)

        wheel_links = {wheel.link for wheel in self._model.wheels}
        on_wheel = batch.constant([link in wheel_links for link, _ in self._model.shapes], torch.bool)
        friction = torch.where(on_wheel, self._friction(config.wheel_friction), self._friction(config.body_friction))
        drawn.static_friction.copy_(friction[0])
        drawn.sliding_friction.copy_(friction[1])

    def _friction(self, config: FrictionConfig) -> Tensor:
        """(2, N, shapes): static and sliding."""
        static = self._batch.uniform(config.static, FRICTION_BUCKETS)
        sliding = self._batch.uniform(config.sliding, FRICTION_BUCKETS).minimum(static)
        bucket = self._batch.integers(FRICTION_BUCKETS, *self.parameters.static_friction.shape)
        return torch.stack([static, sliding])[:, bucket]


class Spawner:
    """Each episode's first state, gains, delays and wrench."""

    def __init__(self, config: TaskConfig, robot: Robot, batch: Batch) -> None:
        reset, chance, drives, joints = config.reset, config.randomization, robot.actuators, len(robot.model.joints)
        height = (robot.root_height + reset.z[0], robot.root_height + reset.z[1])
        delays = [*drives.group_delays, (0, 0)]  # the last is for undriven joints
        ranges: list[list[tuple[float, float]]] = [
            [reset.x, reset.y, height],
            [reset.roll, reset.pitch, reset.yaw],
            [reset.vx, reset.vy, reset.vz],
            [reset.roll_rate, reset.pitch_rate, reset.yaw_rate],
            [_scaled(chance.stiffness_scale, gain) for gain in drives.stiffness],
            [_scaled(chance.damping_scale, gain) for gain in drives.damping],
            [(least, greatest + 0.9999) for least, greatest in delays],  # rounded down later
            [chance.base_force] * 3,
            [chance.base_torque] * 3,
        ]
        self._sizes = [len(part) for part in ranges]
        self._choices = Uniform(batch, [bounds for part in ranges for bounds in part])
        self._delay_of_joint = batch.constant(drives.group % len(delays), torch.int64)
        self._default_joint_pos = batch.constant(robot.default_joint_pos)

        self.start = EpisodeStart(
            root_pos_w=batch.buffer("start.root_pos_w", 3),
            root_quat_w=batch.buffer("start.root_quat_w", 4),
            root_lin_vel_w=batch.buffer("start.root_lin_vel_w", 3),
            root_ang_vel_w=batch.buffer("start.root_ang_vel_w", 3),
            joint_pos=batch.buffer("start.joint_pos", joints),
            joint_vel=batch.buffer("start.joint_vel", joints),
            stiffness=batch.buffer("start.stiffness", joints),
            damping=batch.buffer("start.damping", joints),
            delay=batch.buffer("start.delay", joints, dtype=torch.int32),
            force_b=batch.buffer("start.force_b", 3),
            torque_b=batch.buffer("start.torque_b", 3),
        )

    def begin(self) -> None:
        self.start.joint_pos.copy_(self._default_joint_pos)

    def draw(self, rows: Rows, origin_w: Tensor) -> None:
        start, drawn = self.start, self._choices.draw(rows).split(self._sizes, dim=1)
        offset, angles, lin_vel, ang_vel, stiffness, damping, delay, force, torque = drawn
        rows.put(start.root_pos_w, origin_w + offset)
        rows.put(start.root_quat_w, quat_from_rpy(angles))
        rows.put(start.root_lin_vel_w, lin_vel)
        rows.put(start.root_ang_vel_w, ang_vel)
        rows.put(start.stiffness, stiffness)
        rows.put(start.damping, damping)
        rows.put(start.delay, delay.int()[:, self._delay_of_joint])
        rows.put(start.force_b, force)
        rows.put(start.torque_b, torque)


class Pushes:
    def __init__(self, config: TaskConfig, batch: Batch) -> None:
        chance, dt = config.randomization, config.sim.control_period
        self._batch = batch
        self.enabled = any(chance.push_velocity)
        self._interval = Uniform(batch, [_scaled(chance.push_interval, 1.0 / dt)])
        self._velocity = Uniform(batch, [chance.push_velocity, chance.push_velocity, (0.0, 0.0)])
        self._steps_left = batch.buffer("pushes.steps_left", dtype=torch.int64)
        self.due = batch.buffer("pushes.due", dtype=torch.bool)
        self.velocity_change_w = batch.buffer("pushes.velocity_change_w", 3)

    def restart(self, rows: Rows) -> None:
        if self.enabled:
            rows.put(self._steps_left, self._interval.draw(rows)[:, 0].ceil().long())

    def advance(self, running: Tensor) -> None:
        """Let a step pass, and choose who is pushed and how."""
        if self.enabled:
            torch.le(self._steps_left.sub_(running.long()), 0, out=self.due)
            self._batch.when(self.due, self._draw)

    def _draw(self, rows: Rows) -> None:
        rows.put(self.velocity_change_w, self._velocity.draw(rows))
        self.restart(rows)


def _scaled(bounds: tuple[float, float], factor: float) -> tuple[float, float]:
    return bounds[0] * float(factor), bounds[1] * float(factor)
