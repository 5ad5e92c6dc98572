"""Robots unlike Solenopsis, and the joint properties that the contract leaves out."""

import dataclasses
from contextlib import closing

import numpy as np
import pytest
from support.physics import drive, run, simulate, solenopsis, start, terrain_of, unpowered

from wheelleg_gym.robot.geometry import make_pose
from wheelleg_gym.robot.model import Joint, Link, RobotModel, Shape

pytestmark = pytest.mark.parametrize("engine", ["ovphysx", "newton"])
NAMES = ["base link", "1st-arm", "左轮", "a.b/c", "(.*)", "link_0", "base_link"]


def awkward_tree(rng):
    """Names that USD forbids, children before parents, and frames, axes and inertias at any angle."""

    def pose(reach):
        return make_pose(rng.uniform(-reach, reach, 3), rng.uniform(-3, 3, 3))

    def link(name, shapes):
        axes = pose(0)[:3, :3]
        inertia = axes @ np.diag(rng.uniform(0.01, 0.02, 3)) @ axes.T
        return Link(name, rng.uniform(0.3, 4.0), rng.uniform(-0.1, 0.1, 3), inertia, shapes)

    shapes = [Shape(kind, pose(0.05), np.full(3, 0.05)) for kind in ("box", "sphere", "cylinder")]
    links = [link(name, tuple(shapes[: index % 4])) for index, name in enumerate(NAMES)]
    axes = [(-1, 0, 0), (1, 0, 0), *rng.normal(size=(4, 3))]
    joints = [
        Joint(name, parent, pose(0.2), np.divide(axis, np.linalg.norm(axis)), lower=-9.0)
        for name, parent, axis in zip(NAMES[1:], (3, 0, 2, 6, 0, 5), axes, strict=True)
    ]
    return unpowered(RobotModel("awkward", tuple(links), tuple(joints)))


def test_any_tree_tumbles_as_in_mujoco(engine):
    rng = np.random.default_rng(0)
    robot = awkward_tree(rng)
    motion = {"joint_pos": rng.uniform(-7, 7, 6), "joint_vel": rng.uniform(-3, 3, 6), "root_ang_vel_w": (1, -2, 1)}
    flights = []
    for backend in ("isaaclab", "mujoco"):
        with closing(simulate(robot, terrain_of(), 2, backend, dt=0.001, substeps=10, isaaclab_physics=engine)) as sim:
            start(sim, root_pos_w=(0, 0, 5), **motion)
            flights.append(run(sim, 0.1))
    ours, referee = flights
    assert np.abs(referee.joint_vel[-1] - motion["joint_vel"]).max() > 0.5
    np.testing.assert_allclose(ours.link_pos_w, referee.link_pos_w, atol=2e-3)
    np.testing.assert_allclose(ours.joint_pos, referee.joint_pos, atol=2e-3)
    np.testing.assert_allclose(ours.joint_vel, referee.joint_vel, atol=0.03)


def test_wheels_on_a_plane_with_joint_friction_and_a_speed_limit(engine):
    robot = solenopsis()
    wheels = robot.actuators.velocity_mode
    properties = {"static_friction": 1.0 * wheels, "sliding_friction": 0.3 * wheels, "speed_limit": np.full(8, 20.0)}
    robot = dataclasses.replace(robot, actuators=dataclasses.replace(robot.actuators, **properties))
    with closing(simulate(robot, terrain_of(), 3, "isaaclab", isaaclab_physics=engine)) as sim:
        start(sim, root_pos_w=[(0, 0, 0.31), (0, 2, 9), (0, 4, 9)])
        drive(sim, [[8.0], [1.0], [30.0]])
        history = run(sim, 1.2)
    rolling, held, capped = history.joint_vel[-1][:, wheels]
    # The drive's damping of 0.6 has to make up the sliding friction.
    np.testing.assert_allclose(rolling, 8.0 - 0.3 / 0.6, rtol=0.01)
    np.testing.assert_allclose(history.root_lin_vel_b[-10:, 0, 0], 0.11 * 7.5, rtol=0.01)
    assert history.joint_pos[-1, 0, wheels].min() > 2 * np.pi
    assert history.contact_force_w[-10:, 0, :, 2].sum(axis=1).std() < 1.0  # a faceted wheel would hammer
    np.testing.assert_allclose(held, 0.0 if engine == "ovphysx" else 0.5, atol=0.03)
    np.testing.assert_allclose(capped, 20.0 if engine == "ovphysx" else 29.5, rtol=0.01)
