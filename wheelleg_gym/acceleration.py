"""Keeping a GPU busy: replaying plain functions as CUDA graphs, and running them side by side."""

import gc
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch
import warp as wp

from wheelleg_gym.kernels import warp_stream


class Graphed[T]:
    """Calls a function without arguments: eagerly on a CPU, and as one CUDA graph on a GPU.

    Every call does the function's work exactly once. The first `warmup` calls run eagerly, so that kernels compile
    and lazy state is allocated; the next is recorded and then replayed. From then on no Python in the function runs.
    So it must keep its state in tensors that it updates in place, never wait for the GPU, and draw only from the
    default generator or from `generators`. Each replay returns the same tensors, overwritten.
    """

    def __init__(
        self,
        function: Callable[[], T],
        device: torch.device | str,
        generators: Iterable[torch.Generator] = (),
        *,
        enabled: bool = True,
        warmup: int = 2,
    ) -> None:
        self._function = function
        self._device = torch.device(device)
        self._generators = tuple(generators)
        self._warmup = warmup
        self._stream = torch.cuda.Stream(self._device) if enabled and self._device.type == "cuda" else None
        self.invalidate()

    @property
    def captured(self) -> bool:
        return self._graph is not None

    def invalidate(self) -> None:
        """Record afresh, after a Python value that the function reads has changed or a tensor was replaced."""
        self._graph: torch.cuda.CUDAGraph | None = None
        self._eager_calls = 0

    def __call__(self) -> T:
        if self._stream is None or torch.cuda.is_current_stream_capturing():  # the latter: inside another graph
            return self._function()
        if self._graph is None:
            if self._eager_calls < self._warmup:
                with _working_on(self._stream):
                    result = self._function()
                self._eager_calls += 1
                return result
            self._graph = self._record(self._stream)
        self._graph.replay()
        return self._result

    def _record(self, stream: torch.cuda.Stream) -> torch.cuda.CUDAGraph:
        inference, grad = torch.is_inference_mode_enabled(), torch.is_grad_enabled()
        # A capture makes tensors for its generators, which every replay must be able to write in any mode.
        with torch.inference_mode(False), _working_on(stream), _no_garbage_collection():
            graph = torch.cuda.CUDAGraph()
            for generator in self._generators:
                graph.register_generator_state(generator)
            with (
                torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"),  # NCCL has its own threads
                torch.inference_mode(inference),
                torch.set_grad_enabled(grad),
            ):
                self._result = self._function()
        return graph


class SideStream:
    """Work that a GPU may do at the same time as what follows it, until `join`. A CPU just does it in turn."""

    def __init__(self, device: torch.device) -> None:
        self._stream = torch.cuda.Stream(device) if device.type == "cuda" else None

    def fork(self) -> AbstractContextManager[None]:
        """Work inside this context starts after all that came before it. Keep its inputs alive until `join`."""
        if self._stream is None:
            return nullcontext()
        self._stream.wait_stream(torch.cuda.current_stream(self._stream.device))
        return torch.cuda.stream(self._stream)

    def join(self) -> None:
        if self._stream is not None:
            torch.cuda.current_stream(self._stream.device).wait_stream(self._stream)


@contextmanager
def _working_on(stream: torch.cuda.Stream) -> Iterator[None]:
    """Send torch's and Warp's work to a side stream, in order with the work before and after it."""
    outer = torch.cuda.current_stream(stream.device)
    stream.wait_stream(outer)
    try:
        with torch.cuda.stream(stream), wp.ScopedStream(warp_stream(stream), sync_enter=False):
            yield
    finally:
        outer.wait_stream(stream)


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Freeing an old graph or Warp array in the middle of a capture would break it."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
