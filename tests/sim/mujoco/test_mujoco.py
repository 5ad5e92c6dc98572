"""Beyond the contract: the ground that MuJoCo is given, how a wheel feels it, and the worker processes."""

import mujoco
import numpy as np
import psutil
import pytest
import torch
from support.physics import GRAVITY, drive, roller, run, set_friction, simulate, solenopsis, start, terrain_of, turned

from wheelleg_gym.errors import InputError
from wheelleg_gym.sim.mujoco.ground import LocalGround
from wheelleg_gym.terrain.ground import heights_at

RADIUS, WEIGHT = 0.11, 23.69 * GRAVITY
YAWS = np.arange(8) * np.pi / 4 + (0, 0, 0, 0, 0.3, 0.3, 0.02, 0.1)
HEADINGS = np.stack([np.cos(YAWS), np.sin(YAWS), np.zeros(8)], axis=-1)


def varied_terrain():
    kinds = [{"type": kind, "inverted": True} for kind in ("stairs", "sinusoid", "boxes", "random_rough", "slope")]
    kinds = [kind | {"platform": 1.0} if kind["type"] in ("stairs", "boxes", "slope") else kind for kind in kinds]
    return terrain_of(*kinds, {"type": "stairs", "platform": 1.0}, rows=2, columns=6, tile_size=4.0)


def level_prisms():
    """Level for any wheel, yet uneven enough for MuJoCo to get it as a height field."""
    terrain = terrain_of({"type": "flat"})
    terrain.field.heights[2:-2, 2:-2] = np.random.default_rng(0).uniform(0, 1e-7, (157, 157))
    return terrain


def test_rays_find_the_terrains_heights_within_reach_on_and_off_the_map():
    terrain, rng = varied_terrain(), np.random.default_rng(0)
    ground, spec = LocalGround(terrain, reach=0.8), mujoco.MjSpec()
    ground.add_geoms(spec)
    model = spec.compile()
    model.geom_sameframe[:] = 0
    for xy in [*rng.uniform((-5, -13), (5, 13), (150, 2)), np.array([500.0, -3.0])]:
        for name, values in ground.describe(ground.squares(xy)).items():
            getattr(model, name)[:] = values
        model.geom_group[:] = model.geom_conaffinity
        data = mujoco.MjData(model)
        mujoco.mj_kinematics(model, data)
        points = xy + rng.uniform(-0.8, 0.8, (20, 2))
        solid, hit = np.array([0, 1, 0, 0, 0, 0], np.uint8), np.zeros(1, np.int32)
        drops = [mujoco.mj_ray(model, data, (*point, 5.0), (0, 0, -1), solid, 1, -1, hit) for point in points]
        np.testing.assert_allclose(5.0 - np.array(drops), heights_at(terrain, points), atol=1e-4)


@pytest.mark.parametrize("seams", ["prisms", "boxes"])
def test_flush_seams_are_not_felt(seams):
    """The boxes are the rims of four pits, whose edges cross at the origin."""
    pits = {"type": "stairs", "rim": 0.9, "inverted": True, "height": (1e-5, 1e-5)}
    terrain = level_prisms() if seams == "prisms" else terrain_of(pits, rows=2, columns=2)
    sim = simulate(solenopsis(), terrain, 8, "mujoco", substeps=1)
    motion = {"root_lin_vel_w": 2.0 * HEADINGS, "joint_vel": np.repeat([0, 2.0 / RADIUS], 4)}
    start(sim, root_pos_w=(0, 0, 0.305) - 1.5 * HEADINGS, root_quat_w=turned(YAWS), **motion)
    drive(sim, 2.0 / RADIUS)
    run(sim, 0.45)
    rolling = run(sim, 0.5)
    np.testing.assert_allclose(rolling.link_pos_w[:, :, 5:, 2], RADIUS, atol=3e-4)
    np.testing.assert_allclose(np.linalg.norm(rolling.contact_force_w[:, :, 5:], axis=-1), WEIGHT / 4, rtol=0.15)


