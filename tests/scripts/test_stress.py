import runpy

import pytest
from support.docs import ROOT, commands
from support.physics import DEVICE

SMALL_MAP = {"terrain.rows": 2, "terrain.columns": 10}


@pytest.fixture(scope="module")
def script():
    return runpy.run_path(str(ROOT / "scripts/stress.py"))


@pytest.mark.parametrize(
    ("task", "terrain"),
    [("Solenopsis-Flat-v0", "smooth"), ("Solenopsis-Rough-v0", "rough"), ("Biped-Flat-v0", "mixed")],
)
def test_extreme_actions_bury_nothing_and_fling_nothing(script, task, terrain):
    figures = script["Stress"](script["load_pair"](task, f"terrains/{terrain}", SMALL_MAP), 96, DEVICE).run(300)
    assert figures["invalid"] == figures["buried"] == figures["flung"] == 0
    assert figures["top speed"] > 1 and figures["least height"] < 0.1


def test_each_kind_of_failure_is_counted(script):
    stress = script["Stress"](script["load_pair"]("Solenopsis-Flat-v0", "terrains/smooth", SMALL_MAP), 4, DEVICE)
    task = stress.task
    start = task.spawner.start
    start.root_pos_w[0, 2] -= 1.0
    start.root_pos_w[1, 2] += 5.0
    start.root_lin_vel_w[1, 2] = 50.0
    start.joint_vel[2, 0] = float("nan")
    task.sim.reset(task.batch.everyone, start)
    figures = stress.run(1)
    assert figures["invalid"] == figures["buried"] == figures["flung"] == 1


def test_the_manuals_command_shares_its_steps_among_the_terrains(script, capsys):
    ((_, _, *words),) = commands("docs/simulators.md")
    assert script["main"](words) == 0
    *rows, total = capsys.readouterr().out.splitlines()
    assert len(rows) == 2 and total == "0 failures in 80 robot steps"
