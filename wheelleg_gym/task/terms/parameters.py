"""A term's parameters: checked against its function's signature, with names resolved to indices at build time."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal, get_type_hints

from pydantic import ConfigDict, Field, PydanticUserError, TypeAdapter, ValidationError

from wheelleg_gym.config.validation import suggest
from wheelleg_gym.errors import InputError
from wheelleg_gym.task.layout import Layout


@dataclass(frozen=True)
class _Selection:
    """Marks a parameter that is written as names and reaches the function as indices."""

    written_as: Any
    hint: str
    resolve: Callable[[Layout, Any, str], Any]


_Patterns = Annotated[tuple[str, ...], Field(min_length=1)]
_Pairing = Literal["diagonal", "left_right"]

Joints = Annotated[Any, _Selection(str | _Patterns, "legs, wheels, all or a list of patterns", Layout.joints)]
Links = Annotated[Any, _Selection(str | _Patterns, "base, wheels, non_wheels, all or a list of patterns", Layout.links)]
JointPairs = Annotated[
    Any,
    _Selection(_Pairing | tuple[tuple[str, str], ...], "diagonal, left_right or a list of pairs", Layout.joint_pairs),
]
JointGroups = Annotated[
    Any,
    _Selection(
        Literal["actuators"] | Annotated[tuple[_Patterns, ...], Field(min_length=1)],
        "actuators or a list of lists of patterns",
        Layout.joint_groups,
    ),
]
WheelPartners = Annotated[Any, _Selection(_Pairing, "diagonal or left_right", Layout.wheel_partners)]


def check_parameters(
    function: Callable[..., Any], given: Mapping[str, Any], setting: str, other_keys: Iterable[str]
) -> dict[str, Any]:
    """Every parameter's value, defaults included, converted to its annotated type."""
    declared = _declared(function)
    for name in given:
        if name not in declared:
            raise InputError(f"unknown setting {setting}.{name}; {suggest(name, [*declared, *other_keys])}")
    values = {}
    for name, (annotation, default) in declared.items():
        if name not in given and default is inspect.Parameter.empty:
            raise InputError(f"{setting}.{name} is missing; give it a value")
        selection = _selection(annotation)
        if name not in given and selection is None:
            values[name] = default
            continue
        value = given.get(name, default)
        try:
            values[name] = _adapter(selection.written_as if selection else annotation).validate_python(value)
        except ValidationError as error:
            problem = f"should be {selection.hint}" if selection else error.errors()[0]["msg"].removeprefix("Input ")
            raise InputError(f"{setting}.{name}: {problem} (got {value!r})") from None
        except PydanticUserError:
            raise InputError(f"{setting}.{name}: YAML cannot give a {annotation}; use a number, text or list") from None
    return values


def resolve_selections(
    function: Callable[..., Any], checked: Mapping[str, Any], layout: Layout, setting: str
) -> dict[str, Any]:
    """The keyword arguments to call the function with."""
    values = dict(checked)
    for name, (annotation, _) in _declared(function).items():
        if selection := _selection(annotation):
            values[name] = selection.resolve(layout, values[name], f"{setting}.{name}")
    return values


def _declared(function: Callable[..., Any]) -> dict[str, tuple[Any, Any]]:
    """The annotation and default of each parameter after the signals."""
    try:
        hints = get_type_hints(function, include_extras=True)
    except NameError as error:
        raise InputError(f"the annotations of {function.__name__} cannot be read: {error}; import it") from None
    except TypeError:  # a callable object, which has no annotations of its own
        hints = {}
    return {
        parameter.name: (hints.get(parameter.name, Any), parameter.default)
        for parameter in list(inspect.signature(function).parameters.values())[1:]
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }


def _selection(annotation: Any) -> _Selection | None:
    return next((mark for mark in getattr(annotation, "__metadata__", ()) if isinstance(mark, _Selection)), None)


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation, config=ConfigDict(allow_inf_nan=False))
