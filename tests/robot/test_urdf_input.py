"""Files as people save them, broken files, and limits."""

import random
import re

import numpy as np
import pytest
from support.urdfs import ASSETS, Urdf, collision, joint, link

from wheelleg_gym.errors import InputError
from wheelleg_gym.robot.config import RobotConfig
from wheelleg_gym.robot.storage import model_to_dict
from wheelleg_gym.robot.urdf import load_model

CLEAN = (ASSETS / "biped.urdf").read_text()
VENDOR_TAGS = """<gazebo reference="base_link"><sensor:camera name="eye"/></gazebo><mujoco><compiler/></mujoco>
<transmission name="drive"><joint name="left_hip_joint"/></transmission>"""
BLANK = "<inertial/>" + collision('<mesh filename=""/>') + collision("")


def load(folder, content, name="robot.urdf"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return load_model(RobotConfig(urdf=str(folder / name)))


def appended(xml):
    return CLEAN.replace("</robot>", f"{xml}</robot>")


SAME = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "Chinese comment": appended("<!-- 左腿 ${長度} -->"),
    "GBK comment": appended("<!-- 左腿 -->").encode("gbk"),
    "ruled comment": appended("<!------ legs ------>"),
    "licence first": f"\n<!-- Copyright\n2024 -->\n{CLEAN}".encode("utf-8-sig"),
    "bare CAD frame": appended(link("imu", inside=BLANK) + joint("imu_joint", "fixed", "base_link", "imu")),
    "exponents": CLEAN.replace('"0.025"', '"2.5E-2"').replace('"1.2"', '"+12e-1"'),
    "tabs and spaces": CLEAN.replace('"0 1 0"', '" 0\t1 \n 0 "'),
    "long axis": CLEAN.replace('"0 1 0"', '"0 2 0"'),
    "vendor tags": appended(VENDOR_TAGS),
    "namespace": CLEAN.replace("<robot ", '<robot xmlns="urn:robot" xmlns:xacro="urn:xacro" '),
    "stray frame": appended(link("marker")),
}
REFUSED = {
    "line 1: no element found": "",
    r"line \d+: (unclosed token|no element found); the file must be whole": CLEAN[:2000],
    "saved as UTF-8": appended(link("左腿")).encode("gbk"),
    "save the file as UTF-8": CLEAN.replace('"1.0"', '"1.0" encoding="GB2312"', 1),
    "entities are not allowed": CLEAN.replace("<robot ", '<!DOCTYPE robot [<!ENTITY m "1.2">]><robot '),
    "top element is <mujoco>": "<mujoco/>",
    "there are no links": "<robot/>",
    "<xacro:leg> is unexpanded xacro": appended('<xacro:leg side="left"/>'),
    r"\$\{mass\} is unexpanded xacro": CLEAN.replace('"1.2"', '"${mass}"'),
    "line 10: <mass> has value='1,2'": CLEAN.replace('"1.2"', '"1,2"'),
    "value='nan'": CLEAN.replace('"1.2"', '"nan"'),
    "mass of -1.2": CLEAN.replace('"1.2"', '"-1.2"'),
    "write 3 numbers": CLEAN.replace('"0 1 0"', '"0 1"'),
    "unknown type 'Continuous'; did you mean continuous": CLEAN.replace('"continuous"', '"Continuous"'),
    "either rpy or a quat_xyzw": CLEAN.replace('xyz="0.012 0 0"', 'rpy="0 0 0" quat_xyzw="0 0 0 1"'),
    r"add \[a, b\] to robot.locked_joints": appended(
        link("palm") + link("tip") + joint("a", "prismatic", "base_link", "palm") + joint("b", "planar", "palm", "tip")
    ),
    "zero axis": CLEAN.replace('"0 1 0"', '"0 0 0"'),
    "limits 2 to 1.4": CLEAN.replace('lower="0"', 'lower="2"'),
    "a second link is named left_thigh": appended(link("left_thigh")),
    "joins torso, but no link": CLEAN.replace('parent link="base_link"', 'parent link="torso"'),
    "closed chain: left_shank hangs from both": appended(joint("rod", "revolute", "base_link", "left_shank")),
    "closed chain: .* hangs from itself": appended(joint("rod", "fixed", "left_wheel", "base_link")),
    "base_link and crate are not joined": appended(link("crate", 1)),
    "no link has a mass": re.sub("<inertial>.*?</inertial>", "", CLEAN, flags=re.DOTALL),
    "no wheels found": CLEAN.replace('"continuous"', '"fixed"'),
    "at most 5 MB": appended(" " * 5_000_000),
    "more than 1000 links": appended("".join(link(f"l{i}") for i in range(1000))),
    "at most 64 may": appended("".join(link(i) + joint(f"j{i}", "continuous", "base_link", i) for i in range(60))),
    "more than 256 colliders": CLEAN.replace("</link>", collision('<sphere radius="1"/>') * 40 + "</link>"),
}


