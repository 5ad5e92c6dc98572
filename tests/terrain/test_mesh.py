import numpy as np
import pytest
from support.physics import terrain_of

from wheelleg_gym.terrain.ground import heights_at
from wheelleg_gym.terrain.mesh import terrain_mesh
from wheelleg_gym.terrain.rectangles import equal_rectangles

KINDS = [
    {"type": kind, "inverted": inverted, **({"platform": 1.0} if kind in ("stairs", "boxes", "slope") else {})}
    for kind in ("stairs", "flat", "boxes", "sinusoid", "random_rough", "slope")
    for inverted in (False, True)
]


@pytest.fixture(scope="module")
def terrain():
    return terrain_of(*KINDS, rows=2, columns=len(KINDS), tile_size=4.0, border=5.0, horizontal_resolution=0.1)


def triangles(mesh):
    """Corners (n, 3, 3) and area vectors (n, 3)."""
    corners = mesh.vertices.astype(float)[mesh.faces]
    return corners, np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2


def test_faces_lie_on_the_ground_and_cover_the_map_once(terrain):
    corners, areas = triangles(terrain_mesh(terrain))
    assert areas[:, 2].min() == 0
    assert areas[:, 2].sum() == pytest.approx(4 * np.prod(terrain.half_extent))
    upward = corners[areas[:, 2] > 0]
    weights = np.random.default_rng(0).dirichlet((3, 3, 3), len(upward))
    points = np.einsum("nk,nkd->nd", weights, upward)
    np.testing.assert_allclose(points[:, 2], heights_at(terrain, points[:, :2]), atol=1e-4)


def test_risers_are_vertical_and_face_the_lower_side(terrain):
    corners, areas = triangles(terrain_mesh(terrain))
    corners, areas = corners[areas[:, 2] == 0], areas[areas[:, 2] == 0]
    outward = 1e-3 * areas[:, :2] / np.linalg.norm(areas, axis=1, keepdims=True)
    middles = corners.mean(axis=1)[:, :2]
    np.testing.assert_allclose(heights_at(terrain, middles + outward), corners[..., 2].min(axis=1), atol=1e-6)
    np.testing.assert_allclose(heights_at(terrain, middles - outward), corners[..., 2].max(axis=1), atol=1e-6)


def test_stairs_have_all_their_risers_in_few_triangles():
    _, areas = triangles(terrain_mesh(terrain_of({"type": "stairs", "height": (0.1, 0.1)})))
    assert np.abs(areas[:, :2]).sum() == pytest.approx(0.1 * 8 * sum(3 - 0.3 * step for step in range(7)))
    assert len(areas) < 400


def test_no_open_edge_lies_in_a_smooth_surface(terrain):
    mesh = terrain_mesh(terrain)
    faces = mesh.faces[triangles(mesh)[1][:, 2] > 0]
    edges, uses = np.unique(np.sort(faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)), axis=0, return_counts=True)
    start, end = mesh.vertices[edges[uses == 1]].transpose(1, 0, 2)[..., :2]
    points = start + 0.37 * (end - start)
    across = (end - start)[:, ::-1] * (1, -1) / np.linalg.norm(end - start, axis=1, keepdims=True)
    is_a_drop = heights_at(terrain, points + 1e-3 * across) != heights_at(terrain, points - 1e-3 * across)
    on_the_outline = np.isclose(np.abs(points), terrain.half_extent).any(axis=1)
    assert (is_a_drop ^ on_the_outline).all()


def test_a_region_gets_its_whole_tiles_and_the_ground_off_the_map(terrain):
    mesh = terrain_mesh(terrain, ((1.0, -1.0), (30.0, 3.0)))
    np.testing.assert_allclose(mesh.vertices[:, :2].min(axis=0), (0, -4), atol=1e-6)
    np.testing.assert_allclose(mesh.vertices[:, :2].max(axis=0), (30, 4), atol=1e-6)
    assert triangles(mesh)[1][:, 2].sum() == pytest.approx(30 * 8)


def test_a_plane_is_a_large_level_square():
    mesh = terrain_mesh(terrain_of())
    assert not mesh.vertices[:, 2].any()
    assert triangles(mesh)[1][:, 2].sum() == pytest.approx(200**2)


@pytest.mark.parametrize("seed", range(20))
def test_rectangles_tile_a_grid(seed):
    rng = np.random.default_rng(seed)
    values = rng.choice([0.0, 0.0, 0.0, 1.0, np.nan], rng.integers(1, 7, 2))
    painted = np.full(values.shape, np.nan)
    for i0, i1, j0, j1 in equal_rectangles(values):
        assert np.isnan(painted[i0:i1, j0:j1]).all()
        painted[i0:i1, j0:j1] = values[i0, j0]
    np.testing.assert_array_equal(painted, values)
