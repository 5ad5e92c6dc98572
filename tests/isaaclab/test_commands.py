"""Both ways in, with the commands of docs/isaaclab.md on small maps."""

import json
import sys
from contextlib import closing
from importlib.util import find_spec

import gymnasium
import numpy as np
import pytest
import torch
import yaml
from isaaclab.cli import cli, load_external_tasks
from support.docs import code_blocks, commands
from support.training import SMALL_AGENT, SMOOTH, read_scalars, run

from ppo import evaluate, train
from wheelleg_gym.errors import InputError
from wheelleg_gym.registry import PACKAGED_TASKS

PAGE = "docs/isaaclab.md"
SMALL = ["terrain.rows=1", "terrain.columns=1", "terrain.border=4", "curriculum.terrain.max_init_level=0"]
RESUME, COMPARE, RSL_RL, TORCHRL = commands(PAGE)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def isaaclab(monkeypatch, *words):
    monkeypatch.setattr(sys, "argv", [*words, "--device", "cpu", "--num_envs", "4", "--max_iterations", "2"])
    cli()


def test_make_gives_one_robot_that_drives():
    with closing(gymnasium.make("wheelleg_gym:Solenopsis-Flat-v0", backend="isaaclab", device="cpu")) as env:
        env.reset(seed=0)
        for _ in range(50):
            observation, _, terminated, _, info = env.step(np.repeat([0.0, 2.0], 4).astype(np.float32))
            assert not terminated
        assert observation in env.observation_space
        assert info["critic_obs"][0] == pytest.approx(10 * 0.11, rel=0.2)


@pytest.mark.parametrize("engine", ["ovphysx", "newton"])
def test_make_vec_resets_on_the_next_step(engine):
    overrides = {"sim.isaaclab_physics": engine, "episode_length_s": 0.06}
    keywords = {"num_envs": 3, "backend": "isaaclab", "device": "cpu", "overrides": overrides}
    with closing(gymnasium.make_vec("wheelleg_gym:Solenopsis-Flat-v0", **keywords)) as envs:
        envs.reset(seed=0)
        steps = [envs.step(np.full((3, 8), 0.5, np.float32)) for _ in range(4)]
    assert [truncated.all() for _, _, _, truncated, _ in steps] == [False, False, True, False]
    (last, *_), (first, reward, *_) = steps[2:]
    assert (last[:, 25:] == 0.5).all()
    assert not first[:, 25:].any()
    assert not reward.any()


def test_a_missing_isaac_sim_is_named():
    if find_spec("isaacsim"):
        pytest.skip("Isaac Sim is installed")
    with pytest.raises(InputError, match="install the isaacsim extra"):
        gymnasium.make("Solenopsis-Flat-v0", backend="isaaclab", overrides={"sim.isaaclab_physics": "isaacsim"})


def test_a_builtin_run_is_resumed_in_physx_and_evaluated_in_newton(folder):
    run("--task", SMOOTH, "--num_envs", 6, "--log_dir", "runs/builtin", "episode_length_s=0.1", *SMALL, *SMALL_AGENT)
    train.main([*RESUME[3:], "--device", "cpu", "--max_iterations", "2", "--skip_evaluation"])
    before, after = (read_scalars(folder / "runs" / name)["Train/mean_reward"] for name in ("builtin", "physx"))
    assert min(after) > max(before)
    assert np.isfinite(list(after.values())).all()

    evaluate.main([*COMPARE[3:], "--device", "cpu", "--episodes", "6", "--json", "scores.json"])
    scores = json.loads((folder / "scores.json").read_text())
    # The same seed drops the same robots, and they do not land in so short an episode.
    assert scores["isaaclab"]["episodes"] == 6
    assert scores["isaaclab"]["speed_error"] == pytest.approx(scores["builtin"]["speed_error"], rel=0.02)


def test_every_task_is_published_through_the_entry_point():
    load_external_tasks()
    for task in PACKAGED_TASKS:
        spec = gymnasium.spec(f"Isaac-{task.removesuffix('-v0')}-Direct-v0")
        assert spec.kwargs["env_cfg_entry_point"]().task == task


def test_isaac_lab_trains_with_rsl_rl_and_the_published_settings(folder, monkeypatch):
    isaaclab(monkeypatch, *RSL_RL, f"env.overrides={[*SMALL, 'episode_length_s=0.3']}")
    (log_dir,) = folder.glob("logs/rsl_rl/*/*")
    agent = yaml.full_load((log_dir / "params/agent.yaml").read_text())
    published = {"entropy_coef": 0.01, "desired_kl": 0.01, "gamma": 0.99, "lam": 0.95, "num_learning_epochs": 5}
    assert published.items() <= agent["algorithm"].items()
    assert agent["num_steps_per_env"] == 24
    saved = torch.load(log_dir / "model_1.pt", weights_only=True)
    assert saved["actor_state_dict"]["mlp.0.weight"].shape == (512, 33)
    assert saved["critic_state_dict"]["mlp.0.weight"].shape == (512, 223)
    assert all(tensor.isfinite().all() for tensor in saved["actor_state_dict"].values())
    assert read_scalars(log_dir)["Episode_Reward/upward"][1] > 0


def test_isaac_lab_trains_with_torchrl_on_newton(folder, monkeypatch):
    isaaclab(monkeypatch, *TORCHRL, "agent.num_steps_per_env=8", "env.overrides=['episode_length_s=0.1']")
    (log_dir,) = folder.glob("logs/torchrl/*/*")
    assert "mujoco_warp" in (log_dir / "params/env.yaml").read_text()
    assert list(log_dir.glob("model_*.pt"))
    scalars = [value for series in read_scalars(log_dir).values() for value in series.values()]
    assert scalars
    assert np.isfinite(scalars).all()


def test_the_pages_example_runs():
    (example,) = code_blocks(PAGE, "python")
    names = {}
    exec(example, names)
    assert names["reward"].shape == (4,)
    assert names["reward"].isfinite().all()
