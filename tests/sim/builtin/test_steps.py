import numpy as np
import pytest
import torch
from support.physics import GRAVITY, drive, per_robot, roller, run, simulate, solenopsis, start, terrain_of, turned

from wheelleg_gym.sim.frames import to_world
from wheelleg_gym.terrain.ground import heights_at
from wheelleg_gym.terrain.sensors import SpawnClearance

RADIUS, WIDTH = 0.11, 0.05
RISER_X = -3.0


def one_step(height, **settings):
    """A riser across x = RISER_X, with 1.4 m of tread behind it."""
    return terrain_of(
        {"type": "stairs", "height": (height, height), "tread": 1.4, "rim": 1.0, "platform": 3.0}, **settings
    )


def tyre_depths(sim, history, shrink):
    """How far points on every tyre, moved inwards by `shrink`, lie under the ground."""
    angle, side = np.meshgrid(np.linspace(0, 2 * np.pi, 120), np.linspace(-1, 1, 5))
    radius, half_width = RADIUS - shrink, WIDTH / 2 - shrink
    points = np.stack([radius * np.cos(angle), half_width * side, radius * np.sin(angle)], axis=-1).reshape(-1, 3)
    links = [wheel.link for wheel in sim.scene.robot.model.wheels]
    quats, points = torch.from_numpy(history.link_quat_w[:, :, links, None]), torch.tensor(points, dtype=torch.float32)
    offsets = to_world(quats.expand(*quats.shape[:3], len(points), 4), points.expand(*quats.shape[:3], -1, 3)).numpy()
    points_w = history.link_pos_w[:, :, links, None] + offsets
    return heights_at(sim.scene.terrain, points_w[..., :2]) - points_w[..., 2]


@pytest.mark.parametrize("height", [0.02, 0.05, 0.08])
def test_a_wheel_climbs_a_step_at_the_force_that_statics_gives(height):
    lever = np.sqrt(2 * RADIUS * height - height**2)
    force = 6.0 * GRAVITY * lever / (RADIUS - height)
    sim = simulate(roller(), one_step(height, vertical_resolution=0.001), 2)
    start(sim, root_pos_w=(RISER_X - lever, 0, RADIUS), force_b=[(0.97 * force, 0, 0), (1.03 * force, 0, 0)])
    highest = run(sim, 1.0).root_pos_w[..., 2].max(0)
    assert highest[0] < RADIUS + 1e-3
    assert highest[1] > RADIUS + 0.95 * height


@pytest.mark.parametrize("height", [0.05, 0.11, 0.15, 0.4])
def test_a_wheel_at_3_m_s_never_enters_a_riser(height):
    """Head-on, obliquely, and sliding in sideways."""
    yaw = np.linspace(0, np.pi / 2, 10)
    sim = simulate(roller(), one_step(height), len(yaw), substeps=1)
    places = [(RISER_X - 0.4 - 0.0015 * index, 0.1, RADIUS) for index in range(len(yaw))]
    spin = np.outer(3.0 * np.cos(yaw) / RADIUS, [1, 1])
    start(sim, root_pos_w=places, root_quat_w=turned(yaw), root_lin_vel_w=(3, 0, 0), joint_vel=spin)
    impact = run(sim, 0.4)
    assert (impact.contact_force_w[..., 0].sum(-1).min(0) < -100).all()
    assert tyre_depths(sim, impact, shrink=0.002).max() < 0


def test_seams_and_borders_are_not_felt():
    """Through the corner where a tile of hills meets one of stairs and the border, along and across the seams."""
    kinds = [{"type": "sinusoid", "rim": 1.5}, {"type": "stairs", "rim": 1.5}]
    yaw = np.tile(np.arange(8) * np.pi / 4, 2)
    heading = np.stack([np.cos(yaw), np.sin(yaw), 0 * yaw], axis=-1)
    crossings = np.repeat([(0, 0, RADIUS), (8, 0, RADIUS)], 8, axis=0)
    sim = simulate(roller(), terrain_of(*kinds, rows=2, columns=2), len(yaw), substeps=1)
    start(
        sim,
        root_pos_w=crossings - 1.4 * heading,
        root_quat_w=turned(yaw),
        root_lin_vel_w=3 * heading,
        joint_vel=3 / RADIUS,
    )
    run(sim, 0.3)
    rolling = run(sim, 0.55)
    np.testing.assert_allclose(rolling.root_pos_w[..., 2], RADIUS, atol=2e-4)
    np.testing.assert_allclose(np.linalg.norm(rolling.contact_force_w[:, :, 1:], axis=-1), 3.0 * GRAVITY, rtol=0.02)


