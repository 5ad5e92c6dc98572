"""What callers pass to a task, checked and turned into tensors on its device."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import torch
from torch import Tensor

from wheelleg_gym.errors import InputError
from wheelleg_gym.task.batch import Batch
from wheelleg_gym.task.faults import SANE_LIMIT


def actions(given: Tensor, like: Tensor) -> Tensor:
    if not isinstance(given, Tensor) or given.shape != like.shape:
        got = tuple(given.shape) if isinstance(given, Tensor) else type(given).__name__
        raise InputError(f"actions must be a tensor of shape {tuple(like.shape)}, not {got}")
    return given.to(like)


def mask(given: Any, batch: Batch) -> Tensor:
    if given is None:
        return batch.everyone
    chosen = torch.as_tensor(given, device=batch.device)
    if chosen.dtype != torch.bool or chosen.shape != (batch.size,):
        raise InputError(f"a mask is {batch.size} bools, one per robot, not {chosen.dtype} {tuple(chosen.shape)}")
    return chosen.clone()  # it may be one of the task's own outputs, which a reset clears


def numbers(given: Any, name: str, batch: Batch, *shape: int) -> Tensor:
    """One value of the given shape for each robot."""
    try:
        values = torch.as_tensor(given, dtype=torch.float32, device=batch.device).expand(batch.size, *shape)
    except (RuntimeError, TypeError, ValueError):
        one = f"{shape[0]} numbers" if shape else "a number"
        raise InputError(f"{name} must be {one}, or an array of shape {(batch.size, *shape)}") from None
    if not (values.abs() < SANE_LIMIT).all():
        raise InputError(f"{name} must be finite and below {SANE_LIMIT:g}")
    return values.detach().contiguous()


def command(parts: Mapping[str, Any], batch: Batch) -> Tensor:
    return torch.stack([numbers(value, name, batch) for name, value in parts.items()], dim=1)


def whole_number(given: Any, name: str, count: int) -> int:
    if not isinstance(given, Integral) or not 0 <= int(given) < count:
        raise InputError(f"{name} must be a whole number from 0 to {count - 1}, not {given!r}")
    return int(given)
