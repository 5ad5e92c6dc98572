"""Conditions that end an episode."""

import math
from typing import Annotated

from pydantic import Field
from torch import Tensor

from wheelleg_gym.sim.protocol import CONTACT_THRESHOLD
from wheelleg_gym.task.signals import Signals
from wheelleg_gym.task.terms.parameters import Links


def time_out(s: Signals) -> Tensor:
    return s.episode_length >= s.sources.max_episode_length


def terrain_out_of_bounds(s: Signals, buffer: float = 3.0) -> Tensor:
    """Within `buffer` of the edge of the whole map, border included."""
    return (s.state.root_pos_w[:, :2].abs() + buffer > s.sources.map_half_extent).any(1)


def bad_orientation_2(s: Signals, limit_angle: Annotated[float, Field(gt=0, le=math.pi)] = 0.9) -> Tensor:
    return s.uprightness < math.cos(limit_angle)


def illegal_contact(s: Signals, links: Links = "base", threshold: float = CONTACT_THRESHOLD) -> Tensor:
    return (s.state.contact_force_peak[:, links] > threshold).any(1)
