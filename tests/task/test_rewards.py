"""Every reward term against values worked by hand, on the stand-in Solenopsis.

Joints: fl, fr, hl, hr knees (default 0.5, 0.5, -0.5, -0.5), then the wheels likewise. Front knees range over
-0.6...1.6, so their soft limits are -0.49 and 1.49; the hind ones mirror that.
"""

from dataclasses import fields
from math import cos, exp, pi, sin, sqrt, tanh

import numpy as np
import pytest
import torch
from support.scripted import LEVEL_START, NO_PUSHES, idle, scripted_task

from wheelleg_gym.build import load_task
from wheelleg_gym.task.terms.catalog import REWARDS, REWARDS_OF_LINK_POSES

BENT = {"joint_pos": [0.8, 0.1, -0.5, -0.5, 9, 9, 9, 9]}  # offsets 0.3 and -0.4: 1-norm 0.7, 2-norm 0.5
MIXED = [1, -2, 3, -4, 5, -6, 7, -8]  # squares sum to 30 over the knees and 174 over the wheels
TURNING = {"joint_vel": [9, 9, 9, 9, 1, 5, 3, 7]}  # 0.11 * (6 - 2) / 0.5 = 0.88 rad/s
LANDING = {"wheel.contact_time": [0.005, 0.02, 0.025, 0.0]}  # the first two landed within this step
FLIGHTS = LANDING | {"wheel.last_air_time": [0.7, 0.6, 3.0, 3.0]}
ON_WHEELS = [[0.3, 0.25, 0.1], [0.3, -0.25, 0.1], [-0.3, 0.25, 0.1], [-0.3, -0.25, 0.1]]
RAISED = {"root_pos_w": [0, 0, 0.5], "wheel.link_pos_w": [[0.3, 0.25, 0.3], *ON_WHEELS[1:]]}
SWINGING = RAISED | {"wheel.link_lin_vel_w": [[0.3, 0.4, 7.0], [1, 0, 0], [0, 0, 0], [0, 0, 0]]}
LIFTING = {"joint_vel": MIXED, "wheel.air_time": [0.01, 0.02, 0.025, 0.0]}
TROT = {"wheel.air_time": [0.2, 0, 0, 0.2], "wheel.contact_time": [0, 0.2, 0.2, 0]}

