"""Compiling the task's PyTorch stretches, and telling the user which of their terms stand in the way."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch

from wheelleg_gym.task.signals import Signals, Sources
from wheelleg_gym.task.terms.term import Term


class SlowTermWarning(UserWarning):
    """A custom term runs, but keeps the task off its fastest path."""


def warn_of_uncapturable(terms: Sequence[Term]) -> None:
    for term in terms:
        if term.capture_obstacle:
            message = f"{term.setting} cannot be captured in a CUDA graph, so steps are slower: {term.capture_obstacle}"
            warnings.warn(message, SlowTermWarning, stacklevel=2)


def compile_method(
    method: Any, terms: Sequence[Term], sources: Sources, options: Mapping[str, Any]
) -> Callable[..., None]:
    """Compile a bound method as one graph, unless it calls a term that cannot be traced."""
    untraceable = [term for term in terms if term.is_custom and not _traces(term, sources)]
    for term in untraceable:
        cause = term.capture_obstacle or "torch.compile(fullgraph=True) refuses it"
        warnings.warn(f"{term.setting} cannot be compiled, so steps are slower: {cause}", SlowTermWarning, stacklevel=1)
    if untraceable:
        return torch.no_grad()(method)
    return torch.no_grad()(partial(_compile_copy(method.__func__, **options), method.__self__))


def _traces(term: Term, sources: Sources) -> bool:
    if term.capture_obstacle:
        return False
    try:
        _compile_copy(_call, backend="eager")(term, sources)
    except Exception:  # the function has already run eagerly, so what failed is the tracer
        return False
    return True


def _call(term: Term, sources: Sources) -> torch.Tensor:
    return term(Signals(sources))


def _compile_copy(function: Any, **options: Any) -> Callable[..., Any]:
    """Compilations are counted per code object and refused past a few, so each task compiles a copy of its own."""
    copy = type(function)(function.__code__.replace(), function.__globals__, function.__name__)
    return torch.compile(copy, fullgraph=True, dynamic=False, **options)
