"""What `make` would run, without its installs."""

import shlex
import shutil
import subprocess
import sys

import pytest
from support.docs import ROOT

from ppo import train


def recipe(*arguments):
    printed = subprocess.check_output(["make", "--dry-run", "--no-print-directory", *arguments], cwd=ROOT, text=True)
    return [shlex.split(line) for line in printed.splitlines()]


def test_a_fresh_checkout_gets_its_environment_first():
    _check, *steps = recipe("test", "VENV=fresh", "PYTHON=python3")
    assert steps[0] == ["python3", "-m", "venv", "fresh"]
    assert steps[1][:4] == ["fresh/bin/python", "-m", "pip", "install"]
    assert steps[-1][:4] == ["fresh/bin/python", "-m", "pytest", "--ignore=tests/isaaclab"]


@pytest.mark.parametrize(
    ("installed", "chosen"), [(["3.12", "3.13", "3.14", "3.15"], "3.14"), (["3.12", "3.15"], "3.12"), (["3.15"], None)]
)
def test_the_newest_python_that_every_library_supports_is_chosen(installed, chosen, tmp_path):
    for program in ("make", "cat"):
        (tmp_path / program).symlink_to(shutil.which(program))
    for version in ("3", *installed):
        (tmp_path / f"python{version}").symlink_to(sys.executable)
    command = ["make", "--no-print-directory", f"VENV={tmp_path}/fresh", f"{tmp_path}/fresh/bin/pip"]
    options = ["--dry-run"] if chosen else []
    done = subprocess.run(command + options, cwd=ROOT, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    if chosen:
        assert f"{tmp_path}/python{chosen} -m venv" in done.stdout
    else:
        assert "needs Python 3.12 to 3.14" in done.stderr
        assert not (tmp_path / "fresh").exists()


def test_make_train_trains_and_prints_its_evaluation(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    small = "--num_envs 8 --max_iterations 1 terrain.rows=1 terrain.columns=2 episode_length_s=0.1"
    command = recipe("train", f"ARGS={small}")[-1]
    assert command[1:3] == ["-m", "ppo.train"]
    train.main(command[3:])
    assert "speed_error" in capsys.readouterr().out
