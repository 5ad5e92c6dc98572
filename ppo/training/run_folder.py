"""A run's folder: claimed by one run alone, and written without holding up the training."""

import itertools
import json
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import BaseModel

from ppo.checkpoint import Checkpoint
from ppo.references import LOG_ROOT, checkpoint_path, latest_checkpoint
from ppo.training.events import EventLog
from wheelleg_gym.config.loader import dump_settings
from wheelleg_gym.errors import InputError
from wheelleg_gym.files import write_atomically


class RunFolder:
    def __init__(self, path: Path, events: EventLog, writer: ThreadPoolExecutor) -> None:
        self.path, self.events = path, events
        self._writer = writer
        self._saving: Future[None] | None = None

    def write_settings(self, task: BaseModel, agent: BaseModel) -> None:
        for name, settings in {"env": task, "agent": agent}.items():
            write_atomically(self.path / "params" / f"{name}.yaml", dump_settings(settings).encode())

    def write_summary(self, summary: Mapping[str, Any]) -> None:
        write_atomically(self.path / "summary.json", json.dumps(summary, indent=2).encode() + b"\n")

    def save(self, checkpoint: Checkpoint) -> None:
        """Start to write a checkpoint whose tensors nothing else changes."""
        self.finish_saving()
        path = checkpoint_path(self.path, checkpoint.iteration)
        self._saving = self._writer.submit(lambda: write_atomically(path, checkpoint.to_bytes()))

    def finish_saving(self, wait: bool = True) -> None:
        """Raise the error of a save that failed."""
        if self._saving and (wait or self._saving.done()):
            saving, self._saving = self._saving, None
            saving.result()


def check_unused(log_dir: Path, source: Path | None, iteration: int) -> None:
    """A folder that holds a run can only be continued, and only from its latest checkpoint."""
    if log_dir.exists() and not log_dir.is_dir():
        raise InputError(f"{log_dir} is a file; give --log_dir a folder")
    latest = latest_checkpoint(log_dir)
    if latest and not (source and source.samefile(latest)):
        raise InputError(
            f"{log_dir} already holds a run, up to {latest.name}; "
            "continue it with --resume and no other checkpoint, or choose another --log_dir"
        )
    if latest and latest != checkpoint_path(log_dir, iteration):
        raise InputError(f"{log_dir} is not a run of ppo.train; give it as --load_run, and another --log_dir")


@contextmanager
def open_run_folder(log_dir: Path | None, task_name: str, source: Path | None, iteration: int) -> Iterator[RunFolder]:
    try:
        path = log_dir or _make_dated_folder(LOG_ROOT / task_name)
        path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(path / ".lock")  # the system releases it when a process is killed
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"another run is writing to {path}; choose another --log_dir") from None
    except OSError as error:
        raise InputError(f"cannot write to {log_dir or LOG_ROOT}: {error.strerror}; choose another --log_dir") from None
    try:
        check_unused(path, source, iteration)
        with closing(EventLog(path, iteration)) as events, ThreadPoolExecutor(1) as writer:
            yield RunFolder(path, events, writer)
    finally:
        lock.release()


def _make_dated_folder(parent: Path) -> Path:
    stamp = time.strftime("%Y-%m-%d_%H-%M-%S")
    parent.mkdir(parents=True, exist_ok=True)
    attempts = itertools.count(2)
    path = parent / stamp
    while True:
        try:
            path.mkdir()  # atomic: of two runs in one second, only one gets this name
            return path
        except FileExistsError:
            path = parent / f"{stamp}_{next(attempts)}"
