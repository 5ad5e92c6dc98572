"""Running the plain PyTorch stretches of a step: eagerly, replayed or compiled."""

import warnings
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

import torch
from torch import Tensor

from wheelleg_gym.compilation import Backend, Compiled
from wheelleg_gym.errors import one_line
from wheelleg_gym.task.batch import Batch
from wheelleg_gym.task.replay import Recording
from wheelleg_gym.task.signals import Signals, Sources
from wheelleg_gym.task.terms.term import Term

MAX_REPLAYED_ROBOTS = 1024  # above this the arithmetic takes the time, and a recording would only hold memory


class SlowTermWarning(UserWarning):
    """A custom term runs, but keeps the task off its fastest path."""


def warn_of_uncapturable(terms: Sequence[Term]) -> None:
    for term in terms:
        if term.capture_obstacle:
            message = f"{term.setting} cannot be captured in a CUDA graph, so steps are slower: {term.capture_obstacle}"
            warnings.warn(message, SlowTermWarning, stacklevel=2)


class Stretch:
    """A method that changes the task's tensors in place, and runs by the fastest means that its terms allow."""

    def __init__(self, method: Any, terms: Sequence[Term], batch: Batch) -> None:
        self._method, self._batch = method, batch
        self._custom = [term for term in terms if term.is_custom]
        self._compiled: Compiled[None] | None = None
        self._recording: Recording | None = None
        self._recorded_inputs: list[Tensor] = []

    def __call__(self, *inputs: Tensor) -> None:
        if compiled := self._bind_compiled(inputs):
            compiled()
            return
        with torch.inference_mode():
            if self._batch.fixed_shapes or self._batch.size > MAX_REPLAYED_ROBOTS or self._custom:
                self._method(*inputs)
            elif self._recording is None:
                self._record(inputs)
            else:
                for recorded, given in zip(self._recorded_inputs, inputs, strict=True):
                    recorded.copy_(given)
                self._recording.replay()

    def compile(self, sources: Sources, backend: Backend) -> None:
        """Compile as one graph, unless a term cannot be traced."""
        untraceable = [term for term in self._custom if not _traces(term, sources)]
        for term in untraceable:
            _warn_of_uncompilable([term], term.capture_obstacle or "torch.compile(fullgraph=True) refuses it")
        if not untraceable:
            self._compiled = Compiled(self._method, backend)

    def _bind_compiled(self, inputs: Sequence[Tensor]) -> Callable[[], None] | None:
        """A custom term that passed the tracer's check can still defeat the compiler. The stretch then runs eagerly."""
        if self._compiled is None:
            return None
        try:
            with torch.no_grad():
                return self._compiled.bind(*inputs)
        except Exception as error:
            if not self._custom:
                raise
            _warn_of_uncompilable(self._custom, one_line(error))
            self._compiled = None
            return None

    def _record(self, inputs: Sequence[Tensor]) -> None:
        self._recorded_inputs = [given.clone() for given in inputs]
        self._batch.recording = recording = Recording()
        try:
            with recording:
                self._method(*self._recorded_inputs)
        finally:
            self._batch.recording = None
        self._recording = recording


def _warn_of_uncompilable(suspects: Sequence[Term], cause: str) -> None:
    settings = " or ".join(term.setting for term in suspects)
    warnings.warn(f"{settings} cannot be compiled, so steps are slower: {cause}", SlowTermWarning, stacklevel=1)


def _traces(term: Term, sources: Sources) -> bool:
    """By `torch.compile`'s stricter tracer, which also notices calls that a trace of PyTorch's operators would miss."""
    if term.capture_obstacle:
        return False
    # Compilations are counted per code object and refused past a few, so each term gets a copy of its own.
    call = FunctionType(_call.__code__.replace(), globals())
    try:
        torch.compile(call, fullgraph=True, dynamic=False, backend="eager")(term, sources)
    except Exception:  # the function has already run eagerly, so what failed is the tracer
        return False
    return True


def _call(term: Term, sources: Sources) -> Tensor:
    return term(Signals(sources))
