"""Choosing joints and links by pattern."""

import re
from collections.abc import Iterable, Mapping, Sequence

from wheelleg_gym.errors import InputError


def match_names(patterns: Iterable[str], names: Sequence[str], setting: str) -> list[int]:
    """Indices into `names`, pattern by pattern and alphabetical within each, so a file's own order never matters."""
    chosen: list[int] = []
    for pattern in patterns:
        try:
            found = [pattern] if pattern in names else sorted(filter(re.compile(pattern).fullmatch, names))
        except re.error as error:
            raise InputError(f"{setting}: {pattern!r} is no regular expression ({error}); '.*' is any text") from None
        if not found:
            raise InputError(f"{setting}: {pattern!r} matches none of {', '.join(names)}")
        chosen += map(names.index, found)
    return list(dict.fromkeys(chosen))


def match_values(values: Mapping[str, float], names: Sequence[str], setting: str) -> dict[int, float]:
    """The value for each matched name's index. A later pattern wins."""
    return {index: value for pattern, value in values.items() for index in match_names([pattern], names, setting)}
