"""MuJoCo's own threaded rollout, with no Python between steps."""

import mujoco
import numpy as np
import torch
from mujoco.rollout import Rollout

from benchmarks.measure import median_seconds
from benchmarks.mujoco_scene import make_mujoco_scene, mujoco_liveliness
from benchmarks.trial import Figures, Trial


def physics(trial: Trial, spheres: bool) -> Figures:
    scene = make_mujoco_scene(trial, spheres)
    model, threads = scene.model, torch.get_num_threads()
    start = np.hstack([np.zeros((trial.num_envs, 1)), scene.qpos, scene.qvel])  # the time comes first
    controls = scene.controls.swapaxes(0, 1).repeat(scene.substeps, axis=1)
    states = np.empty((*controls.shape[:2], start.shape[1]))
    datas = [mujoco.MjData(model) for _ in range(threads)]
    with Rollout(nthread=threads) as pool:
        seconds = median_seconds(trial, lambda: pool.rollout(model, datas, start, controls, state=states))
    qpos, qvel = np.hsplit(states[:, -1, 1:], [model.nq])
    return {"steps_per_second": trial.steps * trial.num_envs / seconds} | mujoco_liveliness(qpos, qvel)
