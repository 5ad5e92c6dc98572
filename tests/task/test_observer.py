import json

import numpy as np
import pytest
import torch
from support.scripted import NO_PUSHES, SMALL_MAP, idle, scripted_task

from wheelleg_gym.terrain.ground import heights_at

NOISY = ("base_ang_vel", "projected_gravity", "joint_pos", "joint_vel", "height_scan")
NO_NOISE = {f"observations.policy.{name}.noise": 0 for name in NOISY}


def test_layout_index_by_index():
    task = scripted_task(overrides=NO_NOISE)
    state = task.sim.state
    task.set_command(0.7, 0.8, 0.9)
    state.root_pos_w[0] = torch.tensor([1.0, 2.0, 0.4])
    state.root_lin_vel_b[0] = torch.tensor([0.1, 0.2, 0.3])
    state.root_ang_vel_b[0] = torch.tensor([4.0, 8.0, 1000.0])
    state.gravity_b[0] = torch.tensor([0.36, 0.48, -0.8])
    state.joint_pos[0] = torch.tensor([0.6, 0.7, -0.8, -0.9, 5, 6, 7, 8])
    state.joint_vel[0] = torch.tensor([2.0, 4, 6, 8, 10, 12, 14, -120])
    actions = [1, 2, 3, 4, 5, 6, 7, -100]
    out = task.step(torch.tensor([[1.0, 2, 3, 4, 5, 6, 7, -300]]))

    shared = [0.36, 0.48, -0.8, 0.7, 0.8, 0.9, 0.1, 0.2, -0.3, -0.4, 0, 0, 0, 0]
    policy = [1, 2, 25, *shared, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, -5, *actions]
    critic = [0.1, 0.2, 0.3, 4, 8, 100, *shared, 2, 4, 6, 8, 10, 12, 14, -100, *actions, *[-0.1] * 187]
    assert (len(policy), len(critic)) == (33, 223)
    np.testing.assert_allclose(out.policy_obs[0], policy, atol=1e-6)
    np.testing.assert_allclose(out.critic_obs[0], critic, atol=1e-6)


def test_the_biped_has_27_and_65():
    task = scripted_task("Biped-Flat-v0")
    assert (task.policy_obs_size, task.critic_obs_size, task.num_actions) == (27, 65, 6)


def test_the_scan_turns_with_the_yaw_and_runs_along_x_first():
    task = scripted_task(
        "Solenopsis-Smooth-v0", SMALL_MAP | {"observations.policy.height_scan.enabled": True} | NO_NOISE
    )
    task.sim.tilt(0.2, 0.1, np.pi / 2)
    task.sim.state.root_pos_w[0] = torch.tensor([4.0, 1.0, 0.45])
    out = idle(task)
    points = [(4.0 - (-0.5 + 0.1 * j), 1.0 + (-0.8 + 0.1 * i)) for j in range(11) for i in range(17)]
    ground = heights_at(task.sim.scene.terrain, np.array(points))
    assert np.ptp(ground) > 0.05
    np.testing.assert_allclose(out.critic_obs[0, 36:], 0.45 - ground - 0.5, atol=1e-5)
    assert torch.equal(out.policy_obs[0, 33:], out.critic_obs[0, 36:])

    task.sim.state.root_pos_w[0, 2] = 9.0
    assert (idle(task).critic_obs[0, 36:] == 1.0).all()


def test_noise_has_its_size_and_spares_the_critic():
    task = scripted_task(num_envs=2000)
    first = idle(task).policy_obs.clone()
    out = idle(task)
    scale = torch.tensor([0.25] * 3 + [1.0] * 14 + [0.05] * 8 + [1.0] * 8)
    noise = out.policy_obs / scale - out.critic_obs[:, 3:36]
    size = np.array([0.2] * 3 + [0.05] * 3 + [0] * 3 + [0.01] * 8 + [1.5] * 8 + [0] * 8)
    np.testing.assert_allclose(noise.amax(0), size, rtol=0.02)
    np.testing.assert_allclose(noise.amin(0), -size, rtol=0.02)
    assert (first[:, 0] != out.policy_obs[:, 0]).all()


