"""Writing files so that a kill or a full disk leaves the old file or the new one, never a part."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wheelleg_gym.errors import InputError


@contextmanager
def reporting_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; choose a writable place with free space") from None


def write_atomically(path: Path, content: bytes) -> None:
    with reporting_write_errors(path):
        if _is_stream(path):
            sys.stdout.flush()
            descriptor = _own_output(path)
            with open(descriptor or path, "wb", closefd=not descriptor) as stream:
                stream.write(content)
            return
        target = Path(os.path.realpath(path))  # a link stays a link
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{target.name}.partial")
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def check_writable(path: Path) -> None:
    """Refuse an output file before the work that fills it."""
    folder = next(parent for parent in Path(os.path.realpath(path)).parents if parent.exists())
    if path.is_dir():
        raise InputError(f"{path} is a folder; give the name of a file")
    if not _is_stream(path) and not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"cannot write {path}: {folder} is not a writable folder; choose another place")


def _is_stream(path: Path) -> bool:
    """Such as /dev/stdout or /dev/null, which must be written to and never replaced."""
    return path.is_char_device() or path.is_fifo() or _own_output(path) is not None


def _own_output(path: Path) -> int | None:
    """The descriptor of standard output or error, if the shell has sent it to this file."""
    for descriptor in (1, 2):
        with suppress(OSError):  # a new file, or a closed descriptor
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None
