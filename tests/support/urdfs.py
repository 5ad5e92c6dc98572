"""Small URDFs to bend into each quirk, and the vendors' own files where they are at hand."""

import xml.etree.ElementTree as ET

import pytest
from support.docs import ROOT

from wheelleg_gym.robot.config import RobotConfig
from wheelleg_gym.robot.urdf import load_model

ASSETS = ROOT / "wheelleg_gym/robot/assets"
VENDORS = ROOT.parent / "shared/robots/public"
VENDOR_SETTINGS = {"m20": {}, "go2w": {"wheels": {"radius": 0.086}}, "go2w_primitives": {}, "upkie": {}}


def vendor_config(name):
    if not VENDORS.is_dir():
        pytest.skip("the vendors' URDFs are not here")
    return RobotConfig(urdf=str(VENDORS / name / f"{name}.urdf"), **VENDOR_SETTINGS[name])


class Urdf:
    """An editable URDF; by default the packaged biped."""

    def __init__(self, text=None):
        self.root = ET.fromstring(text or (ASSETS / "biped.urdf").read_text())

    def find(self, name, path="."):
        tag = "joint" if name.endswith("_joint") else "link"
        return self.root.find(f"{tag}[@name='{name}']").find(path)

    def add(self, xml, to=None):
        (self.find(to) if to else self.root).extend(ET.fromstring(f"<x>{xml}</x>"))

    def drop(self, name, *tags):
        for tag in tags:
            self.find(name).remove(self.find(name, tag))

    def text(self):
        return ET.tostring(self.root, encoding="unicode")

    def save(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / "robot.urdf"
        path.write_text(self.text(), encoding="utf-8")
        return path

    def load(self, folder, **settings):
        return load_model(RobotConfig(urdf=str(self.save(folder)), **settings))


def collision(geometry, xyz="0 0 0", rpy="0 0 0"):
    return f'<collision><origin xyz="{xyz}" rpy="{rpy}"/><geometry>{geometry}</geometry></collision>'


def link(name, mass=0, moment=1e-4, inside="", com="0 0 0"):
    inertia = f'<inertia ixx="{moment}" iyy="{moment}" izz="{moment}" ixy="0" ixz="0" iyz="0"/>'
    inertial = f'<inertial><origin xyz="{com}"/><mass value="{mass}"/>{inertia}</inertial>' if mass else ""
    return f'<link name="{name}">{inertial}{inside}</link>'


def joint(name, kind, parent, child, xyz="0 0 0", rpy="0 0 0", axis="0 1 0", inside=""):
    ends = f'<parent link="{parent}"/><child link="{child}"/><origin xyz="{xyz}" rpy="{rpy}"/>'
    return f'<joint name="{name}" type="{kind}">{ends}<axis xyz="{axis}"/>{inside}</joint>'


def legged(mass, wheels, knee=(-2.6, 2.6), segments=2):
    """A robot of any weight, with a sideways hip and `segments` pitch joints a leg. No name gives a wheel away."""
    size = 0.08 * mass ** (1 / 3)
    effort = f'effort="{8 * mass * size}" velocity="{5 / size * 3}"'
    body = collision(f'<box size="{size * wheels / 2} {size} {size / 2}"/>')
    parts = [link("trunk", 0.6 * mass, 0.1 * mass * size**2, body, com=f"{0.1 * size} 0 0")]
    for number in range(wheels):
        side, x = (1, -1)[number % 2], size * (number // 2 - (wheels // 2 - 1) / 2) * 2
        share, parent, place = 0.4 * mass / wheels / (segments + 2), "trunk", f"{x} {side * size / 2} 0"
        for depth in range(segments + 1):
            name, (lower, upper) = f"leg{number}_{depth}", knee if depth == 2 else (-1.5, 1.5)
            rod = collision(f'<box size="{size / 8} {size / 8} {size}"/>', f"0 0 {-size / 2}") if depth else ""
            limit = f'<limit lower="{lower}" upper="{upper}" {effort}/>'
            parts += [
                link(name, share, share * size**2 / 12, rod, com=f"0 0 {-size / 2 * bool(depth)}"),
                joint(
                    f"{name}_joint", "revolute", parent, name, place, axis="0 1 0" if depth else "1 0 0", inside=limit
                ),
            ]
            parent, place = name, f"0 {side * size / 8} {-size * bool(depth)}"
        tyre = collision(f'<cylinder radius="{0.4 * size}" length="{0.2 * size}"/>', rpy="1.5708 0 0")
        name, limit = f"foot{number}", f"<limit {effort}/>"
        parts += [
            link(name, share, share * size**2 / 16, tyre),
            joint(f"{name}_joint", "continuous", parent, name, place, axis=f"0 {side} 0", inside=limit),
        ]
    return Urdf(f'<robot name="legged">{"".join(parts)}</robot>')
