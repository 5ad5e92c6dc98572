"""What the camera and the live view both draw: textured surfaces, under one sky."""

from dataclasses import dataclass

import numpy as np

SKY = (226, 234, 242)
GAMMA = 2.2  # from sRGB to linear light, near enough
SUN = np.array([-0.35, -0.62, 0.70]) / np.linalg.norm([-0.35, -0.62, 0.70])  # towards it
CREASE = np.radians(40)  # where a face leans further than this from its neighbours' mean, the edge is drawn sharp


@dataclass(frozen=True, eq=False)
class Surface:
    vertices: np.ndarray  # (n, 3)
    faces: np.ndarray  # (m, 3)
    normals: np.ndarray  # (n, 3)
    uv: np.ndarray  # (n, 2) in 0..1, along the texture's first and second axes
    texture: np.ndarray  # (u, v, 3) uint8, sRGB


def smooth(vertices: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Vertices, faces and normals that shade smoothly, except at creases, where each face gets its own vertices."""
    first, second, third = vertices[faces.T]
    areas = np.cross(second - first, third - first)
    sums = [np.bincount(faces.ravel(), component.repeat(3), len(vertices)) for component in areas.T]
    normals, face_normals = _unit(np.stack(sums, axis=1)), _unit(areas)
    sharp = np.zeros(len(vertices), bool)
    sharp[faces[np.einsum("fck,fk->fc", normals[faces], face_normals) < np.cos(CREASE)]] = True
    face, corner = np.nonzero(sharp[faces])
    split = faces.copy()
    split[face, corner] = len(vertices) + np.arange(len(face))
    return np.vstack([vertices, vertices[faces[face, corner]]]), split, np.vstack([normals, face_normals[face]])


def _unit(vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.where(lengths > 0, vectors / lengths.clip(min=1e-30), (0.0, 0.0, 1.0))
