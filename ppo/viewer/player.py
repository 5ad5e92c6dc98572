"""A policy driving its robots, for the viewer or for a video."""

import copy
import math
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import torch
from tqdm import trange

from ppo.policy import Policy
from ppo.viewer.controls import Controls
from ppo.viewer.placement import place_robots
from ppo.viewer.video import FRAME_RATE, write_video
from wheelleg_gym.acceleration import Graphed
from wheelleg_gym.render.camera import Camera
from wheelleg_gym.render.live import LiveView
from wheelleg_gym.task.task import Task

ONE_THREAD_ROBOTS = 128


class Player:
    """Starts on the first kind of ground and the middle level, with random commands, unless told otherwise."""

    def __init__(
        self, policy: Policy, task: Task, kind: str | None, level: int | None, command: Mapping[str, float]
    ) -> None:
        policy.check_fits(task)
        self.task, self._command = task, command
        self._title = f"{policy.spec.name}: {policy.name}"
        self._kind = task.terrain_curriculum.kinds[0] if kind is None else kind
        self._level = task.terrain_curriculum.levels // 2 if level is None else level
        if command:
            task.set_command(**command)
        place_robots(task, self._kind, self._level)
        actor = copy.deepcopy(policy.actor).to(task.device)
        self.step = Graphed(
            lambda: task.step(actor(task.output.policy_obs)), task.device, task.generators, enabled=task.capturable
        )

    @torch.no_grad()
    def watch(self, port: int, seconds: float | None) -> None:
        """Serve the viewer for a time, or until interrupted."""
        with _sparing_cores(self.task.num_envs), closing(LiveView(self.task, port)) as view:
            controls = Controls(view, self._title, self._kind, self._level)
            if self._command:
                controls.hold(**self._command)
            steps = 0
            while steps * self.task.dt < (seconds or math.inf):
                controls.apply()
                self.step()
                view.render()
                steps += 1

    @torch.no_grad()
    def record(self, path: Path, seconds: float, size: tuple[int, int]) -> None:
        with closing(Camera(self.task, size)) as camera:
            write_video(path, self._frames(camera, seconds), size)

    def _frames(self, camera: Camera, seconds: float) -> Iterator[np.ndarray]:
        steps = 0
        for frame in trange(max(round(seconds * FRAME_RATE), 1), desc="Recording", leave=False, disable=None):
            while steps < round(frame / FRAME_RATE / self.task.dt):
                self.step()
                steps += 1
            yield camera.render()


@contextmanager
def _sparing_cores(robots: int) -> Iterator[None]:
    """A few robots step faster on one thread: PyTorch's others would only spin, and compete with the browser."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1 if robots <= ONE_THREAD_ROBOTS else threads)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
