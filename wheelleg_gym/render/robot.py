"""The look of a robot: its URDF's visuals, or its colliders where those are missing."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import ConvexHull
from trimesh import Trimesh, creation

from wheelleg_gym.errors import InputError
from wheelleg_gym.render.look import Surface, smooth
from wheelleg_gym.robot.geometry import make_pose, pose_along
from wheelleg_gym.robot.model import Link, RobotModel, Shape, Visual, Wheel
from wheelleg_gym.robot.urdf.meshes import load_mesh

Colour = tuple[float, ...]
Part = tuple[Trimesh, Colour]

SHELL, METAL, RUBBER, MOTOR = (0.93, 0.42, 0.13), (0.80, 0.82, 0.85), (0.15, 0.15, 0.17), (0.27, 0.29, 0.33)
SPOKES = 3


def link_surfaces(model: RobotModel) -> dict[int, Surface]:
    """Each in its link's frame. A link with nothing to draw has none."""
    parts = {index: list(_link_parts(model, index)) for index in range(len(model.links))}
    return {index: _joined(link_parts) for index, link_parts in parts.items() if link_parts}


def _link_parts(model: RobotModel, index: int) -> Iterator[Part]:
    link, wheel = model.links[index], next((wheel for wheel in model.wheels if wheel.link == index), None)
    plain = RUBBER if wheel else METAL if index else SHELL
    drawn = _meshes(link)
    for source, mesh in drawn:
        yield mesh, (getattr(source, "colour", None) or plain)[:3]
    if any(source.kind == "mesh" for source, _ in drawn) or not drawn:
        return
    # Bare primitives show neither how a wheel turns nor which way the robot faces, so they get some trim.
    box = drawn[0][0]
    if wheel:
        yield from _hub(wheel, model.joints[wheel.joint].axis)
    elif len(drawn) > 1 or box.kind != "box":
        return
    elif index:
        thickness = min(np.sort(box.half_size)[1], 1.3 * box.half_size.min())
        for joint in model.joints:
            if joint.parent == index:
                yield _disc(1.3 * thickness, 1.3 * thickness, joint.origin @ pose_along(joint.axis)), MOTOR
        yield _disc(1.6 * thickness, 1.4 * thickness, pose_along(model.joints[index - 1].axis)), MOTOR
    else:
        x, y, z = np.abs(box.pose[:3, :3]) @ box.half_size
        visor = _rounded_box(np.array([0.3 * z, 0.7 * y, 0.4 * z]))
        yield visor.apply_translation(box.pose[:3, 3] + (x - 0.2 * z, 0, 0.1 * z)), RUBBER


def _meshes(link: Link) -> list[tuple[Shape | Visual, Trimesh]]:
    try:
        return [(source, _mesh(source)) for source in link.visuals or link.shapes]
    except InputError:  # a mesh's file is absent or unreadable
        return [(shape, _mesh(shape)) for shape in link.shapes]


def _mesh(source: Shape | Visual) -> Trimesh:
    size = source.half_size
    if source.kind == "cylinder":
        return _disc(size[0], size[2], source.pose)
    if isinstance(source, Visual) and source.kind == "mesh":
        mesh = load_mesh(source.path).apply_transform(np.diag([*size, 1.0]))
        mesh.merge_vertices(merge_tex=True, merge_norm=True)
    else:
        mesh = _rounded_box(size) if source.kind == "box" else creation.icosphere(3, size[0])
    return mesh.apply_transform(source.pose)


def _hub(wheel: Wheel, axis: np.ndarray) -> Iterator[Part]:
    pose, half_width = pose_along(axis, wheel.centre), wheel.width / 2
    yield _disc(0.68 * wheel.radius, 1.06 * half_width, pose), METAL
    yield _disc(0.2 * wheel.radius, 1.35 * half_width, pose), SHELL
    for angle in np.arange(SPOKES) * 2 * np.pi / SPOKES:
        hole = pose @ make_pose(rpy=(0, 0, angle)) @ make_pose((0.43 * wheel.radius, 0, 0))
        yield _disc(0.15 * wheel.radius, 1.1 * half_width, hole), MOTOR


def _rounded_box(half_size: np.ndarray) -> Trimesh:
    radius = 0.35 * half_size.min()
    corners = creation.box(2 * (half_size - radius)).vertices
    hull = ConvexHull((corners[:, None] + radius * creation.icosphere(2).vertices).reshape(-1, 3), qhull_options="QJ")
    first, second, third = hull.points[hull.simplices.T]
    outwards = np.linalg.det(np.stack([first, second, third], axis=1)) > 0
    return Trimesh(hull.points, np.where(outwards[:, None], hull.simplices, hull.simplices[:, ::-1]))


def _disc(radius: float, half_length: float, pose: np.ndarray) -> Trimesh:
    """A cylinder along z with rounded rims."""
    rounding, angles = min(0.18 * radius, 0.7 * half_length), np.linspace(0, np.pi / 2, 5)
    rim = np.column_stack([np.cos(angles) - 1, np.sin(angles) - 1]) * rounding + (radius, half_length)
    upper = np.vstack([rim, (0, half_length)])
    return creation.revolve(np.vstack([upper[::-1] * (1, -1), upper]), sections=40, transform=pose)


def _joined(parts: list[Part]) -> Surface:
    """One surface, whose texture has a texel for each part."""
    vertices, faces, normals = zip(*(smooth(mesh.vertices, mesh.faces) for mesh, _ in parts), strict=True)
    counts = [len(points) for points in vertices]
    u = np.repeat((np.arange(len(parts)) + 0.5) / len(parts), counts)
    return Surface(
        np.vstack(vertices),
        np.vstack([part + start for part, start in zip(faces, np.cumsum([0, *counts]), strict=False)]),
        np.vstack(normals),
        np.column_stack([u, np.full_like(u, 0.5)]),
        np.rint(255 * np.array([[colour] for _, colour in parts]).clip(0, 1)).astype(np.uint8),
    )
