"""Rewards, observations and terminations from the user's own module."""

import sys
import warnings

import pytest
import torch
from support.environments import make_envs, needs_cuda
from support.scripted import idle, scripted_task

from wheelleg_gym.build import load_task
from wheelleg_gym.errors import InputError
from wheelleg_gym.task.stretches import SlowTermWarning

MODULE = """
import numpy as np
import torch
from wheelleg_gym.task.terms.parameters import Joints

def spin(s, joints: Joints = "wheels", power: int = 1):
    return s.state.joint_vel[:, joints].sum(1).pow_(power)

def altitude(s):
    return s.state.root_pos_w[:, 2:]

def too_fast(s, limit: float):
    return s.planar_speed > limit

def broken_for_robot_1(s, value: str):
    return torch.where(torch.arange(len(s.command)) == 1, float(value), 1.0)

def broken_column(s):
    return broken_for_robot_1(s, "nan")[:, None]

def branches(s):
    return s.planar_speed if s.planar_speed.max() > 1 else -s.planar_speed

def uses_numpy(s):
    return torch.as_tensor(np.sqrt(s.planar_speed.cpu().numpy()), device=s.command.device)

def filters(s):
    return s.planar_speed + s.planar_speed[s.planar_speed > 0].sum()

def lists_joints(s):
    return s.state.joint_vel[:, [0, 3]].sum(1)

def untraceable(s):
    return torch.compiler.disable(lambda: s.planar_speed)()

@torch.compile(backend="eager")
def _doubled(x):
    return 2 * x

def compiles_a_helper(s):
    return _doubled(s.planar_speed)

def speed(s):
    return s.planar_speed

def jitters(s):
    return s.planar_speed + torch.rand_like(s.planar_speed)

def halves_the_state(s):
    speeds = s.state.joint_vel[:, 4:]
    speeds *= 0.5
    return speeds.sum(1)

def clips_a_signal(s):
    return s.roll.clamp_(max=0.1)

def crashes(s):
    return s.speed
"""


@pytest.fixture
def task_file(tmp_path):
    (tmp_path / "own_terms.py").write_text(MODULE)
    (tmp_path / "task.yaml").write_text(
        "extends: Solenopsis-Flat-v0\n"
        "rewards: {spin: {function: 'own_terms:spin', weight: 2.0, joints: f._wheel_joint, power: 2}}\n"
        "observations: {policy: {altitude: {function: 'own_terms:altitude', scale: 10}}}\n"
        "terminations: {too_fast: {function: 'own_terms:too_fast', limit: 3, truncates: true}}\n"
    )
    yield tmp_path / "task.yaml"
    sys.modules.pop("own_terms", None)


def reward(function, **parameters):
    return {"rewards.own": {"function": f"own_terms:{function}", "weight": 1.0, **parameters}}


def earned(task, name):
    return task.rewards.values[:, task.rewards.names.index(name)].tolist()


@pytest.mark.parametrize("compiled", [False, True])
def test_all_three_kinds_run(task_file, compiled):
    task = scripted_task(task_file, num_envs=2)
    if compiled:
        with warnings.catch_warnings():
            warnings.simplefilter("error", SlowTermWarning)
            task.compile(lambda graph, inputs: graph)
    state = task.sim.state
    state.joint_vel.copy_(torch.arange(8.0))
    state.root_pos_w[:, 2] = 0.7
    state.root_lin_vel_b[1, 0] = 3.1
    out = idle(task)
    assert task.capturable
    assert earned(task, "spin") == pytest.approx([2 * 0.02 * 81] * 2)
    assert out.policy_obs[0, 33:].tolist() == pytest.approx([7.0])
    assert (out.truncated.tolist(), out.terminated.any()) == ([False, True], False)
    assert task.pop_logs()["Episode_Termination/too_fast"] == 0.5
    assert task.describe_policy_observation()["terms"][-1]["function"] == "own_terms:altitude"


def test_reading_the_settings_imports_nothing(task_file):
    assert load_task(task_file).config.track_links
    assert "own_terms" not in sys.modules


