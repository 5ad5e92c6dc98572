"""Drive every robot over every packaged terrain with random and extreme actions, and count what the physics gets wrong.

Only time ends an episode here, so the robots also thrash about on their sides and backs, and leave the map.
"""

import math
import sys
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ppo.arguments import Parser, positive_int
from wheelleg_gym.acceleration import Graphed
from wheelleg_gym.build import TaskSpec, load_task, make_scene, make_simulator
from wheelleg_gym.config.loader import Overrides, parse_overrides
from wheelleg_gym.errors import exit_on_input_error
from wheelleg_gym.registry import CONFIG_FOLDER
from wheelleg_gym.sim.frames import to_world
from wheelleg_gym.task.task import Task
from wheelleg_gym.terrain.sensors import HeightScanner

PACKAGED_ROBOTS = ["Solenopsis-Flat-v0", "Biped-Flat-v0"]
PACKAGED_TERRAINS = sorted(f"terrains/{path.stem}" for path in CONFIG_FOLDER.glob("terrains/*.yaml"))
FAILURES = ("invalid", "buried", "flung")
HELD_STEPS = 7  # how long an action lasts, on average
FLUNG_FROM = 2.0  # times the top speed of the wheels' rims


def load_pair(task: str, terrain: str, overrides: Overrides) -> TaskSpec:
    """The task's robot on that terrain."""
    ends = load_task(task).config.terminations.keys() - {"time_out"}
    return load_task(task, {"extends": terrain, **{f"terminations.{end}.enabled": False for end in ends}, **overrides})


class Stress:
    """Its step never waits for the device. Counts are of robot steps."""

    def __init__(self, spec: TaskSpec, num_envs: int, device: str | torch.device | None = None, seed: int = 0) -> None:
        scene = replace(make_scene(spec, num_envs, device), track_links=True)
        self.task = task = Task(spec.config, make_simulator(scene), seed, evaluation=True)  # spread over the whole map
        model, batch, state = spec.robot.model, task.batch, task.sim.state

        self._sizes = torch.logspace(0, math.log10(2 * spec.config.actions.clip), num_envs, device=task.device)[:, None]
        self._actions = torch.zeros(num_envs, task.num_actions, device=task.device)
        top_rim_speed = max(spec.robot.actuators.speed_limit[wheel.joint] * wheel.radius for wheel in model.wheels)
        self._flung_speed = FLUNG_FROM * float(top_rim_speed)

        # The base's origin and each wheel's centre. To the scanner, each such point is a robot.
        self._links = batch.constant([0, *(wheel.link for wheel in model.wheels)], torch.int64)
        self._points = batch.constant(np.array([np.zeros(3), *(wheel.centre for wheel in model.wheels)]))
        points = num_envs * len(self._links)
        self._points_w = torch.zeros(points, 3, device=task.device)
        level = batch.constant([0.0, 0.0, 0.0, 1.0]).repeat(points, 1)
        self._probes = replace(state, root_pos_w=self._points_w, root_quat_w=level)
        self._ground = HeightScanner(replace(scene, num_envs=points), self._probes, np.zeros((1, 2)))

        self._counts = torch.zeros(len(FAILURES), dtype=torch.int64, device=task.device)
        self._worst = torch.full((2,), -math.inf, device=task.device)
        task.reset()

    def run(self, steps: int) -> dict[str, float]:
        """The failures so far, the base's top speed in m/s, and the least height of a point over the ground in m."""
        step = Graphed(self._step, self.task.device, self.task.generators, enabled=self.task.capturable)
        for _ in range(steps):
            step()
        speed, depth = self._worst.tolist()
        return dict(zip(FAILURES, self._counts.tolist(), strict=True)) | {"top speed": speed, "least height": -depth}

    def _step(self) -> None:
        task = self.task
        drawn = self._sizes * torch.empty_like(self._actions).normal_(generator=task.batch.generator)
        changing = task.batch.uniform((0, HELD_STEPS), task.num_envs, 1) < 1
        self._actions.copy_(torch.where(changing, drawn, self._actions))
        invalid = task.step(self._actions).terminated  # nothing else terminates
        speed, depth = task.sim.state.root_lin_vel_b.norm(dim=1), self._depth()
        self._counts += torch.stack([invalid, depth > 0, speed > self._flung_speed]).sum(1)
        self._worst.clamp_(min=torch.stack([speed, depth]).amax(1))

    def _depth(self) -> Tensor:
        """How far under the ground each robot's deepest point is."""
        state, robots = self.task.sim.state, self.task.num_envs
        offsets_w = to_world(state.link_quat_w[:, self._links].flatten(0, 1), self._points.repeat(robots, 1))
        self._points_w.copy_(state.link_pos_w[:, self._links].flatten(0, 1) + offsets_w)
        self._ground.update()
        return (self._ground.heights[:, 0] - self._points_w[:, 2]).view(robots, -1).amax(1)


def make_parser() -> Parser:
    parser = Parser(prog="python scripts/stress.py", description=__doc__)
    add = parser.add_argument
    add("overrides", nargs="*", metavar="KEY=VALUE", help="for every task, such as terrain.seed=3")
    add("--task", nargs="+", default=PACKAGED_ROBOTS, help="a task id or file for each robot (default: %(default)s)")
    add("--terrain", nargs="+", default=PACKAGED_TERRAINS, help="terrain files (default: %(default)s)")
    add("--steps", type=positive_int, default=10**6, metavar="N", help="robot steps in all (default: %(default)s)")
    add("--num_envs", type=positive_int, default=256, metavar="N", help="default: %(default)s; try 65536 on a GPU")
    add("--device", help="cpu, cuda or cuda:N (default: CUDA where there is one)")
    add("--seed", type=int, default=0)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Print a line for each robot and terrain, and return the number of failures."""
    with exit_on_input_error():
        options = make_parser().parse_intermixed_args(argv)
        overrides = parse_overrides(options.overrides)
        pairs = [(task, terrain) for task in options.task for terrain in options.terrain]
        specs = [load_pair(task, terrain, overrides) for task, terrain in pairs]
        steps, failures = math.ceil(options.steps / len(pairs) / options.num_envs), 0
        for (task, terrain), spec in zip(pairs, specs, strict=True):
            figures = Stress(spec, options.num_envs, options.device, options.seed).run(steps)
            failures += sum(int(figures[name]) for name in FAILURES)
            listing = ", ".join(f"{name} {round(value, 3)}" for name, value in figures.items())
            print(f"{task} on {terrain}: {listing}", flush=True)
    print(f"{failures} failures in {steps * len(pairs) * options.num_envs:,} robot steps")
    return failures


if __name__ == "__main__":
    sys.exit(main() > 0)
