"""For a few robots on a CPU, what a CUDA graph is for many on a GPU.

With small tensors the time goes on Python, allocation, slicing and wrapping numbers, not on arithmetic. So a function
is recorded once as a flat list of PyTorch calls that write into the tensors of that first run. Slices of those stay
valid and drop out of the list.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

_OPERATORS = {"__invert__": "bitwise_not", "__and__": "bitwise_and", "__or__": "bitwise_or", "__xor__": "bitwise_xor"}
_TAKES_A_NUMBER = {"add", "add_", "sub", "mul", "div", "lt", "le", "gt", "ge"}
_READS_A_VALUE = {"item", "tolist", "numpy", "nonzero", "__bool__", "__int__", "__float__"}


class Recording(TorchFunctionMode):
    """Records the calls made while it is entered. They may branch on no tensor's value, except inside `call_live`."""

    def __init__(self) -> None:
        super().__init__()
        self._calls: list[Callable[[], object]] = []
        self._paused = False

    def replay(self) -> None:
        for call in self._calls:
            call()

    def call_live(self, function: Callable[[], None]) -> None:
        """Call a function now and at this point of every replay. It must leave its results in existing tensors."""
        self._calls.append(function)
        self._paused = True
        try:
            function()
        finally:
            self._paused = False

    def __torch_function__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        result = func(*args, **kwargs)
        if self._paused:
            return result
        name = func.__name__
        if name in _READS_A_VALUE:
            raise RuntimeError(f"{name} reads a tensor's value, which a replay would not notice changing")
        if name in _TAKES_A_NUMBER and _fits(args[-1], args[0]):
            args = (*args[:-1], torch.tensor(args[-1], dtype=args[0].dtype))
        if name == "__setitem__" or "out" in kwargs or (name.endswith("_") and not name.endswith("__")):
            self._calls.append(partial(func, *args, **kwargs))
        elif isinstance(result, Tensor) and not _is_view(result, args):
            self._calls.append(_writing_into(result, func, args, kwargs))
        elif isinstance(result, tuple) and not all(_is_view(part, args) for part in result if isinstance(part, Tensor)):
            raise RuntimeError(f"{name} makes several new tensors, which cannot be recorded")
        return result


def _fits(number: Any, tensor: Tensor) -> bool:
    """Whether the number would be converted to the tensor's type anyway."""
    if type(number) is int:
        return tensor.dtype != torch.bool
    return type(number) is float and tensor.is_floating_point()


def _is_view(result: Tensor, args: Sequence[Any]) -> bool:
    memory = result.untyped_storage().data_ptr()
    return any(isinstance(arg, Tensor) and arg.untyped_storage().data_ptr() == memory for arg in args)


def _writing_into(result: Tensor, func: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Callable[[], object]:
    """The fastest call that computes the result again, in place."""
    if func.__name__ in ("float", "long"):
        return partial(result.copy_, args[0])
    if func is torch.stack and len(args) == 1:  # it would make these views on every call
        func, args = torch.cat, ([part.unsqueeze(kwargs.get("dim", 0)) for part in args[0]],)
    function = getattr(torch, _OPERATORS.get(func.__name__, func.__name__), func)
    call = partial(function, *args, **kwargs, out=result)
    with suppress(TypeError):  # not every function takes `out`
        if call() is result:  # and an operator says so by returning NotImplemented
            return call
    return lambda: result.copy_(func(*args, **kwargs))
