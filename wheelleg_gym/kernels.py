"""Launching Warp kernels on PyTorch's tensors: on its current CUDA stream, or on all of a CPU's cores."""

import functools
import os
import signal
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import torch
import warp as wp

wp.config.log_level = max(wp.config.log_level, wp.LOG_WARNING)

_CPU_FLAGS = (
    "-march=native -vectorize-loops -vectorize-slp",
    # Arithmetic may be fused and reordered. Fast maths would also assume that nothing is NaN.
    "-ffp-contract=fast -mreassociate -freciprocal-math -fno-signed-zeros",
    # Inlines every Warp function, which saves the physics an eighth. Warp 1.17 has no `func(inline=True)`.
    "-Dstatic=static/**/__attribute__((always_inline)) -w",
)
FAST_CPU_OPTIONS = {"enable_backward": False, "optimization_level": 3, "cpu_compiler_flags": " ".join(_CPU_FLAGS)}
SMALLEST_CPU_SLICE = 16  # robots; fewer do not pay for waking a thread
SLICES_PER_THREAD = 4  # so that a thread that is held up does not hold up the rest


@functools.cache
def start_warp() -> None:
    """Warp's native code warns of a missing CUDA driver, past every setting. On a CPU that is no news."""
    with tempfile.TemporaryFile() as printed, os.fdopen(os.dup(2), "wb") as stderr:
        os.dup2(printed.fileno(), 2)
        try:
            wp.init()
        finally:
            os.dup2(stderr.fileno(), 2)
            printed.seek(0)
            stderr.writelines(line for line in printed if b"load the NVIDIA CUDA driver" not in line)


def as_warp(tensor: torch.Tensor, dtype: Any = None) -> wp.array:
    """A view of the tensor, whose trailing dimensions make up `dtype`."""
    start_warp()
    return wp.from_torch(tensor, dtype=dtype, requires_grad=False)


def fill_struct(struct: Any, **values: Any) -> Any:
    """An instance of a Warp struct. Tensors are viewed as the arrays that their fields declare."""
    instance = struct()
    for name, value in values.items():
        is_tensor = isinstance(value, torch.Tensor)
        setattr(instance, name, as_warp(value, struct.vars[name].type.dtype) if is_tensor else value)
    return instance


@functools.cache
def _thread_pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix="wheelleg")


@functools.cache
def warp_stream(stream: torch.cuda.Stream) -> wp.Stream:
    """Warp's handle on a torch stream. There is one for each, because dropping a handle unregisters the stream."""
    wp.init()
    return wp.stream_from_torch(stream)


def _current_stream(device: torch.device) -> wp.Stream | None:
    return warp_stream(torch.cuda.current_stream(device)) if device.type == "cuda" else None


def launch(kernel: wp.Kernel, dim: int | tuple[int, ...], arguments: Sequence[Any], device: torch.device) -> None:
    """Run a light kernel whose arguments change from call to call."""
    wp.launch(kernel, dim, arguments, device=str(device), stream=_current_stream(device))


_compiling: dict[tuple[wp.Kernel, torch.device], Future[object]] = {}


def compile_in_background(kernel: wp.Kernel, device: torch.device, block: int) -> None:
    """For a `BatchLaunch` to come. CUDA's compiler takes seconds and releases the GIL, so other work goes on."""
    if (kernel, device) not in _compiling:
        _compiling[kernel, device] = _thread_pool(2).submit(kernel.module.load, str(device), block)


def _renew_signal_handlers() -> None:
    """CUDA 12's compiler puts back the signal handlers that it found, and so drops any that were set while it ran."""
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            if (handler := signal.getsignal(number)) is not None:
                signal.signal(number, handler)


class BatchLaunch:
    """A kernel bound to its arguments once, to be run over all robots many times.

    The kernel's first parameter is the index of a slice's first robot, and `grid` gives the threads for its robots.
    Warp runs a CPU launch on one thread but releases the GIL, so the slices run side by side.
    """

    def __init__(
        self,
        kernel: wp.Kernel,
        arguments: Sequence[Any],
        num_envs: int,
        device: torch.device,
        grid: Callable[[int], int | tuple[int, ...]] = int,
        block: int = 256,
    ) -> None:
        self._kernel, self._device, self._grid, self._block = kernel, device, grid, block
        self._arguments = arguments  # a recorded launch holds only pointers
        self._threads = torch.get_num_threads() if device.type == "cpu" else 1
        slices = min(self._threads * SLICES_PER_THREAD, num_envs // SMALLEST_CPU_SLICE) if self._threads > 1 else 1
        slices = max(slices, 1)
        self._bounds = list(pairwise(num_envs * index // slices for index in range(slices + 1)))

    @functools.cached_property
    def _slices(self) -> list[wp.Launch]:
        """Bound at the first call, so that nothing waits for `compile_in_background` before it must."""
        if compiling := _compiling.pop((self._kernel, self._device), None):
            compiling.result()
            _renew_signal_handlers()
        bind = functools.partial(wp.launch, device=str(self._device), block_dim=self._block, record_cmd=True)
        return [bind(self._kernel, self._grid(end - first), [first, *self._arguments]) for first, end in self._bounds]

    def __call__(self) -> None:
        if len(self._slices) == 1:
            self._slices[0].launch(_current_stream(self._device))
        else:
            list(_thread_pool(self._threads).map(wp.Launch.launch, self._slices))
