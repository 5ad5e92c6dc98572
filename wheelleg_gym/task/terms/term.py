"""A configured term, ready to call, and the checks that a user's own function goes through."""

import traceback
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from wheelleg_gym.errors import InputError, one_line
from wheelleg_gym.task.signals import Signals, Sources
from wheelleg_gym.task.terms.config import CriticTermConfig, TermConfig, TerminationConfig
from wheelleg_gym.task.terms.parameters import resolve_selections


class Term:
    def __init__(self, section: str, name: str, config: TermConfig, sources: Sources) -> None:
        self.name = name
        self.setting = f"{section}.{name}"
        self.is_custom, self._reference = config.is_custom, config.function
        self.function, self.parameters = config.load(name, section)
        self.arguments = resolve_selections(self.function, self.parameters, sources.layout, self.setting)
        self.size = 1
        self.capture_obstacle: str | None = None  # why a CUDA graph cannot record it
        if self.is_custom:
            self._try_out(config, sources)
        elif isinstance(config, CriticTermConfig):
            self.size = self(Signals(sources)).shape[1]

    def __call__(self, signals: Signals) -> Tensor:
        try:
            return self.function(signals, **self.arguments)
        except Exception as error:
            if not self.is_custom or isinstance(error, torch.OutOfMemoryError):
                raise
            raise InputError(f"{self.setting}: {self._reference} raised {one_line(error)}{_place(error)}") from error

    def _try_out(self, config: TermConfig, sources: Sources) -> None:
        obstacles: list[str] = []
        signals, writes = Signals(sources), _Writes()
        with _HostReads(obstacles), _UnrecordableOps(obstacles), writes:
            value = self(signals)
        self.capture_obstacle = next(iter(obstacles), None)
        for name, shared in (vars(sources) | vars(sources.state) | vars(sources.layout) | vars(signals)).items():
            if isinstance(shared, Tensor) and writes.changed(shared):
                raise InputError(
                    f"{self.setting}: {config.function} changes {name} in place, which the rest of the task reads; "
                    "write x = x * y rather than x *= y, or clone it first"
                )

        robots, device = len(sources.command), sources.command.device
        is_observation, is_flag = isinstance(config, CriticTermConfig), isinstance(config, TerminationConfig)
        if not (
            isinstance(value, Tensor)
            and value.dim() == (2 if is_observation else 1)
            and len(value) == robots
            and value.device == device
            and (value.dtype == torch.bool or not is_flag)
        ):
            wanted = f"{'bool ' if is_flag else ''}tensor of shape ({robots},{' size' if is_observation else ''})"
            got = f"{value.dtype} {tuple(value.shape)} on {value.device}" if isinstance(value, Tensor) else type(value)
            raise InputError(f"{self.setting}: {config.function} must return a {wanted} on {device}, not {got}")
        self.size = value[0].numel()


def _place(error: Exception) -> str:
    """The line of the user's function that an error came through."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    return f" ({frames[0].filename}, line {frames[0].lineno})" if frames else ""


class _Writes(TorchDispatchMode):
    """Notes the tensors that operators change in place."""

    def __init__(self) -> None:
        super().__init__()
        self._targets: list[Tensor] = []  # kept alive, so that no other tensor takes their memory

    def changed(self, tensor: Tensor) -> bool:
        memory = tensor.untyped_storage().data_ptr()
        return bool(memory) and any(target.untyped_storage().data_ptr() == memory for target in self._targets)

    def __torch_dispatch__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if func._schema.is_mutable and isinstance(result, Tensor) and torch.Tag.inplace_view not in func.tags:
            self._targets.append(result)
        return result


class _HostReads(TorchFunctionMode):
    """Notes calls that would copy to the host. On a CPU they reach no operator."""

    def __init__(self, obstacles: list[str]) -> None:
        super().__init__()
        self.obstacles = obstacles

    def __torch_function__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        if (name := getattr(func, "__name__", "")) in ("cpu", "numpy", "tolist", "__array__"):
            self.obstacles.append(f"it copies a tensor to the host ({name})")
        return func(*args, **(kwargs or {}))


class _UnrecordableOps(TorchDispatchMode):
    def __init__(self, obstacles: list[str]) -> None:
        super().__init__()
        self.obstacles = obstacles

    def __torch_dispatch__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        sized_by_data = torch.Tag.dynamic_output_shape in func.tags
        if func is torch.ops.aten.index.Tensor:
            sized_by_data = any(index is not None and index.dtype == torch.bool for index in args[1])
        if sized_by_data:
            self.obstacles.append(f"it makes a tensor whose shape depends on the data ({func})")
        elif torch.Tag.data_dependent_output in func.tags:
            self.obstacles.append("it reads a tensor's value in Python")
        elif func is torch.ops.aten.lift_fresh.default and (result.dim() > 0 or result.is_cuda):
            self.obstacles.append("it makes a tensor or an index from Python data on each call")
        return result
