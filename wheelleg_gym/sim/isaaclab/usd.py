"""Write a robot and the ground onto a USD stage. With Isaac Sim, import this only once it has started."""

from typing import Any

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdPhysics, UsdShade, Vt
from scipy.spatial.transform import Rotation

from wheelleg_gym.robot.geometry import principal_axes
from wheelleg_gym.robot.model import Joint, Link, Robot, Shape
from wheelleg_gym.sim.isaaclab.names import joint_names, link_names
from wheelleg_gym.terrain.mesh import terrain_mesh
from wheelleg_gym.terrain.model import Terrain

# PhysX wraps the angle of a joint without limits, so every joint gets some.
_FAR_LIMIT = 1e7  # rad
# Two shapes' offsets add up to one substep's travel at 2 m/s. More would only test more triangles.
_CONTACT_OFFSET = 0.005  # m
# Newton can only take the greater of two coefficients. With this on the ground, the robot's shape decides everywhere.
_GROUND_FRICTION = 1e-4
_VALUE_TYPES = {
    bool: Sdf.ValueTypeNames.Bool,
    int: Sdf.ValueTypeNames.Int,
    float: Sdf.ValueTypeNames.Float,
    str: Sdf.ValueTypeNames.Token,
}


def write_robot(stage: Usd.Stage, path: str, robot: Robot) -> Usd.Prim:
    """Shape i gets the friction i + 1, by which `ShapeFriction` finds it in the engine's own order."""
    model = robot.model
    root = UsdGeom.Xform.Define(stage, path)
    root.AddTranslateOp().Set(Gf.Vec3d(0.0, 0.0, robot.root_height))
    link_paths = [f"{path}/{name}" for name in link_names(model)]
    poses = model.link_poses(np.zeros(len(model.joints)))
    for link_path, link, pose in zip(link_paths, model.links, poses, strict=True):
        _write_link(stage, link_path, link, pose)
    for index, (link_index, shape) in enumerate(model.shapes):
        collider = _write_shape(stage, f"{link_paths[link_index]}/shape_{index}", shape)
        _make_collider(collider, f"{path}/materials/shape_{index}", friction=index + 1.0)
    for name, joint, child in zip(joint_names(model), model.joints, link_paths[1:], strict=True):
        _write_joint(stage, f"{path}/{name}", joint, link_paths[joint.parent], child)

    base = stage.GetPrimAtPath(link_paths[0])
    UsdPhysics.ArticulationRootAPI.Apply(base)
    _apply(
        base,
        "PhysxArticulationAPI",
        "physxArticulation",
        enabledSelfCollisions=False,
        solverPositionIterationCount=4,
        solverVelocityIterationCount=1,
        sleepThreshold=0.0,
    )
    _apply(base, "NewtonArticulationRootAPI", "newton", selfCollisionEnabled=False)
    return root.GetPrim()


def write_ground(stage: Usd.Stage, path: str, terrain: Terrain) -> Usd.Prim:
    root = UsdGeom.Xform.Define(stage, path)
    if terrain.is_plane:
        surface = UsdGeom.Plane.Define(stage, f"{path}/plane")
    else:
        vertices, triangles = terrain_mesh(terrain)
        surface = UsdGeom.Mesh.Define(stage, f"{path}/mesh")
        surface.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(vertices.astype(np.float32)))
        surface.CreateFaceVertexIndicesAttr(Vt.IntArray.FromNumpy(triangles.astype(np.int32).ravel()))
        surface.CreateFaceVertexCountsAttr(Vt.IntArray.FromNumpy(np.full(len(triangles), 3, np.int32)))
        surface.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)
    _make_collider(surface.GetPrim(), f"{path}/material", _GROUND_FRICTION)
    return root.GetPrim()


def _write_link(stage: Usd.Stage, path: str, link: Link, pose: np.ndarray) -> None:
    body = UsdGeom.Xform.Define(stage, path)
    _place(body, pose)
    prim = body.GetPrim()
    UsdPhysics.RigidBodyAPI.Apply(prim)
    # PhysX would otherwise damp every link's spin and cap it at 100 rad/s.
    _apply(prim, "PhysxRigidBodyAPI", "physxRigidBody", angularDamping=0.0, maxAngularVelocity=1e6, sleepThreshold=0.0)
    _apply(prim, "PhysxContactReportAPI", "physxContactReport", threshold=0.0)
    moments, axes = principal_axes(link.inertia)
    mass = UsdPhysics.MassAPI.Apply(prim)
    mass.CreateMassAttr(float(link.mass))
    mass.CreateCenterOfMassAttr(Gf.Vec3f(*link.com.tolist()))
    mass.CreateDiagonalInertiaAttr(Gf.Vec3f(*moments.tolist()))
    mass.CreatePrincipalAxesAttr(_quaternion(axes))


