import inspect
import re
import sys

import pytest
import torch
from support.docs import ROOT, commands, write_files
from support.scripted import idle, scripted_task

from ppo import export, train
from wheelleg_gym.build import load_task
from wheelleg_gym.task.signals import Signals
from wheelleg_gym.task.terms.catalog import REWARDS

PAGE = "docs/rewards.md"


def test_the_walk_through_adds_a_reward(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(PAGE, "python", tmp_path)
    write_files(PAGE, "yaml", tmp_path)
    task = scripted_task("gentle.yaml")
    task.sim.state.joint_vel[0] = torch.tensor([9.0, 9, 9, 9, 1, -3, 5, 2])
    idle(task)
    assert task.capturable
    assert task.rewards.values[0, task.rewards.names.index("overspeed")] == pytest.approx(-0.01 * 0.02 * 4)

    training, exporting = commands(PAGE)
    assert (training[2], exporting[2]) == ("ppo.train", "ppo.export")
    train.main([*training[3:], "--skip_evaluation"])
    export.main(exporting[3:])
    assert (tmp_path / "runs/gentle/exported/policy.onnx").exists()
    assert "my_rewards:overspeed" in (tmp_path / "runs/gentle/params/env.yaml").read_text()
    del sys.modules["my_rewards"]


def test_every_term_is_listed_with_its_parameters_and_weight():
    rows = dict(re.findall(r"^\| `(\w+)`(?: †)? \|(.*)\|$", (ROOT / PAGE).read_text("utf-8"), re.MULTILINE))
    smooth = load_task("Solenopsis-Smooth-v0").config.rewards
    for name, entry in REWARDS.items():
        _, parameters, weight = rows[name].split("|")
        for parameter in entry.presets or list(inspect.signature(entry.function).parameters)[1:]:
            assert f"`{parameter}`" in parameters, name
        listed = float(weight.replace("\N{MINUS SIGN}", "-").strip() or 0)
        assert listed == (smooth[name].weight if name in smooth else 0), name


def test_the_listed_signals_exist():
    table = (ROOT / PAGE).read_text("utf-8").partition("| `s.` |")[2].partition("\n\n")[0]
    names = [name for row in table.splitlines()[2:] for name in re.findall(r"`(\w+)`", row.split("|")[1])]
    signals = Signals(scripted_task().sources)
    assert names
    assert all(getattr(signals, name) is not None for name in names)