CASES = [
    ("lin_vel_z_l2", {"root_lin_vel_b": [1, 2, -0.3]}, 0.09),
    ("ang_vel_xy_l2", {"root_ang_vel_b": [0.3, -0.4, 5]}, 0.25),
    ("roll_l2", {"tilt": (0.3, -0.2, 1.0)}, 0.09),
    ("roll_l2", {"tilt": (-3.0, 0.2, 0.0)}, 9.0),
    ("pitch_l2", {"tilt": (0.3, -0.2, 1.0)}, 0.04),
    ("pitch_l2", {"gravity_b": [1.0000001, 0, 0]}, (pi / 2) ** 2),
    ("base_height_l2", {"root_pos_w": [3, 4, 0.35]}, 0.01),
    ("upward", {}, 4.0),
    ("upward", {"tilt": (pi / 3, 0, 0)}, 2.25),
    ("upward", {"tilt": (pi, 0, 0)}, 0.0),
    ("track_lin_vel_xy_exp", {"command": (1, 0, 0), "root_lin_vel_b": [0.7, 0.4, 9]}, exp(-0.5)),
    ("track_lin_vel_xy_exp", {"tilt": (pi, 0, 0)}, 1.0),  # no upright gate
    ("track_ang_vel_z_exp", {"command": (0, 0, 1), "root_ang_vel_b": [9, 9, 0.5]}, exp(-1)),
    ("track_diff_wheel_yaw_exp", TURNING | {"command": (0, 0, 0.28)}, exp(-1)),
    ("track_diff_wheel_yaw_exp", {"command": (0, 0, -0.06)}, exp(-0.01)),
    ("track_diff_wheel_yaw_exp", {"command": (0, 0, 0.04)}, 0.0),
    ("lin_vel_xy_yaw_command_l2", {"command": (0.14, 0, -0.26), "root_lin_vel_b": [0.3, 0.4, 9]}, 0.25),
    ("lin_vel_xy_yaw_command_l2", {"command": (0.16, 0, 0.26), "root_lin_vel_b": [0.3, 0.4, 9]}, 0.0),
    ("lin_vel_xy_yaw_command_l2", {"command": (0.14, 0, 0.24), "root_lin_vel_b": [0.3, 0.4, 9]}, 0.0),
    ("joint_torques_l2", {"joint_torque": MIXED}, 30),
    ("joint_acc_l2", {"joint_acc": MIXED}, 30),
    ("joint_acc_wheel_l2", {"joint_acc": MIXED}, 174),
    ("joint_pos_limits", {"joint_pos": [1.48, -0.48, 0.48, -1.48, 99, 99, 99, 99]}, 0.0),
    ("joint_pos_limits", {"joint_pos": [1.59, -0.69, 0.79, -1.89, 99, 99, 99, 99]}, 1.0),
    ("joint_power", {"joint_torque": MIXED, "joint_vel": [2, 2, -1, -1, 9, 9, 9, 9]}, 13),
    ("knee_joint_pos_penalty", BENT | {"command": (0.06, 0, 0.07), "root_lin_vel_b": [0.49, 0, 9]}, 2.5),
    ("knee_joint_pos_penalty", BENT | {"command": (0.08, 0, 0.07)}, 0.5),
    ("knee_joint_pos_penalty", BENT | {"root_lin_vel_b": [0, 0.51, 0]}, 0.5),
    ("knee_inward_fold_penalty", {"joint_pos": [0.01, 1, -0.01, -1, -9, -9, 9, 9]}, 0.0),
    ("knee_inward_fold_penalty", {"joint_pos": [-0.1, 1, 0.2, -1, -9, -9, 9, 9]}, 0.3),
    ("action_rate_l2", {"previous_action": [1] * 8, "action": [2, 1, 1, 1, 1, 1, 1, -2]}, 10),
    ("action_rate_l2", {"action": [500, 0, 0, 0, 0, 0, 0, 0]}, 1e4),
    ("stand_still", BENT | {"command": (0.05, 0, 1)}, 0.7),
    ("stand_still", BENT | {"command": (0.07, 0, 0)}, 0.0),
    ("undesired_contacts", {"body.contact_force_peak": [1.1, 0.9, 50, 0, 0], "wheel.contact_force_peak": [60] * 4}, 2),
    ("contact_forces", {"body.contact_force_peak": [500] * 5, "wheel.contact_force_peak": [99, 101, 150, 0]}, 51),
    ("feet_contact_without_cmd", LANDING | {"command": (0.3, 0, 0.39)}, 2),
    ("feet_contact_without_cmd", LANDING | {"command": (0.3, 0, 0.41)}, 0),
    # Those that the published task leaves at weight 0.
    ("is_terminated", {"tilt": (0.89, 0, 0)}, 0),
    ("is_terminated", {"tilt": (0.91, 0, 0)}, 1),
    ("flat_orientation_l2", {"tilt": (0.3, 0.4, 2)}, sin(0.4) ** 2 + (sin(0.3) * cos(0.4)) ** 2),
    ("body_lin_acc_l2", {"root_lin_acc_w": [2, -3, 6]}, 7),
    ("joint_vel_l2", {"joint_vel": MIXED}, 30),
    ("joint_vel_wheel_l2", {"joint_vel": MIXED}, 174),
    ("joint_torques_wheel_l2", {"joint_torque": MIXED}, 174),
    ("joint_vel_limits", {"joint_vel": [99, 99, 99, 99, 109.9, -110.456, 200, 0]}, 1.5),
    ("applied_torque_limits", {"joint_torque": MIXED, "joint_torque_demand": [3, -2, 3, -4, 5, -6, 7, -11]}, 5),
    ("joint_deviation_l1", BENT, 0.7),
    ("stand_still_without_cmd", BENT | {"command": (0, 0, 0.09)}, 0.7),
    ("stand_still_without_cmd", BENT | {"command": (0, 0, 0.11)}, 0.0),
    ("joint_pos_penalty", BENT, 2.5),
    ("joint_pos_penalty", BENT | {"command": (1, 0, 0)}, 0.5),
    ("hipx_joint_pos_penalty", BENT, 1.5),  # pointed at the front left knee, for want of hips
    ("hipy_joint_pos_penalty", BENT | {"command": (1, 0, 0)}, 0.4),  # and at the front right one
    ("wheel_vel_penalty", LIFTING | {"command": (0.09, 0, 0), "root_lin_vel_b": [0.49, 0, 0]}, 26),
    ("wheel_vel_penalty", LIFTING | {"command": (0.11, 0, 0)}, 11),
    ("wheel_vel_penalty", LIFTING | {"root_lin_vel_b": [0.51, 0, 0]}, 11),
    ("joint_mirror", {}, 0.0),
    ("joint_mirror", {"joint_pos": [0.8, 0.1, -0.2, -0.5, 1, 2, 3, 4]}, 0.05),
    ("joint_mirror", {"joint_pos": [0.8, 0.1, -0.2, -0.5, 1, 2, 3, 4], "gravity_b": [0, 0.937, -0.35]}, 0.025),
    ("joint_mirror", BENT | {"tilt": (2, 0, 0)}, 0.0),
    ("action_mirror", {"action": MIXED}, 5),
    ("action_sync", {"action": [1, -2, 3, -4, 2, -2, 2, -2]}, 0.625),
    ("feet_air_time", FLIGHTS | {"command": (0.11, 0, 0)}, 0.3),
    ("feet_air_time", FLIGHTS | {"command": (0.09, 0, 0)}, 0.0),
    (
        "feet_air_time_variance",
        {"wheel.last_air_time": [0.1, 0.1, 0.5, 9], "wheel.last_contact_time": [0.2, 0.2, 0.2, 0.4]},
        0.16 / 3 + 0.01,
    ),
    ("feet_contact", LANDING | {"command": (0.51, 0, 0)}, 0),
    ("feet_contact", {"command": (0.51, 0, 0)}, 1),
    ("feet_contact", {"command": (0.51, 0, 0), "gravity_b": [0, 0.937, -0.35]}, 0.5),
    ("feet_contact", {"command": (0.49, 0, 0)}, 0),
    ("feet_stumble", {"wheel.contact_force_w": [[30, 40, 12.6], [0, 0, 0], [0, 0, 9], [0, 0, 9]]}, 0),
    ("feet_stumble", {"wheel.contact_force_w": [[30, 40, 12.4], [0, 0, 0], [0, 0, 9], [0, 0, 9]]}, 1),
    ("feet_slide", SWINGING | {"wheel.contact_force_peak": [1.1, 0.9, 9, 9]}, 0.5),
    (
        "feet_slide",  # facing +y, and the wheels keep up with the base
        {"tilt": (0, 0, pi / 2), "root_lin_vel_b": [2, 0, 0], "wheel.link_lin_vel_w": [[0, 2, 0]] * 4}
        | {"wheel.contact_force_peak": [9] * 4},
        0.0,
    ),
    ("feet_height", RAISED | {"command": (0.21, 0, 0)}, 0.04),
    ("feet_height", RAISED | {"command": (0.19, 0, 0)}, 0.0),
    ("feet_height_body", SWINGING | {"command": (0.11, 0, 0)}, 0.04 * tanh(1)),
    ("feet_height_body", SWINGING | {"command": (0.09, 0, 0)}, 0.0),
    ("feet_distance_y_exp", {"root_pos_w": [0, 0, 0], "wheel.link_pos_w": ON_WHEELS}, 1.0),
    ("feet_distance_y_exp", {"root_pos_w": [0, 0.1, 0], "wheel.link_pos_w": ON_WHEELS}, exp(-0.16)),
    ("feet_distance_y_exp", {"root_pos_w": [0, 0, 0], "wheel.link_pos_w": ON_WHEELS, "tilt": (0, 0, pi)}, exp(-4)),
    ("feet_gait", TROT | {"command": (0.11, 0, 0)}, 1.0),
    ("feet_gait", TROT | {"command": (0.09, 0, 0)}, 0.0),
    ("feet_gait", {"wheel.contact_time": [0.1] * 4, "command": (1, 0, 0)}, exp(-0.08 / sqrt(0.5))),
    ("feet_gait", {"wheel.contact_time": [0.3] * 4, "root_lin_vel_b": [0.51, 0, 0]}, exp(-0.32 / sqrt(0.5))),
]

