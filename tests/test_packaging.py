"""The wheel that users install."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from support.docs import ROOT

INSTALLED_AS = {"wheelleg_gym": "wheelleg_gym", "ppo": "ppo", "configs": "wheelleg_gym/configs"}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from a copy, so that nothing left by an earlier build can stand in for a missing file."""
    source = tmp_path_factory.mktemp("source")
    for name in INSTALLED_AS:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next((source / "dist").glob("*.whl"))) as archive:
        yield source, archive


def test_the_wheel_holds_every_module_config_and_asset(wheel):
    source, archive = wheel
    expected = {
        f"{target}/{path.relative_to(source / name).as_posix()}"
        for name, target in INSTALLED_AS.items()
        for path in (source / name).rglob("*")
        if path.is_file()
    }
    assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


def test_the_wheel_loads_every_task_outside_the_checkout(wheel, tmp_path):
    wheel[1].extractall(tmp_path / "site")
    code = (
        "from wheelleg_gym import build, registry;"
        "print(*(build.load_task(name).model.name for name in registry.task_files), registry.CONFIG_FOLDER)"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), os.getenv("PYTHONPATH", "")])}
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True)
    assert "biped" in printed
    assert printed.strip().endswith(str(tmp_path / "site" / "wheelleg_gym" / "configs"))