def test_an_origin_may_be_a_quaternion(tmp_path):
    hip = 'xyz="0 0.08 -0.02"'
    turned = load(tmp_path, CLEAN.replace(hip, f'{hip} quat_xyzw="0 {2 * np.sin(0.2)} 0 {2 * np.cos(0.2)}"'))
    expected = load(tmp_path, CLEAN.replace(hip, f'{hip} rpy="0 0.4 0"'))
    np.testing.assert_allclose(turned.link_poses(np.zeros(6)), expected.link_poses(np.zeros(6)), atol=1e-12)


@pytest.mark.parametrize(
    ("right", "wrong", "note"),
    [
        ('<origin xyz="0 0.08', '<orgin xyz="0 0.08', "line 23: orgin in <joint> is ignored; did you mean origin?"),
        ('xyz="0.012 0 0"', 'XYZ="0.012 0 0"', "line 9: XYZ in <origin> is ignored; did you mean xyz?"),
        ('effort="3"', 'efort="3"', "line 28: efort in <limit> is ignored; did you mean effort?"),
        ("<axis ", '<axis xyz="0 1 0"/><axis ', "line 23: <joint> has more than one <axis>, and only the first counts"),
    ],
)
def test_a_slip_that_urdf_readers_pass_over_is_noted(tmp_path, right, wrong, note):
    assert load(tmp_path, CLEAN.replace(right, wrong, 1)).notes == (note,)


@pytest.mark.parametrize("variant", SAME)
def test_ways_of_saving_a_file_give_the_same_model(tmp_path, variant):
    assert model_to_dict(load(tmp_path, SAME[variant], "我的 robot.urdf")) == model_to_dict(load(tmp_path, CLEAN))


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_file_gets_one_line_with_its_name_and_the_cause(tmp_path, message):
    with pytest.raises(InputError, match=f"robot.urdf: .*{message}") as refusal:
        load(tmp_path, REFUSED[message])
    assert "\n" not in str(refusal.value)


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    for path in (tmp_path, tmp_path / "gone.urdf"):
        with pytest.raises(InputError, match="no such file"):
            load_model(RobotConfig(urdf=str(path)))


@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_elements_changes_nothing(tmp_path, seed):
    urdf = Urdf()
    urdf.root[:] = random.Random(seed).sample(list(urdf.root), len(urdf.root))
    assert model_to_dict(urdf.load(tmp_path)) == model_to_dict(load(tmp_path, CLEAN))


def test_random_damage_gives_a_sound_model_or_one_line(tmp_path):
    rng, loaded = random.Random(0), 0
    values = ["", "0", "-1", "1e9", "1e-300", "inf", "0 0 0", "1 1 1", "1e9 0 0", "fixed", "base_link", "left_wheel"]
    for _ in range(200):
        urdf = Urdf()
        for _ in range(3):
            element = rng.choice(list(urdf.root.iter()))
            if element.attrib:
                element.set(rng.choice(list(element.attrib)), rng.choice(values))
            elif len(element):
                element.remove(rng.choice(list(element)))
        try:
            model = urdf.load(tmp_path)
        except InputError as error:
            assert "\n" not in str(error)
            continue
        loaded += 1
        assert all(each.mass > 0 and np.linalg.eigvalsh(each.inertia)[0] > 0 for each in model.links)
        assert all(np.isfinite(shape.pose).all() and (shape.half_size > 0).all() for _, shape in model.shapes)
        assert all(len(model.links[wheel.link].shapes) == 1 for wheel in model.wheels)
    assert 10 < loaded < 190


def test_a_joint_of_an_unknown_type_can_be_locked(tmp_path):
    (tmp_path / "robot.urdf").write_text(appended(link("nut") + joint("lead", "screw", "base_link", "nut")))
    model = load_model(RobotConfig(urdf=str(tmp_path / "robot.urdf"), locked_joints=("lead",)))
    assert model.joint_names == load(tmp_path, CLEAN).joint_names
