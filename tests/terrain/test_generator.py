import numpy as np
import pytest
from support.physics import terrain_of

from wheelleg_gym.config.loader import find_file
from wheelleg_gym.config.validation import validate
from wheelleg_gym.config.yaml_text import read_yaml
from wheelleg_gym.errors import InputError
from wheelleg_gym.terrain.config import TerrainConfig
from wheelleg_gym.terrain.generator import generate_terrain
from wheelleg_gym.terrain.ground import heights_at

POINTS = np.random.default_rng(0).uniform(-4, 4, (4000, 2))
RING = np.abs(POINTS).max(axis=1)


def packaged(name):
    return generate_terrain(validate(TerrainConfig, read_yaml(find_file(f"terrains/{name}"))["terrain"]))


def tiles(terrain):
    """(rows, columns, nodes, nodes) heights."""
    cells = terrain.field.cells_per_tile
    return np.lib.stride_tricks.sliding_window_view(terrain.field.heights, (cells + 1, cells + 1))[::cells, ::cells]


def test_a_plane_is_level_and_endless():
    plane = packaged("plane")
    assert plane.is_plane
    assert not heights_at(plane, 100 * POINTS).any()


@pytest.mark.parametrize(
    ("name", "half_extent", "columns"),
    [
        ("smooth", (42, 82), {"sinusoid": 20}),
        ("smooth_warmup", (42, 82), {"sinusoid": 20}),
        (
            "rough",
            (60, 100),
            {"stairs": 4, "inverted_stairs": 4, "boxes": 4, "random_rough": 4, "slope": 2, "inverted_slope": 2},
        ),
        ("mixed", (7, 13), {"flat": 3, "random_rough": 3, "slope": 3, "boxes": 2, "stairs": 1}),
    ],
)
def test_packaged_maps_have_the_published_layout_and_tiles_meet_at_zero(name, half_extent, columns):
    terrain = packaged(name)
    assert terrain.half_extent == half_extent
    assert terrain.column_kinds == tuple(kind for kind, count in columns.items() for _ in range(count))
    rings = [0, 1, -2, -1]
    assert not tiles(terrain)[:, :, rings].any()
    assert not tiles(terrain)[:, :, :, rings].any()
    along = np.linspace(-0.499, 0.499, 41) * terrain.tile_size
    edge = np.stack([along, np.full(41, terrain.tile_size / 2 - 0.005)], axis=1)
    round_a_tile = np.concatenate([edge, -edge, edge[:, ::-1], -edge[:, ::-1]])
    assert not heights_at(terrain, terrain.origins[:, :, None, :2] + round_a_tile).any()
    assert (terrain.origins[..., 2] >= heights_at(terrain, terrain.origins[..., :2]) - 1e-5).all()


def test_levels_run_along_x_and_each_draws_its_own_difficulty():
    terrain = terrain_of({"type": "stairs", "height": (0.0, 0.1)}, rows=4, columns=30)
    np.testing.assert_allclose(terrain.origins[1, 2, :2], (-4, -100))
    within_level = terrain.origins[..., 2] / 0.7 * 4 - np.arange(4)[:, None]
    assert 0 <= within_level.min() < 0.1
    assert 0.9 < within_level.max() <= 1