def test_the_body_catches_on_an_edge():
    """Its corners are clear of the ground, so only the edge can hold it."""
    sim = simulate(solenopsis(), one_step(0.5))
    pitch = np.pi - 0.5
    start(sim, root_pos_w=(RISER_X - 0.031, 0, 0.5 + 0.056), root_quat_w=turned(pitch=pitch))
    landed = run(sim, 0.1)
    assert landed.contact_force_peak[-1, 0, 0] > 0.7 * 23.69 * GRAVITY
    assert landed.root_pos_w[-1, 0, 2] > 0.545


def test_the_highest_step_climbed_is_mujocos():
    def highest(backend):
        def climbs(height):
            sim = simulate(solenopsis(), one_step(height, vertical_resolution=0.001), backend=backend)
            start(sim, root_pos_w=(RISER_X - 0.8, 0, 0.32))
            drive(sim, 10.0)
            return run(sim, 3.0).link_pos_w[:, 0, 5:, 0].min(-1).max() > RISER_X

        low, high = 0.0, 0.256
        while high - low > 0.003:
            middle = (low + high) / 2
            low, high = (middle, high) if climbs(middle) else (low, middle)
        return low

    ours, theirs = highest("builtin"), highest("mujoco")
    print(f"highest step: builtin {ours:.3f} m, MuJoCo {theirs:.3f} m")
    assert ours > 0.02
    assert ours == pytest.approx(theirs, rel=0.2)


@pytest.mark.parametrize(
    ("kind", "resolution"),
    [
        ({"type": "sinusoid", "amplitude": (0.2, 0.2)}, 0.05),
        ({"type": "random_rough", "height": (0.01, 0.16)}, 0.1),
        ({"type": "boxes", "height": (0.12, 0.12), "platform": 0.5}, 0.1),
        ({"type": "stairs", "height": (0.1, 0.1), "platform": 0.5, "inverted": True}, 0.1),
    ],
)
def test_tyres_stay_out_of_any_ground(kind, resolution):
    rng, robots = np.random.default_rng(0), 24
    sim = simulate(solenopsis(), terrain_of(kind, horizontal_resolution=resolution), robots)
    places = per_robot(sim, np.c_[rng.uniform(-2, 2, (robots, 2)), np.full(robots, -2.0)], 3)
    orientations = turned(rng.uniform(-np.pi, np.pi, robots))
    SpawnClearance(sim.scene).lift(per_robot(sim, True, dtype=torch.bool), places, per_robot(sim, orientations, 4))
    start(sim, root_pos_w=places.cpu(), root_quat_w=orientations)
    drive(sim, rng.uniform(5, 20, (robots, 8)))
    driven = run(sim, 2.0)
    assert tyre_depths(sim, driven, shrink=0.005).max() < 0
    # Nor does a wheel stand on nothing.
    loaded = np.linalg.norm(driven.contact_force_w[:, :, 5:], axis=-1) > 50
    near_ground = tyre_depths(sim, driven, shrink=-0.005).max(-1) > 0
    assert near_ground[loaded].mean() > 0.99


def test_an_edge_that_has_sunk_into_a_wheel_comes_out():
    count, height, rng = 400, 0.4, np.random.default_rng(0)
    sim = simulate(roller(), one_step(height), count, gravity=0.0)
    roll = rng.uniform(0.1, 1.4, count)
    # The axle points away from the step and upwards, from a wheel whose centre is just over the edge.
    axle = np.stack([-np.cos(roll), np.zeros(count), np.sin(roll)], axis=-1)
    wheel = np.array([RISER_X, 0, height]) + rng.uniform((-0.01, 0, 0), (0.025, 0, 0.04), (count, 3))
    orientation = np.stack([np.sin(roll / 2), np.sin(roll / 2), np.cos(roll / 2), np.cos(roll / 2)], -1) / np.sqrt(2)
    start(sim, root_pos_w=wheel + 0.2 * axle, root_quat_w=orientation)
    run(sim, 0.3)
    assert tyre_depths(sim, run(sim, 0.02), shrink=0.006).max() < 0
