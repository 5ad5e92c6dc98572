"""Frames, and the surfaces that the camera and the live view share."""

import math
import re
from dataclasses import replace
from http.client import HTTPConnection

import numpy as np
import psutil
import pytest
import torch
import trimesh
from support.environments import make_env, make_envs, needs_cuda

from wheelleg_gym.build import load_task, make_task
from wheelleg_gym.render import camera
from wheelleg_gym.render.ground import GroundPatches
from wheelleg_gym.render.look import smooth
from wheelleg_gym.render.robot import link_surfaces
from wheelleg_gym.render.stage import Stage
from wheelleg_gym.robot.model import Visual
from wheelleg_gym.terrain.ground import heights_at

ONE_TILE = {"terrain.rows": 1, "terrain.columns": 1}
SIZE = (160, 90)


def is_red(frame):
    return frame[..., 0] > 2 * frame[..., 1].astype(int)


def with_base_visuals(model, *visuals):
    return replace(model, links=(replace(model.links[0], visuals=visuals), *model.links[1:]))


def start(spec, robots=1, device="cpu"):
    task = make_task(spec, robots, device=device)
    task.reset()
    return task


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_a_ball_has_the_size_that_perspective_gives_and_casts_a_shadow(device):
    spec = load_task("Biped-Flat-v0")
    lifted = np.eye(4)
    lifted[2, 3] = 0.1
    ball = Visual("sphere", lifted, np.full(3, 0.1), colour=(1.0, 0.0, 0.0, 1.0))
    view = camera.Camera(start(replace(spec, model=with_base_visuals(spec.model, ball)), device=device), SIZE)
    frame, stage = view.render(), view.stage
    centre = (stage.update()[0, 0] @ lifted)[:3, 3]
    distance = math.dist(centre, stage.focus_w + stage.eye(stage.heading, camera.DISTANCE))
    radius = math.tan(math.asin(0.1 / distance)) / math.tan(camera.FIELD_OF_VIEW / 2) * SIZE[1] / 2
    rows, columns = np.nonzero(is_red(frame))
    assert np.ptp(columns) + 1 == pytest.approx(2 * radius, abs=2)
    assert columns.mean() == pytest.approx(SIZE[0] / 2, abs=2)
    assert rows.mean() < SIZE[1] / 2
    ground = frame[SIZE[1] // 3 :, :, 1][frame[SIZE[1] // 3 :, :, 1] > frame[SIZE[1] // 3 :, :, 2]]
    assert 0.01 < np.mean(ground < 0.8 * np.median(ground)) < 0.3


def test_the_drawn_links_are_where_the_simulator_has_them():
    task = start(load_task("Solenopsis-Flat-v0", {"rewards.feet_slide.weight": -1.0}), 70)
    for _ in range(5):
        task.step(torch.linspace(-2, 2, 8).expand(70, 8))
    stage = Stage(task)
    stage.followed = 41
    poses = stage.update()
    assert poses.shape == (64, 9, 4, 4)
    np.testing.assert_allclose(poses[0, :, :3, 3], task.sim.state.link_pos_w[41], atol=1e-4)
    task.sim.state.root_quat_w[41] = math.nan
    assert np.isfinite(stage.update()).all()


def test_a_mesh_is_drawn_scaled_and_a_missing_one_gives_way_to_the_colliders(tmp_path):
    model = load_task("Solenopsis-Flat-v0").model
    trimesh.creation.box((1, 2, 3)).export(tmp_path / "body.stl")
    visual = Visual("mesh", np.eye(4), np.array([0.1, -0.1, 0.1]), str(tmp_path / "body.stl"))
    body = link_surfaces(with_base_visuals(model, visual))[0]
    np.testing.assert_allclose(np.ptp(body.vertices, axis=0), (0.1, 0.2, 0.3), atol=1e-6)
    assert (np.sum(body.normals * body.vertices, axis=1)[body.faces] > 0).all()
    (tmp_path / "body.stl").unlink()
    body = link_surfaces(with_base_visuals(model, visual))[0]
    np.testing.assert_allclose(np.ptp(body.vertices, axis=0), (0.56, 0.3, 0.12), atol=0.01)


def test_edges_stay_sharp_and_curves_smooth():
    box, ball = trimesh.creation.box(), trimesh.creation.icosphere(2)
    _, faces, normals = smooth(box.vertices, box.faces)
    np.testing.assert_allclose(normals[faces], box.face_normals[:, None].repeat(3, axis=1), atol=1e-9)
    vertices, _, normals = smooth(ball.vertices, ball.faces)
    np.testing.assert_allclose(normals, vertices, atol=0.03)


@pytest.mark.parametrize("task", ["Biped-Flat-v0", "Biped-Mixed-v0"])
def test_patches_cover_the_real_ground_once(task):
    terrain = load_task(task).terrain
    ground = GroundPatches(terrain)
    for patch in ground.near(np.array([3.0, 7.0]), 4.0):
        surface = ground.surface(patch)
        mesh = trimesh.Trimesh(surface.vertices, surface.faces, process=False)
        assert mesh.area_faces @ mesh.face_normals[:, 2] == pytest.approx(64, rel=1e-4)
        centres = mesh.triangles_center[mesh.face_normals[:, 2] > 0.1]
        np.testing.assert_allclose(centres[:, 2], heights_at(terrain, centres[:, :2]), atol=1e-4)


def test_a_vector_environment_gives_one_frame_in_a_tuple():
    envs = make_envs(2, ONE_TILE, render_mode="rgb_array")
    envs.reset(seed=0)
    (frame,) = envs.render()
    envs.close()
    assert (frame.shape, frame.dtype) == ((360, 640, 3), np.uint8)
    assert is_red(frame).mean() > 0.005


def test_human_mode_serves_the_view_until_the_environment_closes(capsys):
    with make_env(ONE_TILE, render_mode="human") as env:
        env.reset(seed=0)
        env.step(env.action_space.sample())
        assert env.render() is None
        port = int(re.search(r"Watch at http://127.0.0.1:(\d+)", capsys.readouterr().out)[1])
        connection = HTTPConnection("127.0.0.1", port)
        connection.request("GET", "/")
        assert b"<html" in connection.getresponse().read()
        connection.close()
        assert port in listening_ports()
    assert port not in listening_ports()


def listening_ports():
    return {entry.laddr.port for entry in psutil.Process().net_connections() if entry.status == psutil.CONN_LISTEN}
