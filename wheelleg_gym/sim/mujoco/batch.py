"""Many robots on few models: each thread owns one model, and loads a robot's values into it before stepping it."""

import copy
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import mujoco
import numpy as np
import torch
from mujoco.rollout import Rollout

from wheelleg_gym.resources import check_memory


class Batch:
    def __init__(self, model: mujoco.MjModel, size: int, varied: dict[str, np.ndarray]) -> None:
        """`varied` gives first values for the leading rows of each model array that differs between robots."""
        check_memory(size, sum(value.nbytes for value in varied.values()), torch.device("cpu"))
        self.arrays = {name: np.repeat(value[None], size, axis=0) for name, value in varied.items()}
        self.state = np.zeros((size, 1 + model.nq + model.nv))  # MuJoCo's full physics state: time, qpos, qvel
        self.state[:, 1 : 1 + model.nq] = model.qpos0
        self.warm_start = np.zeros((size, model.nv))
        self._model = model
        self._workers = [_Worker(model, self.arrays) for _ in range(min(size, torch.get_num_threads()))]
        self._pool = ThreadPoolExecutor(len(self._workers), thread_name_prefix="mujoco")

    def step(self, robots: np.ndarray, controls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Apply (size, steps, nu) controls. Gives the state before and after every step, and each step's sensors.

        Robots that are left out get a state of NaN.
        """
        size, steps = controls.shape[:2]
        states = np.full((size, steps + 1, self.state.shape[1]), np.nan)
        states[:, 0] = self.state
        sensors = np.zeros((size, steps, self._model.nsensordata))

        def advance(worker: _Worker, robot: int) -> None:
            row = slice(robot, robot + 1)
            worker.load(robot)
            # One call for all the steps, so that threads seldom wait for the interpreter's lock.
            worker.rollout.rollout(
                [worker.model],
                [worker.data],
                self.state[row],
                controls[row],
                skip_checks=True,
                nstep=steps,
                initial_warmstart=self.warm_start[row],
                state=states[row, 1:],
                sensordata=sensors[row],
            )
            self.warm_start[robot] = worker.warm_start

        self._for_each(robots, advance)
        self.state[:] = states[:, -1]
        return states, sensors

    def body_motion(self, robots: np.ndarray) -> np.ndarray:
        """(robots, bodies, 10): position, (w, x, y, z) quaternion and linear velocity of every body's origin."""
        model, data = self._workers[0].model, self._workers[0].data
        rows = np.empty((len(robots), model.nbody, 16))
        for row, robot in zip(rows, robots, strict=True):
            mujoco.mj_setState(model, data, self.state[robot], mujoco.mjtState.mjSTATE_FULLPHYSICS)
            mujoco.mj_kinematics(model, data)
            mujoco.mj_comPos(model, data)
            mujoco.mj_comVel(model, data)
            row[:, :3], row[:, 3:7], row[:, 7:13], row[:, 13:] = data.xpos, data.xquat, data.cvel, data.subtree_com[1]
        pos, quat, angular, linear, about = np.split(rows, [3, 7, 10, 13], axis=-1)
        return np.concatenate([pos, quat, linear + np.cross(angular, pos - about)], axis=-1)

    def close(self) -> None:
        self._pool.shutdown()

    def _for_each(self, robots: np.ndarray, job: Callable[["_Worker", int], None]) -> None:
        queue = iter(robots.tolist())  # shared, so that no thread idles while another has robots left

        def drain(worker: _Worker) -> None:
            for robot in queue:
                job(worker, robot)

        others = [self._pool.submit(drain, worker) for worker in self._workers[1:]]
        drain(self._workers[0])
        for other in others:
            other.result()


class _Worker:
    def __init__(self, model: mujoco.MjModel, arrays: dict[str, np.ndarray]) -> None:
        self.model = copy.copy(model)
        self.data = mujoco.MjData(self.model)
        self.warm_start = self.data.qacc_warmstart
        self.rollout = Rollout(nthread=0)
        self._copies = [(getattr(self.model, name)[: rows.shape[1]], rows) for name, rows in arrays.items()]

    def load(self, robot: int) -> None:
        for destination, rows in self._copies:
            destination[...] = rows[robot]
