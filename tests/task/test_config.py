import pytest
from support.scripted import scripted_task

from wheelleg_gym.build import load_task
from wheelleg_gym.config.loader import diff_settings, to_plain
from wheelleg_gym.errors import InputError
from wheelleg_gym.registry import PACKAGED_TASKS
from wheelleg_gym.task.config import TaskConfig

PUBLISHED_WEIGHTS = {
    "lin_vel_z_l2": -2,
    "ang_vel_xy_l2": -0.1,
    "roll_l2": -0.4,
    "pitch_l2": -0.4,
    "base_height_l2": -0.5,
    "upward": 0.08,
    "track_lin_vel_xy_exp": 2,
    "track_ang_vel_z_exp": 1.5,
    "track_diff_wheel_yaw_exp": 1,
    "lin_vel_xy_yaw_command_l2": -0.4,
    "joint_torques_l2": -2.5e-5,
    "joint_acc_l2": -3e-6,
    "joint_acc_wheel_l2": -1e-7,
    "joint_pos_limits": -5,
    "joint_power": -2e-5,
    "knee_joint_pos_penalty": -0.1,
    "knee_inward_fold_penalty": -1,
    "action_rate_l2": -0.015,
    "stand_still": -2,
    "undesired_contacts": -1,
    "contact_forces": -1.5e-4,
    "feet_contact_without_cmd": 0.1,
}
STAGE_1 = {"flat_orientation_l2": -0.35, "roll_l2": -0.45, "pitch_l2": 0, "ang_vel_xy_l2": -0.05}


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("Smooth", {}),
        ("SmoothWarmup", {"flat_orientation_l2": -0.8, "roll_l2": 0, "pitch_l2": 0}),
        ("Rough", STAGE_1),
        ("Flat", STAGE_1),
    ],
)
def test_published_weights(name, changes):
    config = load_task(f"Solenopsis-{name}-v0").config
    assert {name: term.weight for name, term in config.rewards.items()} == PUBLISHED_WEIGHTS | changes
    assert (config.max_episode_length, config.steps_per_command) == (1000, 500)


def test_the_bipeds_clock():
    config = load_task("Biped-Mixed-v0").config
    assert (config.max_episode_length, config.steps_per_command) == (300, 150)


def test_level_is_smooth_with_other_rewards_and_training():
    changed = diff_settings(load_task("Solenopsis-Smooth-v0").config, load_task("Solenopsis-Level-v0").config)
    assert {key.partition(".")[0] for key in changed} <= {
        "rewards",
        "curriculum",
        "agent",
        "num_envs",
        "max_iterations",
    }


@pytest.mark.parametrize("name", PACKAGED_TASKS)
def test_settings_survive_being_saved(name):
    config = load_task(name).config
    assert TaskConfig.model_validate(to_plain(config)) == config


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"rewards.rol_l2.weight": -1}, "rewards.rol_l2: there is no built-in term .* did you mean roll_l2"),
        ({"rewards.roll_l2.wieght": -1}, "unknown setting rewards.roll_l2.wieght; did you mean weight"),
        ({"rewards.feet_slide.wieght": -1}, "unknown setting rewards.feet_slide.wieght; did you mean weight"),
        ({"rewards.feet_slide": {}}, "rewards.feet_slide.weight is missing"),
        ({"rewards.track_ang_vel_z_exp.std": 0}, "rewards.track_ang_vel_z_exp.std: should be greater than 0"),
        ({"rewards.contact_forces.threshold": "high"}, "threshold: should be a valid number"),
        ({"rewards.contact_forces.threshold": float("nan")}, "threshold.*finite"),
        ({"rewards.joint_power.joints": 3}, "joints: should be legs, wheels, all or a list of patterns"),
        ({"rewards.hipx_joint_pos_penalty.weight": -1}, "hipx_joint_pos_penalty.joints: .* matches none of fl_knee"),
        ({"rewards.joint_mirror": {"weight": 1, "pairs": [["f.*", "hl_knee_joint"]]}}, "equally many joints"),
        ({f"rewards.{name}.weight": 0 for name in PUBLISHED_WEIGHTS | STAGE_1}, "every weight is 0"),
        ({"observations.critic.actions.noise": 1}, "unknown setting observations.critic.actions.noise"),
        ({"observations.history": 0}, "observations.history: should be greater than or equal to 1"),
        ({"observations.height_scan.points": [1000, 1000]}, "at most 10,000 points"),
        ({"commands.vx": [1, -1]}, "commands.vx: the range is reversed"),
        ({"randomization.link_mass_scale": [0, 1]}, "link_mass_scale must lie above 0"),
        ({"randomization.wheel_friction.static": [-1, 1]}, "friction cannot be negative"),
        (
            {"curriculum.speed.rule": "episode_reward", "rewards.track_lin_vel_xy_exp.weight": 0},
            "needs a positive weight on track_lin_vel_xy_exp",
        ),
    ],
)
def test_mistakes_are_named(overrides, message):
    with pytest.raises(InputError, match=message):
        scripted_task(overrides=overrides)


def test_a_map_whose_outer_tiles_are_out_of_bounds_is_refused():
    with pytest.raises(InputError, match=r"terrain_out_of_bounds\.buffer is 3 m, .* are 2 m .* lower it to 0\.5"):
        load_task("Solenopsis-Flat-v0", {"extends": "terrains/mixed"})
    load_task("Solenopsis-Flat-v0", {"extends": "terrains/mixed", "terminations.terrain_out_of_bounds.buffer": 0.5})
