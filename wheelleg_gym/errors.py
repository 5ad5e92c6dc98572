"""The error for anything a user can put right, and how commands report it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and what would work."""


@contextmanager
def exit_on_input_error() -> Iterator[None]:
    """End a command with the error's one line instead of a traceback."""
    try:
        yield
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(2) from None