EVERY_TERM = {f"rewards.{name}.weight": 1.0 for name in REWARDS} | {
    "rewards.hipx_joint_pos_penalty.joints": "fl_knee_joint",
    "rewards.hipy_joint_pos_penalty.joints": ["fr_knee_joint"],
}


@pytest.fixture(scope="module")
def task():
    return scripted_task(overrides=EVERY_TERM | LEVEL_START | NO_PUSHES)


def step_in(task, situation):
    """Each term's unweighted value after one step that ends in the situation."""
    situation, sim, model = dict(situation), task.sim, task.robot.model
    wheels = sorted(wheel.link for wheel in model.wheels)
    links = {"wheel": wheels, "body": [link for link in range(len(model.links)) if link not in wheels], "": slice(None)}
    task.reset()
    task.set_command(*situation.pop("command", (0, 0, 0)))
    previous, action = (situation.pop(name, [0] * task.num_actions) for name in ("previous_action", "action"))
    task.step(torch.tensor([previous]).float())
    sim.tilt(*situation.pop("tilt", (0, 0, 0)))
    sim.state.link_quat_w[..., 3] = 1.0
    for key, value in situation.items():
        part, _, field = key.rpartition(".")
        getattr(sim.state, field)[0, links[part]] = torch.tensor(value).float()
    task.step(torch.tensor([action]).float())
    weights = [term.weight * task.dt for term in task.config.active_rewards.values()]
    return dict(zip(task.rewards.names, task.rewards.values[0].numpy() / weights, strict=True))


