import dataclasses

import mujoco
import numpy as np
import pytest
from support.physics import roller, run, simulate, start, terrain_of, turned, unpowered

from wheelleg_gym.robot.geometry import make_pose
from wheelleg_gym.robot.model import Joint, Link, RobotModel
from wheelleg_gym.sim.mujoco.robot_spec import robot_spec


def unit(rng, size):
    vector = rng.normal(size=size)
    return vector / np.linalg.norm(vector)


def random_tree(rng, joints):
    """Any branching, with the joints listed in any order."""

    def link(index):
        axes = make_pose(rpy=rng.uniform(-3, 3, 3))[:3, :3]
        inertia = axes @ np.diag(rng.uniform(0.01, 0.02, 3)) @ axes.T
        return Link(f"link{index}", rng.uniform(0.3, 4.0), rng.uniform(-0.1, 0.1, 3), inertia)

    growth = [0, *(1 + rng.permutation(joints))]
    parents = {child: growth[rng.integers(age)] for age, child in enumerate(growth) if age}
    tree = [
        Joint(
            f"joint{child}", parents[child], make_pose(rng.uniform(-0.2, 0.2, 3), rng.uniform(-3, 3, 3)), unit(rng, 3)
        )
        for child in range(1, joints + 1)
    ]
    robot = unpowered(RobotModel("tree", tuple(map(link, range(joints + 1))), tuple(tree)))
    actuators = dataclasses.replace(robot.actuators, armature=rng.uniform(0, 0.01, joints), stiffness=np.ones(joints))
    return dataclasses.replace(robot, actuators=actuators)


@pytest.mark.parametrize(("seed", "joints"), [*((seed, 8) for seed in range(10)), (10, 2), (11, 6), (12, 24)])
def test_accelerations_match_mujoco(seed, joints):
    rng = np.random.default_rng(seed)
    robot = random_tree(rng, joints)
    model = robot_spec(robot.model, robot.actuators.armature).compile()
    data = mujoco.MjData(model)
    dofs = np.array([model.joint(f"joint{index}").dofadr[0] for index in range(joints)])
    angles, speeds, orientation = rng.uniform(-2, 2, joints), rng.uniform(-5, 5, joints), unit(rng, 4)
    data.qpos[3:7], data.qpos[dofs + 1] = np.roll(orientation, 1), angles
    data.qvel[:6], data.qvel[dofs] = rng.uniform(-3, 3, 6), speeds
    data.qfrc_applied[dofs] = -angles  # unit stiffness about 0
    mujoco.mj_forward(model, data)
    rotation = data.xmat[1].reshape(3, 3)
    spin_w, com_w = rotation @ data.qvel[3:6], rotation @ robot.model.links[0].com

    dt = 0.005
    sim = simulate(robot, terrain_of(), dt=dt, substeps=1)
    motion = {"root_lin_vel_w": data.qvel[:3] + np.cross(spin_w, com_w), "root_ang_vel_w": spin_w}
    start(sim, root_pos_w=(0, 0, 5), root_quat_w=orientation, joint_pos=angles, joint_vel=speeds, **motion)
    after = run(sim, dt)

    # The base turns about its angular velocity, so that has the same coordinates before and after the turn.
    angular = (after.root_ang_vel_b[0, 0] - data.qvel[3:6]) / dt
    linear = (after.link_lin_vel_w[0, 0, 0] - data.qvel[:3]) / dt
    for ours, theirs in [(linear, data.qacc[:3]), (angular, data.qacc[3:6]), (after.joint_acc[0, 0], data.qacc[dofs])]:
        assert np.linalg.norm(ours - theirs) < 1e-3 * np.linalg.norm(theirs)


def test_the_faintest_spin_leaves_the_heading_alone():
    spins = np.outer(np.logspace(-30, -10, 41), [0, 0, 1])
    sim = simulate(roller(), terrain_of(), len(spins))
    start(sim, root_pos_w=(0, 0, 5), root_quat_w=turned(1.0), root_ang_vel_w=spins)
    assert np.abs(run(sim, 0.1).root_quat_w - turned(1.0)).max() < 1e-6
