import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation
from support.environments import SHORT_EPISODES, make_envs, needs_cuda

from wheelleg_gym.terrain.ground import heights_at


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_the_scan_is_of_the_ground_under_each_robot_before_and_after_it_restarts(device):
    envs = make_envs(32, SHORT_EPISODES, device, autoreset_mode="SameStep").unwrapped
    envs.reset(seed=0)
    task, restarts = envs.task, 0
    offsets = np.array(envs.driver.spec.config.observations.height_scan.offsets_xy) @ [1, 1j]
    for _ in range(7):
        *_, truncated, info = envs.step(torch.zeros(32, 8))
        restarts += truncated.sum()
        position = task.sim.state.root_pos_w.cpu().numpy()
        yaw = Rotation.from_quat(task.sim.state.root_quat_w.cpu().numpy()).as_euler("ZYX")[:, :1]
        points = position[:, :2] @ [[1], [1j]] + np.exp(1j * yaw) * offsets
        ground = heights_at(task.sim.scene.terrain, np.stack([points.real, points.imag], -1).reshape(-1, 2))
        expected = position[:, 2:] - ground.reshape(32, -1) - 0.5
        np.testing.assert_allclose(info["critic_obs"][:, 36:], expected, atol=1e-4)
    assert restarts == 2 * 32 and np.ptp(ground) > 0.05
