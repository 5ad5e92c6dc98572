"""The deployment example drives MuJoCo's own import of a URDF with the pretrained policies."""

import ast
import re
import sys

import numpy as np
import pytest
from support.deployment import ASSETS, EXAMPLE, example, write_awkward_solenopsis
from support.docs import ROOT, code_blocks, commands

from ppo import export

PAGE = "docs/deployment.md"
SMOOTH_ERROR = 0.216  # the published policy's mean speed error, which is below its yaw rate error
SMALL_MAP = ["terrain.rows=1", "terrain.columns=1"]


def test_it_imports_nothing_of_ours():
    nodes = [node for node in ast.walk(ast.parse(EXAMPLE.read_text())) if isinstance(node, ast.Import | ast.ImportFrom)]
    modules = {getattr(node, "module", node.names[0].name) for node in nodes}
    assert {name.partition(".")[0] for name in modules} - sys.stdlib_module_names == {"mujoco", "numpy", "onnxruntime"}


def test_the_page_takes_the_smooth_policy_to_mujoco(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "wheelleg_gym").symlink_to(ROOT / "wheelleg_gym")
    exporting, driving = commands(PAGE)
    assert (exporting[2], driving[1]) == ("ppo.export", "scripts/deploy_mujoco.py")
    export.main([*exporting[3:], *SMALL_MAP])
    exec(code_blocks(PAGE, "python")[0], {})
    assert "'hr_wheel_joint'] 0.02" in capsys.readouterr().out
    example("main")(driving[2:])
    readings = np.array(re.findall(r"(\S+) \S+/s for a command of (\S+)", capsys.readouterr().out), float)
    assert readings[:, 1].tolist() == [1.0, 0.5]
    np.testing.assert_allclose(readings[:, 0], readings[:, 1], atol=SMOOTH_ERROR)


def test_joint_order_signs_and_root_axes_come_from_the_metadata(tmp_path):
    awkward = tmp_path / "awkward.urdf"
    task = ["--checkpoint", "pretrained", "--task", "Solenopsis-Smooth-v0", "--out", str(tmp_path), *SMALL_MAP]
    turns = []
    for urdf, overrides in {ASSETS / "solenopsis.urdf": [], awkward: write_awkward_solenopsis(awkward)}.items():
        export.main([*task, *overrides])
        turns.append(
            example("drive")(str(tmp_path / "policy.onnx"), str(urdf), np.array([-1.5, 0, 1]), 4)[100:].mean(0)
        )
    np.testing.assert_allclose(turns[1], turns[0], atol=0.05)
    np.testing.assert_allclose(turns[1], [-1.5, 1.0], atol=SMOOTH_ERROR)


@pytest.mark.parametrize(("vx", "yaw_rate"), [(0.6, 0.0), (-0.4, 0.4)])
def test_the_biped_balances_and_tracks(vx, yaw_rate, tmp_path):
    export.main(["--checkpoint", "pretrained", "--task", "Biped-Flat-v0", "--out", str(tmp_path)])
    motion = example("drive")(str(tmp_path / "policy.onnx"), str(ASSETS / "biped.urdf"), np.array([vx, 0, yaw_rate]), 5)
    np.testing.assert_allclose(motion[150:].mean(axis=0), [vx, yaw_rate], atol=0.12)


def test_joints_that_training_locked_are_held():
    contract = {"pd_period": 0.005, "passive_joints": ["left_wheel_joint"]}
    contract["joints"] = [{"name": "right_wheel_joint", "armature": 0.0, "sliding_friction": 0.0}]
    model = example("load_model")(str(ASSETS / "biped.urdf"), contract)
    assert {model.joint(index).name for index in range(1, model.njnt)} == {"left_wheel_joint", "right_wheel_joint"}


@pytest.mark.parametrize(
    ("origin", "joint", "message"),
    [("<origin ", "neck", "has no joint neck"), ('<origin quat_xyzw="0 0 0 1" ', "left_hip_joint", "ignores the quat")],
)
def test_a_urdf_that_would_be_another_robot_is_refused(tmp_path, origin, joint, message):
    (tmp_path / "robot.urdf").write_text((ASSETS / "biped.urdf").read_text().replace("<origin ", origin))
    with pytest.raises(SystemExit, match=message):
        example("load_model")(str(tmp_path / "robot.urdf"), {"joints": [], "passive_joints": [joint]})
