from math import exp, sqrt

import pytest
import torch
from support.scripted import LEVEL_START, NO_PUSHES, idle, scripted_task

from wheelleg_gym.task.statistics import summarize

TWO_SECONDS = LEVEL_START | NO_PUSHES | {"episode_length_s": 2.0, "commands.resample_time": 1.0}


@pytest.mark.parametrize("fixed_shapes", [False, True])
def test_logs_of_one_whole_and_one_fallen_episode(fixed_shapes):
    task = scripted_task(overrides=TWO_SECONDS, num_envs=2, fixed_shapes=fixed_shapes)
    task.autoreset = "disabled"
    task.set_command(vx=[0.5, 1.0], yaw_rate=[0.2, -0.6])
    task.sim.tilt(0.8, 0.0)  # in the first second, which the tilt figures leave out
    returns = sum(idle(task).reward.clone() for _ in range(24))
    task.sim.tilt(1.0, robots=1)
    returns += idle(task).reward
    for steps, tilt in ((25, (0.8, 0.0)), (40, (0.1, 0.2)), (10, (-0.3, 0.0))):
        task.sim.tilt(*tilt, robots=0)
        returns[0] += sum(idle(task).reward[0].item() for _ in range(steps))

    expected = {
        "Episode_Reward/track_lin_vel_xy_exp": (2 * exp(-0.5) + 2 * exp(-2) / 4) / 2,
        "Episode_Termination/time_out": 0.5,
        "Episode_Termination/bad_orientation_2": 0.5,
        "Episode_Termination/terrain_out_of_bounds": 0.0,
        "Metrics/base_velocity/error_vel_xy": (0.5 * 100 + 1.0 * 25) / 50 / 2,
        "Metrics/base_velocity/error_vel_yaw": (0.2 * 100 + 0.6 * 25) / 50 / 2,
        "Metrics/speed_error": 75 / 125,
        "Metrics/yaw_rate_error": 35 / 125,
        "Metrics/roll_rms": sqrt((40 * 0.01 + 10 * 0.09) / 50),
        "Metrics/pitch_rms": sqrt(40 * 0.04 / 50),
        "Metrics/roll_peak": 0.3,
        "Metrics/pitch_peak": 0.2,
        "Metrics/fall_rate": 0.5,
        "Train/mean_episode_length": 62.5,
        "Train/mean_reward": returns.mean().item(),
    }
    logs = task.pop_logs()
    assert {tag: logs[tag] for tag in expected} == pytest.approx(expected, rel=1e-4)
    assert {tag.partition("/")[0] for tag in task.pop_logs()} == {"Episode_Termination", "Train"}


def test_a_fall_at_the_time_limit_counts_as_a_fall():
    task = scripted_task(overrides={"episode_length_s": 0.02})
    task.sim.tilt(1.0)
    idle(task)
    logs = task.pop_logs()
    assert (logs["Episode_Termination/bad_orientation_2"], logs["Episode_Termination/time_out"]) == (1, 0)


def test_mean_length_is_over_the_last_hundred_episodes():
    task = scripted_task(overrides={"episode_length_s": 0.06}, num_envs=10)
    idle(task, 30)
    for _ in range(4):
        task.sim.tilt(1.0)
        idle(task)
    assert task.pop_logs()["Train/mean_episode_length"] == pytest.approx((60 * 3 + 40 * 1) / 100)


def test_randomly_shortened_episodes_are_left_out():
    task = scripted_task(overrides={"episode_length_s": 0.4}, num_envs=200)
    task.init_at_random_ep_len()
    assert set(task.episode_length.tolist()) == set(range(20))
    assert all(idle(task).done.any() for _ in range(19))
    assert "Train/mean_reward" not in task.pop_logs()
    idle(task, 20)
    logs = task.pop_logs()
    assert (logs["Metrics/episodes"], logs["Metrics/mean_episode_length"]) == (200, 20)


def test_evaluation_measures_drift_idle_error_and_effort():
    task = scripted_task(overrides=TWO_SECONDS, num_envs=2, evaluation=True)
    state = task.sim.state
    task.set_command(vx=[0.0, 1.0])
    state.joint_torque.fill_(-3.0)
    state.joint_vel.fill_(2.0)
    for speed in (0.5, 0.1):  # braking, then creeping
        state.root_lin_vel_b[:, 0] = speed
        idle(task, 50)
    episodes = task.episodes.last()
    figures = summarize(episodes)
    expected = {"episodes": 2, "standstill_drift": 0.1, "idle_error": 0.5, "torque_rms": 3, "mean_power": 48}
    assert {name: figures[name] for name in expected} == pytest.approx(expected, rel=1e-4)
    assert summarize({name: values[1:] for name, values in episodes.items()})["speed_error"] == pytest.approx(0.7)


def test_snapshots_of_several_ranks_add_up():
    ranks = [scripted_task("Biped-Mixed-v0", {"episode_length_s": 0.05}, num_envs=count) for count in (12, 36)]
    ranks[0].sim.tilt(1.0)
    idle(ranks[0])
    idle(ranks[1], 3)
    other = ranks[1].log_snapshot()
    ranks[0].all_reduce = lambda tensor, operation: tensor.add_(other)
    logs = ranks[0].pop_logs()
    assert (logs["Metrics/fall_rate"], logs["Episode_Termination/time_out"]) == (0.25, 0.75)
    assert logs["Train/mean_episode_length"] == 2.5
    assert logs["Curriculum/command_vx_max"] == pytest.approx(0.3)
    assert torch.isfinite(other).all()
