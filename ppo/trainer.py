"""A task and a learner, advanced together one iteration at a time."""

import time
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ppo.algorithm.exploration import bound_noise
from ppo.algorithm.learner import TAGS, Learner
from ppo.algorithm.networks import ActorCritic
from ppo.algorithm.rollout import Collector, Rollout
from ppo.algorithm.tuning import choose_tuning
from ppo.checkpoint import AdamState, Checkpoint, RankState, damaged
from ppo.plan import Plan, Source, reason_to_restart
from ppo.policy import check_size
from ppo.ranks import Ranks
from wheelleg_gym.acceleration import Graphed
from wheelleg_gym.build import make_task
from wheelleg_gym.config.loader import to_plain
from wheelleg_gym.resources import check_memory
from wheelleg_gym.task.task import Task

SLOW_TO_BUILD = 2**16  # robots; a larger batch that cannot fit is refused before it is built

ReadLogs = Callable[[], dict[str, float]]


class Trainer:
    def __init__(self, plan: Plan, ranks: Ranks) -> None:
        agent, source, device = plan.agent, plan.source, ranks.device
        self.plan, self.ranks = plan, ranks
        self.iteration = plan.first_iteration
        self.restart_reason = reason_to_restart(plan, device.type, ranks.size) if source else None
        was_compiled = source is not None and source.checkpoint.compiled and not self.restart_reason
        self.tuning = choose_tuning(agent, device, plan.iterations, was_compiled)

        # Hashed, so that no two ranks, resumed runs or neighbouring seeds share a stream.
        seeds = np.random.SeedSequence([agent.seed, ranks.rank, self.iteration])
        task_seed, learner_seed, terms_seed = map(int, seeds.generate_state(3))
        self.generator = torch.Generator(device).manual_seed(learner_seed)
        self._default_generator = _default_generator(device).manual_seed(terms_seed)
        if plan.spec.config.num_envs > SLOW_TO_BUILD:
            self._check_memory(make_task(plan.spec, 1, device=device))
        self.task = task = make_task(plan.spec, plan.spec.config.num_envs, plan.backend, device, task_seed)
        try:
            self._build_learner(source)
            self._start_robots(source)
        except BaseException:
            task.sim.close()
            raise
        wheels = [wheel.joint for wheel in task.robot.model.wheels]
        self._is_wheel_action = torch.tensor(np.isin(range(task.num_actions), wheels), device=device)
        if ranks.connected:
            task.all_reduce = ranks.reduce
        collector = Collector(task, self.learner.model, self.rollout, self.generator)
        if self.tuning.compile:
            collector.compile()
            self.learner.compile()
            task.compile()
        saved = source.checkpoint.ranks[ranks.rank].default_generator if source and not self.restart_reason else None
        if saved is not None:  # only now, as building and compiling try the terms out
            self._default_generator.set_state(saved)

        graphed = partial(Graphed, device=device, generators=[self.generator, *task.generators], warmup=1)
        self._collect = graphed(collector.collect, enabled=self.tuning.cuda_graphs and task.capturable)
        self._learn = graphed(partial(self.learner.learn, self.rollout), enabled=self.tuning.cuda_graphs)

    @property
    def samples_per_iteration(self) -> int:
        return self.rollout.reward.numel() * self.ranks.size

    def iterate(self) -> ReadLogs:
        """Queue one iteration. Only the function returned waits for the GPU, so call it after queueing the next."""
        stopwatch = _Stopwatch(self.ranks.device)
        bound_noise(self.learner.model.actor.log_std.detach(), self._is_wheel_action, self.plan.agent, self.iteration)
        self._collect()
        stopwatch.lap()
        learned = self._learn()
        self.task.sync_curriculum()
        self.iteration += 1
        learned, played = (logs.to("cpu", non_blocking=True) for logs in (learned, self.task.log_snapshot()))
        stopwatch.lap()

        def read() -> dict[str, float]:
            times = dict(zip(("Perf/collection time", "Perf/learning_time"), stopwatch.wait(), strict=True))
            return times | self.task.read_logs(played) | dict(zip(TAGS, learned.tolist(), strict=True))

        return read

    def checkpoint(self, command: str) -> Checkpoint:
        """A copy of everything, on the CPU. Every rank must call this."""
        plan, optimizer = self.plan, self.learner.optimizer
        own = RankState(
            task=_copy_to_cpu(self.task.state_dict()),
            generator=self.generator.get_state(),
            default_generator=self._default_generator.get_state(),
        )
        return Checkpoint(
            iteration=self.iteration,
            task=plan.spec.to_dict(),
            agent=to_plain(plan.agent),
            overrides=plan.overrides,
            commands=[*(plan.source.checkpoint.commands if plan.source else []), command],
            weights=_copy_to_cpu(self.learner.model.state_dict()),
            learning_rate=float(optimizer.rate),
            adam=AdamState(**_copy_to_cpu(optimizer.state_dict())),
            speed_stage=int(self.task.speed_curriculum.stage),
            backend=plan.backend,
            device_type=self.ranks.device.type,
            compiled=self.tuning.compile,
            ranks=self.ranks.gather(own),
        )

    def close(self) -> None:
        self._learn.invalidate()  # NCCL cannot shut down while a graph holds its calls
        self._collect.invalidate()
        self.task.sim.close()

    def _check_memory(self, sized: Task) -> None:
        """For the rollout, its final observations and its shuffled copy. The task gives the observations' sizes."""
        stored = self.plan.agent.num_steps_per_env * (2 * sized.policy_obs_size + 3 * sized.critic_obs_size)
        check_memory(self.plan.spec.config.num_envs, stored * self.tuning.dtype.itemsize, sized.device)

    def _build_learner(self, source: Source | None) -> None:
        task, agent = self.task, self.plan.agent
        sizes = task.policy_obs_size, task.critic_obs_size, task.num_actions
        if source:
            names = "policy observations", "critic observations", "actions"
            for what, saved, wanted in zip(names, source.model.sizes, sizes, strict=True):
                check_size(source.path, what, saved, wanted)
        self._check_memory(task)
        model = (source.model if source else ActorCritic(agent, *sizes)).to(task.device)
        self.rollout = Rollout.allocate(model, agent.num_steps_per_env, task.num_envs, self.tuning.dtype)
        self.learner = Learner(model, agent, self.ranks, self.generator)
        if source and source.checkpoint.adam:
            self.learner.optimizer.load_state_dict(dict(source.checkpoint.adam))
        if source and source.checkpoint.learning_rate and not self.plan.sets_rate:
            self.learner.optimizer.rate.fill_(source.checkpoint.learning_rate)

    def _start_robots(self, source: Source | None) -> None:
        if source:
            self.task.speed_curriculum.begin(source.checkpoint.speed_stage)
        self.task.reset()
        self.task.init_at_random_ep_len()
        if source and not self.restart_reason:
            saved = source.checkpoint.ranks[self.ranks.rank]
            try:
                self.task.load_state_dict(saved.task)
                self.generator.set_state(saved.generator)
            except (KeyError, RuntimeError, TypeError) as error:
                raise damaged(source.path, f"its robots do not fit its task: {type(error).__name__}") from error


def _default_generator(device: torch.device) -> torch.Generator:
    if device.type == "cpu":
        return torch.default_generator
    torch.cuda.init()
    return torch.cuda.default_generators[device.index]


class _Stopwatch:
    """Times stretches of work where they run, without waiting for a GPU to reach them."""

    def __init__(self, device: torch.device) -> None:
        self._cuda = device.type == "cuda"
        self._times: list[float] = []
        self._events: list[torch.cuda.Event] = []
        self.lap()

    def lap(self) -> None:
        if self._cuda:
            self._events.append(torch.cuda.Event(enable_timing=True))
            self._events[-1].record()
        else:
            self._times.append(time.perf_counter())

    def wait(self) -> list[float]:
        """Each lap's seconds, once all work before the last one is done."""
        if not self._cuda:
            return [end - start for start, end in pairwise(self._times)]
        self._events[-1].synchronize()
        return [start.elapsed_time(end) / 1000 for start, end in pairwise(self._events)]


def _copy_to_cpu(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copy_to_cpu(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_copy_to_cpu(item) for item in value]
    return value.detach().to("cpu", copy=True) if isinstance(value, Tensor) else value
