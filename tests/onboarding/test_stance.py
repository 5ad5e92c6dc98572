import numpy as np
import pytest
from support.urdfs import ASSETS, Urdf, collision, legged

from wheelleg_gym.onboarding.findings import stance_findings
from wheelleg_gym.onboarding.stance import find_stance
from wheelleg_gym.robot.mechanics import centre_of_mass, holding_torques, wheel_centres


def stand(urdf, folder):
    model = urdf.load(folder)
    pose = find_stance(model)
    assert all(joint.lower < angle < joint.upper for joint, angle in zip(model.joints, pose, strict=True))
    assert np.ptp(wheel_centres(model, pose)[:, 2]) < 1e-3
    return model, pose


@pytest.mark.parametrize(
    ("mass", "knee", "segments"),
    [(2, (-2.6, 2.6), 2), (20, (0.5, 2.6), 2), (80, (-2.6, -0.8), 2), (10, (-2.6, 2.6), 1), (30, (-2.6, 2.6), 3)],
)
def test_a_biped_stands_balanced_over_its_axle(tmp_path, mass, knee, segments):
    model, pose = stand(legged(mass, 2, knee, segments), tmp_path)
    left, right = wheel_centres(model, pose)
    assert left[0] == pytest.approx(centre_of_mass(model, pose)[0], abs=1e-3)
    assert left == pytest.approx(right * [1, -1, 1], abs=1e-3)
    assert stance_findings(model, pose) == []


@pytest.mark.parametrize("knee", [(-2.6, 2.6), (-2.6, -0.8)])
def test_four_wheels_stand_under_their_hips_on_bent_legs(tmp_path, knee):
    model, pose = stand(legged(27, 4, knee), tmp_path)
    centres = np.abs(wheel_centres(model, pose))
    assert centres[:, [0, 2]] == pytest.approx(np.tile([0.24, 0.8 * 0.48], (4, 1)), abs=2e-3)


def test_legs_of_one_joint_splay_outwards(tmp_path):
    _, pose = stand(Urdf((ASSETS / "solenopsis.urdf").read_text()), tmp_path)
    assert pose[:4] == pytest.approx(np.arccos(0.8) * np.array([1, 1, -1, -1]), abs=0.03)


def test_weak_knees_stand_straighter(tmp_path):
    urdf = Urdf()
    for side in ("left", "right"):
        urdf.find(f"{side}_knee_joint", "limit").set("effort", "0.8")
    model, pose = stand(urdf, tmp_path)
    assert np.abs(holding_torques(model, pose)).max() <= 0.4


def test_a_biped_stands_so_that_it_can_lean_without_scraping(tmp_path):
    urdf = Urdf()
    for side in ("left", "right"):
        urdf.add(collision('<box size="0.096 0.02 0.02"/>', "0 0 -0.11"), f"{side}_shank")
    _, pose = stand(urdf, tmp_path)
    tilt = abs(pose[0] + pose[2]) + 0.2
    assert 0.048 * np.sin(tilt) + 0.02 * np.cos(tilt) < 0.05


def test_a_pose_that_cannot_work_is_explained(tmp_path):
    model = Urdf().load(tmp_path)
    findings = " ".join(stance_findings(model, np.array([1.4, 0.3, -0.3, -0.3, 0, 0])))
    assert "off the ground" in findings and "ahead of the axle" in findings
