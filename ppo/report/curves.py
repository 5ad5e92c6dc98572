"""Learning curves from a run's TensorBoard events."""

import struct
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from google.protobuf.message import DecodeError
from tensorboard.compat.proto.event_pb2 import Event, SessionLog

MOST_POINTS = 200
_HEADER, _FOOTER = struct.Struct("<Q4x"), 4  # a record's length and checksums


def read_curves(folder: Path, last_iteration: int) -> dict[str, np.ndarray]:
    """Each tag's (2, points) iterations and values, averaged over equal stretches in a long run."""
    iterations: dict[int, list[Event]] = {}
    for path in sorted(folder.glob("events.out.tfevents.*")):
        for event in _events(path):
            if event.session_log.status == SessionLog.START:  # a resumed run replaces what a killed one logged
                iterations = {step: events for step, events in iterations.items() if step < event.step}
            elif event.step <= last_iteration:
                iterations.setdefault(event.step, []).append(event)
    points = defaultdict(list)
    for step, events in sorted(iterations.items()):
        for value in (value for event in events for value in event.summary.value):
            points[value.tag].append((step, value.simple_value))
    return {tag: _thinned(np.array(pairs)) for tag, pairs in points.items()}


def _events(path: Path) -> Iterator[Event]:
    """Up to the first broken record. TensorBoard's own reader checks sums in Python, at seconds a megabyte."""
    content, start = path.read_bytes(), 0
    while (body := start + _HEADER.size) <= len(content):
        end = body + _HEADER.unpack_from(content, start)[0]
        if end + _FOOTER > len(content):
            return
        try:
            yield Event.FromString(content[body:end])
        except DecodeError:
            return
        start = end + _FOOTER


def _thinned(points: np.ndarray) -> np.ndarray:
    starts = np.unique(np.arange(MOST_POINTS) * len(points) // MOST_POINTS)
    return np.add.reduceat(points, starts).T / np.diff(starts, append=len(points))
