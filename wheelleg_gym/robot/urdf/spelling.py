"""Misspelt and repeated tags. URDF readers pass over them, so a slip changes the robot without a word."""

import difflib
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from wheelleg_gym.robot.urdf.document import fault

# The tags and attributes that give the physics. Vendors add their own anywhere, so only near misses are named.
_NAMES = {
    "robot": ("link", "joint"),
    "link": ("inertial", "collision"),
    "joint": ("origin", "axis", "limit", "mimic"),
    "inertial": ("origin", "mass", "inertia"),
    "collision": ("origin", "geometry"),
    "origin": ("xyz", "rpy", "quat_xyzw"),
    "axis": ("xyz",),
    "limit": ("lower", "upper", "effort", "velocity"),
    "inertia": ("ixx", "ixy", "ixz", "iyy", "iyz", "izz"),
}
_REPEATABLE = ("link", "joint", "collision")
_LIKENESS = 0.8


def find_slips(element: Element) -> Iterator[str]:
    known, tags = _NAMES.get(element.tag, ()), [part.tag for part in element]
    for name in dict.fromkeys([*tags, *element.attrib]):
        if name not in known:
            for meant in difflib.get_close_matches(name.lower(), known, 1, _LIKENESS):
                if meant not in element.attrib:
                    yield str(fault(element, f"{name} in <{element.tag}> is ignored; did you mean {meant}?"))
        elif tags.count(name) > 1 and name not in _REPEATABLE:
            yield str(fault(element, f"<{element.tag}> has more than one <{name}>, and only the first counts"))
    for part in element:
        if part.tag in known:
            yield from find_slips(part)
