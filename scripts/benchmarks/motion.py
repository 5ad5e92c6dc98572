"""Robots in motion: recorded once under a policy, then replayed on the clock without the policy's cost."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from benchmarks.measure import alone
from benchmarks.trial import Figures, Trial
from ppo.policy import load_policy
from ppo.references import PRETRAINED, PRETRAINED_FOLDER
from wheelleg_gym.build import TaskSpec, make_task
from wheelleg_gym.sim.frames import to_world
from wheelleg_gym.sim.protocol import EpisodeStart, RobotState
from wheelleg_gym.task.task import Task

LANDING_STEPS = 50  # for the robots to land and reach their commanded speeds
WARM_UP_STEPS = 4  # enough to compile a step and to record its CUDA graph
UPRIGHT = 0.5  # the least cosine of an upright robot's tilt


@dataclass(frozen=True, eq=False)
class Motion:
    """The same start and joint targets for every simulator."""

    start: EpisodeStart
    position_targets: Tensor  # (steps, robots, joints)
    velocity_targets: Tensor


def make_driver(trial: Trial, spec: TaskSpec, task: Task) -> Callable[[], Tensor]:
    """The next actions: the pretrained policy's if the task has one, or else random as when training begins."""
    if not (PRETRAINED_FOLDER / f"{spec.name}.pt").is_file():
        generator = torch.Generator(task.device).manual_seed(0)
        return lambda: torch.randn(task.num_envs, task.num_actions, generator=generator, device=task.device)
    policy = load_policy(PRETRAINED, trial.task, trial.overrides)
    policy.check_fits(task)
    actor = policy.actor.requires_grad_(False).to(task.device)
    return lambda: actor(task.output.policy_obs)


def record_motion(trial: Trial, spec: TaskSpec) -> Motion:
    task = make_task(spec, trial.num_envs, device=trial.device, evaluation=True)  # spread over every level of the map
    drive = make_driver(trial, spec, task)
    task.reset()
    task.step(drive())
    with alone(trial):
        for _ in range(LANDING_STEPS):
            task.step(drive())
        start = _as_start(task.sim.state, task.spawner.start)
        targets = []
        for _ in range(trial.steps):
            task.step(drive())
            targets.append(torch.stack([task.actions.position_target, task.actions.velocity_target]))
    return Motion(start, *torch.stack(targets, dim=1))


def liveliness(velocity: Tensor, quat_w: Tensor) -> Figures:
    """Shows what was timed: robots that lie still or have diverged cost another amount than driving ones."""
    tilt_cosine = 1 - 2 * quat_w[:, :2].square().sum(dim=1)
    return {
        "median_speed": float(velocity.norm(dim=1).median()),
        "upright": float((tilt_cosine > UPRIGHT).float().mean()),
    }


def _as_start(state: RobotState, drawn: EpisodeStart) -> EpisodeStart:
    start = replace(
        drawn,
        root_pos_w=state.root_pos_w,
        root_quat_w=state.root_quat_w,
        root_lin_vel_w=to_world(state.root_quat_w, state.root_lin_vel_b),
        root_ang_vel_w=to_world(state.root_quat_w, state.root_ang_vel_b),
        joint_pos=state.joint_pos,
        joint_vel=state.joint_vel,
    )
    return EpisodeStart(**{name: tensor.contiguous().clone() for name, tensor in vars(start).items()})
