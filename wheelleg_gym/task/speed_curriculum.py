"""Widening the range of commanded speeds as the robots learn."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from wheelleg_gym.task.batch import Batch
from wheelleg_gym.task.config import TaskConfig
from wheelleg_gym.task.signals import Signals


class SpeedCurriculum:
    """Evidence gathers in a window, which is judged once in every episode limit's worth of steps."""

    def __init__(self, task: TaskConfig, batch: Batch, evaluation: bool) -> None:
        config = task.curriculum.speed
        self.rule = "none" if evaluation else config.rule
        self._full_range = batch.constant(task.commands.vx)
        self._start, self._step = config.start, config.step
        self._top_speed = max(map(abs, task.commands.vx))
        self._last_stage = max(math.ceil((self._top_speed - config.start) / config.step - 1e-6), 0)
        self._period = task.max_episode_length
        self._promote_from, self._max_fall_rate = config.promote_from, config.max_fall_rate
        self._min_samples, self._min_command_age = config.min_samples, task.steps_in(config.min_command_age)
        if self.rule == "episode_reward" and task.speed_reward is not None:
            self._reward_column = list(task.active_rewards).index(task.speed_reward)
            self._best_reward = task.rewards[task.speed_reward].weight * task.episode_length_s

        self.stage = batch.shared_buffer("speed.stage", dtype=torch.int64)
        self.vx_range = batch.shared_buffer("speed.vx_range", 2)
        self._steps = batch.shared_buffer("speed.steps", dtype=torch.int64)
        self._periods_judged = batch.shared_buffer("speed.periods_judged", dtype=torch.int64)
        self._window = batch.shared_buffer("speed.window", 5)  # achieved, possible, samples, episodes, falls

    def begin(self, stage: int = 0) -> None:
        """Start at a stage, which may come from another task."""
        if self.rule == "none":
            self.vx_range.copy_(self._full_range)
        else:
            self._set_stage(self.stage.fill_(stage))

    def record(self, signals: Signals, command_age: Tensor, sampled: Tensor, ended: Tensor, sums: Tensor) -> None:
        """Take in one step. `sampled` robots are mid-episode; `ended` ones bring a whole episode and its `sums`."""
        self._steps.add_(1)
        if self.rule == "tracking":
            fast = signals.command[:, 0].abs() >= self._limit() / 2
            counted = sampled & fast & (command_age >= self._min_command_age)
            achieved, possible = signals.speed_along_command, signals.command_speed
        else:
            counted = ended & (self._steps % self._period == 0)
            achieved = sums[:, self._reward_column]
            possible = torch.full_like(achieved, self._best_reward)
        scores = torch.stack([achieved, possible], dim=1).masked_fill(~counted[:, None], 0.0)
        counts = torch.stack([counted, ended, ended & signals.sources.terminated], dim=1)
        self._window.add_(torch.cat([scores, counts.float()], dim=1).sum(0))

    def judge(self, all_reduce: Callable[[Tensor, str], object] | None = None) -> None:
        periods = self._steps // self._period
        due = periods > self._periods_judged
        self._periods_judged.copy_(periods)
        window = self._window.clone()
        if all_reduce is not None:
            all_reduce(window, "sum")
        achieved, possible, samples, episodes, falls = window.unbind()
        if self.rule == "tracking":
            due = due & (samples >= self._min_samples) & (episodes >= 1)
            passed = (achieved >= self._promote_from * possible) & (falls <= self._max_fall_rate * episodes)
        else:
            passed = achieved > self._promote_from * possible
        self._window.masked_fill_(due, 0.0)
        self._set_stage(self.stage + (due & passed))

    def _set_stage(self, stage: Tensor) -> None:
        self.stage.copy_(stage.clamp(max=self._last_stage))
        limit = self._limit()
        self.vx_range.copy_(self._full_range.clamp(-limit, limit))

    def _limit(self) -> Tensor:
        return (self._start + self._step * self.stage).clamp(max=self._top_speed)
