"""The evaluation protocol: one whole episode for each robot, with the policy's mean action and a fixed seed."""

import copy
import sys
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import trange

from ppo.faults import count_faults
from ppo.policy import Policy
from wheelleg_gym.acceleration import Graphed
from wheelleg_gym.build import TaskSpec, make_task
from wheelleg_gym.errors import InputError
from wheelleg_gym.task.signals import Signals
from wheelleg_gym.task.statistics import summarize
from wheelleg_gym.task.task import Task
from wheelleg_gym.task.terms.config import CriticTermConfig

SEED = 2**32 + 1  # training's task seeds have 32 bits
TRACED_ROBOTS = 4
STEPS_BETWEEN_CHECKS = 50  # asking whether every robot has finished waits for the GPU


@dataclass(frozen=True, eq=False)
class Trace:
    """One robot's episode, as it stood before each step."""

    level: int
    kind: str
    time: np.ndarray  # s
    command_speed: np.ndarray  # m/s, forward
    speed: np.ndarray
    command_yaw_rate: np.ndarray  # rad/s
    yaw_rate: np.ndarray
    roll: np.ndarray  # rad
    pitch: np.ndarray


@dataclass(frozen=True, eq=False)
class Evaluation:
    policy: str
    simulator: str
    metrics: dict[str, float]
    episodes: dict[str, Tensor]  # one value for each episode; `summarize` takes any subset of them
    kinds: tuple[str, ...]  # the kind of ground in each column
    traces: list[Trace]


def default_episodes(backend: str) -> int:
    return 4096 if backend == "builtin" else 200


def evaluate(
    policy: Policy, backend: str = "builtin", episodes: int | None = None, device: str | torch.device | None = None
) -> Evaluation:
    spec = _without_critic(policy.spec)
    task = make_task(spec, episodes or default_episodes(backend), backend, device, SEED, evaluation=True)
    with closing(task.sim):
        policy.check_fits(task)
        # Every robot then draws its own numbers at every step, so one's early fall changes no other's commands.
        task.batch.fixed_shapes = True
        task.reset()
        traced = _choose_traced(task)
        results, samples = _run_episodes(task, copy.deepcopy(policy.actor).to(task.device), traced, backend)
    kinds = spec.terrain.column_kinds
    traces = []
    for index, robot in enumerate(traced):
        length, level, column = (int(results[name][robot]) for name in ("length", "level", "column"))
        traces.append(Trace(level, kinds[column], np.arange(length) * task.dt, *samples[:length, :, index].T))
    return Evaluation(policy.name, backend, summarize(results), results, kinds, traces)


def _without_critic(spec: TaskSpec) -> TaskSpec:
    """Nothing reads the critic's observation here, so it shrinks to the one term that a task must have."""
    observations = spec.config.observations.model_copy(update={"critic": {"velocity_commands": CriticTermConfig()}})
    return replace(spec, config=spec.config.model_copy(update={"observations": observations}))


@torch.no_grad()
def _run_episodes(task: Task, actor: nn.Module, traced: list[int], label: str) -> tuple[dict[str, Tensor], np.ndarray]:
    """Each robot's first episode, and (steps, signals, traced robots) samples."""
    output = task.output
    names = list(task.episodes.last())
    first = torch.zeros(len(names), task.num_envs, device=task.device)
    running = torch.ones(task.num_envs, dtype=torch.bool, device=task.device)
    rows = torch.tensor(traced, device=task.device)

    def advance() -> Tensor:
        sample = Signals(task.sources).motion[:, rows]  # in the order of `Trace`'s fields
        task.step(actor(output.policy_obs))
        ended = running & output.done
        first.copy_(torch.where(ended, torch.stack(list(task.episodes.last().values())), first))
        running.logical_xor_(ended)
        return sample

    step = Graphed(advance, task.device, task.generators, enabled=task.capturable)
    samples = []
    for index in trange(task.max_episode_length, desc=f"Evaluating in {label}", leave=False, disable=None):
        samples.append(step().clone())
        if index % STEPS_BETWEEN_CHECKS == 0 and not running.any():
            break
    if running.any():
        raise InputError("some episodes outlast episode_length_s; evaluate with the time_out termination enabled")
    for source, count in count_faults(task.pop_logs()).items():
        print(f"warning: non-finite values from {source} in {count} robot-steps", file=sys.stderr)
    return dict(zip(names, first.cpu(), strict=True)), torch.stack(samples).cpu().numpy()


def _choose_traced(task: Task) -> list[int]:
    """From each part of the batch, and so of the map, the robot with the fastest command on a level that rises."""
    terrain = task.terrain_curriculum
    levels, speeds = terrain.level.tolist(), task.command[:, 0].abs().tolist()
    parts = np.array_split(np.arange(task.num_envs), min(TRACED_ROBOTS, task.num_envs))
    wanted = np.linspace(0, terrain.levels - 1, len(parts))
    return [
        min((abs(levels[robot] - level), -speeds[robot], robot) for robot in part.tolist())[2]
        for part, level in zip(parts, wanted, strict=True)
    ]
