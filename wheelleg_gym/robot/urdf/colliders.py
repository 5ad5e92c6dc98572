"""Turning colliders into the few primitives that every simulator shares."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from wheelleg_gym.errors import InputError
from wheelleg_gym.robot.geometry import contains, fit_primitive, make_pose, outline, transform, volume
from wheelleg_gym.robot.model import Shape, Visual
from wheelleg_gym.robot.urdf.meshes import load_mesh


@dataclass(eq=False)
class Solids:
    """A link's geometry with its meshes read, in the link's frame."""

    primitives: list[Shape] = field(default_factory=list)
    meshes: list[np.ndarray] = field(default_factory=list)  # vertices
    faults: list[str] = field(default_factory=list)  # one for each mesh that could not be read

    @classmethod
    def read(cls, geometries: Iterable[Visual]) -> "Solids":
        solids = cls()
        for geometry in geometries:
            if geometry.kind != "mesh":
                solids.primitives.append(Shape(geometry.kind, geometry.pose, geometry.half_size))
                continue
            try:
                solids.meshes.append(transform(geometry.pose, load_mesh(geometry.path).vertices * geometry.half_size))
            except InputError as error:
                solids.faults.append(str(error))
        return solids

    @property
    def points(self) -> np.ndarray:
        return np.concatenate([np.empty((0, 3)), *self.meshes, *map(outline, self.primitives)])


def link_shapes(solids: Solids, tyres: list[Shape]) -> tuple[Shape, ...]:
    """The colliders of a link that is no wheel. `tyres` are those of the wheels that it carries, in its frame."""
    fitted = [fit_primitive(vertices) for vertices in solids.meshes]
    for tyre in tyres:
        fitted = [_clear_of_tread(shape, tyre) for shape in fitted]
    kept: list[Shape] = []
    for shape in sorted(solids.primitives + fitted, key=volume, reverse=True):
        points = outline(shape)
        if not any(contains(other, points) for other in tyres + kept):
            kept.append(shape)
    return tuple(kept)


def _clear_of_tread(shape: Shape, tyre: Shape) -> Shape:
    """End a fitted shank short of the axle: its corners, which the mesh lacks, would scrape the ground."""
    long = int(np.argmax(shape.half_size))
    axle = transform(np.linalg.inv(shape.pose), tyre.pose[:3, 3])[long]
    half, radius = shape.half_size[long], tyre.half_size[0]
    cut = half - (abs(axle) - radius / 2)
    if (shape.kind != "box" and long != 2) or not 0 < cut < half:
        return shape
    change = np.eye(3)[long] * cut / 2
    return replace(shape, pose=shape.pose @ make_pose(-np.sign(axle) * change), half_size=shape.half_size - change)