def test_the_seed_alone_decides_the_map():
    first, again, other = (terrain_of({"type": "sinusoid"}, seed=seed).field.heights for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert (first != other).mean() > 0.5


def test_proportions_are_relative_and_a_kind_can_be_named_or_left_out():
    kinds = [{"type": "flat", "proportion": share, "name": name} for name, share in (("a", 30), ("b", 0), ("c", 10))]
    assert terrain_of(*kinds, columns=4).column_kinds == ("a", "a", "a", "c")


@pytest.mark.parametrize("sign", [1, -1])
def test_stairs(sign):
    terrain = terrain_of({"type": "stairs", "height": (0.1, 0.1), "inverted": sign < 0})
    expected = np.where(RING < 3, 0.1 * np.minimum(7, np.floor((3 - RING) / 0.3) + 1), 0)
    np.testing.assert_allclose(heights_at(terrain, POINTS), sign * expected, atol=1e-6)
    assert terrain.origins[0, 0, 2] == pytest.approx(sign * 0.7)


@pytest.mark.parametrize("sign", [1, -1])
def test_slope(sign):
    terrain = terrain_of({"type": "slope", "slope": (0.3, 0.3), "inverted": sign < 0})
    nodes = (POINTS / 0.05).round() * 0.05
    expected = 0.3 * (3.75 - np.abs(nodes).max(axis=1).clip(1.0, 3.75))
    np.testing.assert_allclose(heights_at(terrain, nodes), sign * expected, atol=1e-5)
    assert terrain.origins[0, 0, 2] == pytest.approx(sign * 0.825)


def test_boxes():
    terrain = terrain_of({"type": "boxes", "height": (0.2, 0.2)})
    heights = heights_at(terrain, POINTS)
    np.testing.assert_allclose(heights[RING < 1], 0.2)
    assert not heights[RING > 17 * 0.45 / 2].any()
    among = (RING > 1) & (RING < 17 * 0.45 / 2)
    assert -0.2 <= heights.min() < -0.19
    # One height for each box, and another for each other box.
    boxes = (POINTS[among] / 0.45).round()
    count = len(np.unique(boxes, axis=0))
    assert len(np.unique(np.c_[boxes, heights[among]], axis=0)) == len(np.unique(heights[among])) == count


def test_boxes_that_would_fill_the_tile_leave_a_rim():
    tops = terrain_of({"type": "boxes", "width": 0.5}).blocks.tops
    assert not tops[[0, -1]].any()
    assert not tops[:, [0, -1]].any()


def test_random_rough_grows_with_the_level():
    terrain = terrain_of({"type": "random_rough"}, rows=5, horizontal_resolution=0.1)
    for level, tile in enumerate(tiles(terrain)[:, 0]):
        steps = tile[3:-3, 3:-3] / 0.01
        np.testing.assert_allclose(steps, steps.round(), atol=1e-4)
        highest = round(steps.max())
        assert set(steps.round().ravel()) == set(range(1, highest + 1))
        assert 1 + 3 * level <= highest <= 1 + 3 * (level + 1)


def test_one_wave_has_its_amplitude_and_wavelength():
    wave = {"type": "sinusoid", "amplitude": (0.2, 0.2), "wavelength": (1.5, 1.5), "waves": 1}
    terrain = terrain_of(wave, vertical_resolution=1e-6)
    h = terrain.field.heights[20:-20, 20:-20].astype(float)
    assert np.abs(h).max() == pytest.approx(0.2, rel=0.01)
    # A plane wave solves the Helmholtz equation.
    laplacian = (h[2:, 1:-1] + h[:-2, 1:-1] + h[1:-1, 2:] + h[1:-1, :-2] - 4 * h[1:-1, 1:-1]) / 0.05**2
    assert np.polyfit(h[1:-1, 1:-1].ravel(), laplacian.ravel(), 1)[0] == pytest.approx(-((2 * np.pi / 1.5) ** 2), 0.01)
    assert terrain.origins[0, 0, 2] == terrain.field.heights[60:101, 60:101].max()


def test_heights_are_rounded_to_the_vertical_resolution():
    steps = terrain_of({"type": "sinusoid"}, vertical_resolution=0.02).field.heights / 0.02
    np.testing.assert_allclose(steps, steps.round(), atol=1e-5)


def test_a_height_map_is_stretched_scaled_and_tapered(tmp_path):
    file = tmp_path / "坡 道.npy"
    np.save(file, np.array([[0, 1, 2], [6, 7, 8]], ">i2"))
    kind = {"type": "height_map", "file": str(file), "scale": (0.1, 0.1)}
    terrain = terrain_of(kind, vertical_resolution=1e-6)
    x, y = np.meshgrid(*[np.linspace(-4, 4, 161)] * 2, indexing="ij")
    fade_x, fade_y = (3 * t**2 - 2 * t**3 for t in ((3.75 - np.abs([x, y])) / 0.75).clip(0, 1))
    np.testing.assert_allclose(terrain.field.heights, 0.1 * (4 + (3 * x + y) / 3.75) * fade_x * fade_y, atol=1e-5)

    data = np.load(file)
    file.unlink()
    config = TerrainConfig(rows=1, columns=1, kinds=[kind], vertical_resolution=1e-6)
    np.testing.assert_array_equal(generate_terrain(config, {str(file): data}).field.heights, terrain.field.heights)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda file: None, "No such file"),
        (lambda file: file.write_bytes(b""), "not a whole array"),
        (lambda file: file.write_text("0 1\n2 3\n"), "not a whole array"),
        (lambda file: (np.save(file, np.ones((9, 9))), file.write_bytes(file.read_bytes()[:-8])), "not a whole array"),
        (lambda file: np.save(file, np.array([[None] * 2] * 2)), "not a whole array"),
        (lambda file: np.save(file, np.ones(5)), r"shape \(5,\)"),
        (lambda file: np.save(file, np.full((3, 3), np.nan)), "finite"),
        (lambda file: np.lib.format.open_memmap(file, "w+", np.uint8, (9000, 9000)), "downsample"),
    ],
)
def test_a_bad_height_map_is_refused(tmp_path, write, message):
    write(tmp_path / "map.npy")
    with pytest.raises(InputError, match=message):
        terrain_of({"type": "height_map", "file": str(tmp_path / "map.npy")})


@pytest.mark.parametrize(
    ("function", "parameters", "message"),
    [
        ("row", {}, "returned shape"),
        ("hole", {}, "finite"),
        ("hole", {"depth": 1}, "unexpected keyword argument 'depth'"),
        ("typo", {}, "raised NameError: name 'z' is not defined"),
        ("absent", {}, "no function"),
    ],
)
def test_a_bad_function_is_refused(tmp_path, monkeypatch, function, parameters, message):
    source = "def row(x, y, difficulty, rng): return x[0]\ndef hole(x, y, difficulty, rng): return x * float('nan')\n"
    (tmp_path / "bad_grounds.py").write_text(source + "def typo(x, y, difficulty, rng): return z\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match=message):
        terrain_of({"type": "function", "function": f"bad_grounds:{function}", "parameters": parameters})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kinds": [{"type": "stair"}]}, "stairs"),
        ({"kinds": [{"type": "flat", "proportion": 0}]}, "positive proportion"),
        ({"kinds": [{"type": "flat"}], "horizontal_resolution": 0.03}, "whole multiple"),
        ({"kinds": [{"type": "flat"}], "horizontal_resolution": 0.005}, "raise horizontal_resolution"),
        ({"kinds": [{"type": "boxes", "width": 0.01}]}, "widen the boxes"),
        ({"kinds": [{"type": "stairs"}], "tile_size": 4}, "lower its platform"),
        ({"kinds": [{"type": "sinusoid", "rim": 4}]}, "lower its rim"),
        ({"kinds": [{"type": "sinusoid", "wavelength": (2, 1)}]}, "reversed"),
        ({"kinds": [{"type": "sinusoid", "amplitude": (0.2, 0.1)}]}, "reversed"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        generate_terrain(validate(TerrainConfig, settings))
