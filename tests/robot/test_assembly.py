import io

import numpy as np
import pytest
import torch
from support.urdfs import Urdf, legged

from wheelleg_gym.errors import InputError
from wheelleg_gym.robot.assembly import assemble_robot
from wheelleg_gym.robot.config import RobotConfig
from wheelleg_gym.robot.storage import model_from_dict, model_to_dict

LEGS = {"joints": [".*_knee_joint", ".*_hip_joint"], "action_scale": 0.25, "stiffness": 10, "damping": 0.2}
WHEELS = {"joints": ".*_wheel_joint", "mode": "velocity", "action_scale": 10, "damping": 0.05, "effort_limit": 0.5}
POSE = {".*_hip_joint": 0.7, ".*_knee_joint": -1.4}


@pytest.fixture
def biped(tmp_path):
    return Urdf().load(tmp_path)


def assemble(model, **settings):
    settings = {"default_joint_pos": POSE, "actuators": {"wheels": WHEELS, "legs": LEGS}} | settings
    return assemble_robot(model, RobotConfig(urdf="", **settings))


def poses_by_name(model, angles):
    return dict(zip((link.name for link in model.links), model.link_poses(angles), strict=True))


def test_actions_follow_groups_then_patterns_then_names(biped):
    robot = assemble(biped)
    order = [f"{side}_{part}_joint" for part in ("wheel", "knee", "hip") for side in ("left", "right")]
    assert list(robot.model.joint_names) == order
    assert robot.default_joint_pos.tolist() == [0, 0, -1.4, -1.4, 0.7, 0.7]
    assert robot.actuators.effort_limit.tolist() == [0.5, 0.5, 3, 3, 3, 3]
    assert robot.actuators.velocity_mode.tolist() == [True] * 2 + [False] * 4
    assert [wheel.joint for wheel in robot.model.wheels] == [0, 1]
    assert robot.root_height == pytest.approx(0.02 + 0.2 * np.cos(0.7) + 0.05)


def test_undriven_joints_come_last_with_no_gains(biped):
    drives = assemble(biped, actuators={"legs": LEGS}).actuators
    assert (drives.num_actions, drives.group.tolist()) == (4, [0, 0, 0, 0, -1, -1])
    assert not drives.damping[4:].any()


def test_a_urdf_angle_is_the_sign_times_ours(biped):
    robot = assemble(biped, joint_signs={"left_knee_joint": -1}, default_joint_pos=POSE | {"left_knee_joint": 1.4})
    knee = robot.model.joints[2]
    assert (knee.lower, knee.upper, robot.joint_signs.tolist()) == (0.3, 2.4, [1, 1, -1, 1, 1, 1])
    angles = np.random.default_rng(0).normal(size=6)
    in_urdf = (robot.joint_signs * angles)[[robot.model.joint_names.index(name) for name in biped.joint_names]]
    expected = poses_by_name(biped, in_urdf)
    for name, pose in poses_by_name(robot.model, angles).items():
        assert pose == pytest.approx(expected[name])


@pytest.mark.parametrize(("given", "signs", "forward"), [({}, [1, -1], [1, 1]), ({"foot.*": 1}, [1, 1], [1, -1])])
def test_wheels_drive_forward_unless_signs_are_given(tmp_path, given, signs, forward):
    actuators = {"wheels": WHEELS | {"joints": "foot.*"}}
    robot = assemble(legged(5, 2).load(tmp_path), actuators=actuators, default_joint_pos={}, joint_signs=given)
    assert robot.joint_signs[:2].tolist() == signs
    assert [wheel.forward for wheel in robot.model.wheels] == [j.axis[1] for j in robot.model.joints[:2]] == forward


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"actuators": {"legs": LEGS | {"joints": "knee"}}}, "legs.joints: 'knee' matches none of left_hip_joint"),
        ({"actuators": {"legs": LEGS | {"joints": "*_knee"}}}, "is no regular expression"),
        ({"actuators": {"a": LEGS, "b": LEGS}}, "left_knee_joint is in both a and b"),
        ({"actuators": {"legs": LEGS | {"stiffness": 0}}}, "stiffness: must be above 0 in position mode"),
        ({"actuators": {}}, "no joint is driven"),
        ({"default_joint_pos": {}}, "left_knee_joint is at 0, outside its limits"),
        ({"joint_signs": {"tail": -1}}, "robot.joint_signs: 'tail' matches none"),
    ],
)
def test_impossible_settings_are_refused(biped, settings, message):
    with pytest.raises(InputError, match=message):
        assemble(biped, **settings)


def test_a_model_survives_a_checkpoint(biped):
    file = io.BytesIO()
    torch.save(model_to_dict(biped), file)
    restored = model_from_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    assert model_to_dict(restored) == model_to_dict(biped)
    assert np.array_equal(restored.link_poses(np.ones(6)), biped.link_poses(np.ones(6)))


def test_a_batch_of_poses_equals_each_alone(biped):
    angles = np.random.default_rng(0).normal(size=(3, 6))
    assert biped.link_poses(angles) == pytest.approx(np.stack([biped.link_poses(row) for row in angles]))
