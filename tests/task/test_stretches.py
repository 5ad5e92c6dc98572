"""A step gives the same whether it is run eagerly, replayed, compiled or resumed."""

import io

import pytest
import torch
from support.environments import needs_cuda
from support.scripted import SMALL_MAP, scripted_task
from torch.utils._python_dispatch import TorchDispatchMode

from wheelleg_gym.build import load_task, make_task
from wheelleg_gym.errors import InputError
from wheelleg_gym.task import stretches
from wheelleg_gym.task.replay import Recording
from wheelleg_gym.task.terms.catalog import REWARDS

EVENTFUL = SMALL_MAP | {
    "episode_length_s": 0.14,
    "commands.resample_time": 0.06,
    "randomization.push_interval": [0.02, 0.1],
    "observations.history": 2,
    "curriculum.speed": {"rule": "tracking", "min_samples": 1, "min_command_age": 0, "promote_from": 0},
}
EVERY_TERM = {f"rewards.{name}.weight": 1.0 for name in REWARDS if not name.startswith("hip")}


def simulated(overrides=EVENTFUL, seed=0, autoreset="same_step", evaluation=False, device="cpu"):
    task = make_task(load_task("Solenopsis-Smooth-v0", overrides), 4, device=device, seed=seed, evaluation=evaluation)
    task.autoreset = autoreset
    task.reset()
    return task


def run(task, steps=20):
    """All that the task holds after each step."""
    actions = torch.randn(steps, task.num_envs, task.num_actions, generator=torch.Generator().manual_seed(1))
    states = []
    for action in actions:
        task.step(action.to(task.device))
        states.append(task.state_dict()["task"])
    return states


def assert_identical(first, second):
    torch.testing.assert_close(first, second, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("rules", "autoreset", "evaluation"),
    [
        ({"curriculum.terrain.rule": "tracking"}, "same_step", False),
        ({"curriculum.speed.rule": "episode_reward"}, "next_step", False),
        ({}, "disabled", True),
    ],
)
def test_replaying_equals_running_eagerly(monkeypatch, rules, autoreset, evaluation):
    settings = {"overrides": EVENTFUL | EVERY_TERM | rules, "autoreset": autoreset, "evaluation": evaluation}
    replayed = run(simulated(**settings))
    monkeypatch.setattr(stretches, "MAX_REPLAYED_ROBOTS", 0)
    assert_identical(replayed, run(simulated(**settings)))


def test_a_recording_refuses_to_branch_on_a_value():
    with pytest.raises(RuntimeError, match="reads a tensor's value"), Recording():
        bool(torch.ones(1))


def test_compiling_gives_three_whole_graphs_and_the_same_results():
    eager, compiled, graphs = simulated(EVENTFUL | EVERY_TERM), simulated(EVENTFUL | EVERY_TERM), []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    eager.batch.fixed_shapes = True
    compiled.compile(backend=backend)
    torch.testing.assert_close(run(compiled), run(eager), rtol=1e-4, atol=1e-4)
    assert len(graphs) == 3


@needs_cuda
@pytest.mark.parametrize(("terms", "autoreset"), [({}, "next_step"), (EVERY_TERM, "same_step")])
def test_compiled_cuda_kernels_agree_with_eager_ones(terms, autoreset):
    eager, compiled = (simulated(EVENTFUL | terms, autoreset=autoreset, device="cuda") for _ in range(2))
    compiled.compile()
    torch.testing.assert_close(run(compiled, 9), run(eager, 9), rtol=1e-2, atol=1e-2)


@pytest.mark.parametrize("autoreset", ["same_step", "next_step"])
def test_with_fixed_shapes_a_step_does_nothing_that_a_cuda_graph_cannot_record(autoreset):
    task = scripted_task("Solenopsis-Smooth-v0", EVENTFUL | EVERY_TERM, 3, fixed_shapes=True)
    task.autoreset = autoreset
    task.sim.reset = lambda mask, start: None
    called = set()

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            called.add(func.overloadpacket.__name__)
            return func(*args, **(kwargs or {}))

    actions = torch.zeros(3, 8)
    with Watch():
        task.step(actions)
        task.log_snapshot()
    assert "uniform_" in called
    assert not called & {"item", "is_nonzero", "_local_scalar_dense", "nonzero", "lift_fresh", "masked_select"}


@pytest.mark.parametrize("autoreset", ["same_step", "next_step"])
def test_resuming_is_exact(autoreset):
    original, file = simulated(autoreset=autoreset), io.BytesIO()
    original.init_at_random_ep_len()
    run(original, 17)
    torch.save(original.state_dict(), file)
    file.seek(0)
    resumed = simulated(seed=5, autoreset=autoreset)
    resumed.load_state_dict(torch.load(file, weights_only=True))
    assert_identical(vars(resumed.output), vars(original.output))
    assert_identical(run(resumed), run(original))
    assert resumed.pop_logs() == original.pop_logs()


def test_a_state_that_does_not_fit_is_refused_and_changes_nothing():
    task = scripted_task(num_envs=2)
    before = task.state_dict()
    with pytest.raises(InputError, match=r"is \(3,\) there and \(2,\) here"):
        task.load_state_dict(scripted_task(num_envs=3).state_dict())
    assert_identical(task.state_dict(), before)


def test_a_seed_restarts_everything():
    used, fresh = simulated(seed=1), run(simulated(seed=2))
    assert not torch.equal(run(used)[0]["output.policy_obs"], fresh[0]["output.policy_obs"])
    used.reset(seed=2)
    assert_identical(run(used), fresh)
