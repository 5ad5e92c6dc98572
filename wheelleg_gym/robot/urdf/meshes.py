"""Finding and reading the mesh files that a URDF names."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from wheelleg_gym.errors import InputError

if TYPE_CHECKING:
    from trimesh import Trimesh

MAX_MESH_BYTES = 200_000_000
_SEARCH_DEPTH = 4  # folders above the URDF's own


def find_mesh(filename: str, folder: Path) -> str:
    """The file's path, or the name as written where no such file is near the URDF's folder."""
    name = re.sub(r"^(file://)?\$\(find\s+([^)]+)\)", r"package://\2", filename.replace("\\", "/"))
    scheme, _, path = name.rpartition("://")
    tails = [path]
    if scheme in ("package", "model"):
        # A downloaded package's folder often has another name, so try without the package's too.
        tails = [unquote(path).lstrip("/"), unquote(path).partition("/")[2]]
    for root in [folder, *folder.parents][: _SEARCH_DEPTH + 1]:
        for candidate in (root / tail for tail in tails):
            stem, suffix = os.path.splitext(candidate)
            for spelling in (suffix, suffix.lower(), suffix.upper()):  # exporters on Windows mix .STL and .stl
                if os.path.isfile(stem + spelling):
                    return os.path.realpath(stem + spelling)
    return filename


def load_mesh(path: str) -> "Trimesh":
    """One mesh, in metres where the format states its unit."""
    if not (os.path.isabs(path) and os.path.isfile(path)):
        raise InputError(f"{path} is missing")
    if os.path.getsize(path) > MAX_MESH_BYTES:
        raise InputError(f"{path} is larger than {MAX_MESH_BYTES // 10**6} MB")
    import trimesh  # takes seconds, and most robots collide with primitives alone

    try:
        scene = trimesh.load_scene(path)
        mesh = (scene.convert_units("meters") if scene.units else scene).to_mesh()
    except Exception as error:  # each format's reader fails in its own way
        raise InputError(f"{path} is unreadable ({type(error).__name__})") from None
    if len(mesh.vertices) < 3:
        raise InputError(f"{path} holds no triangles")
    return mesh