def test_observing_has_no_side_effects():
    task = scripted_task(overrides={"observations.history": 3}, num_envs=3)
    idle(task, 2)
    before = task.state_dict()["task"]
    task.observe()
    torch.testing.assert_close(task.state_dict()["task"], before, rtol=0, atol=0)


@pytest.mark.parametrize("fixed_shapes", [False, True])
def test_history_is_oldest_first_and_restarts_with_the_episode(fixed_shapes):
    overrides = {"observations.history": 3, "episode_length_s": 0.08}
    task = scripted_task(overrides=overrides, fixed_shapes=fixed_shapes)
    seen = [task.step(torch.full((1, 8), float(step))).policy_obs.view(3, 33)[:, -1].tolist() for step in range(1, 6)]
    assert seen == [[0, 0, 1], [0, 1, 2], [1, 2, 3], [0, 0, 0], [0, 0, 5]]
    assert task.output.final_policy_obs.view(3, 33)[:, -1].tolist() == [2, 3, 4]


@pytest.mark.parametrize("fixed_shapes", [False, True])
def test_a_first_observation_holds_nothing_of_the_previous_episode(fixed_shapes):
    def first_observation_after(wildness):
        overrides = SMALL_MAP | NO_PUSHES | {"observations.history": 2, "episode_length_s": 0.1}
        overrides["curriculum.terrain.rule"] = "none"
        task = scripted_task("Solenopsis-Smooth-v0", overrides, fixed_shapes=fixed_shapes)
        for name in ("root_pos_w", "root_lin_vel_b", "root_ang_vel_b", "joint_pos", "joint_vel"):
            getattr(task.sim.state, name).add_(wildness)
        for _ in range(5):
            out = task.step(torch.full((1, 8), wildness))
        assert out.done.all()
        return torch.cat([out.policy_obs, out.critic_obs], dim=1)

    assert torch.equal(first_observation_after(0.0), first_observation_after(1.5))


def test_the_description_is_enough_to_rebuild_the_observation():
    task = scripted_task(overrides=NO_NOISE | {"observations.history": 2})
    state = task.sim.state
    state.root_ang_vel_b.fill_(150.0)
    state.joint_pos.add_(0.1)
    state.joint_vel.fill_(3.0)
    out = task.step(torch.ones(1, 8))
    description = json.loads(json.dumps(task.describe_policy_observation()))
    raw = {
        "base_ang_vel": state.root_ang_vel_b[0],
        "projected_gravity": state.gravity_b[0],
        "velocity_commands": task.command[0],
        "joint_pos": np.full(8, 0.1),
        "joint_vel": state.joint_vel[0],
        "actions": np.ones(8),
    }
    frame = [
        np.clip(np.asarray(raw[term["function"]]) * term.get("mask", 1), -term["clip"], term["clip"]) * term["scale"]
        for term in description["terms"]
    ]
    assert (description["size"], description["history"]) == (66, 2)
    assert [term["size"] for term in description["terms"]] == [3, 3, 3, 8, 8, 8]
    np.testing.assert_allclose(out.policy_obs[0, 33:], np.concatenate(frame), atol=1e-6)
    assert (out.policy_obs.abs() <= task.policy_obs_bounds).all()


def test_the_ground_is_scanned_only_for_a_term_that_reads_it():
    unread = {"observations.critic.height_scan.enabled": False}
    variants = {}, unread, unread | {"observations.policy.ground": {"function": "height_scan"}}
    heights = [scripted_task("Solenopsis-Smooth-v0", SMALL_MAP | variant).sources.heights for variant in variants]
    assert [part.shape[1] for part in heights] == [9 + 187, 9, 9 + 187]
    torch.testing.assert_close(heights[1], heights[0][:, :9])
