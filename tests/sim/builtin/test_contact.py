import dataclasses

import numpy as np
import pytest
from support.physics import GRAVITY, drive, run, set_friction, simulate, solenopsis, start, terrain_of, turned

MASS, RADIUS = 23.69, 0.11
STANDING = (0.0, 0.0, 0.32)


def test_standing_height_matches_mujoco_and_the_legs_geometry():
    def settle(backend):
        sim = simulate(solenopsis(), terrain_of(), backend=backend)
        start(sim, root_pos_w=STANDING)
        return run(sim, 3.0)

    ours, theirs = settle("builtin"), settle("mujoco")
    height = ours.root_pos_w[-1, 0, 2]
    assert height == pytest.approx(RADIUS + 0.23 * np.cos(ours.joint_pos[-1, 0, :4]).mean(), abs=3e-4)
    assert height == pytest.approx(theirs.root_pos_w[-1, 0, 2], abs=2e-3)


@pytest.mark.parametrize("backend", ["builtin", "mujoco"])
def test_rolling_speed_is_wheel_speed_times_radius(backend):
    speeds = np.array([2.0, 8.0, -18.0])
    sim = simulate(solenopsis(), terrain_of(), 3, backend)
    start(sim, root_pos_w=STANDING)
    drive(sim, speeds[:, None])
    np.testing.assert_allclose(run(sim, 3.0).root_lin_vel_b[-25:, :, 0].mean(0), speeds * RADIUS, rtol=0.01)


def test_contact_forces_add_up_to_the_weight_on_wheels_and_on_the_back():
    sim = simulate(solenopsis(), terrain_of(), 2)
    start(sim, root_pos_w=[STANDING, (0, 0, 0.07)], root_quat_w=turned(pitch=[0, np.pi]))
    forces = run(sim, 3.0).contact_force_w[-1]
    np.testing.assert_allclose(forces.sum(1), [(0, 0, MASS * GRAVITY)] * 2, atol=0.2)
    assert not forces[0, :5].any()
    assert not forces[1, 1:].any()


def test_a_robot_at_rest_gains_no_energy():
    sim = simulate(solenopsis(), terrain_of())
    start(sim, root_pos_w=STANDING)
    run(sim, 4.0)
    rest = run(sim, 20.0)
    assert np.abs(rest.root_lin_vel_b).max() < 1e-4
    assert np.abs(rest.joint_vel).max() < 1e-3
    assert rest.root_pos_w[:, 0, 2].max() < rest.root_pos_w[0, 0, 2] + 1e-6
    assert np.ptp(rest.root_pos_w, axis=0).max() < 1e-3


def test_a_slope_holds_below_the_friction_angle_and_lets_slide_above():
    """Across the slope, where wheels cannot roll. Sliding follows the sliding coefficient."""
    slope = 0.3
    angle = np.arctan(slope)
    hill = {"type": "slope", "slope": (slope, slope), "platform": 0.5}
    sim = simulate(solenopsis(), terrain_of(hill, tile_size=16.0, vertical_resolution=1e-6), 4)
    position = np.array([0.0, 3.0, slope * (7.75 - 3.0)]) + 0.312 * np.array([0.0, np.sin(angle), np.cos(angle)])
    start(sim, root_pos_w=position, root_quat_w=(-np.sin(angle / 2), 0, 0, np.cos(angle / 2)))
    run(sim, 1.0)
    static, sliding = slope * np.array([(1.02, 0.98, 2.0, 0.95), (1.02, 0.98, 0.5, 0.5)])
    set_friction(sim, static[:, None], sliding[:, None])
    speed = np.linalg.norm(run(sim, 1.5).link_lin_vel_w[:, :, 0], axis=-1)
    assert speed[-25:, ::2].max() < 2e-3
    acceleration = (speed[-1, 1::2] - speed[-26, 1::2]) / 0.5
    np.testing.assert_allclose(acceleration, GRAVITY * (np.sin(angle) - sliding[1::2] * np.cos(angle)), atol=0.02)


def test_joint_friction_holds_up_to_its_breakaway_torque():
    breakaway_force = 4 * 1.0 / RADIUS
    robot = solenopsis()
    # Settled on free wheels, so that the knees leave no torque on them.
    free = dataclasses.replace(robot, actuators=dataclasses.replace(robot.actuators, static_friction=np.zeros(8)))
    sim = simulate(free, terrain_of())
    start(sim, root_pos_w=STANDING)
    settled = run(sim, 3.0)
    sim = simulate(robot, terrain_of(), 2)
    pose = {"root_pos_w": settled.root_pos_w[-1], "joint_pos": settled.joint_pos[-1]}
    # The legs are springs, so a sudden force overshoots to twice its size.
    start(sim, **pose, force_b=[(0.45 * breakaway_force, 0, 0), (1.1 * breakaway_force, 0, 0)])
    speed = run(sim, 3.0).root_lin_vel_b[-1, :, 0]
    assert abs(speed[0]) < 2e-3
    # Once they turn, only the motors' damping brakes the wheels.
    assert speed[1] == pytest.approx(1.1 * breakaway_force * RADIUS**2 / (4 * 0.6), rel=0.02)


def test_joints_stop_at_their_limits_of_angle_and_speed():
    robot = solenopsis()
    pushed = dataclasses.replace(robot, default_joint_pos=np.array([3.0, -3.0, 3.0, -3.0, 0, 0, 0, 0]))
    sim = simulate(pushed, terrain_of(), gravity=0.0)
    start(sim, root_pos_w=(0, 0, 2), joint_pos=robot.default_joint_pos)
    drive(sim, 500.0)
    flight = run(sim, 0.6)
    np.testing.assert_allclose(flight.joint_pos[-1, 0, :4], [1.6, -0.6, 0.6, -1.6], atol=2e-3)
    np.testing.assert_allclose(flight.joint_vel[-1, 0, 4:], 109.956, rtol=1e-3)
    assert np.abs(flight.joint_vel[..., :4]).max() < 17.8024 * 1.01


def test_behaviour_is_the_same_80_m_from_the_origin():
    sim = simulate(solenopsis(), terrain_of(), 4)
    places = np.array([(0, 0, 0.4), (80, -80, 0.4)] * 2)
    start(sim, root_pos_w=places, root_quat_w=turned(yaw=0.7))
    drive(sim, [[0] * 4 + [14, 4, 14, 4]] * 2 + [[0.005] * 8] * 2)
    driven = run(sim, 3.0)
    np.testing.assert_array_equal(driven.joint_vel[:, ::2], driven.joint_vel[:, 1::2])
    moved = driven.root_pos_w[-1] - places
    np.testing.assert_allclose(moved[::2], moved[1::2], atol=1e-5)
    assert np.linalg.norm(moved[0]) > 1.0
