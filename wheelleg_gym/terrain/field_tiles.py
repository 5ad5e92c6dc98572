"""Tiles of continuous ground. Each function gives heights at the nodes `axis` x `axis` round the tile's centre."""

import numpy as np

from wheelleg_gym.config.extensions import resolve
from wheelleg_gym.errors import InputError, one_line
from wheelleg_gym.terrain.config import MAX_HEIGHT, Function, HeightMap, Ramp, RandomRough, Sinusoid, Slope


def at_difficulty(ramp: Ramp, difficulty: float) -> float:
    return ramp[0] + difficulty * (ramp[1] - ramp[0])


def sinusoid(kind: Sinusoid, axis: np.ndarray, difficulty: float, rng: np.random.Generator) -> np.ndarray:
    direction, phase = rng.uniform(0.0, 2 * np.pi, (2, kind.waves))
    weight = rng.uniform(0.5, 1.0, kind.waves)
    wavenumber = 2 * np.pi / rng.uniform(*kind.wavelength, kind.waves)
    along_x = np.outer(axis, wavenumber * np.cos(direction)) + phase
    along_y = np.outer(axis, wavenumber * np.sin(direction))
    # sin(a + b) separates, so the waves cost two small matrix products and no sine per node.
    heights = (weight * np.sin(along_x)) @ np.cos(along_y).T + (weight * np.cos(along_x)) @ np.sin(along_y).T
    heights -= heights.mean()
    return heights * (at_difficulty(kind.amplitude, difficulty) / (np.abs(heights).max() or 1.0))


def random_rough(kind: RandomRough, axis: np.ndarray, difficulty: float, rng: np.random.Generator) -> np.ndarray:
    lowest = int(np.ceil(kind.height[0] / kind.step - 1e-9))
    highest = int(np.floor(at_difficulty(kind.height, difficulty) / kind.step + 1e-9))
    return kind.step * rng.integers(lowest, max(lowest, highest), (len(axis), len(axis)), endpoint=True)


def slope(kind: Slope, axis: np.ndarray, difficulty: float, half_width: float) -> np.ndarray:
    run = half_width - np.maximum(np.abs(axis), kind.platform / 2)
    return at_difficulty(kind.slope, difficulty) * np.minimum.outer(run, run).clip(min=0.0)


def height_map(kind: HeightMap, axis: np.ndarray, difficulty: float, half_width: float, data: np.ndarray) -> np.ndarray:
    for _ in range(2):  # interpolate along each axis in turn
        position = (axis / (2 * half_width) + 0.5).clip(0.0, 1.0) * (len(data) - 1)
        below = np.minimum(position.astype(int), len(data) - 2)
        share = (position - below)[:, None]
        data = ((1.0 - share) * data[below] + share * data[below + 1]).T
    return at_difficulty(kind.scale, difficulty) * data


def from_function(kind: Function, axis: np.ndarray, difficulty: float, rng: np.random.Generator) -> np.ndarray:
    x, y = np.meshgrid(axis, axis, indexing="ij")
    function = resolve(kind.function)
    try:
        heights = np.array(function(x, y, difficulty, rng, **kind.parameters), dtype=float)
    except Exception as error:
        call = f"{kind.function}(x, y, difficulty, rng, **parameters)"
        raise InputError(f"terrain function {call} raised {one_line(error)}") from error
    if heights.shape != x.shape:
        raise InputError(f"terrain function {kind.function} returned shape {heights.shape}; it must be {x.shape}, as x")
    if not (np.abs(heights) <= MAX_HEIGHT).all():
        raise InputError(f"terrain function {kind.function} must return finite heights within ±{MAX_HEIGHT:g} m")
    return heights


def taper(axis: np.ndarray, half_width: float, distance: float) -> np.ndarray:
    """A factor that falls smoothly from 1 to 0 over the last `distance` before the rim."""
    t = ((half_width - np.abs(axis)) / max(distance, 1e-9)).clip(0.0, 1.0)
    fade = t * t * (3.0 - 2.0 * t)
    return np.outer(fade, fade)
