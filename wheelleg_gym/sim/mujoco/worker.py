"""Stepping robots one after another on one model. Run as a module, it does so for its parent process.

It imports no PyTorch, so that each process stays small.
"""

import os
import pickle
import sys
from contextlib import suppress
from typing import NamedTuple

import mujoco
import numpy as np

from wheelleg_gym.sim.mujoco.contacts import correct_contacts


class Job(NamedTuple):
    """One row per robot."""

    arrays: dict[str, np.ndarray]  # the leading rows of the model's arrays, by name
    state: np.ndarray  # qpos, then qvel
    warm_start: np.ndarray
    controls: np.ndarray  # (steps, nu)


# For each robot: the state after every step, every step's sensors, and the solver's next warm start.
Result = tuple[np.ndarray, np.ndarray, np.ndarray]


def run(model: mujoco.MjModel, data: mujoco.MjData, job: Job) -> Result:
    robots, steps = job.controls.shape[:2]
    states, sensors = np.empty((robots, steps, model.nq + model.nv)), np.empty((robots, steps, model.nsensordata))
    warm_start = np.empty_like(job.warm_start)
    copies = [(getattr(model, name)[: rows.shape[1]], rows) for name, rows in job.arrays.items()]
    qpos, qvel, guess, ctrl, sensordata = data.qpos, data.qvel, data.qacc_warmstart, data.ctrl, data.sensordata
    copies += [(qpos, job.state[:, : model.nq]), (qvel, job.state[:, model.nq :]), (guess, job.warm_start)]
    positions, velocities = states[..., : model.nq], states[..., model.nq :]
    first_shape = int(model.body_geomnum[0])
    for robot in range(robots):
        for destination, rows in copies:
            destination[...] = rows[robot]
        for step in range(steps):
            ctrl[:] = job.controls[robot, step]
            mujoco.mj_step1(model, data)
            correct_contacts(data, first_shape)
            mujoco.mj_step2(model, data)
            positions[robot, step], velocities[robot, step], sensors[robot, step] = qpos, qvel, sensordata
        warm_start[robot] = guess
    return states, sensors, warm_start


def serve() -> None:
    """Read a model and then jobs from standard input, and write their results, until the parent has gone."""
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError), os.fdopen(os.dup(1), "wb") as results:
        os.dup2(2, 1)  # MuJoCo prints its warnings
        model = pickle.load(sys.stdin.buffer)
        data = mujoco.MjData(model)
        while True:
            pickle.dump(run(model, data, pickle.load(sys.stdin.buffer)), results, pickle.HIGHEST_PROTOCOL)
            results.flush()


if __name__ == "__main__":
    serve()
