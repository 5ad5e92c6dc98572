"""Which episodes end, and what a step earns."""

from collections.abc import Mapping

import torch
from torch import Tensor

from wheelleg_gym.task.batch import Batch, Rows
from wheelleg_gym.task.faults import Faults, magnitude_is_faulty
from wheelleg_gym.task.signals import Signals, Sources
from wheelleg_gym.task.terms.config import RewardConfig, TerminationConfig
from wheelleg_gym.task.terms.term import Term


class Terminations:
    def __init__(self, config: Mapping[str, TerminationConfig], sources: Sources, batch: Batch, faults: Faults) -> None:
        self.terms = [Term("terminations", name, term, sources) for name, term in config.items() if term.enabled]
        self.names = [*(term.name for term in self.terms), "invalid_state"]
        self._truncates = batch.constant([*(config[term.name].truncates for term in self.terms), False], torch.bool)
        self._terminates = ~self._truncates
        self._faults = faults.counter(["state"])
        self.flags = batch.buffer("terminations.flags", len(self.names), dtype=torch.bool)

    def evaluate(self, signals: Signals, ignored: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        """Which robots are done, which of them terminated, and which have an invalid state."""
        state = signals.state
        root = [state.root_pos_w, state.root_quat_w, state.root_lin_vel_b, state.root_ang_vel_b, state.gravity_b]
        numbers = torch.cat([*root, state.joint_pos, state.joint_vel, state.joint_torque], dim=1)
        invalid = magnitude_is_faulty(numbers.abs().sum(1))
        flags = torch.stack([*[term(signals) for term in self.terms], invalid], dim=1)
        if ignored is not None:
            flags, invalid = flags & ~ignored[:, None], invalid & ~ignored
        self._faults.add_(invalid[:, None])
        self.flags.copy_(flags)
        return flags.any(1), (flags & self._terminates).any(1), invalid

    def causes(self, flags: Tensor, terminated: Tensor) -> Tensor:
        """The flags that count: a termination overrides a truncation."""
        return flags & ~(self._truncates & terminated[:, None])


class Rewards:
    def __init__(self, config: Mapping[str, RewardConfig], sources: Sources, batch: Batch, faults: Faults) -> None:
        self.terms = [Term("rewards", name, term, sources) for name, term in config.items()]
        self.names = list(config)
        self._weights = batch.constant([term.weight * sources.dt for term in config.values()])
        self._faults = faults.counter([f"reward/{name}" for name in config])
        self._batch = batch
        self.values = batch.buffer("rewards.values", len(config))  # this step's, times weight and control period

    def evaluate(self, signals: Signals, void: Tensor) -> Tensor:
        """Each robot's reward. A void step earns 0, and so does a faulty term."""
        terms = [term(signals).float() if term.is_custom else term(signals) for term in self.terms]
        torch.mul(torch.stack(terms, dim=1), self._weights, out=self.values)
        self._batch.zero(void, self.values)
        self._batch.when(magnitude_is_faulty(self.values.abs().sum(1)), self._drop_faulty)
        return self.values.sum(1)

    def _drop_faulty(self, rows: Rows) -> None:
        values = rows.take(self.values)
        faulty = magnitude_is_faulty(values.abs())
        rows.put(self._faults, rows.take(self._faults) + faulty)
        rows.put(self.values, values.masked_fill(faulty, 0.0))
