"""One call of `ppo.train`, from its options to its last message."""

import argparse
import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import torch

from ppo.faults import TrainingStopped
from ppo.plan import Plan, make_plan
from ppo.ranks import Ranks, join_ranks
from ppo.trainer import Trainer
from ppo.training.loop import Loop
from ppo.training.run_folder import check_unused
from wheelleg_gym.onboarding.findings import drive_findings


def run_training(options: argparse.Namespace, command: str, launched: float) -> None:
    plan = make_plan(options)
    if options.log_dir:
        check_unused(options.log_dir, plan.source.path if plan.source else None, plan.first_iteration)
    with _reporting_memory(), join_ranks(options.device) as ranks, closing(Trainer(plan, ranks)) as trainer:
        if len(set(ranks.gather(trainer.iteration))) > 1:
            raise TrainingStopped("the ranks found different checkpoints; give every machine the same one")
        if ranks.leads:
            _announce(trainer)
        loop = Loop(trainer, command, launched)
        loop.run(options.log_dir)
    if loop.folder is None:
        return
    print(f"Saved iteration {trainer.iteration} in {loop.folder.path}")
    if loop.remaining:
        print(f"Resume with:\n  {_resume_command(plan, ranks, options, loop.folder.path, loop.remaining)}")
    if loop.remaining or loop.signals:
        raise SystemExit(128 + (loop.signals or [signal.SIGTERM])[0])  # the signal may have gone to another rank
    if not options.skip_evaluation:
        from ppo.training.finish import finish_run  # the exporter's imports would delay the first iteration

        finish_run(loop.folder.path, plan.spec, plan.backend, ranks.device)


@contextmanager
def _reporting_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise TrainingStopped("the GPU ran out of memory; lower --num_envs, or raise agent.num_mini_batches") from None


def _announce(trainer: Trainer) -> None:
    plan, ranks = trainer.plan, trainer.ranks
    robots = f"{trainer.task.num_envs} robots" + (f" on each of {ranks.size} ranks" if ranks.size > 1 else "")
    switches = [name for name, on in vars(trainer.tuning).items() if on]
    setup = ", ".join([robots, plan.backend, str(ranks.device), *switches])
    print(f"Training {plan.spec.name} for {plan.iterations} iterations: {setup}")
    for finding in drive_findings(plan.spec.robot, plan.spec.config.sim.dt):
        print(f"warning: {finding}", file=sys.stderr)
    if plan.source:
        print(f"Resuming from {plan.source.path}, iteration {trainer.iteration}")
        for key, (old, new) in plan.source.changes.items():
            print(f"  {key}: {_brief(old)} -> {_brief(new)}")
        if trainer.restart_reason:
            print(f"The learner carries over and the robots start afresh: {trainer.restart_reason}")


def _brief(value: object) -> object:
    """Kinds of ground are shown by their types alone."""
    if isinstance(value, list):
        return [item.get("type", item) if isinstance(item, dict) else item for item in value]
    return value


def _resume_command(plan: Plan, ranks: Ranks, options: argparse.Namespace, folder: Path, remaining: int) -> str:
    words = ["-m", "ppo.train", "--resume", "--log_dir", str(folder), "--max_iterations", str(remaining)]
    if options.device:
        words += ["--device", options.device]
    if plan.spec.modules and options.task:  # the file also says where its modules lie
        words += ["--task", options.task]
    for module in sorted(plan.spec.modules):
        words += ["--allow_module", module]
    return shlex.join([*ranks.launcher, *words])
