"""The model of a URDF against MuJoCo's own import of the same file."""

import xml.etree.ElementTree as ET
from pathlib import Path

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.physics import run, simulate, start, terrain_of, unpowered
from support.urdfs import VENDOR_SETTINGS, Urdf, joint, link, vendor_config

from wheelleg_gym.robot.config import RobotConfig
from wheelleg_gym.robot.mechanics import centre_of_mass, holding_torques, joint_mobility, total_mass
from wheelleg_gym.robot.urdf import load_model

DT = 0.005


def twisted_biped(folder):
    """Fixed links and inertias at odd angles, one of them between two moving joints."""
    urdf = Urdf()
    urdf.add(link("bracket", 0.05) + joint("bolt", "fixed", "left_thigh", "bracket", "0.01 0.02 0", "0.1 0.2 0.3"))
    urdf.add(link("frame") + joint("screw", "fixed", "base_link", "frame", "0.1 0 0", "1 0 2"))
    urdf.add(link("pack", 0.3, com="0 0.1 0") + joint("strap", "fixed", "frame", "pack", "0 0 0.1", "0 1 0"))
    urdf.find("left_knee_joint", "parent").set("link", "bracket")
    for name in ("base_link", "right_thigh"):
        urdf.find(name, "inertial/origin").set("rpy", "0.3 -0.6 1.1")
    return RobotConfig(urdf=str(urdf.save(folder)))


def write_inertias_in_link_axes(document):
    """MuJoCo 3.12 ignores an <inertial>'s rpy; 4.2 reads it."""
    keys = ["i" + "".join(sorted(row + column)) for row in "xyz" for column in "xyz"]
    for inertial in document.iterfind("link/inertial[origin]"):
        rpy, inertia = inertial.find("origin").attrib.pop("rpy", "0 0 0"), inertial.find("inertia")
        turn = Rotation.from_euler("xyz", np.array(rpy.split(), float)).as_matrix()
        tensor = turn @ np.array([inertia.get(key) for key in keys], float).reshape(3, 3) @ turn.T
        inertia.attrib.update(zip(keys, map(str, tensor.flat), strict=True))


@pytest.fixture(params=["twisted", *VENDOR_SETTINGS])
def pair(request, tmp_path):
    """Our model, MuJoCo's with its data, a pose that both are in, and MuJoCo's index of each of our velocities."""
    config = twisted_biped(tmp_path) if request.param == "twisted" else vendor_config(request.param)
    model = load_model(config)
    document = ET.fromstring(Path(config.urdf).read_bytes())
    for element in [document, *document.findall("link")]:  # the meshes are absent, and no geometry matters here
        element[:] = [child for child in element if child.tag not in ("visual", "collision", "mujoco")]
    if tuple(map(int, mujoco.__version__.split(".")[:2])) < (4, 2):
        write_inertias_in_link_axes(document)
    ET.SubElement(ET.SubElement(document, "mujoco"), "compiler", fusestatic="false")
    spec = mujoco.MjSpec.from_string(ET.tostring(document, encoding="unicode"))
    spec.worldbody.first_body().add_freejoint()
    spec.option.timestep = DT
    theirs = spec.compile()
    data = mujoco.MjData(theirs)
    dofs = np.array([theirs.joint(name).dofadr[0] for name in model.joint_names])
    lower, upper = np.clip([(each.lower, each.upper) for each in model.joints], -3, 3).T
    pose = lower + np.random.default_rng(0).uniform(0.35, 0.65, len(dofs)) * (upper - lower)
    data.qpos[dofs + 1] = pose
    mujoco.mj_forward(theirs, data)
    return model, theirs, data, pose, dofs


def test_mass_its_centre_and_its_distribution_agree(pair):
    model, theirs, data, pose, dofs = pair
    assert total_mass(model) == pytest.approx(theirs.body_mass.sum(), rel=1e-9)
    assert centre_of_mass(model, pose) == pytest.approx(data.subtree_com[1], abs=1e-7)
    inverse = np.zeros((theirs.nv, theirs.nv))
    mujoco.mj_solveM(theirs, data, inverse, np.eye(theirs.nv))
    mobility = joint_mobility(model, pose, np.zeros(len(dofs)))
    assert mobility == pytest.approx(inverse[np.ix_(dofs, dofs)], rel=1e-3, abs=1e-2)


def test_free_flight_agrees(pair):
    model, theirs, data, pose, dofs = pair
    speeds, spin = np.random.default_rng(1).uniform(-1, 1, len(dofs)), np.array([0.5, -1.0, 0.8])
    sim = simulate(unpowered(model), terrain_of(), dt=DT)
    com_velocity = np.cross(spin, model.links[0].com)
    start(sim, root_pos_w=[0, 0, 5], root_lin_vel_w=com_velocity, root_ang_vel_w=spin, joint_pos=pose, joint_vel=speeds)
    flight = run(sim, 0.2)
    data.qpos[2], data.qvel[3:6], data.qvel[dofs] = 5, spin, speeds
    mujoco.mj_step(theirs, data, 40)
    assert flight.root_pos_w[-1, 0] == pytest.approx(data.qpos[:3], abs=1e-3)
    assert flight.root_quat_w[-1, 0] == pytest.approx(np.roll(data.qpos[3:7], -1), abs=1e-3)
    assert flight.joint_pos[-1, 0] == pytest.approx(data.qpos[dofs + 1], abs=1e-3)
    assert flight.joint_vel[-1, 0] == pytest.approx(data.qvel[dofs], abs=1e-2)


def test_the_biped_knee_holds_the_moment_that_statics_gives(tmp_path):
    torques = holding_torques(Urdf().load(tmp_path), np.array([0.7, 0.7, -1.4, -1.4, 0, 0]))
    arm = 0.1 * np.sin(0.7)  # from the knee to the axle; the wheel and the shank carry their own weight
    assert torques[2:] == pytest.approx([9.81 * arm * (1.0 - 0.18 - 0.1 / 2)] * 2 + [0, 0])
