"""Small scenes for physics tests, driven without a task."""

import dataclasses

import numpy as np
import torch

from wheelleg_gym.build import load_task, make_simulator
from wheelleg_gym.robot.geometry import make_pose
from wheelleg_gym.robot.model import Actuators, Joint, Link, Robot, RobotModel, Shape, Wheel
from wheelleg_gym.sim.config import SimConfig
from wheelleg_gym.sim.protocol import BodyParameters, EpisodeStart, Scene
from wheelleg_gym.terrain.config import TerrainConfig
from wheelleg_gym.terrain.generator import generate_terrain

GRAVITY = 9.81
DEVICE = torch.device("cuda:0" if torch.cuda.is_available() else "cpu")


def solenopsis():
    return load_task("Solenopsis-Flat-v0").robot


def unpowered(model):
    joints = len(model.joints)
    zero, unlimited = np.zeros(joints), np.full(joints, np.inf)
    actuators = Actuators(
        0, (), (), zero.astype(int) - 1, zero.astype(bool), zero, zero, zero, unlimited, unlimited, zero, zero, zero
    )
    return Robot(model, actuators, zero, zero + 1, 0.0)


def roller(radius=0.11, width=0.05, mass=2.0):
    """Two free wheels on a bare axle, each part of the same mass. Only the wheels collide."""
    tyre = Shape("cylinder", make_pose(rpy=(np.pi / 2, 0, 0)), np.array([radius, radius, width / 2]))
    inertia = mass * radius**2 * np.diag([0.27, 0.5, 0.27])
    wheels = [Link(side, mass, np.zeros(3), inertia, (tyre,)) for side in ("left", "right")]
    joints = [Joint(f"spin{y}", 0, make_pose((0, y, 0)), np.array([0.0, 1.0, 0.0])) for y in (0.2, -0.2)]
    axle = Link("axle", mass, np.zeros(3), 0.05 * np.eye(3))
    tyres = tuple(Wheel(index, radius, width, np.zeros(3)) for index in range(2))
    return unpowered(RobotModel("roller", (axle, *wheels), tuple(joints), tyres))


def terrain_of(*kinds, **settings):
    return generate_terrain(TerrainConfig.model_validate({"rows": 1, "columns": 1, "kinds": kinds} | settings))


def simulate(robot, terrain, num_envs=1, backend="builtin", **config):
    device = DEVICE if backend == "builtin" else torch.device("cpu")
    return make_simulator(Scene(robot, terrain, SimConfig(**config), num_envs, device, track_links=True), backend)


def per_robot(sim, values, *shape, dtype=torch.float32):
    values = torch.as_tensor(np.asarray(values), dtype=dtype, device=sim.scene.device)
    return values.expand(sim.scene.num_envs, *shape).contiguous()


def turned(yaw=0.0, pitch=0.0):
    """Quaternions of Rz(yaw) Ry(pitch)."""
    yaw, pitch = np.broadcast_arrays(np.divide(yaw, 2), np.divide(pitch, 2))
    sy, cy, sp, cp = np.sin(yaw), np.cos(yaw), np.sin(pitch), np.cos(pitch)
    return np.stack([-sy * sp, cy * sp, sy * cp, cy * cp], axis=-1)


def reset(sim, mask=True, **values):
    """Restart robots at rest, in the default pose and without delay, unless `values` says otherwise."""
    robot = sim.scene.robot
    joints = len(robot.model.joints)
    defaults = dict.fromkeys((field.name for field in dataclasses.fields(EpisodeStart)), np.zeros(3)) | {
        "root_quat_w": turned(),
        "joint_pos": robot.default_joint_pos,
        "joint_vel": np.zeros(joints),
        "delay": np.zeros(joints),
        "stiffness": robot.actuators.stiffness,
        "damping": robot.actuators.damping,
    }
    tensors = {name: per_robot(sim, values.get(name, value), len(value)) for name, value in defaults.items()}
    sim.reset(per_robot(sim, mask, dtype=torch.bool), EpisodeStart(**tensors | {"delay": tensors["delay"].int()}))


def start(sim, **values):
    reset(sim, **values)
    drive(sim, 0.0)


def set_targets(sim, position, velocity):
    joints = len(sim.scene.robot.model.joints)
    sim.set_targets(per_robot(sim, position, joints), per_robot(sim, velocity, joints))


def drive(sim, wheel_speed):
    """Hold the default pose and turn the wheels."""
    robot = sim.scene.robot
    set_targets(sim, robot.default_joint_pos, np.asarray(wheel_speed) * robot.actuators.velocity_mode)


def body_parameters(sim, static=1.0, sliding=1.0):
    """The model's own values, to edit and hand to the simulator."""
    model = sim.scene.robot.model
    links, shapes = len(model.links), len(model.shapes)
    return BodyParameters(
        per_robot(sim, [link.mass for link in model.links], links),
        per_robot(sim, [link.com for link in model.links], links, 3),
        per_robot(sim, [link.inertia for link in model.links], links, 3, 3),
        per_robot(sim, static, shapes),
        per_robot(sim, sliding, shapes),
    )


def set_friction(sim, static, sliding):
    sim.set_body_parameters(body_parameters(sim, static, sliding))


def run(sim, seconds):
    """Step on, and return each field of the state as an array (steps, robots, ...)."""
    history = {name: [] for name in vars(sim.state)}
    for _ in range(round(seconds / sim.scene.config.control_period)):
        sim.step()
        for name, values in history.items():
            values.append(getattr(sim.state, name).cpu().numpy().copy())
    return type(sim.state)(**{name: np.stack(values) for name, values in history.items()})
