"""The user's own functions, named in settings as `module:function`."""

import importlib
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from wheelleg_gym.errors import InputError, one_line

_NAME = r"[^\W\d]\w*"
_REFERENCE = re.compile(rf"({_NAME}(?:\.{_NAME})*):({_NAME})")

_folders: dict[str, Path] = {}  # top-level module -> the folder of the settings file that it lies beside
_imported_from: dict[str, Path] = {}


def resolve(reference: str) -> Callable[..., Any]:
    """Import `module:function`, from beside the settings file that named it or else from Python's path."""
    match = _REFERENCE.fullmatch(reference)
    if not match:
        raise InputError(f"{reference!r} does not name a function; write module:function, such as my_rewards:lean")
    module_name, name = match.groups()
    if module_name.endswith(".py"):
        raise InputError(f"{reference!r} names a file; write the module without .py: {module_name[:-3]}:{name}")
    function = getattr(_import(module_name), name, None)
    if not callable(function):
        raise InputError(f"the module {module_name} has no function {name!r}; define it or correct the name")
    return function


def named_modules(data: Any) -> set[str]:
    """Every module that plain settings data could make `resolve` import."""
    return {match[1] for text in strings_in(data) if (match := _REFERENCE.fullmatch(text))}


def note_modules_beside(data: Any, folder: Path) -> None:
    """Let `resolve` find the modules that a settings file names in that file's folder."""
    for module_name in named_modules(data):
        top = module_name.partition(".")[0]
        if (folder / f"{top}.py").is_file() or (folder / top).is_dir():
            _folders[top] = folder


def strings_in(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list | tuple):
        for item in data.items() if isinstance(data, dict) else data:
            yield from strings_in(item)


def _import(module_name: str) -> Any:
    top = module_name.partition(".")[0]
    folder = _folders.get(top)
    if folder is not None:
        if _imported_from.get(top, folder) != folder:  # another task's module has the same name
            for loaded in [name for name in sys.modules if name.partition(".")[0] == top]:
                del sys.modules[loaded]
        if top not in sys.modules:
            _imported_from[top] = folder
            importlib.invalidate_caches()
        sys.path.insert(0, str(folder))
    try:
        return importlib.import_module(module_name)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{module_name}.".startswith(f"{error.name}."):
            raise InputError(
                f"there is no module {module_name}; put it on PYTHONPATH, or give a task file that lies beside it"
            ) from None
        raise InputError(f"importing {module_name} failed with {one_line(error)}") from error
    finally:
        if folder is not None:
            sys.path.remove(str(folder))
