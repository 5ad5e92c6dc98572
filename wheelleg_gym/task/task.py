"""The task: one vectorised step function, for any robot, terrain and simulator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from wheelleg_gym.acceleration import SideStream
from wheelleg_gym.compilation import Backend, inductor
from wheelleg_gym.errors import InputError
from wheelleg_gym.sim.protocol import Simulator
from wheelleg_gym.task import arguments
from wheelleg_gym.task.actions import Actions
from wheelleg_gym.task.batch import Batch, Rows
from wheelleg_gym.task.commands import Commands
from wheelleg_gym.task.config import TaskConfig
from wheelleg_gym.task.faults import Faults
from wheelleg_gym.task.layout import Layout
from wheelleg_gym.task.logs import Logs
from wheelleg_gym.task.observer import Observer
from wheelleg_gym.task.randomization import Bodies, Pushes, Spawner
from wheelleg_gym.task.scoring import Rewards, Terminations
from wheelleg_gym.task.signals import GROUND_PATCH, Signals, Sources
from wheelleg_gym.task.speed_curriculum import SpeedCurriculum
from wheelleg_gym.task.statistics import Episodes
from wheelleg_gym.task.stretches import Stretch, warn_of_uncapturable
from wheelleg_gym.task.terrain_curriculum import TerrainCurriculum
from wheelleg_gym.terrain.sensors import HeightScanner, SpawnClearance

Autoreset = Literal["same_step", "next_step", "disabled"]


@dataclass(frozen=True, eq=False)
class StepOutput:
    """One row per robot. Every step overwrites these tensors, so clone what you keep."""

    policy_obs: Tensor
    critic_obs: Tensor
    reward: Tensor
    terminated: Tensor
    truncated: Tensor  # never together with terminated
    done: Tensor
    final_policy_obs: Tensor  # the finished episode's last, where done; same-step autoreset only
    final_critic_obs: Tensor


class Task:
    """`evaluation` turns the curricula off, spreads the robots over the whole map and measures more."""

    def __init__(self, config: TaskConfig, sim: Simulator, seed: int = 0, evaluation: bool = False) -> None:
        scene = sim.scene
        self.config, self.sim, self.robot = config, sim, scene.robot
        self.num_envs, self.device, self.num_actions = scene.num_envs, scene.device, scene.robot.actuators.num_actions
        self.dt, self.max_episode_length = config.sim.control_period, config.max_episode_length
        self.autoreset: Autoreset = "same_step"  # this and all_reduce must be set before the first step
        self.all_reduce: Callable[[Tensor, str], object] | None = None  # in place over ranks; see `sync_curriculum`

        self.batch = batch = Batch(self.num_envs, self.device)
        self.generators = [batch.generator]
        self.episode_length = batch.buffer("episode_length", dtype=torch.int64)
        self._finished = batch.buffer("finished", dtype=torch.bool)  # the episode is over and none has begun
        self._shortened = batch.buffer("shortened", dtype=torch.bool)  # its counter was set by the caller
        self._starting = batch.buffer("starting", dtype=torch.bool)  # to be reset in the simulator
        terminated = batch.buffer("output.terminated", dtype=torch.bool)

        faults = Faults(batch)
        self.actions = Actions(config.actions, self.robot, batch, faults)
        self.bodies = Bodies(config.randomization, self.robot, batch)
        self.spawner = Spawner(config, self.robot, batch)
        self.pushes = Pushes(config, batch)
        spawn_pos_w = self.spawner.start.root_pos_w
        self.terrain_curriculum = TerrainCurriculum(config, scene.terrain, batch, spawn_pos_w, evaluation)
        self.speed_curriculum = SpeedCurriculum(config, batch, evaluation)
        self.commands = Commands(config, batch, self.speed_curriculum.vx_range)
        self.command = self.commands.value

        scan = config.observations.height_scan
        points = GROUND_PATCH + scan.offsets_xy if config.scans_heights else GROUND_PATCH
        self._scanner = HeightScanner(scene, sim.state, np.array(points))
        self._clearance = SpawnClearance(scene)
        self._is_plane = scene.terrain.is_plane
        self.sources = sources = Sources(
            state=sim.state,
            layout=Layout(self.robot, self.device),
            dt=self.dt,
            max_episode_length=self.max_episode_length,
            map_half_extent=batch.constant(scene.terrain.half_extent),
            command=self.command,
            action=self.actions.latest,
            previous_action=self.actions.previous,
            episode_length=self.episode_length,
            terminated=terminated,
            heights=self._scanner.heights,
            scan_offset=scan.offset,
        )
        self.terminations = Terminations(config.terminations, sources, batch, faults)
        self.rewards = Rewards(config.active_rewards, sources, batch, faults)
        self.observer = Observer(config.observations, sources, batch, faults)
        self.episodes = Episodes(config, self.rewards.names, self.terminations.names, batch, evaluation)
        self._logs = Logs(self.episodes, faults, self.terrain_curriculum, self.speed_curriculum)

        self.policy_obs_bounds, self.critic_obs_bounds = self.observer.policy_bounds, self.observer.critic_bounds
        self.policy_obs_size, self.critic_obs_size = len(self.policy_obs_bounds), len(self.critic_obs_bounds)
        self.output = StepOutput(
            policy_obs=batch.buffer("output.policy_obs", self.policy_obs_size),
            critic_obs=batch.buffer("output.critic_obs", self.critic_obs_size),
            reward=batch.buffer("output.reward"),
            terminated=terminated,
            truncated=batch.buffer("output.truncated", dtype=torch.bool),
            done=batch.buffer("output.done", dtype=torch.bool),
            final_policy_obs=batch.buffer("output.final_policy_obs", self.policy_obs_size),
            final_critic_obs=batch.buffer("output.final_critic_obs", self.critic_obs_size),
        )

        self._nobody = ~batch.everyone
        self._was_reset = False
        self._aside = SideStream(self.device)
        terms = [*self.terminations.terms, *self.rewards.terms, *self.observer.terms]
        self._run_targets = Stretch(self._targets, [], batch)
        self._run_outcome = Stretch(self._outcome, terms, batch)
        self._run_observations = Stretch(self._observations, self.observer.terms, batch)
        self.capturable = sim.capturable and not any(term.capture_obstacle for term in terms)
        if sim.capturable and self.device.type == "cuda":
            warn_of_uncapturable(terms)
        self._begin(seed)

    def step(self, actions: Tensor) -> StepOutput:
        """One control step. `_targets`, `_outcome` and `_observations` are plain PyTorch, and can be compiled."""
        self._set_targets(actions)
        self.sim.step()
        with self._aside.fork():
            self.observer.draw_noise()
            self.batch.roll()
        self._scan()
        self._aside.join()
        self._run_outcome()
        self._move_robots()
        self._run_observations()
        return self.output

    def _outcome(self) -> None:
        """From the new state to the coming resets, commands and pushes."""
        starting = self._finished.clone() if self.autoreset == "next_step" else self._nobody
        self._score()
        if self.autoreset == "same_step":
            starting = self.output.done
            self.batch.when(starting, self._observe_final)
        self._plan(starting, time_passes=True)

    def _score(self) -> None:
        """Counters, terminations, rewards and metrics; then logs and curricula for the episodes that end."""
        signals, out = Signals(self.sources), self.output
        discarded = self._finished if self.autoreset == "next_step" else None
        self.episode_length.add_(1)
        done, terminated, invalid = self.terminations.evaluate(signals, discarded)
        out.done.copy_(done)
        out.terminated.copy_(terminated)
        out.truncated.copy_(done ^ terminated)

        void = invalid if discarded is None else invalid | discarded
        out.reward.copy_(self.rewards.evaluate(signals, void))
        self.episodes.record(signals, self.rewards.values, self.commands, void)
        self.terrain_curriculum.record(signals, void)

        ended = done & ~(self._finished | self._shortened)
        if self.speed_curriculum.rule != "none":
            sampled = ~(self._finished | invalid)
            self.speed_curriculum.record(signals, self.commands.age, sampled, ended, self.episodes.reward_sums)
            if self.all_reduce is None:
                self.speed_curriculum.judge()
        self.batch.when(ended, lambda rows: self._close_episodes(rows, invalid))
        self._finished.logical_or_(done)

    def _plan(self, starting: Tensor, time_passes: bool) -> None:
        """Draw new episodes, then commands and pushes. A robot that waits for its reset is left as it ended."""
        self._starting.copy_(starting)
        self.batch.when(starting, self._open_episodes)
        running = ~self._finished
        ageing = running if time_passes else self._nobody
        self.commands.redraw(self.commands.advance(ageing), starting)
        quat_w = torch.where(starting[:, None], self.spawner.start.root_quat_w, self.sim.state.root_quat_w)
        self.commands.steer(quat_w, running)
        self.pushes.advance(ageing)

    def _close_episodes(self, rows: Rows, invalid: Tensor) -> None:
        terrain, fell = self.terrain_curriculum, rows.take(self.output.terminated)
        causes = self.terminations.causes(rows.take(self.terminations.flags), fell)
        tile = rows.take(terrain.level), rows.take(terrain.column)
        self.episodes.close(rows, rows.take(self.episode_length), fell, *tile, causes)
        terrain.judge(rows, Signals(self.sources), self.output.terminated, invalid)

    def _open_episodes(self, rows: Rows) -> None:
        for part in (self.terrain_curriculum, self.actions, self.observer, self.episodes, self.commands, self.pushes):
            part.restart(rows)
        self.spawner.draw(rows, self.terrain_curriculum.origin_w(rows))
        for buffer in (self.episode_length, self._finished, self._shortened):
            rows.fill(buffer, 0)

    def _observe_final(self, rows: Rows) -> None:
        self.observer.observe_rows(rows, self.output.final_policy_obs, self.output.final_critic_obs)

    def _move_robots(self) -> None:
        """Hand the planned resets and pushes to the simulator."""
        if self.batch.any(self._starting):
            start = self.spawner.start
            with self._aside.fork():
                if not self._is_plane:
                    self._scanner.restart(self._starting, start)
            self._clearance.lift(self._starting, start.root_pos_w, start.root_quat_w)
            self.sim.reset(self._starting, start)
            self._aside.join()
        if self.pushes.enabled and self.batch.any(self.pushes.due):
            self.sim.push(self.pushes.due, self.pushes.velocity_change_w)

    def _set_targets(self, actions: Tensor) -> None:
        if not self._was_reset:
            raise InputError("the task has not been reset; call reset() before step()")
        self._run_targets(arguments.actions(actions, self.actions.latest))
        self.sim.set_targets(self.actions.position_target, self.actions.velocity_target)

    def _targets(self, actions: Tensor) -> None:
        self.observer.remember(self.output.policy_obs)
        self.actions.accept(actions)

    def _observations(self) -> None:
        self.observer.observe(self.output.policy_obs, self.output.critic_obs)

    def _scan(self) -> None:
        if not self._is_plane:
            self._scanner.update()

    # The same step in phases, for a simulator that owns the loop:
    # apply_actions, physics, evaluate_step, observe (for final observations), restart, observe.

    def apply_actions(self, actions: Tensor) -> None:
        self._set_targets(actions)
        self.observer.draw_noise()

    @torch.no_grad()
    def evaluate_step(self) -> None:
        """Fill the output's reward and flags."""
        self._scan()
        self.batch.roll()
        self._score()

    @torch.no_grad()
    def restart(self, mask: Tensor) -> None:
        """Reset the masked robots, and move everyone's commands and pushes on. Call once after `evaluate_step`."""
        self._plan(mask, time_passes=True)
        self._move_robots()

    @torch.no_grad()
    def observe(self) -> tuple[Tensor, Tensor]:
        """Refresh the output's policy and critic observations. Nothing else changes."""
        self._observations()
        return self.output.policy_obs, self.output.critic_obs

    # Control by the caller. A mask is one bool per robot; None means all.

    def reset(self, mask: Any = None, seed: int | None = None) -> StepOutput:
        """Begin new episodes. A seed also restarts the randomised bodies, the curricula and the logs."""
        mask = arguments.mask(mask, self.batch)
        if (seed is not None or not self._was_reset) and not mask.all():
            raise InputError("the first reset, and any with a seed, restarts every robot; leave the mask out")
        if seed is not None:
            self._begin(seed)
        self._was_reset = True
        self.batch.roll()
        self._plan(mask, time_passes=False)
        self._move_robots()
        self.observer.draw_noise(mask)
        self.observe()
        for buffer in (self.output.reward, self.output.terminated, self.output.truncated, self.output.done):
            buffer.masked_fill_(mask, 0)
        return self.output

    def set_episode_length(self, steps: Tensor) -> None:
        """Move the episode counters. The episodes that this changes stay out of the logs and the curricula."""
        steps = steps.to(self.episode_length)
        self._shortened.logical_or_(steps != self.episode_length)
        self.episode_length.copy_(steps)

    def init_at_random_ep_len(self) -> None:
        """Spread the first time-outs evenly. Call after `reset`."""
        self.set_episode_length(self.batch.integers(self.max_episode_length, self.num_envs))

    def set_command(self, vx: Any = 0.0, vy: Any = 0.0, yaw_rate: Any = 0.0, mask: Any = None) -> None:
        """Hold a command until `clear_command`. Each part is one number, or one for each robot."""
        command = arguments.command({"vx": vx, "vy": vy, "yaw_rate": yaw_rate}, self.batch)
        self.commands.hold(arguments.mask(mask, self.batch), command)

    def clear_command(self, mask: Any = None) -> None:
        self.batch.roll()
        self.commands.release(arguments.mask(mask, self.batch), self.sim.state.root_quat_w)

    def place(self, level: int | None = None, column: int | None = None, mask: Any = None) -> StepOutput:
        """Reset robots on a tile and keep them there. With neither level nor column, the curriculum takes over."""
        mask = arguments.mask(mask, self.batch)
        self.terrain_curriculum.pin(mask, level, column)
        return self.reset(mask if self._was_reset else None)

    def push(self, velocity_w: Any, mask: Any = None) -> None:
        """Add (3,) or (N, 3) to the robots' velocities."""
        self.sim.push(arguments.mask(mask, self.batch), arguments.numbers(velocity_w, "velocity_w", self.batch, 3))

    def compile(self, backend: Backend = inductor) -> None:
        """Fuse the PyTorch parts of `step` into a few kernels."""
        self.batch.fixed_shapes = True
        for stretch in (self._run_targets, self._run_outcome, self._run_observations):
            stretch.compile(self.sources, backend)

    def describe_policy_observation(self) -> dict[str, Any]:
        return self.observer.describe_policy()

    # Logs and checkpoints.

    def log_snapshot(self) -> Tensor:
        """Totals since the last snapshot, summed over ranks, for `read_logs`. Does not wait for the device."""
        totals = self._logs.collect()
        if self.all_reduce is not None:
            self.all_reduce(totals, "sum")
        return totals

    def read_logs(self, snapshot: Tensor) -> dict[str, float]:
        return self._logs.read(snapshot)

    def pop_logs(self) -> dict[str, float]:
        return self.read_logs(self.log_snapshot())

    def sync_curriculum(self) -> None:
        """With `all_reduce` set, the speed curriculum moves only here. Every rank calls it after each rollout."""
        if self.all_reduce is not None and self.speed_curriculum.rule != "none":
            self.speed_curriculum.judge(self.all_reduce)

    def state_dict(self) -> dict[str, Any]:
        return {"task": self.batch.state_dict(), "sim": self.sim.state_dict(), "was_reset": self._was_reset}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        """Continue exactly where a task with the same settings was."""
        self.batch.load_state_dict(saved["task"])
        self.speed_curriculum.begin(int(self.speed_curriculum.stage))  # the range follows this task's settings
        self.sim.set_body_parameters(self.bodies.parameters)
        self.sim.load_state_dict(saved["sim"])
        self._was_reset = saved["was_reset"]
        self._scan()

    def _begin(self, seed: int) -> None:
        self.batch.generator.manual_seed(arguments.whole_number(seed, "the seed", 2**64))
        self.batch.clear()
        for part in (self.bodies, self.spawner, self.terrain_curriculum, self.speed_curriculum):
            part.begin()
        self.sim.set_body_parameters(self.bodies.parameters)
