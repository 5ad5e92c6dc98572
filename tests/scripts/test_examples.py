"""The examples for other people's trainers, each on the real library."""

import runpy

import numpy as np
import pytest
import torch
from support.docs import ROOT, commands
from support.environments import EPISODE_STEPS, SHORT_EPISODES, make_envs

ARGUMENTS = ["--num_envs", "4", "--iterations", "2", f"episode_length_s={SHORT_EPISODES['episode_length_s']}"]


def example(name):
    return runpy.run_path(str(ROOT / "scripts" / "examples" / f"{name}.py"))


def run_as_documented(name, *more):
    (words,) = [words for words in commands("docs/environments.md") if words[1] == f"scripts/examples/{name}.py"]
    return example(name)["main"]([*words[2:], *more, *ARGUMENTS])


def test_stable_baselines3_trains_on_the_batch():
    pytest.importorskip("stable_baselines3")
    model = run_as_documented("sb3_ppo")
    assert model.num_timesteps == 2 * 24 * 4
    assert {episode["l"] for episode in model.ep_info_buffer} == {EPISODE_STEPS}
    assert model.policy.log_std.isfinite().all() and model.policy.log_std.any()


def test_stable_baselines3_gets_what_it_needs_to_bootstrap_a_time_out():
    pytest.importorskip("stable_baselines3")
    envs = example("sb3_ppo")["BatchedVecEnv"](make_envs(autoreset_mode="same_step"))
    envs.reset()
    observations, _, done, infos = [envs.step(np.ones((4, 8))) for _ in range(EPISODE_STEPS)][-1]
    assert done.all() and not observations[:, 25:].any()
    assert all(info["TimeLimit.truncated"] and info["terminal_observation"][25:].all() for info in infos)


def test_rsl_rl_trains_with_the_critics_own_observation(tmp_path, capsys):
    pytest.importorskip("rsl_rl")
    run_as_documented("rsl_rl_ppo", "--log_dir", str(tmp_path))
    saved = torch.load(tmp_path / "model_1.pt", weights_only=True)
    assert saved["actor_state_dict"]["mlp.0.weight"].shape == (512, 33)
    assert saved["critic_state_dict"]["mlp.0.weight"].shape == (512, 223)
    assert saved["actor_state_dict"]["distribution.log_std_param"].any()
    assert "Episode_Reward/roll_l2" in capsys.readouterr().out


def test_a_torchrl_collector_gathers_whole_episodes():
    batch = run_as_documented("torchrl_collector")
    assert batch.shape == (4, 24)
    assert batch["next", "truncated"].sum() == 4 * 24 // EPISODE_STEPS
    assert batch["collector", "traj_ids"].unique().numel() == 4 * 24 // EPISODE_STEPS
