"""The policy's and the critic's observations."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from wheelleg_gym.task.batch import Batch, Rows
from wheelleg_gym.task.config import ObservationsConfig
from wheelleg_gym.task.faults import Faults, magnitude_is_faulty
from wheelleg_gym.task.signals import Signals, Sources
from wheelleg_gym.task.terms import observations
from wheelleg_gym.task.terms.config import CriticTermConfig
from wheelleg_gym.task.terms.term import Term


class Observer:
    """Observing twice gives the same: the noise and the history move on only in `draw_noise` and `remember`."""

    def __init__(self, config: ObservationsConfig, sources: Sources, batch: Batch, faults: Faults) -> None:
        self._config, self._sources, self._batch = config, sources, batch
        self._history = config.history
        self.terms: list[Term] = []  # a term that both groups use is computed once
        self._policy = self._add_terms("policy", config.policy)
        self._critic = self._add_terms("critic", config.critic)
        self._noise_size = self._per_column(self._policy, config.policy, "noise")
        self._scale = self._per_column(self._policy, config.policy, "scale")
        self._policy_high = self._per_column(self._policy, config.policy, "clip")
        self.critic_bounds = self._per_column(self._critic, config.critic, "clip")
        self._policy_low, self._critic_low = -self._policy_high, -self.critic_bounds
        self.policy_bounds = (self._policy_high * self._scale).repeat(config.history)

        self._frame_size = len(self._scale)
        self._noise = batch.buffer("observer.noise", self._frame_size)
        self._past = batch.buffer("observer.past", config.history - 1, self._frame_size)
        self._first_frame = batch.buffer("observer.first_frame", dtype=torch.bool)
        self._custom = [index for index, term in enumerate(self.terms) if term.is_custom]
        self._faulty = batch.buffer("observer.faulty", len(self._custom), dtype=torch.bool)
        self._faults = faults.counter([f"observation/{self.terms[index].name}" for index in self._custom])

    def observe(self, policy: Tensor, critic: Tensor) -> None:
        """Write every robot's observations."""
        signals = Signals(self._sources)
        values = [term(signals) for term in self.terms]
        if self._custom:
            sizes = [values[index].float().abs().sum(1) for index in self._custom]
            self._faulty.copy_(magnitude_is_faulty(torch.stack(sizes, dim=1)))
        policy.copy_(self._policy_observation(values, self._noise, self._past, self._first_frame))
        self._critic_observation(values, critic)

    def observe_rows(self, rows: Rows, policy: Tensor, critic: Tensor) -> None:
        signals = Signals(self._sources)
        values = [rows.take(term(signals)) for term in self.terms]
        memory = rows.take(self._noise), rows.take(self._past), rows.take(self._first_frame)
        rows.put(policy, self._policy_observation(values, *memory))
        rows.put(critic, self._critic_observation(values))

    def draw_noise(self, mask: Tensor | None = None) -> None:
        if mask is None:
            self._noise.uniform_(-1.0, 1.0, generator=self._batch.generator)
        else:
            self._noise[mask] = self._batch.uniform((-1.0, 1.0), *self._noise.shape)[mask]

    def remember(self, policy: Tensor) -> None:
        """Take note of the observation that the policy has acted on."""
        if self._history > 1:
            self._past.copy_(policy[:, self._frame_size :].unflatten(1, (-1, self._frame_size)))
            self._first_frame.zero_()
        if self._custom:
            self._faults.add_(self._faulty)

    def restart(self, rows: Rows) -> None:
        if self._history > 1:
            rows.fill(self._first_frame, True)

    def describe_policy(self) -> dict[str, Any]:
        """Plain data from which the policy's observation can be built without this package."""
        layout, terms = self._sources.layout, []
        for name, index in self._policy.items():
            term, config = self.terms[index], self._config.policy[name]
            entry = {"name": name, "function": config.function or name, "size": term.size}
            entry |= {"scale": config.scale, "clip": config.clip, "parameters": config.model_extra}
            if term.function is observations.joint_pos:
                entry["mask"] = layout.is_leg.tolist()
            if term.function is observations.height_scan:
                scan = self._config.height_scan
                entry |= {"points_xy": [list(point) for point in scan.offsets_xy], "offset": scan.offset}
            terms.append(entry)
        return {
            "size": len(self.policy_bounds),
            "history": self._history,
            "history_layout": "whole frames, oldest first; an episode's first frame fills them all",
            "terms": terms,
        }

    def _policy_observation(self, values: Sequence[Tensor], noise: Tensor, past: Tensor, first: Tensor) -> Tensor:
        frame = torch.cat([values[index] for index in self._policy.values()], dim=1).float()
        frame = frame.addcmul_(noise, self._noise_size).clamp_(self._policy_low, self._policy_high)
        frame = frame.nan_to_num_(0.0).mul_(self._scale)
        if self._history == 1:
            return frame
        return torch.cat([torch.where(first[:, None, None], frame[:, None], past).flatten(1), frame], dim=1)

    def _critic_observation(self, values: Sequence[Tensor], into: Tensor | None = None) -> Tensor:
        whole = torch.cat([values[index].float() for index in self._critic.values()], dim=1, out=into)
        return whole.clamp_(self._critic_low, self.critic_bounds).nan_to_num_(0.0)

    def _add_terms(self, group: str, configs: Mapping[str, CriticTermConfig]) -> dict[str, int]:
        """Each enabled term's place in `terms`."""
        places = {}
        for name, config in configs.items():
            if config.enabled:
                term = Term(f"observations.{group}", name, config, self._sources)
                known = [(other.name, other.function, other.parameters) for other in self.terms]
                if (identity := (name, term.function, term.parameters)) in known:
                    places[name] = known.index(identity)
                else:
                    places[name] = len(self.terms)
                    self.terms.append(term)
        return places

    def _per_column(self, places: dict[str, int], configs: Mapping[str, CriticTermConfig], setting: str) -> Tensor:
        values = [getattr(configs[name], setting) for name in places]
        return self._batch.constant(np.repeat(values, [self.terms[index].size for index in places.values()]))
