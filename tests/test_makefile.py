"""What `make` would run, without its installs."""

import shlex
import subprocess

from support.docs import ROOT

from ppo import train


def recipe(*arguments):
    printed = subprocess.check_output(["make", "--dry-run", "--no-print-directory", *arguments], cwd=ROOT, text=True)
    return [shlex.split(line) for line in printed.splitlines()]


def test_a_fresh_checkout_gets_its_environment_first():
    steps = recipe("test", "VENV=fresh", "PYTHON=python3")
    assert steps[0] == ["python3", "-m", "venv", "fresh"]
    assert steps[1][:4] == ["fresh/bin/python", "-m", "pip", "install"]
    assert steps[-1][:4] == ["fresh/bin/python", "-m", "pytest", "--ignore=tests/isaaclab"]


def test_make_train_trains_and_prints_its_evaluation(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    small = "--num_envs 8 --max_iterations 1 terrain.rows=1 terrain.columns=2 episode_length_s=0.1"
    command = recipe("train", f"ARGS={small}")[-1]
    assert command[1:3] == ["-m", "ppo.train"]
    train.main(command[3:])
    assert "speed_error" in capsys.readouterr().out
