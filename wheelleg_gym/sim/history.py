"""What a simulator must remember between substeps when its engine does not: delayed targets and contact times."""

import torch
from torch import Tensor

from wheelleg_gym.sim.protocol import CONTACT_HISTORY, CONTACT_THRESHOLD, RobotState, Scene


class DelayLine:
    """Joint targets as the PD law sees them. Call `set`, then `at` for each substep, then `advance`."""

    def __init__(self, scene: Scene) -> None:
        self._substeps = scene.config.substeps
        self._oldest = -(-scene.robot.actuators.max_delay // self._substeps)
        shape = scene.num_envs, len(scene.robot.model.joints)
        self._targets = torch.zeros(self._oldest + 1, 2, *shape, device=scene.device)  # newest control step first
        self._delay = torch.zeros(shape, dtype=torch.int64, device=scene.device)
        self._age = torch.zeros(scene.num_envs, 1, dtype=torch.int64, device=scene.device)  # of the episode's first

    def set(self, position: Tensor, velocity: Tensor) -> None:
        self._targets[0, 0], self._targets[0, 1] = position, velocity

    def at(self, substep: int) -> Tensor:
        """(2, robots, joints): position and velocity targets. Nothing older than the episode's first is used."""
        age = torch.minimum((self._delay + (self._substeps - 1 - substep)) // self._substeps, self._age)
        return self._targets.gather(0, age.expand(1, 2, -1, -1))[0]

    def advance(self) -> None:
        self._targets[1:] = self._targets[:-1].clone()
        self._age.add_(1).clamp_(max=self._oldest)

    def reset(self, mask: Tensor, delay: Tensor) -> None:
        self._delay.copy_(torch.where(mask[:, None], delay, self._delay))
        self._age.masked_fill_(mask[:, None], 0)

    def tensors(self) -> dict[str, Tensor]:
        """The live tensors to save and restore."""
        return {"targets": self._targets, "delay": self._delay, "target_age": self._age}


class ContactTracker:
    """Keeps the contact fields of a `RobotState`, given the links' net forces after each substep."""

    def __init__(self, scene: Scene, state: RobotState) -> None:
        self._state, self._dt = state, scene.config.dt
        self._norms = state.air_time.new_zeros(CONTACT_HISTORY, *state.air_time.shape)  # newest first

    def update(self, force_w: Tensor) -> None:
        """Record one substep's (robots, links, 3) forces. A finished phase lasted as many substeps as it was seen."""
        state = self._state
        state.contact_force_w.copy_(force_w)
        self._norms[1:] = self._norms[:-1].clone()
        self._norms[0] = state.contact_force_w.norm(dim=-1)
        state.contact_force_peak.copy_(self._norms.amax(dim=0))
        touching = self._norms[0] > CONTACT_THRESHOLD
        for ended, time, last_time in (
            (touching, state.air_time, state.last_air_time),
            (~touching, state.contact_time, state.last_contact_time),
        ):
            last_time.copy_(torch.where(ended & (time > 0), time, last_time))
            time.add_(self._dt).masked_fill_(ended, 0.0)

    def reset(self, mask: Tensor) -> None:
        state = self._state
        state.contact_force_w.masked_fill_(mask[:, None, None], 0.0)
        timers = state.air_time, state.contact_time, state.last_air_time, state.last_contact_time
        for tensor in (self._norms, state.contact_force_peak, *timers):
            tensor.masked_fill_(mask[:, None], 0.0)

    def tensors(self) -> dict[str, Tensor]:
        """The live tensors to save and restore, besides the state's own."""
        return {"contact_norms": self._norms}
