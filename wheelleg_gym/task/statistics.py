"""What is measured about each episode, and the figures made from many."""

import math
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from wheelleg_gym.task.batch import Batch, Rows
from wheelleg_gym.task.commands import Commands
from wheelleg_gym.task.config import TaskConfig
from wheelleg_gym.task.signals import Signals

SETTLING_TIME = 1.0  # s left out: of an episode for tilt, and of a standing command for drift
RECENT_EPISODES = 100

_SUMS = ["speed_error", "yaw_rate_error", "roll_sq", "pitch_sq", "tilt_steps"]
_EVALUATION_SUMS = ["drift", "drift_steps", "idle_error", "torque_sq", "power"]
_FACTS = ["roll_peak", "pitch_peak", "return", "length", "fell", "level", "column", "episodes", "settled"]


class Episodes:
    """Everything is kept per robot and summed over the batch only when the logs are read."""

    def __init__(
        self, task: TaskConfig, rewards: Sequence[str], causes: Sequence[str], batch: Batch, evaluation: bool
    ) -> None:
        self._evaluation, self._batch = evaluation, batch
        self._settling_steps = task.steps_in(SETTLING_TIME)
        self._steps_per_command = task.steps_per_command
        self._episode_seconds = task.episode_length_s
        self._rewards, self._causes = list(rewards), list(causes)
        measures = _SUMS + _EVALUATION_SUMS if evaluation else _SUMS
        self._columns = [*(f"reward/{name}" for name in rewards), *measures, *_FACTS]
        self._columns += [f"cause/{name}" for name in causes]

        self.reward_sums = batch.buffer("episodes.reward_sums", len(rewards))
        self._sums = batch.buffer("episodes.sums", len(measures))
        self._peaks = batch.buffer("episodes.peaks", 2)
        self._last = batch.buffer("episodes.last", len(self._columns))
        self._window = batch.buffer("episodes.window", len(self._columns))  # summed since the logs were last read
        # Each robot's latest (end step, return, length). In a large batch none ends many of the last hundred.
        depth = min(math.ceil(4096 / batch.size), RECENT_EPISODES)
        self._recent = batch.buffer("episodes.recent", depth, 3, dtype=torch.float64)
        self._steps = batch.shared_buffer("episodes.steps", dtype=torch.int64)

    def record(self, signals: Signals, rewards: Tensor, commands: Commands, void: Tensor) -> None:
        settled = (signals.episode_length > self._settling_steps).float()
        roll, pitch = signals.roll * settled, signals.pitch * settled
        measures = [signals.speed_error, signals.yaw_rate_error, roll * roll, pitch * pitch, settled]
        if self._evaluation:
            standing = (commands.standing & (commands.age > self._settling_steps)).float()
            torque = signals.state.joint_torque[:, : signals.layout.num_actions]
            power = (signals.state.joint_torque * signals.state.joint_vel).abs().sum(1)
            measures += [signals.planar_speed * standing, standing, signals.command_speed]
            measures += [torque.square().mean(1), power]
        values = torch.stack(measures, dim=1)
        self._batch.zero(void, values)
        self.reward_sums.add_(rewards)
        self._sums.add_(values)
        self._peaks.clamp_(min=values[:, 2:4])  # of roll_sq and pitch_sq
        self._steps.add_(1)

    def close(self, rows: Rows, length: Tensor, fell: Tensor, level: Tensor, column: Tensor, causes: Tensor) -> None:
        """File the episodes that have just finished. The arguments are those robots' rows."""
        rewards = rows.take(self.reward_sums)
        total = rewards.sum(1)
        facts = [total, length, fell, level, column, torch.ones_like(total), length > self._settling_steps]
        stacked = torch.stack([fact.float() for fact in facts], dim=1)
        row = torch.cat([rewards, rows.take(self._sums), rows.take(self._peaks).sqrt(), stacked, causes.float()], dim=1)
        rows.put(self._last, row)
        rows.put(self._window, rows.take(self._window) + row)
        newest = torch.stack([self._steps.double().expand_as(total), total.double(), length.double()], dim=1)
        rows.put(self._recent, torch.cat([newest[:, None], rows.take(self._recent)[:, :-1]], dim=1))

    def restart(self, rows: Rows) -> None:
        rows.fill(self.reward_sums, 0.0)
        rows.fill(self._sums, 0.0)
        rows.fill(self._peaks, 0.0)

    def last(self) -> dict[str, Tensor]:
        """Copies of each robot's latest finished episode, for `summarize`. `episodes` is 0 where there is none."""
        return dict(zip(self._columns, self._last.T.contiguous().clone(), strict=True))

    def collect(self) -> Tensor:
        """Totals for `read_totals`, which may be added over several batches. Starts a new window."""
        recent = self._recent.flatten(0, 1)
        recent = recent[recent[:, 0].topk(RECENT_EPISODES).indices]
        recent[:, 0] = recent[:, 0] > 0
        latest_causes = self._last[:, -len(self._causes) :].sum(0)
        robots = latest_causes.new_full((1,), self._batch.size)
        totals = torch.cat([self._window.sum(0), latest_causes, robots, recent.sum(0).float()])
        self._window.zero_()
        return totals

    @property
    def totals_size(self) -> int:
        return len(self._columns) + len(self._causes) + 4

    def read_totals(self, totals: Sequence[float]) -> dict[str, float]:
        window = dict(zip(self._columns, totals, strict=False))
        *causes, robots, recent, recent_return, recent_length = totals[len(self._columns) :]
        logs = {f"Episode_Termination/{name}": count / robots for name, count in zip(self._causes, causes, strict=True)}
        if recent:
            logs |= {"Train/mean_reward": recent_return / recent, "Train/mean_episode_length": recent_length / recent}
        if episodes := window["episodes"]:
            for name in self._rewards:
                logs[f"Episode_Reward/{name}"] = window[f"reward/{name}"] / episodes / self._episode_seconds
            logs["Metrics/base_velocity/error_vel_xy"] = window["speed_error"] / episodes / self._steps_per_command
            logs["Metrics/base_velocity/error_vel_yaw"] = window["yaw_rate_error"] / episodes / self._steps_per_command
            logs |= {f"Metrics/{name}": value for name, value in _figures(window).items()}
        return logs


def summarize(episodes: Mapping[str, Tensor]) -> dict[str, float]:
    """Figures over some rows of `Episodes.last`. One with no step to average over is 0."""
    return _figures({name: values.double().sum().item() for name, values in episodes.items()})


def _figures(totals: Mapping[str, float]) -> dict[str, float]:
    def mean(name: str, over: str) -> float:
        return totals[name] / max(totals[over], 1.0)

    figures = {
        "episodes": round(totals["episodes"]),
        "fall_rate": mean("fell", "episodes"),
        "speed_error": mean("speed_error", "length"),
        "yaw_rate_error": mean("yaw_rate_error", "length"),
        "roll_rms": math.sqrt(mean("roll_sq", "tilt_steps")),
        "pitch_rms": math.sqrt(mean("pitch_sq", "tilt_steps")),
        "roll_peak": mean("roll_peak", "settled"),
        "pitch_peak": mean("pitch_peak", "settled"),
        "mean_return": mean("return", "episodes"),
        "mean_episode_length": mean("length", "episodes"),
    }
    if "drift" in totals:
        figures |= {
            "standstill_drift": mean("drift", "drift_steps"),
            "idle_error": mean("idle_error", "length"),
            "torque_rms": math.sqrt(mean("torque_sq", "length")),
            "mean_power": mean("power", "length"),
        }
    return figures
