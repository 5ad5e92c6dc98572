"""Two corrections to MuJoCo's contacts, made between `mj_step1` and `mj_step2` in their reference accelerations.

MuJoCo collides a shape with each prism of a height field, and each box, on its own. A tyre that sinks in by a hair
therefore also meets the edges and sides that these pieces hide in one another, and trips on smooth ground.

Its convex friction model also lifts a sliding contact off the ground, at the friction coefficient times the slip
speed, so that a skidding tyre skips. Lowering the normal reference by as much restores Coulomb's law.
"""

from math import hypot

import mujoco

_PARALLEL = 1.0 - 1e-7  # the cosine of 0.03 degrees
_FLUSH = 1e-4  # m
_FAR_APART = -1e9  # a reference acceleration that every motion satisfies, so that the contact takes no force


def correct_contacts(data: mujoco.MjData, first_shape: int) -> None:
    """Switch off the contacts with hidden edges, and keep the others on the ground while they slide.

    A hidden edge's contact leans away from a deeper one of the same shape, yet does not rise above the deeper
    one's tangent plane. Geoms before `first_shape` are the ground's. Plain floats beat NumPy on so few values.
    """
    contacts = data.contact
    rows = zip(
        contacts.dist.tolist(),
        contacts.efc_address.tolist(),
        contacts.geom.tolist(),
        contacts.pos.tolist(),
        contacts.frame[:, :3].tolist(),
        contacts.friction[:, 0].tolist(),
        strict=True,
    )
    references = data.efc_aref
    planes: dict[int, list[tuple[float, float, float, float]]] = {}
    for gap, address, (ground, shape), (x, y, z), (nx, ny, nz), friction in sorted(rows):
        if address < 0:
            continue
        if shape < first_shape:  # MuJoCo orders the pair by type
            shape, nx, ny, nz = ground, -nx, -ny, -nz
        # From midway between the two surfaces to the ground's.
        x, y, z = x - 0.5 * gap * nx, y - 0.5 * gap * ny, z - 0.5 * gap * nz
        deeper = planes.setdefault(shape, [])
        for ax, ay, az, level in deeper:
            if ax * x + ay * y + az * z < level and ax * nx + ay * ny + az * nz < _PARALLEL:
                references[address] = _FAR_APART
                break
        else:
            deeper.append((nx, ny, nz, nx * x + ny * y + nz * z + _FLUSH))
            references[address] -= friction * hypot(references[address + 1], references[address + 2])
