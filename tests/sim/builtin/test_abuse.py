import numpy as np
import pytest
import torch
from support.physics import DEVICE

from wheelleg_gym.build import load_task, make_task
from wheelleg_gym.terrain.ground import heights_at

ROBOTS, STEPS = 96, 300


@pytest.mark.parametrize("task_id", ["Solenopsis-Smooth-v0", "Solenopsis-Rough-v0", "Biped-Mixed-v0"])
def test_extreme_actions_bury_nothing_and_fling_nothing(task_id):
    """Falls end no episode here, so the robots also thrash about on their sides and backs."""
    spec = load_task(task_id, {"terrain.rows": 2, "terrain.columns": 10})
    falls = [name for name, term in spec.config.terminations.items() if not term.truncates]
    spec = spec.with_overrides({f"terminations.{name}.enabled": False for name in falls})
    task = make_task(spec, ROBOTS, device=DEVICE, evaluation=True)
    task.reset()
    state, generator = task.sim.state, torch.Generator().manual_seed(0)
    sizes = torch.logspace(0, 2.3, ROBOTS)[:, None]
    top_rim_speed = max(
        task.robot.actuators.speed_limit[wheel.joint] * wheel.radius for wheel in task.robot.model.wheels
    )
    for step in range(STEPS):
        if step % 7 == 0:
            actions = sizes * torch.randn(ROBOTS, task.num_actions, generator=generator)
        assert not task.step(actions.to(DEVICE)).terminated.any()
        position = state.root_pos_w.cpu().numpy()
        assert (position[:, 2] > heights_at(spec.terrain, position[:, :2])).all()
        assert np.linalg.norm(state.root_lin_vel_b.cpu(), axis=1).max() < 2 * top_rim_speed
