"""The TensorBoard log. One record holds a whole iteration, which costs far less than one for each tag."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from wheelleg_gym.files import reporting_write_errors


class EventLog:
    def __init__(self, folder: Path, iteration: int) -> None:
        """Start a file that continues after `iteration`."""
        self._path = folder / f"events.out.tfevents.{time.time():.6f}.{os.getpid()}"
        with reporting_write_errors(self._path):
            self._records = RecordWriter(self._path.open("xb"))
        self._append(file_version="brain.Event:2")
        # Readers then drop what a killed run logged after its last checkpoint.
        self._append(step=iteration + 1, session_log=SessionLog(status=SessionLog.START))

    def write(self, iteration: int, scalars: Mapping[str, float]) -> None:
        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in scalars.items()]
        self._append(step=iteration, summary=Summary(value=values))

    def close(self) -> None:
        with suppress(OSError):  # every record is flushed, so this can only repeat an error already raised
            self._records.close()

    def _append(self, **fields: Any) -> None:
        with reporting_write_errors(self._path):
            self._records.write(Event(wall_time=time.time(), **fields).SerializeToString())
            self._records.flush()
