import copy
import pickle

import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.wrappers import vector as wrappers
from support.environments import EPISODE_STEPS, make_envs, needs_cuda

from wheelleg_gym.errors import InputError

ONES = np.ones((4, 8), np.float32)
COMMAND, LAST_ACTION = slice(6, 9), slice(25, 33)


def run(envs, steps, seed=0):
    envs.reset(seed=seed)
    return [envs.step(ONES) for _ in range(steps)]


def test_one_simulator_holds_the_whole_batch():
    envs = make_envs()
    assert isinstance(envs, VectorEnv)
    assert envs.task.num_envs == 4
    assert envs.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
    observations, rewards, terminated, truncated, info = run(envs, 1)[0]
    assert observations in envs.observation_space
    assert (rewards.shape, terminated.dtype, truncated.dtype) == ((4,), bool, bool)
    assert info["critic_obs"].shape == (4, 223)


def test_next_step_returns_the_final_observation_and_then_spends_a_call_on_the_reset():
    steps = run(make_envs(), 2 * EPISODE_STEPS + 1)
    assert [step[3].all() for step in steps] == [False, False, True, False, False, False, True]
    assert (steps[EPISODE_STEPS - 1][0][:, LAST_ACTION] == 1).all()
    observations, rewards, terminated, truncated, _ = steps[EPISODE_STEPS]
    assert not (observations[:, LAST_ACTION].any() or rewards.any() or terminated.any() or truncated.any())


@pytest.mark.parametrize("mode", [AutoresetMode.SAME_STEP, "SameStep", "same_step"])
def test_same_step_returns_the_first_observation_with_the_final_one_in_info(mode):
    steps = run(make_envs(autoreset_mode=mode), 2 * EPISODE_STEPS)
    assert ["final_obs" in step[4] for step in steps] == [False, False, True] * 2
    observations, rewards, _, truncated, info = steps[EPISODE_STEPS - 1]
    assert truncated.all() and info["_final_obs"].all() and info["_final_info"].all()
    assert not observations[:, LAST_ACTION].any()
    assert (info["final_obs"][:, LAST_ACTION] == 1).all()
    assert (info["final_info"]["critic_obs"][:, 28:36] == 1).all()
    assert rewards.all()


def test_the_modes_agree_on_how_an_episode_ends():
    same, following, disabled = (
        run(make_envs(autoreset_mode=mode), EPISODE_STEPS)[-1] for mode in ("same_step", "next_step", "disabled")
    )
    for other in (following, disabled):
        np.testing.assert_allclose(same[1], other[1], atol=1e-6)
        np.testing.assert_allclose(same[4]["final_info"]["critic_obs"], other[4]["critic_obs"], atol=1e-2)


def test_max_episode_steps_replaces_the_tasks_time_limit():
    envs = make_envs(max_episode_steps=5)
    envs.reset(seed=0)
    assert [envs.step(np.zeros((4, 8)))[3].all() for _ in range(5)] == [False] * 4 + [True]
    with pytest.raises(InputError, match="max_episode_steps"):
        make_envs(max_episode_steps=2.5)


def test_a_reset_mask_restarts_only_its_robots():
    envs = make_envs(autoreset_mode="disabled")
    before = run(envs, EPISODE_STEPS - 1)[-1][0]
    mask = np.array([True, False, True, False])
    observations, _ = envs.reset(options={"reset_mask": mask})
    assert not observations[mask, LAST_ACTION].any()
    assert np.array_equal(observations[~mask], before[~mask])
    assert envs.step(ONES)[3].tolist() == (~mask).tolist()
    assert envs.task.episode_length.tolist() == [1, EPISODE_STEPS, 1, EPISODE_STEPS]


@pytest.mark.parametrize("output", ["numpy", "torch"])
def test_later_steps_never_overwrite_results(output):
    envs = make_envs(autoreset_mode="same_step", output=output)
    kept = run(envs, EPISODE_STEPS)[-1]
    snapshot = copy.deepcopy(kept)
    run(envs, EPISODE_STEPS + 1, seed=1)
    assert isinstance(kept[4]["final_obs"], torch.Tensor if output == "torch" else np.ndarray)
    torch.testing.assert_close(kept, snapshot, rtol=0, atol=0)