@pytest.mark.parametrize("make_terrain", [terrain_of, level_prisms])
def test_a_tyre_slides_sideways_by_coulombs_law_without_skipping(make_terrain):
    sim = simulate(solenopsis(), make_terrain(), 8, "mujoco")
    set_friction(sim, 0.3, 0.3)
    start(sim, root_pos_w=(0, 0, 0.305), root_quat_w=turned(YAWS), force_b=(0, 1.3 * 0.3 * WEIGHT, 0))
    run(sim, 0.5)
    sliding = run(sim, 0.52)
    gain = sliding.root_lin_vel_b[-1, :, 1] - sliding.root_lin_vel_b[0, :, 1]
    np.testing.assert_allclose(gain / 0.5, 0.3 * 0.3 * GRAVITY, rtol=0.05)
    assert not sliding.air_time[:, :, 5:].any()


@pytest.mark.parametrize("height", [0.02, 0.05, 0.08])
def test_a_wheel_climbs_a_step_at_the_force_that_statics_gives(height):
    lever = np.sqrt(2 * RADIUS * height - height**2)
    force = 6.0 * GRAVITY * lever / (RADIUS - height)
    sim = simulate(roller(), terrain_of({"type": "stairs", "height": (height, height), "tread": 1.4}), 2, "mujoco")
    start(sim, root_pos_w=(-3.0 - lever, 0, RADIUS), force_b=np.outer([0.9 * force, 1.1 * force], (1, 0, 0)))
    highest = run(sim, 1.0).root_pos_w[..., 2].max(axis=0)
    assert highest[0] < RADIUS + 2e-3
    assert highest[1] > RADIUS + 0.95 * height


def test_a_hard_landing_does_not_bounce():
    sim = simulate(roller(), terrain_of(), 3, "mujoco", substeps=1)
    start(sim, root_pos_w=np.outer(np.add(RADIUS, (0.05, 0.2, 0.4)), (0, 0, 1)))
    heights = run(sim, 0.6).root_pos_w[..., 2] - RADIUS
    assert heights[np.cumsum(heights < 0, axis=0) > 0].max() < 1e-4


def test_more_cores_and_restoring_into_a_new_simulator_change_no_bit():
    terrain, robot, threads = varied_terrain(), solenopsis(), torch.get_num_threads()
    try:
        torch.set_num_threads(1)
        first = simulate(robot, terrain, 36, "mujoco")
        torch.set_num_threads(2)
        second = simulate(robot, terrain, 36, "mujoco")
    finally:
        torch.set_num_threads(threads)
    set_friction(first, 0.9, np.linspace(0.3, 0.9, 36)[:, None])
    start(first, root_pos_w=np.tile(terrain.origins.reshape(-1, 3), (3, 1)) + np.array([0, 0, 0.35]))
    drive(first, 12.0)
    run(first, 0.5)
    others = len(psutil.Process().children())
    second.load_state_dict(first.state_dict())
    expected, actual = run(first, 0.5), run(second, 0.5)
    assert len(psutil.Process().children()) == others + 1
    second.close()
    assert len(psutil.Process().children()) == others
    for name, values in vars(expected).items():
        np.testing.assert_array_equal(getattr(actual, name), values, err_msg=name)


def test_too_many_boxes_are_refused():
    with pytest.raises(InputError, match="widen"):
        simulate(solenopsis(), terrain_of({"type": "boxes", "width": 0.02}), 1, "mujoco")


def test_a_dead_worker_is_an_error_and_not_a_hang(monkeypatch):
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    sim = simulate(roller(), terrain_of(), 32, "mujoco")
    others = set(psutil.Process().children())
    sim.step()
    (worker,) = set(psutil.Process().children()) - others
    worker.kill()
    with pytest.raises(RuntimeError, match="worker process"):
        sim.step()