@pytest.mark.parametrize(("name", "situation", "expected"), CASES, ids=[case[0] for case in CASES])
def test_term(task, name, situation, expected):
    assert step_in(task, situation)[name] == pytest.approx(expected, rel=1e-4, abs=1e-6)


def test_every_term_has_a_case():
    assert {name for name, _, _ in CASES} == set(REWARDS)


def test_the_step_reward_is_the_weighted_sum_times_the_control_period():
    task = scripted_task("Solenopsis-Smooth-v0", LEVEL_START | {"extends": "terrains/plane"})
    task.set_command(0.0)
    task.sim.state.root_pos_w[0, 2] = 0.32
    assert len(task.rewards.names) == 22
    # Standing still at 0.32 m: upward, both tracking terms and the height.
    assert idle(task).reward.item() == pytest.approx(0.02 * (0.08 * 4 + 2 + 1.5 - 0.5 * 0.13**2))


def test_the_height_is_measured_from_the_ground_under_the_base():
    stairs = {"type": "stairs", "height": [0.1, 0.1], "tread": 0.3, "platform": 3.0, "rim": 1.0}
    task = scripted_task(overrides={"terrain.kinds": [stairs], "terrain.rows": 1, "terrain.columns": 1})
    # The lowest step begins at |x| = 3. Two of the patch's three columns are on it.
    values = step_in(task, {"root_pos_w": [2.98, 0, 0.5]})
    assert values["base_height_l2"] == pytest.approx((0.5 - 0.2 / 3 - 0.45) ** 2, rel=1e-3)


def test_a_biped_pairs_left_with_right_and_turns_by_its_own_track():
    task = scripted_task("Biped-Flat-v0", {"rewards.track_diff_wheel_yaw_exp.weight": 1})
    situation = {"joint_pos": [0.8, 0.5, -1.4, -1.0, 1, 2], "joint_vel": [9, 9, 9, 9, 1, 5], "command": (0, 0, 0.4)}
    values = step_in(task, situation)
    assert values["joint_mirror"] == pytest.approx((0.09 + 0.16) / 2, rel=1e-4)
    assert values["track_diff_wheel_yaw_exp"] == pytest.approx(exp(-1), rel=1e-4)  # 0.05 * 4 / 0.2 = 1 rad/s


def test_a_wheel_whose_sign_is_flipped_still_implies_the_same_turn():
    task = scripted_task(overrides={"robot.joint_signs": {".r_wheel_joint": -1}})
    situation = {"joint_vel": [0, 0, 0, 0, 1, -5, 3, -7], "command": (0, 0, 0.88)}
    assert step_in(task, situation)["track_diff_wheel_yaw_exp"] == pytest.approx(1.0)


def test_a_weight_alone_switches_a_term_and_its_sensor_on():
    assert not load_task("Solenopsis-Smooth-v0").config.track_links
    config = load_task("Solenopsis-Smooth-v0", {"rewards.feet_slide.weight": -1, "rewards.upward.weight": 0}).config
    assert config.track_links
    assert "feet_slide" in config.active_rewards
    assert "upward" not in config.active_rewards


def test_the_terms_that_read_link_poses_are_the_ones_that_ask_for_them():
    task = scripted_task(overrides=EVERY_TERM)
    for field in fields(task.sim.state):
        if field.name.startswith("link_"):
            getattr(task.sim.state, field.name).fill_(np.nan)
    idle(task)
    faults = {tag.removeprefix("Faults/reward/") for tag in task.pop_logs() if tag.startswith("Faults/")}
    assert faults == REWARDS_OF_LINK_POSES