def test_a_seed_repeats_a_run_across_episodes():
    envs = make_envs()
    for seed in (5, [1, 2, 3, 4]):
        first = run(envs, 8, seed)
        assert not np.array_equal(first[-1][0], run(envs, 8, seed=6)[-1][0])
        assert data_equivalence(first, run(envs, 8, seed), exact=True)


def test_commands_can_differ_by_robot_and_leave_some_alone():
    envs = make_envs()
    envs.reset(seed=0)
    envs.set_command(vx=[0.5, 1.0, 1.5, 9.0], yaw_rate=0.25, mask=[True, True, True, False])
    commands = envs.step(ONES)[0][:, COMMAND]
    assert commands[:3].tolist() == [[0.5, 0, 0.25], [1, 0, 0.25], [1.5, 0, 0.25]]
    assert commands[3, 0] != 9


def test_gymnasiums_stock_wrappers_stack():
    envs = wrappers.RecordEpisodeStatistics(make_envs())
    envs = wrappers.NormalizeReward(wrappers.NormalizeObservation(envs))
    envs = wrappers.DictInfoToList(wrappers.ClipAction(wrappers.RescaleAction(envs, -1.0, 1.0)))
    infos = run(envs, 2 * EPISODE_STEPS + 1)[-1][4]
    assert [info["episode"]["l"] for info in infos] == [EPISODE_STEPS] * 4
    assert infos[0]["critic_obs"].shape == (223,)


def test_stock_wrappers_read_same_step_results():
    envs = wrappers.DictInfoToList(wrappers.RecordEpisodeStatistics(make_envs(autoreset_mode="same_step")))
    info = run(envs, EPISODE_STEPS)[-1][4][0]
    assert (info["episode"]["l"], info["final_obs"].shape) == (EPISODE_STEPS, (33,))
    assert info["final_info"]["critic_obs"].shape == (223,)


def test_gymnasium_can_also_batch_single_environments():
    steps = run(make_envs(vectorization_mode="sync"), EPISODE_STEPS + 1)
    assert [step[3].all() for step in steps] == [False, False, True, False]


def test_bad_input_is_refused():
    envs = make_envs()
    with pytest.raises(InputError, match="first reset"):
        envs.reset(options={"reset_mask": np.arange(4) < 2})
    envs.reset()
    with pytest.raises(InputError, match=r"shape \(4, 8\), not \(8,\)"):
        envs.step(np.zeros(8))
    with pytest.raises(InputError, match="4 bools"):
        envs.reset(options={"reset_mask": np.array([0, 1, 2, 3])})
    with pytest.raises(InputError, match="leave the mask out"):
        envs.reset(seed=1, options={"reset_mask": np.arange(4) < 2})
    with pytest.raises(InputError, match="list of 4"):
        envs.reset(seed=[1, 2])
    with pytest.raises(InputError, match="vx"):
        envs.set_command(vx=[1.0, 2.0])
    with pytest.raises(InputError, match="did you mean same_step"):
        make_envs(autoreset_mode="same-step")


@needs_cuda
@pytest.mark.parametrize("mode", ["next_step", "same_step", "disabled"])
def test_captured_steps_equal_eager_ones(mode):
    envs, eager = (make_envs(device="cuda", output="torch", autoreset_mode=mode) for _ in range(2))
    actions = torch.ones(4, 8, device="cuda")
    for seed in (0, 1):  # the second seed, and its command, arrive after the capture
        envs.reset(seed=seed)
        eager.reset(seed=seed)
        for each in (envs, eager) if seed else ():
            each.set_command(vx=1.0)
        for _ in range(8):
            observations, rewards, *_ = envs.step(actions)
            expected = eager.task.step(actions)
            torch.testing.assert_close((observations, rewards), (expected.policy_obs, expected.reward))
    assert envs.driver._step.captured


def test_a_pickled_environment_is_a_fresh_one_with_the_same_settings():
    envs = make_envs(autoreset_mode="same_step")
    copy = pickle.loads(pickle.dumps(envs.unwrapped))
    assert copy.autoreset_mode == envs.unwrapped.autoreset_mode
    assert np.array_equal(copy.reset(seed=1)[0], envs.reset(seed=1)[0])
