"""A model as plain data, so that a checkpoint rebuilds its robot without the URDF."""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from wheelleg_gym.robot.model import Joint, Link, RobotModel, Shape, Visual, Wheel

_PARTS = {"links": Link, "joints": Joint, "wheels": Wheel, "shapes": Shape, "visuals": Visual}
_TUPLES = ("notes", "colour")


def model_to_dict(model: RobotModel) -> dict[str, Any]:
    return _plain(model)


def model_from_dict(data: dict[str, Any]) -> RobotModel:
    return _rebuild(RobotModel, data)


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _rebuild(cls: type, data: dict[str, Any]) -> Any:
    def restore(name: str, value: Any) -> Any:
        if name in _PARTS:
            return tuple(_rebuild(_PARTS[name], part) for part in value)
        if isinstance(value, list):
            return tuple(value) if name in _TUPLES else np.array(value, dtype=float)
        return value

    return cls(**{name: restore(name, value) for name, value in data.items()})
