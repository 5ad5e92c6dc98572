"""The rewards along a stored drive over boxes, so that an accidental change to a term fails by its name.

The states are stored, so physics plays no part. After a deliberate change, run this file to record it again:
    PYTHONPATH=tests python tests/task/test_trajectory.py
"""

from pathlib import Path

import numpy as np
import pytest
import torch
from support.scripted import scripted_task

from wheelleg_gym.build import load_task, make_task
from wheelleg_gym.task.signals import GROUND_PATCH, Signals
from wheelleg_gym.task.terms.catalog import REWARDS

FILE = Path(__file__).with_name("trajectory.npz")
TASK = "Solenopsis-Smooth-v0"
TUMBLING = {
    "terrain.kinds": [{"type": "boxes", "height": [0.05, 0.15]}],
    "terrain.rows": 2,
    "terrain.columns": 2,
    "reset.roll": [-1.5, 1.5],
    "reset.pitch": [-1.0, 1.0],
    "terminations.bad_orientation_2.limit_angle": 1.6,
}
# The robot has no hips, and the simulator keeps its joints within their speed limits.
TERMS = [name for name in REWARDS if not name.startswith("hip") and name != "joint_vel_limits"]


def overrides():
    published = load_task(TASK).config.rewards
    return TUMBLING | {f"rewards.{name}.weight": 1.0 for name in TERMS if name not in published}


def inputs(task):
    sources = task.sources
    own = {name: getattr(sources, name) for name in ("command", "action", "previous_action", "terminated")}
    return vars(sources.state) | own | {"ground": sources.heights[:, : len(GROUND_PATCH)]}


@pytest.fixture(scope="module")
def stored():
    with np.load(FILE) as file:
        return dict(file)


@pytest.fixture(scope="module")
def computed(stored):
    task = scripted_task(TASK, overrides(), num_envs=len(stored["command"]))
    for name, tensor in inputs(task).items():
        tensor.copy_(torch.from_numpy(stored[name]))
    task.rewards.evaluate(Signals(task.sources), void=~task.batch.everyone)
    return dict(zip(task.rewards.names, task.rewards.values.T.numpy(), strict=True))


@pytest.mark.parametrize("name", TERMS)
def test_term_is_unchanged(stored, computed, name):
    expected = stored[f"reward.{name}"]
    assert expected.any(), "the stored drive never sets this term off"
    np.testing.assert_allclose(computed[name], expected, rtol=1e-4, atol=1e-5 * np.abs(expected).max())


def record():
    """Robots from calm to wild; of their steps, every 41st and the one where each term is greatest."""
    task = make_task(load_task(TASK, overrides()), 8, device="cpu", seed=1)
    task.reset()
    task.set_command(vx=[0, 0, 0.1, 0.4, 1, -1, 2, 0], yaw_rate=[0, 0.5, -1, 0, 0.03, 1.5, -0.5, 0])
    wildness, generator, steps = torch.logspace(-1, 2, 8)[:, None], torch.Generator().manual_seed(0), []
    for _ in range(200):
        task.apply_actions(wildness * torch.randn(8, task.num_actions, generator=generator))
        task.sim.step()
        task.evaluate_step()
        rewards = {f"reward.{name}": task.rewards.values[:, index] for index, name in enumerate(task.rewards.names)}
        steps.append({name: tensor.clone() for name, tensor in (inputs(task) | rewards).items()})
        task.restart(task.output.done)
    rows = {name: torch.cat([step[name] for step in steps]).numpy() for name in steps[0]}
    kept = sorted({*range(0, 1600, 41), *(np.abs(rows[f"reward.{name}"]).argmax() for name in TERMS)})
    np.savez_compressed(FILE, **{name: values[kept] for name, values in rows.items()})


if __name__ == "__main__":
    record()
