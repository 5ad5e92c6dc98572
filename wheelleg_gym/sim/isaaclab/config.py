"""Isaac Lab's configuration objects for one of our scenes. Importing this loads no USD, as Isaac Sim requires."""

from typing import Any

import numpy as np
import warp as wp
from isaaclab.actuators import ImplicitActuatorCfg
from isaaclab.assets import ArticulationCfg, AssetBaseCfg
from isaaclab.physics import PhysicsCfg
from isaaclab.scene import InteractiveSceneCfg
from isaaclab.sensors import ContactSensorCfg
from isaaclab.sim import SimulationCfg, SpawnerCfg
from isaaclab_newton.physics import MJWarpSolverCfg, NewtonCfg, NewtonCollisionPipelineCfg, NewtonShapeCfg
from isaaclab_ov.physics import OvPhysxCfg
from isaaclab_physx.physics import PhysxCfg

from wheelleg_gym.errors import InputError
from wheelleg_gym.robot.model import Robot
from wheelleg_gym.sim.config import SimConfig
from wheelleg_gym.sim.isaaclab.names import GROUND_PATH, ROBOT_PATH, joint_names, link_names
from wheelleg_gym.sim.protocol import Scene

ENV_SPACING = 2.5  # m, only until the first reset
_UNLIMITED = 1e9
_GPU_PATCHES = 10 * 2**15
_NEWTON_CONTACTS_PER_SHAPE = 6
_NEWTON_TRIANGLES_PER_SHAPE = 400


def physics_cfg(engine: str) -> PhysicsCfg:
    if engine == "ovphysx":
        return OvPhysxCfg(gpu_max_rigid_patch_count=_GPU_PATCHES)
    if engine == "isaacsim":
        return PhysxCfg(gpu_max_rigid_patch_count=_GPU_PATCHES)
    return NewtonCfg(
        # MuJoCo's own collision detection would take the ground's mesh for its convex hull.
        solver_cfg=MJWarpSolverCfg(
            integrator="implicitfast", cone="elliptic", impratio=10.0, use_mujoco_contacts=False
        ),
        collision_cfg=NewtonCollisionPipelineCfg(),
        default_shape_cfg=NewtonShapeCfg(ke=4e4, kd=400.0),
    )


def engine_of(physics: PhysicsCfg) -> str:
    if isinstance(physics, NewtonCfg):
        return "newton"
    return "ovphysx" if isinstance(physics, OvPhysxCfg) else "isaacsim"


def simulation_cfg(config: SimConfig, device: str) -> SimulationCfg:
    physics = physics_cfg(config.isaaclab_physics)
    return SimulationCfg(device=device, dt=config.dt, physics=physics, save_logs_to_file=False)


def prepare(sim_cfg: SimulationCfg, scene_cfg: InteractiveSceneCfg, scene: Scene) -> None:
    """After the launch: add the ground, the robot and its contact sensor, and get the process ready for them."""
    from isaaclab.sensors.ray_caster import BaseRayCaster
    from isaaclab.sim import SimulationContext, get_current_stage

    from wheelleg_gym.sim.isaaclab.usd import write_ground, write_robot

    if SimulationContext.instance() is not None:
        raise InputError("Isaac Lab holds one scene at a time; close() the open environment before making another")
    BaseRayCaster.meshes.clear()  # or a ray caster would scan the previous scene's ground
    if not wp.is_cuda_available():  # OVPhysX asks for pinned memory even on a CPU, and that needs a CUDA driver
        cpu = wp.get_device("cpu")
        cpu.pinned_allocator = cpu.default_allocator

    config, model = scene.config, scene.robot.model
    sim_cfg.dt, sim_cfg.render_interval, sim_cfg.gravity = config.dt, config.substeps, (0.0, 0.0, -config.gravity)

    def spawn_ground(path: str, _cfg: SpawnerCfg, **_pose: Any) -> Any:
        return write_ground(get_current_stage(), path, scene.terrain)

    def spawn_robot(path: str, _cfg: SpawnerCfg, **_pose: Any) -> Any:
        return write_robot(get_current_stage(), path, scene.robot)

    scene_cfg.ground = AssetBaseCfg(prim_path=GROUND_PATH, spawn=SpawnerCfg(func=spawn_ground), collision_group=-1)
    scene_cfg.robot = ArticulationCfg(
        prim_path=ROBOT_PATH,
        spawn=SpawnerCfg(func=spawn_robot),
        init_state=ArticulationCfg.InitialStateCfg(
            pos=(0.0, 0.0, scene.robot.root_height), joint_pos=_by_joint(scene.robot, scene.robot.default_joint_pos)
        ),
        joint_ordering=joint_names(model),
        body_ordering=link_names(model),
        actuators={"joints": _passive_joints(scene.robot, isinstance(sim_cfg.physics, NewtonCfg))},
    )
    scene_cfg.contacts = ContactSensorCfg(prim_path=f"{ROBOT_PATH}/link_[0-9]+")

    if isinstance(sim_cfg.physics, NewtonCfg):
        contacts = _NEWTON_CONTACTS_PER_SHAPE * len(model.shapes)
        sim_cfg.physics.solver_cfg.nconmax = contacts
        sim_cfg.physics.solver_cfg.njmax = 3 * contacts + 2 * len(model.joints)
        triangles = _NEWTON_TRIANGLES_PER_SHAPE * len(model.shapes) * scene.num_envs
        sim_cfg.physics.collision_cfg = NewtonCollisionPipelineCfg(max_triangle_pairs=max(100_000, triangles))
        sim_cfg.physics.use_cuda_graph &= scene.device.type == "cuda"


def _passive_joints(robot: Robot, one_friction: bool) -> ImplicitActuatorCfg:
    """The joints' own properties. There are no gains: the delayed PD law reaches the engine as plain torques."""
    actuators = robot.actuators
    static_friction = np.maximum(actuators.static_friction, actuators.sliding_friction)
    return ImplicitActuatorCfg(
        joint_names_expr=[".*"],
        stiffness=0.0,
        damping=0.0,
        joint_effort_limit=_UNLIMITED,
        joint_velocity_limit=_by_joint(robot, np.minimum(actuators.speed_limit, _UNLIMITED)),
        armature=_by_joint(robot, actuators.armature),
        friction=_by_joint(robot, actuators.sliding_friction if one_friction else static_friction),
        dynamic_friction=None if one_friction else _by_joint(robot, actuators.sliding_friction),
    )


def _by_joint(robot: Robot, values: np.ndarray) -> dict[str, float]:
    return dict(zip(joint_names(robot.model), values.astype(float).tolist(), strict=True))
