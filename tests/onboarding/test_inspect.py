import re

import pytest
from support.urdfs import Urdf, legged

from wheelleg_gym.__main__ import main
from wheelleg_gym.registry import PACKAGED_TASKS


@pytest.fixture
def inspect(capsys):
    def run(*words):
        main(["inspect", *map(str, words)])
        return capsys.readouterr().out

    return run


def test_it_shows_the_tree_the_limits_and_the_wheels(tmp_path, inspect):
    text = inspect(Urdf().save(tmp_path))
    assert text.startswith("biped: 2.000 kg, 6 joints, 2 wheels\n")
    assert "track 0.200 m" in text and "Nothing looks suspicious" in text
    assert re.search(r"\n    left_shank +0.100 +1 +left_knee_joint +-2.40 to -0.30 +3 +20 ", text)
    assert re.search(r"\nright_wheel_joint +0.05 +0.025 .* forward", text)


def test_it_reports_faults_of_the_urdf(tmp_path, inspect):
    urdf = legged(10, 4)
    urdf.find("foot2_joint", "limit").set("effort", "0")
    urdf.find("trunk", "inertial/inertia").set("ixx", "5000")
    urdf.find("leg0_1_joint", "limit").set("upper", "90")
    urdf.find("foot0", "inertial/mass").set("value", "6000")
    text = inspect(urdf.save(tmp_path))
    assert "weighs 6010 kg; are its masses in grams" in text
    assert "leg0_1_joint has a limit beyond two full turns; is it in degrees" in text
    assert re.search(r"\nfoot1_joint .* backward", text)
    for finding in ("wheel foot2_joint has no effort limit", "trunk has an impossible inertia", "is it in kg m^2"):
        assert finding in text


@pytest.mark.parametrize("task", ["Solenopsis-Flat-v0", "Biped-Flat-v0"])
def test_the_packaged_robots_are_sound(inspect, task):
    assert "Nothing looks suspicious" in inspect(task)


@pytest.mark.parametrize(("share", "unstable"), [(0.75, False), (1.1, True)])
def test_wheel_damping_is_unstable_above_twice_the_inertia_over_the_time_step(inspect, share, unstable):
    damping = share * 2 * (0.0098 + 0.00243216) / 0.005  # the legs recoil, so the true limit is a little lower
    text = inspect("Solenopsis-Flat-v0", f"robot.actuators.wheels.damping={damping}")
    assert ("the gains of fl_wheel_joint are unstable" in text) == unstable


def test_it_reports_undriven_wheels_and_weak_joints(inspect):
    text = inspect("Biped-Flat-v0", "remove=robot.actuators.wheels", "robot.actuators.legs.effort_limit=0.3")
    assert "left_wheel_joint is undriven" in text and "left_knee_joint needs 0.487 N m" in text


def test_list_names_every_task(capsys):
    main(["list"])
    assert {line.split()[0] for line in capsys.readouterr().out.splitlines()} >= set(PACKAGED_TASKS)


def test_terrain_draws_the_map(tmp_path):
    main(["terrain", "Biped-Mixed-v0", "--out", str(tmp_path / "map.png"), "terrain.rows=2"])
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
