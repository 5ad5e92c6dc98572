"""Robots that follow a script instead of physics, so that a test decides exactly what the task sees."""

from dataclasses import fields

import torch
from scipy.spatial.transform import Rotation

from wheelleg_gym.build import load_task, make_scene
from wheelleg_gym.sim.protocol import RobotState
from wheelleg_gym.task.task import Task

SMALL_MAP = {"terrain.rows": 4, "terrain.columns": 5, "terrain.horizontal_resolution": 0.25}
LEVEL_START = {f"reset.{name}": [0, 0] for name in ("x", "y", "z", "roll", "pitch", "yaw", "vx", "vy", "vz")}
NO_PUSHES = {"randomization.push_velocity": [0, 0]}


class ScriptedSimulator:
    """The state stays as it is, unless `script` changes it. What the task hands over is kept for the test to read."""

    capturable = True

    def __init__(self, scene):
        self.scene = scene
        self.state = RobotState.allocate(scene)
        self.script = lambda state: None
        self.pushes = []

    def set_body_parameters(self, parameters):
        self.bodies = parameters

    def set_targets(self, position, velocity):
        self.position_target, self.velocity_target = position.clone(), velocity.clone()

    def step(self):
        self.script(self.state)

    def reset(self, mask, start):
        self.start = start
        if not mask.any():
            return
        for field in fields(self.state):
            getattr(self.state, field.name)[mask] = 0.0
        for name in ("root_pos_w", "joint_pos", "joint_vel"):
            getattr(self.state, name)[mask] = getattr(start, name)[mask]
        self.orient(Rotation.from_quat(start.root_quat_w[mask].numpy()), mask)

    def push(self, mask, velocity_change_w):
        self.pushes.append((mask.clone(), velocity_change_w.clone()))

    def orient(self, rotation, robots=slice(None)):
        self.state.root_quat_w[robots] = torch.tensor(rotation.as_quat()).float()
        self.state.gravity_b[robots] = torch.tensor(rotation.inv().apply([0.0, 0.0, -1.0])).float()

    def tilt(self, roll=0.0, pitch=0.0, yaw=0.0, robots=slice(None)):
        self.orient(Rotation.from_euler("ZYX", [yaw, pitch, roll]), robots)

    def state_dict(self):
        return {field.name: getattr(self.state, field.name).clone() for field in fields(self.state)}

    def load_state_dict(self, saved):
        for name, value in saved.items():
            getattr(self.state, name).copy_(value)

    def close(self):
        pass


def scripted_task(name="Solenopsis-Flat-v0", overrides=None, num_envs=1, seed=0, evaluation=False, fixed_shapes=False):
    """A task that has been reset. With `fixed_shapes` it runs the code that a GPU would."""
    spec = load_task(name, overrides)
    task = Task(spec.config, ScriptedSimulator(make_scene(spec, num_envs, "cpu")), seed, evaluation)
    task.batch.fixed_shapes = fixed_shapes
    task.reset()
    return task


def idle(task, steps=1):
    for _ in range(steps):
        task.step(torch.zeros(task.num_envs, task.num_actions))
    return task.output
