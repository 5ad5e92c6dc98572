"""One robot's NaN or 1e30 reaches no other robot and no output, and the logs name where it came from."""

import math

import pytest
import torch
from support.scripted import SMALL_MAP, idle, scripted_task

from wheelleg_gym.build import load_task, make_task

pytestmark = [
    pytest.mark.parametrize("poison", [math.nan, 1e30, -math.inf]),
    pytest.mark.parametrize("fixed_shapes", [False, True]),
]
TRACKING = SMALL_MAP | {"curriculum.terrain.rule": "tracking", "curriculum.speed.rule": "tracking"}


def faults(task):
    logs = task.pop_logs()
    assert all(map(math.isfinite, logs.values()))
    return {tag.removeprefix("Faults/"): count for tag, count in logs.items() if tag.startswith("Faults/")}


def assert_only_robot_1_differs(healthy, poisoned):
    for name, value in vars(poisoned.output).items():
        assert value.isfinite().all(), name
        assert torch.equal(value[[0, 2]], getattr(healthy.output, name)[[0, 2]]), name


@pytest.mark.parametrize("field", ["root_pos_w", "root_quat_w", "root_lin_vel_b", "joint_vel"])
def test_state(poison, fixed_shapes, field):
    healthy, poisoned = (
        scripted_task("Solenopsis-Smooth-v0", TRACKING, 3, fixed_shapes=fixed_shapes) for _ in range(2)
    )
    getattr(poisoned.sim.state, field)[1, 0] = poison
    idle(healthy)
    out = idle(poisoned)
    assert_only_robot_1_differs(healthy, poisoned)
    assert (out.terminated[1], out.truncated[1], out.reward[1]) == (True, False, 0)
    assert not idle(poisoned).done.any()
    assert all(value.isfinite().all() for value in poisoned.state_dict()["task"].values())
    assert poisoned.episodes.last()["cause/invalid_state"].tolist() == [0, 1, 0]
    assert faults(poisoned) == {"state": 1}
    assert faults(poisoned) == {}


def test_action_in_the_real_simulator(poison, fixed_shapes):
    healthy, poisoned = (make_task(load_task("Solenopsis-Flat-v0"), 3, device="cpu") for _ in range(2))
    for task, action in ((healthy, 0.0), (poisoned, poison)):
        task.batch.fixed_shapes = fixed_shapes
        task.reset()
        actions = torch.zeros(3, 8)
        actions[1, 5] = action
        task.step(actions)
        task.step(actions)
    assert_only_robot_1_differs(healthy, poisoned)
    assert faults(poisoned) == {"action": 2}


def test_one_faulty_reward_term_leaves_the_others_paid(poison, fixed_shapes):
    healthy, poisoned = (scripted_task(num_envs=3, fixed_shapes=fixed_shapes) for _ in range(2))
    poisoned.sim.state.joint_acc[1, 0] = poison
    idle(healthy, 3)
    idle(poisoned, 3)
    assert torch.equal(poisoned.output.reward, healthy.output.reward)
    assert faults(poisoned) == {"reward/joint_acc_l2": 3}
