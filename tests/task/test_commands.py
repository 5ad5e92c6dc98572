import math

import numpy as np
import pytest
import torch
from support.scripted import idle, scripted_task

from wheelleg_gym.errors import InputError

BOTH_WAYS = pytest.mark.parametrize("fixed_shapes", [False, True])


@BOTH_WAYS
def test_solenopsis_draws(fixed_shapes):
    task = scripted_task(num_envs=20_000, fixed_shapes=fixed_shapes)
    vx, vy, yaw_rate = task.command.T
    standing = (task.command == 0).all(1)
    assert standing.float().mean() == pytest.approx(0.02, abs=0.004)
    assert (vx[~standing] == 0).float().mean() == pytest.approx(0.1, abs=0.01)
    assert vx[vx != 0].abs().min() == pytest.approx(0.2, abs=0.005)
    assert (vx.min(), vx.max()) == pytest.approx((-2, 2), abs=0.005)
    assert not vy.any()
    # The heading law already holds in the first observation. Errors past 3 of pi rad saturate it.
    assert (yaw_rate.abs() == 1.5).float().mean() == pytest.approx(1 - 3 / math.pi, abs=0.007)
    assert torch.equal(task.output.policy_obs[:, 6:9], task.command)


def test_the_biped_draws_its_yaw_rate_directly():
    task = scripted_task("Biped-Flat-v0", num_envs=5000)
    drawn = task.command.clone()
    assert (drawn == 0).all(1).float().mean() == pytest.approx(0.4, abs=0.03)
    np.testing.assert_allclose(drawn.amax(0), [0.3, 0, 0.5], atol=0.005)
    task.sim.tilt(yaw=1.0)
    idle(task)
    assert torch.equal(task.command, drawn)


def test_the_heading_law_steers_the_short_way_round():
    task = scripted_task(overrides={"commands.standing_probability": 0, "commands.yaw_rate": [-9, 9]}, num_envs=50)
    task.sim.tilt(yaw=0.0)
    idle(task)
    heading = 2 * task.command[:, 2].numpy()
    task.sim.tilt(0.3, 0.2, 2.5)
    idle(task)
    np.testing.assert_allclose(task.command[:, 2], 0.5 * np.angle(np.exp(1j * (heading - 2.5))), atol=1e-5)


@BOTH_WAYS
def test_commands_are_redrawn_on_time(fixed_shapes):
    overrides = {"commands.resample_time": 0.1, "episode_length_s": 0.24, "commands.vx": [1, 2]}
    task = scripted_task(overrides=overrides | {"commands.standing_probability": 0}, fixed_shapes=fixed_shapes)
    speeds = [task.command[0, 0].item()] + [idle(task).policy_obs[0, 6].item() for _ in range(22)]
    # The step that resets a robot also takes one step off its new command's time.
    assert (np.flatnonzero(np.diff(speeds)) + 1).tolist() == [5, 10, 12, 16, 21]


def test_the_reward_uses_the_command_that_the_policy_saw():
    task = scripted_task(overrides={"commands.resample_time": 0.02}, num_envs=8)
    seen = task.command[:, 0].clone()
    idle(task)
    earned = task.rewards.values[:, task.rewards.names.index("track_lin_vel_xy_exp")]
    torch.testing.assert_close(earned, 0.04 * torch.exp(-2 * seen**2))
    assert not torch.equal(task.command[:, 0], seen)


@BOTH_WAYS
def test_a_set_command_holds_until_it_is_cleared(fixed_shapes):
    overrides = {"commands.resample_time": 0.04, "episode_length_s": 0.1, "commands.standing_probability": 0}
    task = scripted_task(overrides=overrides, num_envs=3, fixed_shapes=fixed_shapes)
    task.set_command(vx=np.array([3.0, 4.0, 5.0]), yaw_rate=2.0, mask=[True, True, False])
    idle(task, 12)
    task.reset(seed=3)
    assert task.output.policy_obs[:2, 6:9].tolist() == [[3, 0, 2], [4, 0, 2]]
    assert task.command[2, 0].abs() <= 2

    task.clear_command(mask=[True, False, False])
    assert task.command[0, 0].abs() <= 2
    assert task.command[0, 2].abs() <= 1.5
    assert task.command[1].tolist() == [4, 0, 2]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"vx": math.nan}, "vx must be finite"),
        ({"yaw_rate": [1, 2]}, r"yaw_rate must be a number, or an array of shape \(3,\)"),
        ({"vy": "fast"}, "vy must be a number"),
        ({"mask": [0, 1]}, "a mask is 3 bools"),
    ],
)
def test_a_bad_command_is_refused_and_changes_nothing(keywords, message):
    task = scripted_task(num_envs=3)
    before = task.command.clone()
    with pytest.raises(InputError, match=message):
        task.set_command(**keywords)
    assert torch.equal(task.command, before)
