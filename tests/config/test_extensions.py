import math
import sys

import pytest

from wheelleg_gym.config.extensions import named_modules, resolve
from wheelleg_gym.config.loader import load_settings
from wheelleg_gym.config.settings import Settings
from wheelleg_gym.errors import InputError


class Hook(Settings):
    function: str


def hook_in(folder, module, source):
    folder.mkdir(exist_ok=True)
    (folder / f"{module}.py").write_text(source)
    (folder / "hook.yaml").write_text(f"function: {module}:answer")
    return load_settings(Hook, folder / "hook.yaml").function


def test_an_installed_module_resolves():
    assert resolve("math:sin") is math.sin


def test_a_module_beside_the_file_is_imported_only_when_resolved(tmp_path):
    reference = hook_in(tmp_path, "beside_hook", "def answer(): return 42")
    assert "beside_hook" not in sys.modules
    assert resolve(reference)() == 42
    assert str(tmp_path) not in sys.path


def test_modules_of_one_name_in_two_folders_stay_apart(tmp_path):
    first = resolve(hook_in(tmp_path / "a", "twin_hook", "def answer(): return 1"))
    second = resolve(hook_in(tmp_path / "b", "twin_hook", "def answer(): return 2"))
    assert (first(), second()) == (1, 2)


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("math.sin", "write module:function"),
        ("hooks.py:answer", "without .py"),
        ("absent_hook:answer", "there is no module absent_hook"),
        ("math:sine", "no function 'sine'"),
        ("math:pi", "no function 'pi'"),
    ],
)
def test_a_wrong_reference_is_explained(reference, message):
    with pytest.raises(InputError, match=message):
        resolve(reference)


def test_a_module_that_fails_is_not_reported_as_missing(tmp_path):
    with pytest.raises(InputError, match=r"importing broken_hook failed .*absent_dependency"):
        resolve(hook_in(tmp_path, "broken_hook", "import absent_dependency"))


def test_named_modules_are_found_in_keys_values_and_lists():
    data = {"a:f": 1, "terms": [{"function": "b.c:g"}], "urdf": "package://d/e.urdf"}
    assert named_modules(data) == {"a", "b.c"}
