"""Each kind of quirk that vendors' files have, on a small URDF."""

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation
from support.urdfs import ASSETS, Urdf, collision, joint, legged, link

from wheelleg_gym.errors import InputError
from wheelleg_gym.robot.geometry import reach
from wheelleg_gym.robot.mechanics import centre_of_mass, total_mass, wheel_centres

WHEELS = ("left_wheel", "right_wheel")
BIPED_WHEELS = np.array([[0, 0.1, -0.22], [0, -0.1, -0.22]])
ZERO = np.zeros(6)


@pytest.fixture
def urdf():
    return Urdf()


def named(items, name):
    return next(item for item in items if item.name == name)


def wheel_names(model):
    return [model.links[wheel.link].name for wheel in model.wheels]


def test_packaged_robots_have_their_stated_figures(urdf, tmp_path):
    biped, solenopsis = urdf.load(tmp_path), Urdf((ASSETS / "solenopsis.urdf").read_text()).load(tmp_path)
    assert (total_mass(biped), total_mass(solenopsis)) == pytest.approx((2.0, 23.69))
    assert [(wheel.radius, wheel.width) for wheel in biped.wheels] == [(0.05, 0.025)] * 2
    assert wheel_centres(biped, ZERO) == pytest.approx(BIPED_WHEELS)
    assert np.ptp(wheel_centres(solenopsis, np.zeros(8))[:, 1]) == pytest.approx(0.5)
    assert biped.notes == solenopsis.notes == ()


def test_a_fixed_link_adds_its_inertia_by_the_parallel_axis_theorem(urdf, tmp_path):
    before = urdf.load(tmp_path).links[0]
    urdf.add(link("battery", 0.4, 1e-3) + joint("mount", "fixed", "base_link", "battery", "0.012 0 0.2", "1 2 3"))
    base = urdf.load(tmp_path).links[0]
    assert base.mass == pytest.approx(1.6)
    assert base.com == pytest.approx([0.012, 0, 0.05])
    shift = 1.2 * 0.4 / 1.6 * 0.2**2
    assert base.inertia == pytest.approx(before.inertia + np.diag([shift, shift, 0]) + 1e-3 * np.eye(3))


@pytest.mark.parametrize(("root", "kind"), [(link("world", 1e-3), "floating"), (link("world"), "fixed"), ("", "fixed")])
def test_a_world_link_is_no_part_of_the_robot(urdf, tmp_path, root, kind):
    urdf.add(root + joint("anchor", kind, "world", "base_link", "1 2 3"))
    model = urdf.load(tmp_path)
    assert model.links[0].name == "base_link"
    assert wheel_centres(model, ZERO) == pytest.approx(BIPED_WHEELS)


@pytest.mark.parametrize("turn", range(24))
@pytest.mark.filterwarnings("ignore:Gimbal lock")
def test_any_root_axes_become_x_forward_and_z_up(urdf, tmp_path, turn):
    rotation = Rotation.create_group("O")[turn]
    rpy = " ".join(map(str, rotation.as_euler("xyz")))
    urdf.add(link("cad", 1e-6) + joint("export", "fixed", "cad", "base_link", rpy=rpy))
    model = urdf.load(tmp_path)
    lateral, up = rotation.apply([[0, 1, 0], [0, 0, 1]]).round()
    if lateral[1] and (up[0] or (up[2] > 0 > lateral[1])):
        # Nothing tells these from a level robot with other legs or names, so the user says.
        assert not model.base_rpy.any()
        model = urdf.load(tmp_path, base_rpy=rotation.inv().as_euler("xyz").tolist())
    assert wheel_centres(model, ZERO) == pytest.approx(BIPED_WHEELS, abs=1e-6)
    assert centre_of_mass(model, ZERO)[0] == pytest.approx(0.012 * 0.6, abs=1e-6)
    assert reach(model.links[0].shapes[0], np.array([0, 0, 1])) == pytest.approx(0.035)


@pytest.mark.parametrize(
    "limits",
    [{}, {"lower": "0", "upper": "0"}, {"lower": "-1e16", "upper": "inf"}, {"lower": "-3.142", "upper": "3.142"}],
)
def test_wheels_are_found_by_geometry_however_their_limits_are_written(tmp_path, limits):
    urdf = legged(10, 4)
    for number in range(4):
        urdf.find(f"foot{number}_joint").set("type", "revolute")
        urdf.find(f"foot{number}_joint", "limit").attrib.update(limits)
    model = urdf.load(tmp_path)
    assert wheel_names(model) == ["foot0", "foot1", "foot2", "foot3"]
    assert [wheel.forward for wheel in model.wheels] == [1, -1, 1, -1]
    assert {(model.joints[w.joint].lower, model.joints[w.joint].upper) for w in model.wheels} == {(-np.inf, np.inf)}


