"""MuJoCo's own threaded rollout, with no Python between steps."""

import mujoco
import numpy as np
import torch
from mujoco.rollout import Rollout

from benchmarks.measure import median_seconds
from benchmarks.mujoco_scene import compile_model, mujoco_liveliness, record_mujoco_motion
from benchmarks.trial import Figures, Trial
from wheelleg_gym.build import load_task


def physics(trial: Trial, spheres: bool) -> Figures:
    spec = load_task(trial.task, trial.overrides)
    model, threads = compile_model(spec, spheres), torch.get_num_threads()
    motion = record_mujoco_motion(trial, spec, model)
    start = np.hstack([np.zeros((trial.num_envs, 1)), motion.qpos, motion.qvel])  # the time comes first
    controls = motion.controls.swapaxes(0, 1).repeat(spec.config.sim.substeps, axis=1)
    states = np.empty((*controls.shape[:2], start.shape[1]))
    datas = [mujoco.MjData(model) for _ in range(threads)]
    with Rollout(nthread=threads) as pool:
        seconds = median_seconds(trial, lambda: pool.rollout(model, datas, start, controls, state=states))
    qpos, qvel = np.hsplit(states[:, -1, 1:], [model.nq])
    return {"steps_per_second": trial.steps * trial.num_envs / seconds} | mujoco_liveliness(qpos, qvel)
