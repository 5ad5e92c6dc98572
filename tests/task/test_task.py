"""Actions, terminations, the autoreset modes and control by the caller."""

import numpy as np
import pytest
import torch
from support.scripted import SMALL_MAP, idle, scripted_task

from wheelleg_gym.build import load_task, make_task
from wheelleg_gym.errors import InputError
from wheelleg_gym.task.task import Task

BOTH_WAYS = pytest.mark.parametrize("fixed_shapes", [False, True])
THREE_STEPS = {"episode_length_s": 0.06}


def flags(out):
    return out.terminated.tolist(), out.truncated.tolist()


def test_actions_become_targets():
    task = scripted_task()
    task.step(torch.tensor([[1.0, -2, 500, 0, 1, -2, 19, 21]]))
    assert task.sim.position_target[0, :4].tolist() == [0.75, 0.0, 24.5, -0.5]
    assert task.sim.velocity_target[0].tolist() == [0, 0, 0, 0, 5, -10, 95, 100]


def test_undriven_joints_take_no_action_and_are_not_observed():
    task = scripted_task(overrides={"robot.actuators.wheels.joints": "h._wheel_joint"})
    out = task.step(torch.ones(1, 6))
    assert out.policy_obs.shape == (1, 27)
    assert task.sim.velocity_target[0].tolist() == [0, 0, 0, 0, 5, 5, 0, 0]
    assert task.sim.start.delay[0, 6:].tolist() == [0, 0]


def test_a_fall_is_a_tilt_past_the_limit_and_contact_is_none():
    task = scripted_task(num_envs=4)
    for robot, (roll, pitch) in enumerate([(0.89, 0), (0.91, 0), (0, -0.91), (0.7, 0.7)]):
        task.sim.tilt(roll, pitch, robots=robot)
    task.sim.state.contact_force_peak.fill_(1000.0)
    assert flags(idle(task)) == ([False, True, True, True], [False] * 4)


def test_the_biped_falls_when_its_base_touches():
    task = scripted_task("Biped-Flat-v0", num_envs=3)
    task.sim.state.contact_force_peak[:, 0] = torch.tensor([0.9, 1.1, 0.0])
    task.sim.state.contact_force_peak[2, 1:] = 50.0
    assert idle(task).terminated.tolist() == [False, True, False]


def test_the_bounds_are_the_whole_maps_and_a_plane_has_none():
    positions = torch.tensor([[38.9, -78.9, 0.3], [-39.1, 0, 0.3], [0, 79.1, 0.3]])
    for name, expected in (("Solenopsis-Smooth-v0", [False, True, True]), ("Solenopsis-Flat-v0", [False] * 3)):
        task = scripted_task(name, {"terrain.horizontal_resolution": 0.5}, num_envs=3)
        task.sim.state.root_pos_w.copy_(positions)
        assert flags(idle(task)) == ([False] * 3, expected)


def test_a_fall_overrides_a_time_out():
    task = scripted_task(overrides=THREE_STEPS, num_envs=2)
    assert not idle(task, 2).done.any()
    task.sim.tilt(1.0, robots=1)
    assert flags(idle(task)) == ([False, True], [True, False])


@BOTH_WAYS
def test_same_step_gives_the_final_and_the_first_observation(fixed_shapes):
    task = scripted_task(num_envs=2, fixed_shapes=fixed_shapes)
    task.sim.tilt(pitch=1.0, robots=0)
    seen = task.command.clone()
    out = task.step(torch.ones(2, 8))
    assert out.final_critic_obs[0, 6] == pytest.approx(np.sin(1.0))
    assert out.final_policy_obs[0, 3] == pytest.approx(np.sin(1.0), abs=0.05)
    assert torch.equal(out.final_critic_obs[0, 9:12], seen[0])
    assert out.final_policy_obs[0, 25:].tolist() == [1] * 8
    assert out.critic_obs[0, 8] < -0.9
    assert out.policy_obs[:, -1].tolist() == [0, 1]
    assert task.episode_length.tolist() == [0, 1]


