import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from support.environments import EPISODE_STEPS, SHORT_EPISODES, SMALL_MAP, TASK, make_env

from wheelleg_gym.errors import InputError

STILL = np.zeros(8)
COMMAND = slice(6, 9)


@pytest.fixture
def env():
    with make_env() as env:
        yield env


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")
@pytest.mark.filterwarnings("error:.*WARN(?!.*symmetric)")
def test_gymnasiums_checker_passes(env):
    check_env(env.unwrapped, skip_render_check=True)


@pytest.mark.parametrize(
    ("task_id", "sizes"), [("Smooth-Deeprobotics-M20-v0", (33, 223, 8)), ("Biped-Mixed-v0", (27, 65, 6))]
)
def test_spaces_are_finite_and_hold_the_observations(task_id, sizes):
    with gymnasium.make(f"wheelleg_gym:{task_id}", overrides=SMALL_MAP, device="cpu") as env:
        spaces = env.observation_space, env.unwrapped.critic_observation_space, env.action_space
        assert tuple(space.shape[0] for space in spaces) == sizes
        assert all(space.is_bounded() for space in spaces)
        assert (env.action_space.high == 10).all()
        env.reset(seed=0)
        for _ in range(5):
            observation, *_, info = env.step(np.full(sizes[2], 1e6))
            assert observation in spaces[0]
            assert info["critic_obs"] in spaces[1]


def test_actions_beyond_the_declared_range_are_not_clipped_to_it(env):
    env.reset(seed=0)
    observation, *_ = env.step([30, -300, 0, 0, 0, 0, 0, 0])
    assert observation[25:27].tolist() == [30, -100]


def test_a_finished_episode_waits_for_the_callers_reset():
    with make_env(SHORT_EPISODES) as env:
        for _ in range(2):
            observation, _ = env.reset()
            assert not observation[25:].any()
            steps = [env.step(np.ones(8)) for _ in range(EPISODE_STEPS)]
            assert [step[2:4] for step in steps] == [(False, False), (False, False), (False, True)]
            assert steps[-1][0][25:].all()


def test_unseeded_environments_differ_and_seeded_ones_agree(env):
    with make_env() as other:
        assert not np.array_equal(env.reset()[0], other.reset()[0])
        env.step(STILL)
        assert np.array_equal(env.reset(seed=2**70)[0], other.reset(seed=2**70)[0])
        assert all(env.step(STILL)[1] == other.step(STILL)[1] for _ in range(20))


def test_a_command_is_held_through_resets_until_it_is_cleared(env):
    env.reset(seed=0)
    env.unwrapped.set_command(vx=1.0, yaw_rate=0.25)
    assert env.step(STILL)[0][COMMAND].tolist() == [1, 0, 0.25]
    assert env.reset()[0][COMMAND].tolist() == [1, 0, 0.25]
    env.unwrapped.clear_command()
    assert env.reset()[0][COMMAND].tolist() != [1, 0, 0.25]


def test_torch_output_takes_actions_that_carry_gradients():
    with make_env(output="torch") as env:
        env.reset(seed=0)
        observation, reward, *_ = env.step(torch.ones(8, requires_grad=True))
        assert observation.shape == (33,)
        assert not observation.requires_grad
        assert isinstance(reward, float)


def test_the_mujoco_backend_has_the_same_interface():
    with make_env(backend="mujoco", device=None) as env:
        env.reset(seed=0)
        assert env.step(STILL)[0] in env.observation_space
        assert type(env.unwrapped.task.sim).__name__ == "MujocoSimulator"


def test_stepping_before_reset_or_after_close_is_refused(env):
    with pytest.raises(gymnasium.error.ResetNeeded, match=r"call reset\(\) before step\(\)"):
        env.step(STILL)
    env.reset()
    env.close()
    with pytest.raises(InputError, match="closed"):
        env.step(STILL)


@pytest.mark.parametrize("action", [0.0, np.zeros(7), np.zeros((1, 8)), torch.zeros(1), "go", None, [[1], [1, 2]]])
def test_a_wrong_action_is_refused_and_not_broadcast(env, action):
    env.reset(seed=0)
    with pytest.raises(InputError, match=r"shape \(8,\)"):
        env.step(action)
    assert env.unwrapped.task.episode_length.item() == 0


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"output": "jax"}, "choose from numpy, torch"),
        ({"backend": "mujocco"}, "did you mean mujoco"),
        ({"overrides": {"rewards.roll_l2.wieght": 1}}, "did you mean weight"),
        ({"overrides": ["a=1"]}, "must be a dictionary"),
    ],
)
def test_a_wrong_keyword_is_explained(keywords, message):
    with pytest.raises(InputError, match=message):
        gymnasium.make(TASK, **keywords)


def test_overrides_may_be_numpy_values():
    overrides = SMALL_MAP | {"rewards.track_ang_vel_z_exp.std": np.float32(0.25), "commands.vx": np.array([0, 1])}
    config = make_env(overrides).unwrapped.task.config
    assert (config.rewards["track_ang_vel_z_exp"].std, config.commands.vx) == (0.25, (0, 1))


def test_num_envs_points_to_make_vec():
    with pytest.raises(InputError, match="make_vec"):
        make_env(num_envs=4)