def test_rotors_and_spinning_sensors_are_not_wheels(tmp_path):
    urdf = legged(10, 2)
    small, large = (collision(f'<sphere radius="{radius}"/>') for radius in (0.02, 0.07))
    urdf.add(link("rotor", 0.1, inside=small) + joint("rotor_joint", "continuous", "leg0_2", "rotor"))
    urdf.add(link("lidar", 0.1, inside=large) + joint("lidar_joint", "continuous", "trunk", "lidar", axis="0 0 1"))
    urdf.add(link("encoder") + joint("encoder_joint", "continuous", "leg1_2", "encoder"))
    model = urdf.load(tmp_path)
    assert wheel_names(model) == ["foot0", "foot1"]
    assert model.notes == ("encoder moves but has no mass; it is given 0.1 g",)


def test_an_offset_tyre_on_a_fixed_child_is_the_wheels_one_collider(urdf, tmp_path):
    tyre = collision('<cylinder radius="0.07" length="0.03"/>')
    urdf.add(link("tyre", 0.1, inside=tyre) + joint("glue", "fixed", "left_wheel", "tyre", "0 0.04 0", "1.57 0 0"))
    model = urdf.load(tmp_path)
    wheel, (shape,) = model.wheels[0], named(model.links, "left_wheel").shapes
    assert (wheel.radius, wheel.width, *wheel.centre) == pytest.approx((0.07, 0.03, 0, 0.04, 0))
    assert shape.pose[:3, 2] == pytest.approx([0, 1, 0])


def test_a_wheel_without_a_collider_is_measured_from_its_visual(urdf, tmp_path):
    urdf.drop("left_wheel", "collision")
    assert urdf.load(tmp_path).wheels[0].radius == 0.05


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("package://bot/meshes/tyre.stl", "bot/meshes/tyre.stl"),
        ("package://bot_description/meshes/轮 胎.STL", "bot/meshes/轮 胎.stl"),
        ("package:///tyre.obj", "bot/urdf/tyre.obj"),
        ("..\\meshes\\tyre.dae", "bot/meshes/tyre.dae"),
        ("file://$(find bot)/meshes/tyre.stl", "bot/meshes/tyre.stl"),
    ],
)
def test_a_mesh_tyre_becomes_a_cylinder(urdf, tmp_path, written, stored):
    (tmp_path / stored).parent.mkdir(parents=True)
    trimesh.creation.annulus(40, 60, 30).apply_translation([0, 0, 10]).export(tmp_path / stored)
    urdf.drop("left_wheel", "collision")
    urdf.add(collision(f'<mesh filename="{written}" scale="0.001 0.001 0.001"/>', rpy="-1.5707963 0 0"), "left_wheel")
    wheel = urdf.load(tmp_path / "bot/urdf").wheels[0]
    assert (wheel.radius, wheel.width, *wheel.centre) == pytest.approx((0.06, 0.03, 0, 0.01, 0), abs=1e-6)


@pytest.mark.parametrize(
    ("mesh", "kind", "half_size"),
    [
        (trimesh.creation.box([0.5, 0.3, 0.2]), "box", [0.1, 0.15, 0.25]),
        (trimesh.creation.cylinder(0.1, 0.6), "cylinder", [0.1, 0.1, 0.3]),
        (trimesh.creation.icosphere(radius=0.2), "sphere", [0.2, 0.2, 0.2]),
    ],
)
def test_a_mesh_collider_becomes_the_primitive_that_fits(urdf, tmp_path, mesh, kind, half_size):
    mesh.export(tmp_path / "body.stl")
    urdf.drop("base_link", "collision")
    urdf.add(collision('<mesh filename="body.stl"/>', "0 0 0.1", "0.3 0.5 0.7"), "base_link")
    (shape,) = urdf.load(tmp_path).links[0].shapes
    assert shape.kind == kind
    assert [*sorted(shape.half_size), *shape.pose[:3, 3]] == pytest.approx([*half_size, 0, 0, 0.1], abs=2e-3)
    assert np.linalg.det(shape.pose) == pytest.approx(1)


