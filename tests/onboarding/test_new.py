"""`python -m wheelleg_gym new`, from the command line to a robot that stands."""

import numpy as np
import pytest
import torch
from support.scripted import scripted_task
from support.urdfs import VENDOR_SETTINGS, Urdf, joint, legged, link, vendor_config

from wheelleg_gym.__main__ import main
from wheelleg_gym.build import load_task, make_task
from wheelleg_gym.robot.mechanics import wheel_centres


def new(urdf, out, *words):
    main(["new", str(urdf), "--out", str(out), *words])
    return load_task(out)


def idle(spec, steps):
    """Run with zero actions, and count the falls."""
    spec = spec.with_overrides({"randomization.push_velocity": [0, 0]})
    task = make_task(spec, 8, backend="mujoco")
    task.reset()
    falls = sum(int(task.step(torch.zeros(8, task.num_actions)).terminated.sum()) for _ in range(steps))
    task.sim.close()
    return task.sim.state, falls


def assert_stands(spec):
    state, falls = idle(spec, 75)
    assert falls == 0
    assert state.root_pos_w[:, 2].numpy() == pytest.approx(spec.robot.root_height, rel=0.12)
    assert state.root_lin_vel_b.norm(dim=1).max() < 0.1
    assert state.joint_vel[:, ~spec.robot.actuators.velocity_mode].abs().max() < 0.3


@pytest.mark.parametrize("mass", [2, 80])
def test_four_wheeled_robots_of_any_weight_stand(tmp_path, capsys, mass):
    spec = new(legged(mass, 4).save(tmp_path), tmp_path / "task.yaml")
    assert "check:" not in capsys.readouterr().out
    assert spec.config.commands.vx[1] >= 1
    assert_stands(spec)


@pytest.mark.parametrize("name", VENDOR_SETTINGS)
def test_vendors_robots_need_no_edits(tmp_path, capsys, name):
    config = vendor_config(name)
    words = [f"robot.wheels.radius={config.wheels.radius}"] if config.wheels.radius else []
    spec = new(config.urdf, tmp_path / "task.yaml", *words)
    assert "check:" not in capsys.readouterr().out
    assert spec.config.commands.vx[1] >= 1
    if len(spec.model.wheels) == 4:
        assert_stands(spec)


def test_a_biped_left_alone_topples_without_its_drives_ringing(tmp_path):
    state, falls = idle(new(legged(80, 2).save(tmp_path), tmp_path / "task.yaml"), 15)
    assert falls == 0
    assert state.joint_acc.abs().max() < 200


def test_the_file_moves_with_its_urdf_and_changes_terrain_in_one_line(tmp_path):
    folder = tmp_path / "我的 robot"
    new(Urdf().save(folder / "urdf"), folder / "task.yaml")
    path = folder.rename(tmp_path / "moved") / "task.yaml"
    text = path.read_text("utf-8")
    assert len(text.splitlines()) < 70
    path.write_text(text.replace("terrains/plane", "terrains/mixed"), "utf-8")
    assert load_task(path).config.terrain == load_task("Biped-Mixed-v0").config.terrain
    assert not scripted_task(path, num_envs=256).step(torch.zeros(256, 6)).done.any()


def test_a_given_pose_and_signs_are_kept(tmp_path):
    pose = "robot.default_joint_pos={.*_hip_joint: 0.7, .*_knee_joint: 1.4}"
    robot = new(Urdf().save(tmp_path), tmp_path / "task.yaml", pose, "robot.joint_signs={.*_knee_joint: -1}").robot
    assert robot.default_joint_pos.tolist() == [0.7, 0.7, 1.4, 1.4, 0, 0]
    assert robot.root_height == 0.223
    assert wheel_centres(robot.model, robot.default_joint_pos)[:, 0] == pytest.approx([0, 0])


def test_a_raw_cad_export_gets_limits_axes_and_a_locked_arm(tmp_path, capsys):
    urdf = legged(20, 2)
    for limit in urdf.root.iter("limit"):
        limit.attrib.update(lower="0", upper="0", effort="0", velocity="0")
    urdf.add(link("cad", 0.01) + joint("export", "fixed", "cad", "trunk", rpy="-1.5707963 0 0"))
    urdf.add(link("arm", 1) + joint("arm: #1", "revolute", "trunk", "arm", inside='<limit lower="-1" upper="1"/>'))
    spec = new(urdf.save(tmp_path), tmp_path / "task.yaml")
    printed = capsys.readouterr().out
    assert "estimates effort_limit" in printed and "holds them at zero: arm: #1" in printed
    assert spec.config.robot.base_rpy == pytest.approx((np.pi / 2, 0, 0))
    assert len(spec.model.joints) == spec.robot.actuators.num_actions == 8
    assert np.isfinite([spec.robot.actuators.effort_limit, spec.robot.actuators.speed_limit]).all()


def test_a_robot_without_legs_gets_a_task(tmp_path):
    spec = new(Urdf().save(tmp_path), tmp_path / "task.yaml", "robot.locked_joints=.*(hip|knee).*")
    assert spec.robot.actuators.group_names == ("wheels",)
    assert idle(spec, 2)[1] == 0


def test_an_existing_file_is_replaced_only_on_request(tmp_path, capsys):
    urdf, out = Urdf().save(tmp_path), tmp_path / "task.yaml"
    out.write_text("mine")
    with pytest.raises(SystemExit):
        new(urdf, out)
    assert "--force" in capsys.readouterr().err and out.read_text() == "mine"
    assert new(urdf, out, "--force").model.name == "biped"


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("robot.wheels.radios=1", "did you mean radius"),
        ("robot.default_joint_pos.left_hip_joint=9", "outside its limits"),
        ("sim.dt=0.001", "only robot.* settings"),
    ],
)
def test_a_refusal_writes_nothing(tmp_path, capsys, word, message):
    with pytest.raises(SystemExit):
        new(Urdf().save(tmp_path), tmp_path / "out/task.yaml", word)
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
