"""What a training command asks for: where it starts, and its task and agent with every setting resolved."""

import argparse
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ppo.algorithm.networks import ActorCritic
from ppo.checkpoint import Checkpoint, read_checkpoint
from ppo.config import AgentConfig, load_agent, split_overrides
from ppo.policy import restore_model, saved_agent, saved_task
from ppo.references import LOG_ROOT, PRETRAINED, find_checkpoint, latest_checkpoint
from wheelleg_gym.build import TaskSpec, check_backend, load_task
from wheelleg_gym.config.loader import diff_settings, layer_overrides, parse_overrides
from wheelleg_gym.config.validation import validate
from wheelleg_gym.errors import InputError
from wheelleg_gym.task.config import TaskConfig


@dataclass(frozen=True, eq=False)
class Source:
    """The checkpoint that a run starts from."""

    path: Path
    checkpoint: Checkpoint
    model: ActorCritic
    changes: dict[str, tuple[Any, Any]]  # the old and new value of each setting that differs


@dataclass(frozen=True, eq=False)
class Plan:
    spec: TaskSpec
    agent: AgentConfig
    backend: str
    iterations: int  # of this call
    overrides: dict[str, Any]  # those of this call, over those of the calls that it continues
    sets_rate: bool  # whether the agent's learning rate replaces the checkpoint's
    source: Source | None

    @property
    def first_iteration(self) -> int:
        """How many are already complete."""
        return self.source.checkpoint.iteration if self.source else 0


def make_plan(options: argparse.Namespace) -> Plan:
    given = parse_overrides(options.overrides)
    flags = {"num_envs": options.num_envs, "agent.seed": options.seed}
    given |= {key: value for key, value in flags.items() if value is not None}
    if given.get("agent.num_envs"):  # or an earlier call's --num_envs would outrank it
        given.setdefault("num_envs", given["agent.num_envs"])
    named = load_task(options.task, split_overrides(given)[0]) if options.task else None
    path = _find_source(options, named)
    checkpoint = read_checkpoint(path) if path else None

    # A task file is read afresh, so that edits count; what earlier calls changed in it is laid over it again.
    overrides, spec = given, named
    if path and checkpoint and named is None:
        spec = saved_task(checkpoint, path, options.allow_module).with_overrides(split_overrides(given)[0])
        overrides = layer_overrides(checkpoint.overrides, given)
    elif checkpoint and named and checkpoint.task_name == named.name:
        overrides = layer_overrides(checkpoint.overrides, given)
        spec = load_task(options.task, split_overrides(overrides)[0])
        spec.check_modules([*named.modules, *options.allow_module])
    if spec is None:
        raise InputError("give --task, such as --task Solenopsis-Smooth-v0; python -m wheelleg_gym list names them")

    if checkpoint and not options.agent and "agent" not in given:
        agent = saved_agent(checkpoint, spec, split_overrides(given)[1])
    else:
        agent = load_agent(options.agent or spec.config.agent, split_overrides(overrides)[1])
    if agent.num_envs and "num_envs" not in overrides:
        spec = spec.with_overrides({"num_envs": agent.num_envs})
    _check_batch(spec.config.num_envs, agent)

    backend = options.backend or (checkpoint.backend if checkpoint else None) or "builtin"
    check_backend(backend)
    iterations = options.max_iterations or given.get("max_iterations") or agent.max_iterations
    source = None
    if path and checkpoint:
        source = Source(path, checkpoint, restore_model(checkpoint, path, agent), _changes(checkpoint, spec, agent))
    sets_rate = (
        agent.schedule == "fixed"
        or "agent.learning_rate" in given
        or (source is not None and "agent.learning_rate" in source.changes)
    )
    return Plan(spec, agent, backend, int(iterations or spec.config.max_iterations), overrides, sets_rate, source)


def reason_to_restart(plan: Plan, device_type: str, rank_count: int) -> str | None:
    """Why the robots cannot go on from where the checkpoint left them, if they cannot."""
    assert plan.source
    checkpoint = plan.source.checkpoint
    if not checkpoint.ranks or not checkpoint.task:
        return "the checkpoint holds no robots"
    setup = {
        "task": (checkpoint.task_name, plan.spec.name),
        "backend": (checkpoint.backend, plan.backend),
        "device": (checkpoint.device_type, device_type),
        "number of ranks": (len(checkpoint.ranks), rank_count),
    }
    for what, (old, new) in setup.items():
        if old != new:
            return f"the {what} was {old} and is now {new}"
    for key, (old, new) in plan.source.changes.items():
        if not _spares_robots(key, old, new):
            return f"{key} has changed"
    unnoted = {"notes": None}  # remarks on the file's spelling and lines do not move a robot
    if checkpoint.task.get("model", {}) | unnoted != plan.spec.to_dict()["model"] | unnoted:
        return "the robot's URDF has changed"
    return None


def _spares_robots(key: str, old: Any, new: Any) -> bool:
    """Whether the saved robots and statistics are as valid under the new value as under the old."""
    if re.fullmatch(r"rewards\..*\.weight", key):
        return bool(old) == bool(new)  # a term that is on has sums of its own
    return key != "agent.seed" and key.partition(".")[0] in ("agent", "max_iterations", "rewards")


def _find_source(options: argparse.Namespace, named: TaskSpec | None) -> Path | None:
    name = named.name if named else None
    if options.load_run:
        folder = _find_run(options.load_run, name)
        inside = folder / (options.checkpoint or "")
        return find_checkpoint(
            inside if inside.exists() or not Path(options.checkpoint).exists() else options.checkpoint
        )
    if options.checkpoint:
        if options.checkpoint != PRETRAINED and options.log_dir and (options.log_dir / options.checkpoint).is_file():
            return options.log_dir / options.checkpoint
        return find_checkpoint(options.checkpoint, name)
    if not options.resume:
        return None
    if options.log_dir:
        return find_checkpoint(options.log_dir)
    latest = [path for folder in (LOG_ROOT / name).glob("*") if (path := latest_checkpoint(folder))] if name else []
    if not latest:
        where = f"{LOG_ROOT / name} holds no run" if name else "--resume needs a run"
        raise InputError(f"{where}; name one with --load_run RUN or --log_dir RUN")
    return max(latest, key=lambda path: path.stat().st_mtime)


def _find_run(run: Path, task_name: str | None) -> Path:
    """A run by its path, or by its folder's name under the log root: the task's own first."""
    for folder in (run.expanduser(), LOG_ROOT / (task_name or "") / run):
        if folder.exists():
            return folder
    others = [task / run for task in sorted(LOG_ROOT.glob("*")) if (task / run).is_dir()]
    if len(others) != 1:
        raise InputError(f"there is {'more than one' if others else 'no'} run {run}; give --load_run a folder's path")
    return others[0]


def _changes(checkpoint: Checkpoint, spec: TaskSpec, agent: AgentConfig) -> dict[str, tuple[Any, Any]]:
    if checkpoint.task is None:
        return {}
    of_agent = diff_settings(validate(AgentConfig, checkpoint.agent), agent)
    of_task = diff_settings(validate(TaskConfig, checkpoint.task.get("config")), spec.config)
    return of_task | {f"agent.{key}": change for key, change in of_agent.items()}


def _check_batch(num_envs: int, agent: AgentConfig) -> None:
    samples, least = num_envs * agent.num_steps_per_env, max(2, agent.num_mini_batches)
    if samples < least:
        raise InputError(
            f"an iteration has {samples} samples and needs {least}; "
            "raise num_envs or agent.num_steps_per_env, or lower agent.num_mini_batches"
        )
