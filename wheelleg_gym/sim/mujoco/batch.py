"""Many robots on few models: each core has one model, and loads a robot's values into it before stepping it."""

import copy
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from typing import IO, Any, cast

import mujoco
import numpy as np
import torch

from wheelleg_gym.resources import check_memory
from wheelleg_gym.sim.mujoco.worker import Job, Result, run

_ROBOTS_PER_CORE = 16  # fewer are not worth another process
_MAX_CORES = 16  # beyond this, the work that stays in the main process takes longer than a core's share


class Batch:
    def __init__(self, model: mujoco.MjModel, size: int, varied: dict[str, np.ndarray]) -> None:
        """`varied` gives first values for the leading rows of each model array that differs between robots."""
        # A step holds a second copy.
        check_memory(size, 2 * sum(value.nbytes for value in varied.values()), torch.device("cpu"))
        self.arrays = {name: np.repeat(value[None], size, axis=0) for name, value in varied.items()}
        self.state = np.zeros((size, model.nq + model.nv))  # qpos, then qvel
        self.state[:, : model.nq] = model.qpos0
        self.warm_start = np.zeros((size, model.nv))
        self._model = copy.copy(model)
        self._data = mujoco.MjData(self._model)
        self._cores = max(1, min(torch.get_num_threads(), size // _ROBOTS_PER_CORE, _MAX_CORES))
        self._workers: list[_WorkerProcess] = []

    def step(self, robots: np.ndarray, controls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Apply (size, steps, nu) controls. Gives the state before and after every step, and each step's sensors.

        Robots that are left out get a state of NaN.
        """
        size, steps = controls.shape[:2]
        states = np.full((size, steps + 1, self.state.shape[1]), np.nan)
        states[:, 0] = self.state
        sensors = np.zeros((size, steps, self._model.nsensordata))
        # Neighbours stand on the same kind of ground, so dealing them out evens the load.
        shares = [robots[core :: self._cores] for core in range(self._cores)]
        results = self._run([self._job(share, controls) for share in shares])
        for share, result in zip(shares, results, strict=True):
            states[share, 1:], sensors[share], self.warm_start[share] = result
        self.state[:] = states[:, -1]
        return states, sensors

    def body_motion(self, robots: np.ndarray) -> np.ndarray:
        """(robots, bodies, 10): position, (w, x, y, z) quaternion and linear velocity of every body's origin."""
        model, data = self._model, self._data
        rows = np.empty((len(robots), model.nbody, 16))
        for row, robot in zip(rows, robots, strict=True):
            data.qpos, data.qvel = self.state[robot, : model.nq], self.state[robot, model.nq :]
            mujoco.mj_kinematics(model, data)
            mujoco.mj_comPos(model, data)
            mujoco.mj_comVel(model, data)
            row[:, :3], row[:, 3:7], row[:, 7:13], row[:, 13:] = data.xpos, data.xquat, data.cvel, data.subtree_com[1]
        pos, quat, angular, linear, about = np.split(rows, [3, 7, 10, 13], axis=-1)
        return np.concatenate([pos, quat, linear + np.cross(angular, pos - about)], axis=-1)

    def close(self) -> None:
        while self._workers:
            self._workers.pop().close()

    def _job(self, robots: np.ndarray, controls: np.ndarray) -> Job:
        arrays = {name: rows[robots] for name, rows in self.arrays.items()}
        return Job(arrays, self.state[robots], self.warm_start[robots], controls[robots])

    def _run(self, jobs: list[Job]) -> list[Result]:
        try:
            if not self._workers:
                self._workers = [_WorkerProcess() for _ in jobs[1:]]
                for worker in self._workers:
                    worker.send(self._model)
            for worker, job in zip(self._workers, jobs[1:], strict=True):
                worker.send(job)
            return [run(self._model, self._data, jobs[0]), *(worker.receive() for worker in self._workers)]
        except BaseException as error:
            self.close()  # or the next step would be handed this one's results
            if isinstance(error, EOFError | BrokenPipeError | pickle.UnpicklingError):
                raise RuntimeError("a MuJoCo worker process ended early; its own error, if any, is above") from error
            raise


class _WorkerProcess:
    """Threads would queue for the interpreter's lock, which every substep needs.

    `multiprocessing` would import the user's main module, and PyTorch with it, in every process.
    """

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", run.__module__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is for the parent, which may want to finish its iteration
        )
        self._jobs, self._results = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)

    def send(self, message: Any) -> None:
        pickle.dump(message, self._jobs, pickle.HIGHEST_PROTOCOL)
        self._jobs.flush()

    def receive(self) -> Result:
        return pickle.load(self._results)

    def close(self) -> None:
        with suppress(BrokenPipeError), self._process:  # leaving it closes the pipes and waits
            self._process.kill()
