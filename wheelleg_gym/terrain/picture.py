"""A shaded map of a terrain, with its kinds and levels labelled."""

import io
from itertools import groupby
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from wheelleg_gym.errors import InputError
from wheelleg_gym.files import write_atomically
from wheelleg_gym.terrain.ground import heights_at
from wheelleg_gym.terrain.model import Terrain

_MAP_INCHES, _DPI = 13.0, 140  # along the map's longer side
_LETTERS_ACROSS = 130  # that fit along the same side
_COLOURS = LinearSegmentedColormap.from_list("ground", ["#1f4e79", "#6aa9c4", "#e9e6dc", "#e3a857", "#a8432a"])
_INK = "#30343b"


def draw_map(terrain: Terrain, path: str | Path, title: str | None = None) -> None:
    """Save the tiles as seen from above, with x pointing up the page. The file's suffix chooses the format."""
    if (suffix := Path(path).suffix.lower()) not in (".png", ".jpg", ".jpeg", ".svg", ".pdf"):
        raise InputError(f"cannot tell the picture's format from {path}; end its name in .png, .jpg, .svg or .pdf")
    rows, columns = terrain.origins.shape[:2]
    half_x, half_y = rows * terrain.tile_size / 2, columns * terrain.tile_size / 2
    inches_per_metre = _MAP_INCHES / (2 * max(half_x, half_y))
    pixel = 1.0 / (inches_per_metre * _DPI)
    x, y = (np.arange(half - pixel / 2, -half, -pixel) for half in (half_x, half_y))
    heights = heights_at(terrain, np.stack(np.meshgrid(x, y, indexing="ij"), axis=-1))
    highest = max(float(np.abs(heights).max()), 0.01)
    scale = Normalize(-highest, highest)

    figure = Figure(figsize=(2 * half_y * inches_per_metre, 2 * half_x * inches_per_metre), dpi=_DPI)
    axes = figure.add_axes((0, 0, 1, 1))
    image = _COLOURS(scale(heights))[..., :3] * _shading(heights, pixel)[..., None]
    axes.imshow(image.clip(0, 1), extent=(columns - 0.5, -0.5, -0.5, rows - 0.5))
    _label(axes, terrain)
    size = "endless" if terrain.is_plane else f"{rows} levels by {columns} columns of {terrain.tile_size:g} m tiles"
    axes.set_title(f"{title}: {size}" if title else size, loc="left", color=_INK, fontsize=15, pad=12, parse_math=False)
    bar = axes.inset_axes((1 + 0.2 / figure.get_figwidth(), 0, 0.2 / figure.get_figwidth(), 1))
    figure.colorbar(ScalarMappable(scale, _COLOURS), cax=bar, label="height (m)")
    picture = io.BytesIO()
    figure.savefig(picture, format=suffix.removeprefix("."), bbox_inches="tight", pad_inches=0.25)
    write_atomically(Path(path), picture.getvalue())


def _shading(heights: np.ndarray, pixel: float) -> np.ndarray:
    """Brightness under a light from the top left, scaled so that gentle maps show their relief too."""
    down, right = np.gradient(heights, pixel)
    facing = down + right
    typical = np.percentile(np.abs(facing[facing != 0]), 70) if facing.any() else 1.0
    lit = np.tanh(0.7 * facing / typical)
    return 0.92 + np.where(lit > 0, 0.1, 0.38) * lit


def _label(axes: Axes, terrain: Terrain) -> None:
    rows, columns = terrain.origins.shape[:2]
    axes.set_xticks(np.arange(columns + 1) - 0.5, minor=True)
    axes.set_yticks(np.arange(rows + 1) - 0.5, minor=True)
    axes.grid(which="minor", color="white", linewidth=0.8)
    axes.tick_params(which="both", length=0, colors=_INK, labelsize=12)
    axes.spines[:].set_visible(False)
    axes.yaxis.set_major_locator(MaxNLocator(nbins=20, integer=True, min_n_ticks=1))
    axes.set_ylabel("level", color=_INK, fontsize=12)

    bands = [list(band) for _, band in groupby(range(columns), terrain.column_kinds.__getitem__)]
    names = [terrain.column_kinds[band[0]].replace("_", "\n") for band in bands]
    letters = [max(map(len, name.split("\n"))) / len(band) for name, band in zip(names, bands, strict=True)]
    crowded = max(letters) * max(rows, columns) > _LETTERS_ACROSS
    axes.set_xticks([np.mean(band) for band in bands], names, rotation=90 * crowded, parse_math=False)
    axes.xaxis.remove_overlapping_locs = False
    for band in bands[1:]:
        axes.axvline(band[0] - 0.5, color=_INK, linewidth=1.2)