@pytest.mark.parametrize("value", ["nan", "1e30"])
def test_faults_are_named(task_file, value):
    column = {"observations.critic.column": {"function": "own_terms:broken_column"}}
    task = scripted_task(task_file, reward("broken_for_robot_1", value=value) | column, num_envs=3)
    out = idle(task, 2)
    assert earned(task, "own") == pytest.approx([0.02, 0, 0.02])
    assert out.critic_obs[:, -1].tolist() == [1, 0, 1]
    faults = {tag: count for tag, count in task.pop_logs().items() if tag.startswith("Faults/")}
    assert faults == {"Faults/reward/own": 2, "Faults/observation/column": 2}


@pytest.mark.parametrize(
    ("function", "cause", "expected"),
    [
        ("branches", "reads a tensor's value", 4),
        ("uses_numpy", "copies a tensor to the host", 2),
        ("filters", "shape depends on the data", 8),
        ("lists_joints", "from Python data", 2),
        ("untraceable", "refuses it", 4),
    ],
)
def test_a_term_off_the_fast_path_still_runs_and_is_named(task_file, function, cause, expected):
    task = scripted_task(task_file, reward(function))
    assert task.capturable == (function == "untraceable")
    with pytest.warns(SlowTermWarning, match=f"rewards.own cannot be compiled.*{cause}"):
        task.compile(lambda graph, inputs: graph)
    task.sim.state.root_lin_vel_b[:, 0] = 4.0
    task.sim.state.joint_vel.fill_(1.0)
    idle(task)
    assert earned(task, "own") == pytest.approx([0.02 * expected])


def test_a_term_that_defeats_the_compiler_still_runs_once_a_step_and_is_named(task_file):
    task = scripted_task(task_file, reward("compiles_a_helper"))
    task.compile(lambda graph, inputs: graph)
    task.sim.state.root_lin_vel_b[:, 0] = 1.0
    with pytest.warns(SlowTermWarning, match="rewards.own.* cannot be compiled"):
        idle(task, 2)
    assert earned(task, "own") == pytest.approx([0.02 * 2]) and task.episode_length.tolist() == [2]


@needs_cuda
@pytest.mark.parametrize(
    ("function", "factor", "captured", "slow"),
    [
        ("speed", 1, True, False),
        ("jitters", 1, True, False),
        ("untraceable", 1, True, True),
        ("compiles_a_helper", 2, True, True),
        ("branches", -1, False, True),
    ],
)
def test_a_term_is_computed_afresh_at_each_step_on_a_gpu(task_file, function, factor, captured, slow):
    overrides, excess = reward(function), []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", SlowTermWarning)
        envs = make_envs(8, overrides, "cuda", task=task_file, compile=True).unwrapped
        envs.reset(seed=0)
        for _ in range(6):
            envs.step(torch.zeros(8, 8))
            speed = envs.task.sim.state.root_lin_vel_b[:, :2].norm(dim=1).cpu()
            excess.append(torch.tensor(earned(envs.task, "own")) / 0.02 - factor * speed)
    assert envs.driver._step.captured == captured
    assert any("rewards.own" in str(warning.message) for warning in caught) == slow
    if function == "jitters":
        assert torch.stack(excess).std() > 0.2 and (excess[-1] - excess[-2]).abs().min() > 1e-4
    else:
        assert torch.stack(excess).abs().max() < 1e-4


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (reward("spin", powr=2), "unknown setting rewards.own.powr; did you mean power"),
        (reward("spin", power=1.5), "rewards.own.power: should be a valid integer"),
        (reward("too_fast"), "rewards.own.limit is missing"),
        (reward("altitude"), r"must return a tensor of shape \(2,\) on cpu, not torch.float32 \(2, 1\)"),
        (reward("crashes"), "own_terms:crashes raised AttributeError"),
        (reward("halves_the_state"), "changes joint_vel in place"),
        (reward("clips_a_signal"), "changes roll in place"),
        (reward("absent"), "has no function 'absent'"),
        ({"terminations.own": {"function": "own_terms:spin"}}, "must return a bool tensor"),
        ({"observations.policy.own": {"function": "own_terms:spin"}}, r"shape \(2, size\)"),
    ],
)
def test_mistakes_are_named(task_file, overrides, message):
    with pytest.raises(InputError, match=message):
        scripted_task(task_file, overrides, num_envs=2)
