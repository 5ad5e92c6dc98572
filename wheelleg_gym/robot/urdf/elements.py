"""The links and joints of a URDF, one by one, as the file states them."""

from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from wheelleg_gym.errors import InputError
from wheelleg_gym.robot.geometry import make_pose
from wheelleg_gym.robot.model import Joint, Link, Visual
from wheelleg_gym.robot.urdf.document import child, fault, number, numbers, text
from wheelleg_gym.robot.urdf.meshes import find_mesh

MAX_LINKS = 1000
MAX_GEOMETRIES = 5000
_BOUNDLESS = 100.0  # rad: vendors write a huge limit to mean none
_ZERO = (0.0, 0.0, 0.0)


@dataclass(frozen=True, eq=False)
class Body:
    """A link whose colliders are still as written, meshes included."""

    link: Link
    colliders: tuple[Visual, ...]


@dataclass(frozen=True, eq=False)
class Connection:
    name: str
    kind: str  # the URDF's type, or "mimic"
    parent: str
    child: str
    origin: np.ndarray
    element: Element


def read_bodies(robot: Element, folder: Path, notes: list[str]) -> dict[str, Body]:
    links = _by_name(robot, "link")
    if len(robot.findall("link/visual") + robot.findall("link/collision")) > MAX_GEOMETRIES:
        raise InputError(f"more than {MAX_GEOMETRIES} visuals and colliders; join or remove some")
    palette = {material.get("name"): material for material in robot.iterfind(".//material[@name][color]")}
    bodies = {}
    for name, element in links.items():
        visuals = []
        for visual in element.findall("visual"):
            try:
                visuals.append(_geometry(visual, folder, _colour(visual, palette)))
            except InputError as error:
                notes.append(f"{name}: a visual is left out ({error})")
        colliders = [_geometry(collision, folder) for collision in element.findall("collision")]
        bodies[name] = Body(Link(name, *_inertial(element), visuals=_solid(visuals)), _solid(colliders))
    return bodies


def read_connections(robot: Element) -> list[Connection]:
    connections = []
    for name, element in sorted(_by_name(robot, "joint").items()):
        kind = text(element, "type")
        if kind != "fixed" and element.find("mimic[@joint]") is not None:
            kind = "mimic"
        ends = (text(child(element, end), "link") for end in ("parent", "child"))
        connections.append(Connection(name, kind, next(ends), next(ends), _origin(element), element))
    return connections


def revolute_joint(connection: Connection, parent: int, origin: np.ndarray) -> Joint:
    element, name = connection.element, connection.name
    axis = numbers(element.find("axis"), "xyz", 3, (1.0, 0.0, 0.0))
    if np.linalg.norm(axis) < 1e-9:
        raise fault(element, f'{name} has a zero axis; give it a direction, such as xyz="0 1 0"')
    lower, upper, effort, velocity = (
        number(element.find("limit"), key, 0.0, largest=np.inf) for key in ("lower", "upper", "effort", "velocity")
    )
    if connection.kind == "continuous" or lower == upper == 0:  # exporters write zeros for limits left blank
        lower, upper = -np.inf, np.inf
    if lower >= upper:
        raise fault(
            element, f"{name} has limits {lower:g} to {upper:g}; raise upper, or list it in robot.locked_joints"
        )
    return Joint(
        name,
        parent,
        origin,
        axis / np.linalg.norm(axis),
        lower=lower if lower > -_BOUNDLESS else -np.inf,
        upper=upper if upper < _BOUNDLESS else np.inf,
        effort=effort if 0 < effort < 1e6 else np.inf,
        velocity=velocity if 0 < velocity < 1e6 else np.inf,
    )


def _by_name(robot: Element, tag: str) -> dict[str, Element]:
    found: dict[str, Element] = {}
    for element in robot.findall(tag):
        name = text(element, "name")
        if name in found:
            raise fault(element, f"a second {tag} is named {name}; rename one")
        found[name] = element
        if len(found) > MAX_LINKS:
            raise InputError(f"more than {MAX_LINKS} {tag}s; join the fixed parts before exporting")
    return found


def _origin(element: Element) -> np.ndarray:
    origin = element.find("origin")
    pose = make_pose(numbers(origin, "xyz", 3, _ZERO), numbers(origin, "rpy", 3, _ZERO))
    if origin is not None and "quat_xyzw" in origin.attrib:  # URDF 1.1
        quat = numbers(origin, "quat_xyzw", 4)
        if "rpy" in origin.attrib or not np.linalg.norm(quat) > 1e-9:
            raise fault(origin, "<origin> takes either rpy or a quat_xyzw that is not zero")
        from scipy.spatial.transform import Rotation  # slow to import, and few files need it

        pose[:3, :3] = Rotation.from_quat(quat).as_matrix()
    return pose


def _inertial(link: Element) -> tuple[float, np.ndarray, np.ndarray]:
    inertial = link.find("inertial")
    if inertial is None or not len(inertial):
        return 0.0, np.zeros(3), np.zeros((3, 3))
    mass, pose = number(child(inertial, "mass"), "value"), _origin(inertial)
    if mass < 0:
        raise fault(inertial, f"{link.get('name')} has a mass of {mass:g}; give 0 or more")
    rows = (("ixx", "ixy", "ixz"), ("ixy", "iyy", "iyz"), ("ixz", "iyz", "izz"))
    inertia = np.array([[number(inertial.find("inertia"), key, 0.0) for key in row] for row in rows])
    return mass, pose[:3, 3], pose[:3, :3] @ inertia @ pose[:3, :3].T * (mass > 0)


def _geometry(element: Element, folder: Path, colour: tuple[float, ...] | None = None) -> Visual:
    pose, geometry = _origin(element), child(element, "geometry")
    if not len(geometry) or geometry[0].get("filename") == "":  # what CAD exporters write for a bare frame
        return Visual("box", pose, np.zeros(3))
    shape = geometry[0]
    match shape.tag.rpartition(":")[2]:
        case "box":
            return Visual("box", pose, np.abs(numbers(shape, "size", 3)) / 2, colour=colour)
        case "sphere":
            return Visual("sphere", pose, np.full(3, abs(number(shape, "radius"))), colour=colour)
        case "cylinder" | "capsule" as kind:
            radius, length = abs(number(shape, "radius")), abs(number(shape, "length"))
            half_length = length / 2 + radius * (kind == "capsule")
            return Visual("cylinder", pose, np.array([radius, radius, half_length]), colour=colour)
        case "mesh":
            scale = numbers(shape, "scale", 1 if len(shape.get("scale", "").split()) == 1 else 3, (1.0, 1.0, 1.0))
            return Visual("mesh", pose, scale * np.ones(3), find_mesh(text(shape, "filename"), folder), colour)
    raise fault(shape, f"<{shape.tag}> gives no known shape; use a box, cylinder, capsule, sphere or mesh")


def _colour(visual: Element, palette: dict[str | None, Element]) -> tuple[float, ...] | None:
    material = visual.find("material")
    if material is not None and material.find("color") is None:
        material = palette.get(material.get("name"))
    if material is None:
        return None
    return tuple(numbers(material.find("color"), "rgba", 4).clip(0, 1).tolist())


def _solid(geometries: list[Visual]) -> tuple[Visual, ...]:
    """Vendors mark frames with shapes of no size."""
    return tuple(geometry for geometry in geometries if geometry.half_size.all())
