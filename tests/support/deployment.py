"""The deployment example, and a robot described in an awkward way for it."""

import runpy
from xml.etree import ElementTree

from support.docs import ROOT
from support.urdfs import ASSETS

EXAMPLE = ROOT / "scripts" / "deploy_mujoco.py"
FLIPPED = ("fr_knee_joint", "hl_wheel_joint")


def example(name):
    return runpy.run_path(str(EXAMPLE))[name]


def write_awkward_solenopsis(path):
    """The same machine, with its joints listed backwards, two axes reversed and a root that lies on its side.

    Returns the overrides that describe it. The wheel's sign and the root's turn are left to be found.
    """
    robot = ElementTree.parse(ASSETS / "solenopsis.urdf").getroot()
    robot[:] = robot[::-1]
    for name in FLIPPED:
        joint = robot.find(f"joint[@name='{name}']")
        axis, limit = joint.find("axis"), joint.find("limit")
        axis.set("xyz", " ".join(str(-float(part)) for part in axis.get("xyz").split()))
        if "lower" in limit.attrib:
            limit.attrib |= {"lower": str(-float(limit.get("upper"))), "upper": str(-float(limit.get("lower")))}
    mount = """<joint name="mount" type="fixed">
        <parent link="cad"/><child link="base_link"/><origin rpy="1.57079632679 0 1.57079632679"/></joint>"""
    robot.extend([ElementTree.Element("link", name="cad"), ElementTree.fromstring(mount)])
    ElementTree.ElementTree(robot).write(path)
    return [f"robot.urdf={path}", "robot.joint_signs.fr_knee_joint=-1"]
