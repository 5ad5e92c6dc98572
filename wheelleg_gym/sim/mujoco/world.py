"""The MuJoCo model that every robot of a scene is stepped in: one robot, its drives, its sensors and its ground."""

from dataclasses import dataclass

import mujoco
import numpy as np

from wheelleg_gym.sim.mujoco.ground import LocalGround
from wheelleg_gym.sim.mujoco.robot_spec import add_drives, robot_spec
from wheelleg_gym.sim.protocol import Scene

# Constraints are as hard as one time step allows: damping removes the approach speed in a step, and stiffness a
# share of the overlap. A greater share would throw a robot back up after a hard landing.
_OVERLAP_REMOVED_PER_STEP = 0.1
_IMPEDANCE = (0.95, 0.99, 0.001, 0.5, 2.0)
_FRICTION_HARDNESS = 3.0  # MuJoCo's impratio
_NET_CONTACT_FORCE = (1 << mujoco.mjtConDataField.mjCONDATA_FORCE.value, 3, 1)  # data, reduction, count


@dataclass(frozen=True, eq=False)
class World:
    """The controls are one per joint, then the base's force and torque. Sensors give each link's contact force."""

    model: mujoco.MjModel
    bodies: np.ndarray  # MuJoCo's id of each link
    geoms: np.ndarray  # and of each shape
    joint_qpos: np.ndarray  # each joint's place in qpos
    joint_qvel: np.ndarray


def build_world(scene: Scene, ground: LocalGround) -> World:
    robot, actuators = scene.robot.model, scene.robot.actuators
    spec = robot_spec(robot, actuators.armature)
    ground.add_geoms(spec)
    add_drives(spec, actuators.effort_limit)
    spec.body("link0").add_site(name="base")
    for gear in np.eye(6):
        spec.add_actuator(target="base", trntype=mujoco.mjtTrn.mjTRN_SITE, gear=gear)
    for link in range(len(robot.links)):
        spec.add_sensor(
            type=mujoco.mjtSensor.mjSENS_CONTACT,
            reftype=mujoco.mjtObj.mjOBJ_BODY,
            refname=f"link{link}",
            intprm=_NET_CONTACT_FORCE,
        )
    spec.memory = 2**24 + 2**20 * len(robot.shapes)  # only the part in use is ever touched
    model = spec.compile()
    joints = np.array([model.joint(f"joint{index}").id for index in range(len(robot.joints))], int)
    world = World(
        model,
        bodies=np.array([model.body(f"link{index}").id for index in range(len(robot.links))]),
        geoms=np.array([model.geom(f"shape{index}").id for index in range(len(robot.shapes))], int),
        joint_qpos=model.jnt_qposadr[joints],
        joint_qvel=model.jnt_dofadr[joints],
    )
    _set_physics(world, scene)
    return world


def _set_physics(world: World, scene: Scene) -> None:
    model, config = world.model, scene.config
    model.opt.timestep, model.opt.gravity = config.dt, (0.0, 0.0, -config.gravity)
    model.opt.integrator = mujoco.mjtIntegrator.mjINT_EULER  # the implicit ones would soften the explicit PD law
    model.opt.cone, model.opt.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, _FRICTION_HARDNESS
    model.opt.ccd_tolerance = 1e-8  # with the default, the normal under a resting tyre is off by up to half a degree
    # The mid phase would use bounds compiled for ground that has since moved. A diverged robot must stay diverged.
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_MIDPHASE | mujoco.mjtDisableBit.mjDSBL_AUTORESET
    # The compiler notes frames that coincide, but poses and centres of mass change from robot to robot.
    model.body_sameframe[:] = model.geom_sameframe[:] = model.site_sameframe[:] = 0

    reference = -_OVERLAP_REMOVED_PER_STEP / config.dt**2, -1.0 / config.dt
    model.geom_solref[:] = model.jnt_solref[:] = model.dof_solref[:] = reference
    model.geom_solimp[:] = model.jnt_solimp[:] = model.dof_solimp[:] = _IMPEDANCE
    # A contact is as soft as its link is light. Under a heavy robot a light tyre would sink in, and scrub on both rims.
    inverse_wheel_load = max(len(scene.robot.model.wheels), 1) / model.body_mass.sum()
    model.body_invweight0[:, 0] = np.minimum(model.body_invweight0[:, 0], inverse_wheel_load)
    model.geom_priority[world.geoms] = 1  # the robot's friction counts, not the greater of the two
    model.geom_friction[world.geoms, 0] = config.ground_friction
    model.dof_frictionloss[world.joint_qvel] = scene.robot.actuators.sliding_friction