def _write_shape(stage: Usd.Stage, path: str, shape: Shape) -> Usd.Prim:
    half_size = shape.half_size.tolist()
    if shape.kind == "box":
        solid = UsdGeom.Cube.Define(stage, path)
        solid.CreateSizeAttr(2.0)
    elif shape.kind == "cylinder":
        solid = UsdGeom.Cylinder.Define(stage, path)
        solid.CreateRadiusAttr(half_size[0])
        solid.CreateHeightAttr(2.0 * half_size[2])
        solid.CreateAxisAttr(UsdGeom.Tokens.z)
    else:
        solid = UsdGeom.Sphere.Define(stage, path)
        solid.CreateRadiusAttr(half_size[0])
    _place(solid, shape.pose)
    if shape.kind == "box":
        solid.AddScaleOp().Set(Gf.Vec3f(*half_size))
    return solid.GetPrim()


def _write_joint(stage: Usd.Stage, path: str, joint: Joint, parent: str, child: str) -> None:
    # A USD hinge turns about a coordinate axis, so its frame is turned until x lies along the joint's axis.
    frame = Rotation.align_vectors(joint.axis, [1.0, 0.0, 0.0])[0].as_matrix()
    hinge = UsdPhysics.RevoluteJoint.Define(stage, path)
    hinge.CreateAxisAttr(UsdPhysics.Tokens.x)
    hinge.CreateBody0Rel().SetTargets([parent])
    hinge.CreateBody1Rel().SetTargets([child])
    hinge.CreateLocalPos0Attr(Gf.Vec3f(*joint.origin[:3, 3].tolist()))
    hinge.CreateLocalRot0Attr(_quaternion(joint.origin[:3, :3] @ frame))
    hinge.CreateLocalRot1Attr(_quaternion(frame))
    lower, upper = np.degrees(np.clip([joint.lower, joint.upper], -_FAR_LIMIT, _FAR_LIMIT)).tolist()
    hinge.CreateLowerLimitAttr(lower)
    hinge.CreateUpperLimitAttr(upper)
    _apply(hinge.GetPrim(), "NewtonJointAPI", "newton", limitStiffness=np.inf)


def _make_collider(prim: Usd.Prim, material_path: str, friction: float) -> None:
    UsdPhysics.CollisionAPI.Apply(prim)
    _apply(prim, "PhysxCollisionAPI", "physxCollision", contactOffset=_CONTACT_OFFSET, restOffset=0.0)
    material = UsdShade.Material.Define(prim.GetStage(), material_path)
    physics = UsdPhysics.MaterialAPI.Apply(material.GetPrim())
    physics.CreateStaticFrictionAttr(friction)
    physics.CreateDynamicFrictionAttr(friction)
    physics.CreateRestitutionAttr(0.0)
    _apply(material.GetPrim(), "PhysxMaterialAPI", "physxMaterial", frictionCombineMode="max")
    UsdShade.MaterialBindingAPI.Apply(prim).Bind(material, materialPurpose="physics")


def _apply(prim: Usd.Prim, schema: str, namespace: str, **values: Any) -> None:
    """Apply an engine's own schema, for which `pxr` has no class."""
    prim.AddAppliedSchema(schema)
    for name, value in values.items():
        prim.CreateAttribute(f"{namespace}:{name}", _VALUE_TYPES[type(value)], custom=False).Set(value)


def _place(prim: UsdGeom.Xformable, pose: np.ndarray) -> None:
    prim.AddTranslateOp().Set(Gf.Vec3d(*pose[:3, 3].tolist()))
    prim.AddOrientOp().Set(_quaternion(pose[:3, :3]))


def _quaternion(rotation: np.ndarray) -> Gf.Quatf:
    x, y, z, w = Rotation.from_matrix(rotation).as_quat().tolist()
    return Gf.Quatf(w, x, y, z)
