"""Plain data to typed settings, with errors that name the key and what would work."""

import difflib
import reprlib
from collections.abc import Iterable, Iterator
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from wheelleg_gym.errors import InputError


def validate[S: BaseModel](cls: type[S], data: Any) -> S:
    try:
        settings = cls.model_validate(data)
    except ValidationError as error:
        # A misspelt key also shows up as a missing one; the spelling is the cause.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise InputError(" ".join(_describe(cls, data, first).split())) from None
    _check_flags(data, settings.model_dump(by_alias=True))
    return settings


def _check_flags(given: Any, parsed: Any, *keys: Any) -> None:
    """Pydantic reads true as 1, so `weight: true` would set a weight that nobody meant."""
    if isinstance(given, bool) and not isinstance(parsed, bool):
        raise InputError(f"{'.'.join(map(str, keys))}: should be a number, not {str(given).lower()}")
    if isinstance(given, dict) and isinstance(parsed, dict):
        for key in filter(parsed.__contains__, given):
            _check_flags(given[key], parsed[key], *keys, key)
    elif isinstance(given, list | tuple) and isinstance(parsed, list | tuple):
        for index, pair in enumerate(zip(given, parsed, strict=False)):
            _check_flags(*pair, *keys, index)


def check_choice(name: str, value: Any, choices: Iterable[str]) -> None:
    if value not in (choices := list(choices)):
        raise InputError(f"unknown {name} {value!r}; {suggest(str(value), choices)}")


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of an error message: the nearest choice, or else all of them."""
    choices = list(dict.fromkeys(choices))
    nearest = difflib.get_close_matches(word, choices, n=1)
    return f"did you mean {nearest[0]}?" if nearest else f"choose from {', '.join(choices)}"


def _describe(cls: type[BaseModel], data: Any, problem: ErrorDetails) -> str:
    keys = _keys_in(data, problem)
    path = ".".join(map(str, keys))
    kind, given = problem["type"], problem["input"]
    if kind == "extra_forbidden":
        tags = [part for part in problem["loc"] if part not in keys]
        known = [name for model in _models_at(cls, keys[:-1], tags) for name in model.model_fields]
        return f"unknown setting {path}" + (f"; {suggest(str(keys[-1]), known)}" if known else "")
    if kind == "missing" and isinstance(keys[-1], int):
        return f"{path.rpartition('.')[0]}: too few values in {reprlib.repr(given)}"
    if kind == "missing":
        return f"{path} is missing; give it a value, or extend a file that does"
    if kind in ("value_error", "assertion_error"):
        message = problem["msg"].partition(", ")[2]
    elif kind == "union_tag_invalid":
        context = {name: str(value).replace("'", "") for name, value in problem["ctx"].items()}
        choices = context["expected_tags"].split(", ")
        message = f"unknown {context['discriminator']} {context['tag']!r}; {suggest(context['tag'], choices)}"
    elif kind == "union_tag_not_found":
        message = f"needs the key {problem['ctx']['discriminator']}"
    elif given is None:
        message = "has no value; give it one or remove the key (is the file cut short?)"
    elif kind in ("model_type", "dict_type", "model_attributes_type"):
        known = [name for model in _models_at(cls, keys, []) for name in model.model_fields]
        message = f"is a section, not {reprlib.repr(given)}" + (f"; its keys are {', '.join(known)}" if known else "")
    elif kind in ("tuple_type", "list_type"):
        message = f"should be a list such as [a, b], not {reprlib.repr(given)}"
    else:
        message = f"{problem['msg'].removeprefix('Input ')} (got {reprlib.repr(given)})"
    return f"{path}: {message}" if path else message


def _keys_in(data: Any, problem: ErrorDetails) -> list[Any]:
    """The error's location as the user wrote it, without the labels that pydantic adds for unions."""
    keys = []
    for part in problem["loc"]:
        if (isinstance(data, dict) and part in data) or (isinstance(data, list | tuple) and part in range(len(data))):
            data = data[part]  # type: ignore[index]
            keys.append(part)
    if problem["type"] in ("missing", "extra_forbidden") and keys[-1:] != [problem["loc"][-1]]:
        keys.append(problem["loc"][-1])
    return keys


def _models_at(cls: type[BaseModel], keys: list[Any], tags: list[Any]) -> list[type[BaseModel]]:
    """The settings classes that a key may hold; of a union's members, those that `tags` name if any."""
    annotations: list[Any] = [cls]
    for key in keys:
        annotations = [child for outer in annotations for member in _members(outer) for child in _inside(member, key)]
    models = [member for annotation in annotations for member in _members(annotation) if _is_model(member)]
    tagged = [
        model
        for model in models
        if model.__name__ in tags
        or any(tag in get_args(field.annotation) for field in model.model_fields.values() for tag in tags)
    ]
    return tagged or models


def _members(annotation: Any) -> Iterator[Any]:
    """An annotation's alternatives, with `Annotated` and unions taken apart."""
    if get_origin(annotation) in (None, dict, list, tuple):
        yield annotation
    else:
        for argument in get_args(annotation):
            yield from _members(argument)


def _inside(annotation: Any, key: Any) -> tuple[Any, ...]:
    if _is_model(annotation):
        field = annotation.model_fields.get(key)
        return (field.annotation,) if field else ()
    return get_args(annotation)


def _is_model(annotation: Any) -> bool:
    return get_origin(annotation) is None and isinstance(annotation, type) and issubclass(annotation, BaseModel)