@BOTH_WAYS
def test_next_step_returns_the_final_observation_and_then_discards_a_step(fixed_shapes):
    task = scripted_task(overrides={"commands.resample_time": 0.02}, num_envs=2, fixed_shapes=fixed_shapes)
    task.autoreset = "next_step"
    task.sim.tilt(pitch=1.0, robots=0)
    seen = task.command.clone()
    out = task.step(torch.ones(2, 8))
    earned = out.reward[0].item()
    assert out.terminated.tolist() == [True, False]
    assert out.critic_obs[0, 6] == pytest.approx(np.sin(1.0))
    assert torch.equal(out.critic_obs[0, 9:12], seen[0])

    task.sim.state.joint_vel[0] = torch.nan  # in the discarded step
    out = task.step(torch.ones(2, 8))
    assert (out.reward[0], out.done.any(), out.policy_obs[0, -1]) == (0, False, 0)
    assert task.episode_length.tolist() == [0, 2]
    logs = task.pop_logs()
    assert (logs["Metrics/episodes"], logs["Train/mean_episode_length"]) == (1, 1)
    assert logs["Train/mean_reward"] == pytest.approx(earned)
    assert "Faults/state" not in logs


@BOTH_WAYS
def test_disabled_waits_for_the_caller_and_counts_the_episode_once(fixed_shapes):
    task = scripted_task(overrides=THREE_STEPS, num_envs=2, fixed_shapes=fixed_shapes)
    task.autoreset = "disabled"
    out = idle(task, 5)
    assert task.episode_length.tolist() == [5, 5]
    other = out.policy_obs[1].clone()
    task.reset([True, False])
    assert task.episode_length.tolist() == [0, 5]
    assert out.done.tolist() == [False, True]
    assert torch.equal(out.policy_obs[1], other)
    assert task.pop_logs()["Metrics/episodes"] == 2


def test_an_interrupted_episode_is_not_logged():
    task = scripted_task(overrides=THREE_STEPS)
    idle(task, 2)
    task.reset()
    assert "Metrics/episodes" not in task.pop_logs()
    idle(task, 3)
    assert task.pop_logs()["Train/mean_episode_length"] == 3


def test_the_phases_make_up_a_step():
    overrides = SMALL_MAP | THREE_STEPS | {"randomization.push_interval": [0.02, 0.06]}
    whole, phased = (scripted_task("Solenopsis-Smooth-v0", overrides, num_envs=3) for _ in range(2))
    for actions in torch.randn(8, 3, 8, generator=torch.Generator().manual_seed(0)):
        out = whole.step(actions)
        phased.apply_actions(actions)
        phased.sim.step()
        phased.evaluate_step()
        final = phased.observe()[1].clone()
        phased.restart(phased.output.done)
        policy, critic = phased.observe()
        assert torch.equal(final[out.done], out.final_critic_obs[out.done])
        assert torch.equal(torch.cat([policy, critic], 1), torch.cat([out.policy_obs, out.critic_obs], 1))
        assert torch.equal(phased.output.reward, out.reward)


def test_placing_keeps_a_robot_on_its_tile():
    task = scripted_task("Solenopsis-Smooth-v0", SMALL_MAP | THREE_STEPS, num_envs=2)
    task.set_command(vx=2.0)
    task.place(level=3, column=4, mask=[True, False])
    task.sim.script = lambda state: state.root_pos_w[:, 1].sub_(2.5)  # far enough to be promoted
    idle(task, 12)
    assert (task.sim.state.root_pos_w[0, :2] - torch.tensor([12.0, 16.0])).abs().max() <= 2
    with pytest.raises(InputError, match="level must be a whole number from 0 to 3, not 4"):
        task.place(level=4)
    task.place(level=0)
    task.place()
    idle(task, 3)
    assert task.terrain_curriculum.level[0] == 1


def test_pushing_changes_the_velocity():
    task = make_task(load_task("Solenopsis-Flat-v0"), 2, device="cpu")
    task.reset()
    before = task.sim.state.root_lin_vel_b.clone()
    task.push([3.0, 4.0, 0.0], mask=[False, True])
    np.testing.assert_allclose((task.sim.state.root_lin_vel_b - before).norm(dim=1), [0, 5], atol=1e-5)


def test_misuse_is_named():
    ready = scripted_task(num_envs=2)
    with pytest.raises(InputError, match=r"shape \(2, 8\), not \(8,\)"):
        ready.step(torch.zeros(8))
    with pytest.raises(InputError, match="restarts every robot"):
        ready.reset([True, False], seed=1)
    with pytest.raises(InputError, match="the seed must be a whole number"):
        ready.reset(seed=-1)
    with pytest.raises(InputError, match=r"call reset\(\) before step\(\)"):
        idle(Task(ready.config, ready.sim))
