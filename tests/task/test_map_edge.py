import pytest
import torch
from support.physics import DEVICE
from support.scripted import SMALL_MAP

from wheelleg_gym.build import load_task, make_task


@pytest.mark.parametrize("task_id", ["Solenopsis-Smooth-v0", "Solenopsis-Rough-v0"])
def test_robots_on_and_past_the_edge_scan_flat_ground_and_are_truncated(task_id):
    spec = load_task(task_id, SMALL_MAP)
    x, y = spec.terrain.half_extent
    places = [(x, 0.0), (-x, -y), (0.0, y + 0.01), (-x - 50.0, y), (1e6, -1e6)]
    task = make_task(spec, len(places), device=DEVICE)
    task.autoreset = "disabled"
    task.reset()
    start = task.spawner.start
    start.root_pos_w.copy_(torch.tensor([(*place, 0.8) for place in places]))
    task.sim.reset(task.batch.everyone, start)

    out = task.step(torch.zeros(len(places), task.num_actions, device=DEVICE))
    assert out.truncated.all() and out.policy_obs.isfinite().all() and out.critic_obs.isfinite().all()
    scan = out.critic_obs[:, 36:]
    torch.testing.assert_close(scan, (task.sim.state.root_pos_w[:, 2:] - 0.5).expand_as(scan))
    assert not [tag for tag in task.pop_logs() if tag.startswith("Faults/")]
