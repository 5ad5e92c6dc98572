"""Poses, and the primitives that stand for colliders."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from wheelleg_gym.robot.model import Shape

Vector = Sequence[float] | np.ndarray


def make_pose(xyz: Vector = (0, 0, 0), rpy: Vector = (0, 0, 0)) -> np.ndarray:
    """The pose that a URDF's <origin> means: Rz(yaw) Ry(pitch) Rx(roll)."""
    (cr, cp, cy), (sr, sp, sy) = np.cos(rpy), np.sin(rpy)
    return np.array(
        [
            [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr, xyz[0]],
            [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr, xyz[1]],
            [-sp, cp * sr, cp * cr, xyz[2]],
            [0.0, 0.0, 0.0, 1.0],
        ]
    )


def pose_along(axis: np.ndarray, position: Vector = (0, 0, 0)) -> np.ndarray:
    """A pose whose z is the given unit axis."""
    x = np.cross(np.eye(3)[np.argmin(np.abs(axis))], axis)
    x /= np.linalg.norm(x)
    pose = make_pose(position)
    pose[:3, :3] = np.column_stack([x, np.cross(axis, x), axis])
    return pose


def transform(pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ pose[:3, :3].T + pose[:3, 3]


def reach(shape: Shape, direction: np.ndarray) -> float:
    """How far the shape extends along a unit direction of its link's frame."""
    local, half = np.abs(direction @ shape.pose[:3, :3]), shape.half_size
    extent = {"box": half @ local, "cylinder": half[0] * np.hypot(*local[:2]) + half[2] * local[2], "sphere": half[0]}
    return float(shape.pose[:3, 3] @ direction + extent[shape.kind])


def surface_points(shape: Shape, around: int) -> np.ndarray:
    """Points spread over a shape, in its own frame. A round one has `around` of them on each ring."""
    thirds = np.linspace(-1.0, 1.0, 3)
    if shape.kind == "box":
        return np.array(list(product(thirds, repeat=3))) * shape.half_size
    rings = np.sin(np.linspace(-np.pi / 2, np.pi / 2, 13)) if shape.kind == "sphere" else thirds
    angle, along = np.meshgrid(np.linspace(0.0, 2.0 * np.pi, around, endpoint=False), rings)
    radius = np.sqrt(1.0 - along**2) if shape.kind == "sphere" else 1.0
    return np.stack([radius * np.cos(angle), radius * np.sin(angle), along], axis=-1).reshape(-1, 3) * shape.half_size


def outline(shape: Shape) -> np.ndarray:
    """Points that span the shape, in its link's frame."""
    return transform(shape.pose, surface_points(shape, 24))


def principal_axes(symmetric: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rising eigenvalues of (..., 3, 3) matrices, and their axes as the columns of rotations."""
    values, axes = np.linalg.eigh(symmetric)
    axes[..., 0] *= np.sign(np.linalg.det(axes))[..., None]
    return values, axes


def contains(shape: Shape, points: np.ndarray, tolerance: float = 1e-4) -> bool:
    local = transform(np.linalg.inv(shape.pose), points) / (shape.half_size + tolerance)
    round_axes = {"box": 0, "cylinder": 2, "sphere": 3}[shape.kind]
    return bool(np.abs(local).max() <= 1 and np.linalg.norm(local[:, :round_axes], axis=1).max() <= 1)


def volume(shape: Shape) -> float:
    return float({"box": 8, "cylinder": 2 * np.pi, "sphere": 4 / 3 * np.pi}[shape.kind] * shape.half_size.prod())


def fit_primitive(points: np.ndarray) -> Shape:
    """The smallest of the boxes, cylinders and spheres round the points, on the link's axes or the points' own."""
    _, principal = principal_axes(np.cov(points.T))
    candidates = []
    for axes, shift in product((np.eye(3), principal), range(3)):
        pose = np.eye(4)
        pose[:3, :3] = np.roll(axes, shift, axis=1)
        local = points @ pose[:3, :3]
        centre = (local.max(axis=0) + local.min(axis=0)) / 2
        pose[:3, 3] = pose[:3, :3] @ centre
        local -= centre
        half = local.max(axis=0)
        radius, ball = np.linalg.norm(local[:, :2], axis=1).max(), np.linalg.norm(local, axis=1).max()
        sizes = {"box": half, "cylinder": (radius, radius, half[2]), "sphere": (ball, ball, ball)}
        candidates += [Shape(kind, pose, np.maximum(size, 5e-4)) for kind, size in sizes.items()]  # type: ignore[arg-type]
    return min(candidates, key=volume)
