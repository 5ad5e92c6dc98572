import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation
from support.scripted import SMALL_MAP, idle, scripted_task

from wheelleg_gym.errors import InputError


def assert_fills(values, low, high):
    """Inside the range, and reaching both ends of it."""
    values, slack = np.asarray(values, dtype=float), 0.02 * (high - low)
    assert low - 1e-5 <= values.min() <= low + slack + 1e-5
    assert high - slack - 1e-5 <= values.max() <= high + 1e-5


def test_bodies():
    task = scripted_task(num_envs=2000)
    bodies, model = task.sim.bodies, task.robot.model
    ratio = bodies.mass.numpy() / [link.mass for link in model.links]
    assert_fills(bodies.mass[:, 0] - 14.09, -1, 3)
    assert_fills(ratio[:, 1:], 0.85, 1.15)
    factor = np.diagonal(bodies.inertia, axis1=2, axis2=3) / [np.diag(link.inertia) for link in model.links]
    assert np.ptp(factor, axis=2).max() < 1e-5
    assert_fills(factor[..., 0] / ratio, 0.85, 1.15)
    offset = bodies.com.numpy() - [link.com for link in model.links]
    for axis, size in enumerate([0.03, 0.03, 0.02]):
        assert_fills(offset[:, 0, axis], -size, size)
    assert np.abs(offset[:, 1:]).max() < 1e-6

    on_wheel = np.array(["wheel" in model.links[link].name for link, _ in model.shapes])
    assert_fills(bodies.static_friction[:, on_wheel], 0.9, 1.4)
    assert_fills(bodies.sliding_friction[:, on_wheel], 0.6, 0.9)
    assert_fills(bodies.static_friction[:, ~on_wheel], 0.4, 0.8)
    assert_fills(bodies.sliding_friction[:, ~on_wheel], 0.25, 0.4)
    assert len(bodies.static_friction[:, on_wheel].unique()) <= 1024


@pytest.mark.parametrize(("fixed_shapes", "robots", "resets"), [(False, 1, 1000), (True, 100, 10)])
def test_every_episode_is_drawn_from_the_same_ranges(fixed_shapes, robots, resets):
    overrides = {"reset.plane_spacing": 0, "reset.z": [0.3, 0.3]}
    task = scripted_task(overrides=overrides, num_envs=robots, fixed_shapes=fixed_shapes)
    mass, starts = task.sim.bodies.mass.clone(), []
    for _ in range(resets):
        task.reset()
        starts.append({name: value.clone() for name, value in vars(task.sim.start).items()})
    drawn = {name: torch.cat([start[name] for start in starts]).numpy() for name in starts[0]}

    assert_fills(drawn["root_pos_w"][:, :2], -1, 1)
    assert_fills(drawn["root_pos_w"][:, 2], 0.62, 0.62)
    angles = Rotation.from_quat(drawn["root_quat_w"]).as_euler("ZYX")
    for angle, size in zip(angles.T, [np.pi, 0.3, 0.3], strict=True):
        assert_fills(angle, -size, size)
    assert_fills(drawn["root_lin_vel_w"], -0.2, 0.2)
    assert_fills(drawn["root_ang_vel_w"][:, :2], -0.05, 0.05)
    assert (drawn["joint_pos"] == [0.5, 0.5, -0.5, -0.5, 0, 0, 0, 0]).all()
    assert not drawn["joint_vel"].any()
    assert_fills(drawn["stiffness"][:, :4], 68, 92)
    assert not drawn["stiffness"][:, 4:].any()
    assert_fills(drawn["damping"][:, :4], 1.7, 2.3)
    assert_fills(drawn["damping"][:, 4:], 0.51, 0.69)
    assert_fills(drawn["force_b"], -10, 10)
    assert_fills(drawn["torque_b"], -10, 10)
    delay = drawn["delay"].reshape(-1, 2, 4)
    assert not np.ptp(delay, axis=2).any()
    np.testing.assert_allclose(np.bincount(delay.ravel()) / delay.size, [1 / 6] * 6, atol=0.03)
    assert np.mean(delay[:, 0, 0] == delay[:, 1, 0]) < 0.25
    assert torch.equal(task.sim.bodies.mass, mass)


def test_robots_start_on_their_tiles_with_their_wheels_above_the_ground():
    task = scripted_task("Solenopsis-Smooth-v0", SMALL_MAP | {"reset.z": [-1, -1]}, num_envs=200)
    tiles = task.terrain_curriculum
    centres = torch.stack([(tiles.level - 1.5) * 8, (tiles.column - 2.0) * 8], dim=1)
    assert_fills(task.sim.state.root_pos_w[:, :2] - centres, -2, 2)
    assert (task.output.critic_obs[:, 36 + 93] + 0.5).min() > 0.1  # the middle of the scan


def test_robots_on_a_plane_stand_apart():
    task = scripted_task("Biped-Flat-v0", num_envs=10)
    assert torch.pdist(task.sim.state.root_pos_w).min() > 0.79


@pytest.mark.parametrize("fixed_shapes", [False, True])
def test_pushes(fixed_shapes):
    task = scripted_task(overrides={"randomization.push_interval": [0.2, 0.4]}, num_envs=300, fixed_shapes=fixed_shapes)
    last, gaps, sizes = torch.zeros(300), [], []
    for step in range(1, 50):
        task.sim.pushes.clear()
        idle(task)
        for mask, change in task.sim.pushes:
            gaps.append(step - last[mask])
            sizes.append(change[mask])
            last[mask] = step
    assert_fills(torch.cat(gaps), 11, 20)
    assert_fills(torch.cat(sizes)[:, :2], -0.5, 0.5)
    assert not torch.cat(sizes)[:, 2].any()


def test_a_base_cannot_lose_all_its_mass():
    with pytest.raises(InputError, match=r"base_added_mass would leave the base, of 1\.2 kg, with no mass"):
        scripted_task("Biped-Flat-v0", {"randomization.base_added_mass": [-2, 0]})
