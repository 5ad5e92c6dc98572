"""Our robot, hills and motion as a MuJoCo user who wants speed would model them."""

from dataclasses import dataclass, replace

import mujoco
import numpy as np
import torch

from benchmarks.motion import liveliness, record_motion
from benchmarks.trial import Figures, Trial
from wheelleg_gym.build import TaskSpec
from wheelleg_gym.errors import InputError
from wheelleg_gym.robot.model import RobotModel, Shape
from wheelleg_gym.sim.frames import to_body
from wheelleg_gym.sim.mujoco.robot_spec import add_drives, robot_spec
from wheelleg_gym.terrain.model import Terrain

COARSE_GRID = 0.1  # m
SOLVER_ITERATIONS, LINE_SEARCH_ITERATIONS = 5, 10  # far below MuJoCo's defaults, as is usual for learning


@dataclass(frozen=True, eq=False)
class MujocoMotion:
    qpos: np.ndarray  # (robots, nq), at the start
    qvel: np.ndarray
    controls: np.ndarray  # (steps, robots, nu)


def record_mujoco_motion(trial: Trial, spec: TaskSpec, model: mujoco.MjModel) -> MujocoMotion:
    motion = record_motion(trial, spec)
    start, actuators = motion.start, spec.robot.actuators
    order = np.argsort(model.actuator_trnid[:, 0])  # our joints in MuJoCo's order
    qpos = torch.cat([start.root_pos_w, start.root_quat_w.roll(1, dims=1), start.joint_pos[:, order]], dim=1)
    ang_vel_b = to_body(start.root_quat_w, start.root_ang_vel_w)
    qvel = torch.cat([start.root_lin_vel_w, ang_vel_b, start.joint_vel[:, order]], dim=1)
    position, velocity = motion.position_targets.cpu().numpy(), motion.velocity_targets.cpu().numpy()
    controls = actuators.stiffness * position + actuators.damping * velocity
    return MujocoMotion(qpos.cpu().numpy(), qvel.cpu().numpy(), controls)


def mujoco_liveliness(qpos: np.ndarray, qvel: np.ndarray) -> Figures:
    return liveliness(torch.tensor(qvel[:, :3]), torch.tensor(qpos[:, 3:7]).roll(-1, dims=1))


def compile_model(task: TaskSpec, spheres: bool) -> mujoco.MjModel:
    """With `spheres`, the fastest form: a sphere for each wheel, no other collider, and a coarse grid."""
    robot, actuators = task.robot.model, task.robot.actuators
    spec = robot_spec(_on_spheres(robot) if spheres else robot, actuators.armature)
    _add_ground(spec, task.terrain, COARSE_GRID if spheres else 0.0)
    for joint, drive in enumerate(add_drives(spec, actuators.effort_limit)):
        drive.biasprm[1:3] = -actuators.stiffness[joint], -actuators.damping[joint]
        spec.joint(f"joint{joint}").frictionloss = actuators.sliding_friction[joint]
    model = spec.compile()
    model.opt.timestep, model.opt.gravity = task.config.sim.dt, (0.0, 0.0, -task.config.sim.gravity)
    model.opt.iterations, model.opt.ls_iterations = SOLVER_ITERATIONS, LINE_SEARCH_ITERATIONS
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_EULERDAMP  # no joint has passive damping
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_MULTICCD  # it does not apply to height fields
    return model


def _on_spheres(robot: RobotModel) -> RobotModel:
    links = [replace(link, shapes=()) for link in robot.links]
    for wheel in robot.wheels:
        pose = np.eye(4)
        pose[:3, 3] = wheel.centre
        links[wheel.link] = replace(links[wheel.link], shapes=(Shape("sphere", pose, np.full(3, wheel.radius)),))
    return replace(robot, links=tuple(links))


def _add_ground(spec: mujoco.MjSpec, terrain: Terrain, finest: float) -> None:
    if terrain.blocks is not None:
        raise InputError("MuJoCo is timed on one height field, which has no vertical steps; choose a task on hills")
    field, kinds = terrain.field, mujoco.mjtGeom
    if not np.ptp(field.heights):
        spec.worldbody.add_geom(type=kinds.mjGEOM_PLANE, size=(0, 0, 1), contype=0)
        return
    stride = max(round(finest / field.spacing), 1)
    heights = field.heights[::stride, ::stride]
    half = (np.array(heights.shape) - 1) * stride * field.spacing / 2
    size = (*half, np.ptp(heights), 1.0)
    hills = spec.add_hfield(name="hills", nrow=heights.shape[1], ncol=heights.shape[0], size=size)
    hills.userdata = heights.T.ravel()  # MuJoCo's rows run along y, and it scales them to 0..1
    position = (*(field.corner + half), heights.min())
    spec.worldbody.add_geom(type=kinds.mjGEOM_HFIELD, hfieldname="hills", pos=position, contype=0)