def test_a_fitted_shank_stays_clear_of_the_tread(urdf, tmp_path):
    trimesh.creation.box([0.08, 0.02, 0.18]).export(tmp_path / "shank.stl")
    urdf.drop("left_shank", "collision")
    urdf.add(collision('<mesh filename="shank.stl"/>', "0 0 -0.05"), "left_shank")
    (shape,) = named(urdf.load(tmp_path).links, "left_shank").shapes
    down = np.array([0.7, 0, -0.7]) / np.hypot(0.7, 0.7)
    assert reach(shape, down) < down @ [0, 0, -0.1] + 0.05
    assert reach(shape, np.array([0, 0, 1])) == pytest.approx(0.04)


def test_a_missing_tyre_mesh_names_the_file_and_the_setting(urdf, tmp_path):
    for name in WHEELS:
        urdf.drop(name, "collision", "visual")
        urdf.add(collision('<mesh filename="package://bot/tyre.dae"/>'), name)
    with pytest.raises(InputError, match=r"package://bot/tyre.dae is missing; set robot.wheels.radius"):
        urdf.load(tmp_path)
    model = urdf.load(tmp_path, wheels={"radius": 0.06, "width": 0.01, "offset": 0.02})
    assert [(wheel.radius, wheel.width) for wheel in model.wheels] == [(0.06, 0.01)] * 2
    assert wheel_centres(model, ZERO)[:, 1] == pytest.approx([0.12, -0.12])


def test_missing_and_damaged_meshes_elsewhere_only_leave_a_note(urdf, tmp_path):
    (tmp_path / "cut.stl").write_bytes(b"version https://git-lfs\n")
    urdf.add(collision('<mesh filename="cut.stl"/>') + collision('<mesh filename="gone.stl"/>'), "base_link")
    urdf.add('<visual><geometry><mesh filename="gone.dae"/></geometry></visual><visual/>', "base_link")
    model = urdf.load(tmp_path)
    assert len(model.links[0].shapes) == 1
    assert [(visual.kind, visual.colour) for visual in model.links[0].visuals] == [
        ("box", (0.95, 0.55, 0.15, 1.0)),
        ("mesh", None),
    ]
    assert len(model.notes) == 3


def test_colliders_inside_others_are_dropped(urdf, tmp_path):
    urdf.add(collision('<sphere radius="0.03"/>') + collision('<sphere radius="0.04"/>'), "base_link")
    urdf.add(collision('<box size="0.14 0.14 0.07"/>') + collision('<box size="0 0 0"/>', "1 0 0"), "base_link")
    urdf.add(collision('<cylinder radius="0.03" length="0.02"/>', "0 0.02 -0.1", "1.5708 0 0"), "left_shank")
    model = urdf.load(tmp_path)
    assert [shape.half_size[0] for shape in model.links[0].shapes] == [0.07, 0.04]
    assert [shape.kind for shape in named(model.links, "left_shank").shapes] == ["box"]


def test_zero_effort_and_speed_limits_mean_none(urdf, tmp_path):
    urdf.find("left_hip_joint", "limit").attrib.update(effort="0", velocity="0")
    hip = named(urdf.load(tmp_path).joints, "left_hip_joint")
    assert (hip.lower, hip.upper, hip.effort, hip.velocity) == (0, 1.4, np.inf, np.inf)


@pytest.mark.parametrize("moments", [("0", "0", "0"), ("1e-4", "1e-4", "9e-4"), ("-1e-4", "1e-4", "1e-4")])
def test_an_impossible_inertia_is_repaired_and_noted(urdf, tmp_path, moments):
    urdf.find("left_thigh", "inertial/inertia").attrib.update(zip(("ixx", "iyy", "izz"), moments, strict=True))
    model = urdf.load(tmp_path)
    least, middle, most = np.linalg.eigvalsh(named(model.links, "left_thigh").inertia)
    assert least > 0 and least + middle >= most
    assert "left_thigh has an impossible inertia" in model.notes[0]


@pytest.mark.parametrize(
    ("kind", "inside"), [("prismatic", ""), ("planar", ""), ("mimic", '<mimic joint="left_hip_joint"/>')]
)
def test_other_kinds_of_joint_are_refused_by_name_unless_locked(urdf, tmp_path, kind, inside):
    urdf.add(link("finger", 0.5) + joint("grip", "revolute" if inside else kind, "base_link", "finger", inside=inside))
    with pytest.raises(InputError, match=f"grip is a {kind} joint.*robot.locked_joints"):
        urdf.load(tmp_path)
    assert urdf.load(tmp_path, locked_joints="grip").links[0].mass == pytest.approx(1.7)


def test_two_dozen_joints_load(tmp_path):
    model = legged(50, 6).load(tmp_path)
    assert (len(model.joints), len(model.wheels)) == (24, 6)
