"""The error for anything a user can put right, and how commands report it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and what would work."""


def one_line(error: Exception) -> str:
    """An exception from the user's own code, for an `InputError` to quote."""
    return f"{type(error).__name__}: {' '.join(str(error).split())}"


@contextmanager
def exit_on_input_error() -> Iterator[None]:
    """End a command with the error's one line instead of a traceback."""
    try:
        yield
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(2) from None
