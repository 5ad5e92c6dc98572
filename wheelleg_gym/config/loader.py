"""Settings from files that extend one another, and from dotted overrides."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from wheelleg_gym.config.extensions import note_modules_beside
from wheelleg_gym.config.validation import suggest, validate
from wheelleg_gym.config.yaml_text import format_yaml, parse_yaml, read_yaml
from wheelleg_gym.errors import InputError
from wheelleg_gym.registry import CONFIG_FOLDER, task_files

MAX_FILES = 64
PATH_SUFFIXES = (".urdf", ".xacro", ".npy", ".yaml", ".yml")

Overrides = Mapping[str, Any]


def load_settings[S: BaseModel](cls: type[S], path: str | Path, overrides: Overrides | None = None) -> S:
    """Read a file, given by path, task id or packaged name such as `agents/quick`, and apply the overrides."""
    data = _apply_file({}, find_file(path), (), [])
    return validate(cls, _apply_overrides(data, overrides or {}))


def with_overrides[S: BaseModel](settings: S, overrides: Overrides | None) -> S:
    return validate(type(settings), _apply_overrides(to_plain(settings), overrides)) if overrides else settings


def parse_overrides(arguments: Iterable[str]) -> dict[str, Any]:
    """Command-line words such as `rewards.roll_l2.weight=-1`. Values are YAML."""
    overrides = {}
    for argument in arguments:
        key, equals, text = argument.partition("=")
        if not equals or not key.strip() or key.startswith("-"):
            raise InputError(f"{argument!r} is not an override; write key=value, such as rewards.roll_l2.weight=-1")
        if not text.strip():
            raise InputError(f"the override {argument!r} has no value; write {key}=VALUE with no space after =")
        overrides[key.strip()] = parse_yaml(text, f"the override {key}")
    return overrides


def layer_overrides(earlier: Overrides, later: Overrides) -> dict[str, Any]:
    """Overrides apply in order, so the later ones go last."""
    return {key: value for key, value in earlier.items() if key not in later} | dict(later)


def to_plain(settings: BaseModel) -> dict[str, Any]:
    """Every setting as dictionaries, lists, strings and numbers."""
    return settings.model_dump(mode="json", by_alias=True)


def dump_settings(settings: BaseModel) -> str:
    """Fully resolved YAML, which loads back into equal settings."""
    return format_yaml(to_plain(settings))


def diff_settings(old: BaseModel, new: BaseModel) -> dict[str, tuple[Any, Any]]:
    """The old and new value under each dotted key that differs. A key that one side lacks is None there.

    Order sets what a policy's inputs and outputs mean, so a section that was reordered is listed with its keys.
    """
    return _diff(to_plain(old), to_plain(new))


def _diff(old: dict[Any, Any], new: dict[Any, Any], prefix: str = "") -> dict[str, tuple[Any, Any]]:
    before, after = _flatten(old, prefix), _flatten(new, prefix)
    changes: dict[str, tuple[Any, Any]] = {}
    for key in before | after:
        was, now = before.get(key), after.get(key)
        if isinstance(was, dict) and isinstance(now, dict):
            was, now = [name for name in was if name in now], [name for name in now if name in was]
        if _keys_of_items(was) and _keys_of_items(was) == _keys_of_items(now):
            changes |= _diff(dict(enumerate(before[key])), dict(enumerate(after[key])), f"{key}.")
        elif was != now and not isinstance(was, dict) and not isinstance(now, dict):
            changes[key] = (was, now)
    return changes


def _keys_of_items(value: Any) -> list[list[str]]:
    """Of a list of sections; empty for anything else."""
    is_sections = isinstance(value, list) and all(isinstance(item, dict) for item in value)
    return [list(item) for item in value] if is_sections else []


def find_file(name: str | Path, folder: Path | None = None) -> Path:
    """The file that a task id, a path (relative to `folder`, by default the working one) or a packaged name means."""
    text = str(name)
    if (task_id := text.removeprefix("wheelleg_gym:")) in task_files:
        return task_files[task_id]
    for base in (folder or Path.cwd(), CONFIG_FOLDER):
        for candidate in (text, f"{text}.yaml"):
            if os.path.isfile(path := base / os.path.expanduser(candidate)):
                return path.resolve()
    if text.endswith((".yaml", ".yml")):
        raise InputError(f"there is no file {(folder or Path.cwd()) / text}")
    packaged = sorted(f"{path.parent.name}/{path.stem}" for path in CONFIG_FOLDER.glob("*/*.yaml"))
    choices = packaged if "/" in text else task_files
    raise InputError(f"{text!r} is neither a task id, a packaged file nor a path; {suggest(text, choices)}")


def _apply_file(data: dict[str, Any], path: Path, chain: tuple[Path, ...], read: list[Path]) -> dict[str, Any]:
    """Lay a file over `data`. `chain` holds the files that extend it, and `read` all that were opened so far."""
    if path in chain:
        cycle = " -> ".join(file.name for file in (*chain[chain.index(path) :], path))
        raise InputError(f"`extends` forms a cycle, {cycle}; remove one of them")
    read.append(path)
    if len(read) > MAX_FILES:
        raise InputError(f"{chain[0]} extends too many files; the limit is {MAX_FILES}")
    if path.parent == (CONFIG_FOLDER / "terrains").resolve():  # a whole map, never a patch for another
        data = _without(data, ["terrain"])
    return _apply_layer(data, read_yaml(path), path.parent, (*chain, path), read)


def _apply_layer(
    data: dict[str, Any], layer: dict[str, Any], folder: Path, chain: tuple[Path, ...], read: list[Path]
) -> dict[str, Any]:
    source = chain[-1] if chain else "the overrides"
    for name in _names(layer, "extends", source):
        try:
            parent = find_file(name, folder)
        except InputError as error:
            raise InputError(f"extends, in {source}: {error}") from None
        data = _apply_file(data, parent, chain, read)
    for key in _names(layer, "remove", source):
        keys = _flatten(data)
        if key not in keys:
            raise InputError(f"remove, in {source}: {key} is not inherited; {suggest(key, keys)}")
        data = _without(data, key.split("."))
    own = {key: value for key, value in layer.items() if key not in ("extends", "remove")}
    note_modules_beside(own, folder)
    return _merge(data, _anchor_paths(own, folder))


def _apply_overrides(data: dict[str, Any], overrides: Overrides) -> dict[str, Any]:
    if not isinstance(overrides, Mapping):
        raise InputError('overrides must be a dictionary, such as {"rewards.roll_l2.weight": -1.0}')
    directives = {key: overrides[key] for key in ("extends", "remove") if key in overrides}
    data = _apply_layer(data, directives, Path.cwd(), (), [])
    for dotted, value in overrides.items():
        if dotted not in directives:
            plain = value.tolist() if hasattr(value, "tolist") else value  # sweeps draw their values with NumPy
            data = _apply_layer(data, _nest(data, str(dotted).split("."), plain), Path.cwd(), (), [])
    return data


def _nest(current: Any, keys: list[str], value: Any) -> Any:
    """What to lay over `current` so that the key holds `value`. A number picks an item of a list."""
    if not keys:
        return value
    key, *rest = keys
    if isinstance(current, dict) and (pattern := ".".join(keys)) in current:  # a joint pattern has dots of its own
        return {pattern: value}
    if isinstance(current, list):
        if not key.isdecimal() or int(key) >= len(current):
            raise InputError(
                f"an override asks for {key!r} in a list; give the whole list, or an index below its length"
            )
        return [_merge(item, _nest(item, rest, value)) if i == int(key) else item for i, item in enumerate(current)]
    return {key: _nest(current.get(key) if isinstance(current, dict) else None, rest, value)}


def _names(layer: dict[str, Any], directive: str, source: Path | str) -> list[str]:
    value = layer.get(directive, [])
    names = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(name, str | Path) for name in names):
        raise InputError(f"{directive}, in {source}: write one name or a list of names")
    return [str(name) for name in names]


def _merge(below: Any, above: Any) -> Any:
    """Sections merge key by key; lists and single values are replaced."""
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {key: _merge(below.get(key), value) for key, value in above.items()}
    return above


def _without(data: dict[str, Any], keys: list[str]) -> dict[str, Any]:
    first, *rest = keys
    if rest and isinstance(data.get(first), dict):
        return data | {first: _without(data[first], rest)}
    return {key: value for key, value in data.items() if key != ".".join(keys)}  # a joint pattern has dots of its own


def _anchor_paths(value: Any, folder: Path, key: Any = None) -> Any:
    """Make file names absolute, so that they keep their meaning in whatever extends this file."""
    if isinstance(value, Mapping):
        return {name: _anchor_paths(item, folder, name) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_anchor_paths(item, folder, key) for item in value]
    is_path = isinstance(value, Path) or (
        isinstance(value, str)
        and "://" not in value
        and (key in ("urdf", "file") or value.lower().endswith(PATH_SUFFIXES))
    )
    return os.path.normpath(folder / os.path.expanduser(value)) if is_path else value


def _flatten(data: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Every section and value under its dotted key."""
    flat = {}
    for key, value in data.items():
        flat[f"{prefix}{key}"] = value
        if isinstance(value, dict):
            flat |= _flatten(value, f"{prefix}{key}.")
    return flat
