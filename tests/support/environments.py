"""Small environments for tests."""

import sys

import gymnasium
import pytest
import torch

TASK = "wheelleg_gym:Solenopsis-Smooth-v0"
SMALL_MAP = {"terrain.rows": 2, "terrain.columns": 2}
EPISODE_STEPS = 3
SHORT_EPISODES = SMALL_MAP | {"episode_length_s": EPISODE_STEPS * 0.02}

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
needs_cuda_compiler = pytest.mark.skipif(sys.platform == "darwin", reason="Warp has no CUDA compiler on macOS")


def make_env(overrides=SMALL_MAP, device="cpu", **keywords):
    return gymnasium.make(TASK, overrides=overrides, device=device, **keywords)


def make_envs(num_envs=4, overrides=SHORT_EPISODES, device="cpu", **keywords):
    return gymnasium.make_vec(TASK, num_envs, overrides=overrides, device=device, **keywords)
