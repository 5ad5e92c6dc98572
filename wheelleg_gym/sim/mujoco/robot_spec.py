"""A `RobotModel` as a MuJoCo specification."""

import mujoco
import numpy as np

from wheelleg_gym.robot.geometry import principal_axes
from wheelleg_gym.robot.model import Link, RobotModel, Shape

_GEOM_TYPES = {
    "box": mujoco.mjtGeom.mjGEOM_BOX,
    "cylinder": mujoco.mjtGeom.mjGEOM_CYLINDER,
    "sphere": mujoco.mjtGeom.mjGEOM_SPHERE,
}


def robot_spec(model: RobotModel, armature: np.ndarray | None = None) -> mujoco.MjSpec:
    """A free base with its links, joint limits and colliders; no ground and no actuators.

    The colliders touch any ordinary geom but not each other. MuJoCo orders things depth first, so look them up by
    name: body `link{i}`, joint `joint{i}` and geom `shape{i}` have the model's indices. Users' names could clash.
    """
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    bodies = {0: spec.worldbody.add_body(name="link0")}
    bodies[0].add_freejoint(name="root")
    for index in model.traversal:
        joint = model.joints[index]
        body = bodies[joint.parent].add_body(name=f"link{index + 1}", pos=joint.origin[:3, 3], quat=quat(joint.origin))
        bodies[index + 1] = body
        hinge = body.add_joint(name=f"joint{index}", axis=joint.axis)
        hinge.armature = 0.0 if armature is None else armature[index]
        if np.isfinite([joint.lower, joint.upper]).any():
            hinge.range = np.clip([joint.lower, max(joint.upper, joint.lower + 1e-9)], -1e9, 1e9)
            hinge.limited = mujoco.mjtLimited.mjLIMITED_TRUE
    for index, link in enumerate(model.links):
        _set_inertial(bodies[index], link)
    for index, (link_index, shape) in enumerate(model.shapes):
        _add_shape(bodies[link_index], shape, f"shape{index}")
    return spec


def add_drives(spec: mujoco.MjSpec, effort_limits: np.ndarray) -> list[mujoco.MjsActuator]:
    """One for each joint. The PD law is affine in the joint's state: control - stiffness * angle - damping * speed."""
    return [
        spec.add_actuator(
            target=f"joint{joint}",
            trntype=mujoco.mjtTrn.mjTRN_JOINT,
            biastype=mujoco.mjtBias.mjBIAS_AFFINE,
            forcelimited=mujoco.mjtLimited.mjLIMITED_TRUE,
            forcerange=(-limit, limit),
        )
        for joint, limit in enumerate(effort_limits.clip(1e-12, 1e12))
    ]


def quat(rotation: np.ndarray) -> np.ndarray:
    """MuJoCo's (w, x, y, z) quaternion of a rotation or a pose."""
    result = np.empty(4)
    mujoco.mju_mat2Quat(result, np.array(rotation[:3, :3], dtype=float).ravel())
    return result


def principal_inertia(inertia: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The moments (..., 3) and the quaternions (..., 4) of the axes of inertia tensors (..., 3, 3)."""
    moments, axes = principal_axes(inertia)
    return moments, np.reshape([quat(rotation) for rotation in axes.reshape(-1, 3, 3)], (*moments.shape[:-1], 4))


def _set_inertial(body: mujoco.MjsBody, link: Link) -> None:
    moments, body.iquat = principal_inertia(link.inertia)
    # The compiler refuses a flat plate's moments if rounding puts the greatest above the sum of the others.
    moments[2] = min(moments[2], (moments[0] + moments[1]) * (1.0 - 1e-12))
    body.explicitinertial, body.mass, body.ipos, body.inertia = True, link.mass, link.com, moments


def _add_shape(body: mujoco.MjsBody, shape: Shape, name: str) -> None:
    radius, _, half_length = shape.half_size
    size = {"box": shape.half_size, "cylinder": (radius, half_length, 0.0), "sphere": (radius, 0.0, 0.0)}[shape.kind]
    body.add_geom(
        name=name, type=_GEOM_TYPES[shape.kind], size=size, pos=shape.pose[:3, 3], quat=quat(shape.pose), conaffinity=0
    )
