"""The robot that the contract suite drives, and how it is set up and read."""

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from support.physics import body_parameters, reset, run, start

from wheelleg_gym.robot.assembly import assemble_robot
from wheelleg_gym.robot.config import RobotConfig
from wheelleg_gym.robot.urdf import load_model

ROBOTS, JOINTS = 12, 8
DT, SUBSTEPS, GROUND_FRICTION = 0.005, 4, 0.8
MASS, RADIUS = 23.69, 0.11
WHEELS, KNEES = slice(0, 4), slice(4, 8)  # joints; each moves the link one further on
WHEEL_LINKS = slice(1, 5)
WHEEL_NAMES = ["hr_wheel_joint", "fl_wheel_joint", "hl_wheel_joint", "fr_wheel_joint"]
KNEE_NAMES = ["hl_knee_joint", "fr_knee_joint", "fl_knee_joint", "hr_knee_joint"]
FRONT = np.array([name.startswith("f") for name in WHEEL_NAMES])
EFFORT_LIMIT = np.repeat([5.0, 75.0], 4)
# On the flat border, heading away from the tiles.
PLACES = np.stack([np.full(ROBOTS, 6.0), 1.5 * np.arange(ROBOTS) - 8.0, np.zeros(ROBOTS)], axis=1)
ALOFT = PLACES + np.array([0.0, 0.0, 5.0])
STANDING = PLACES + np.array([0.0, 0.0, 0.32])


def contract_robot():
    """Solenopsis with its joints in an order that no engine would choose, children before parents."""
    wheels = {"mode": "velocity", "damping": 0.6, "effort_limit": 5.0, "armature": 0.0025, "speed_limit": 200.0}
    knees = {"stiffness": 80.0, "damping": 2.0, "effort_limit": 75.0, "speed_limit": 200.0}
    config = RobotConfig(
        urdf="package://wheelleg_gym/robot/assets/solenopsis.urdf",
        root_height=0.32,
        default_joint_pos={"f._knee_joint": 0.5, "h._knee_joint": -0.5},
        actuators={
            "wheels": {"joints": WHEEL_NAMES, "action_scale": 5.0, "delay": (0, 11), **wheels},
            "knees": {"joints": KNEE_NAMES, "action_scale": 0.25, "delay": (0, 11), **knees},
        },
    )
    return assemble_robot(load_model(config), config)


def restart(sim, mask=True, **values):
    """By default high in the air."""
    reset(sim, mask, **{"root_pos_w": ALOFT} | values)


def steady_the_legs(sim):
    """Give all but the wheels so much inertia that a wheel's reaction does not turn them."""
    parameters = body_parameters(sim)
    parameters.inertia[:, [0, 5, 6, 7, 8]] = 50.0 * torch.eye(3, device=sim.scene.device)
    sim.set_body_parameters(parameters)


def snapshot(sim):
    return type(sim.state)(**{name: tensor.cpu().numpy().copy() for name, tensor in vars(sim.state).items()})


def stand(sim, **values):
    start(sim, **{"root_pos_w": STANDING} | values)
    run(sim, 1.0)
    return snapshot(sim)


def velocity_w(state):
    return Rotation.from_quat(state.root_quat_w).apply(state.root_lin_vel_b)


def close(actual, expected, atol=0.0, rtol=0.0, name=""):
    np.testing.assert_allclose(actual, np.broadcast_to(expected, np.shape(actual)), rtol, atol, err_msg=name)
