"""Clocks and memory gauges that know about GPUs."""

import gc
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import psutil
import torch
import warp as wp
from filelock import FileLock, Timeout

from benchmarks.trial import Trial
from wheelleg_gym.resources import choose_device


def report_stage(trial: Trial, stage: str) -> None:
    print(f"{trial.case} at {time.time() - trial.launched:.0f} s: {stage}", file=sys.stderr, flush=True)


def synchronize(trial: Trial) -> None:
    """Wait for every stream of the device, Warp's too."""
    if (device := choose_device(trial.device)).type == "cuda":
        torch.cuda.synchronize(device)


@contextmanager
def alone(trial: Trial) -> Iterator[None]:
    """Keep other trials from timing. Long work on the device belongs in here too, or it would slow theirs."""
    lock = FileLock(trial.lock)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        report_stage(trial, f"waiting for {trial.lock}")
        lock.acquire()
    try:
        yield
        synchronize(trial)
    finally:
        lock.release()


def seconds_of(trial: Trial, work: Callable[[], object]) -> float:
    synchronize(trial)
    began = time.perf_counter()
    work()
    synchronize(trial)
    return time.perf_counter() - began


def median_seconds(trial: Trial, work: Callable[[], object], rewind: Callable[[], object] = lambda: None) -> float:
    """Repeat the work for the trial's time, and at least once. `rewind` runs before each, off the clock."""
    times: list[float] = []
    with alone(trial):
        deadline = time.perf_counter() + trial.seconds
        while not times or time.perf_counter() < deadline:
            rewind()
            times.append(seconds_of(trial, work))
    return statistics.median(times)


def bytes_held(device: torch.device) -> int:
    """By this process: resident on a CPU; on a GPU, PyTorch's memory with its graphs', and the peak of Warp's."""
    gc.collect()
    if device.type == "cpu":
        return psutil.Process().memory_info().rss
    torch.cuda.empty_cache()
    wp.init()
    pooled = wp.get_mempool_used_mem_high(str(device)) if wp.is_mempool_supported(str(device)) else 0
    return torch.cuda.memory_reserved(device) + pooled
