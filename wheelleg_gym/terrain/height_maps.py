"""Reading users' `.npy` height maps."""

import numpy as np

from wheelleg_gym.errors import InputError
from wheelleg_gym.terrain.config import MAX_HEIGHT, MAX_NODES, HeightMap, TerrainConfig


def read_height_maps(config: TerrainConfig) -> dict[str, np.ndarray]:
    """Every height map that the terrain names, as float32, keyed by its `file` setting."""
    return {kind.file: _read(kind.file) for kind in config.kinds if isinstance(kind, HeightMap)}


def _read(file: str) -> np.ndarray:
    try:
        # Mapping reads only the header, so an oversized file is refused at once. It also refuses pickles.
        data = np.lib.format.open_memmap(file, mode="r")
    except OSError as error:
        raise InputError(f"height map {file}: {error.strerror}") from None
    except (ValueError, EOFError) as error:
        raise InputError(f"height map {file} is not a whole array of numbers from numpy.save: {error}") from None
    if data.ndim != 2 or min(data.shape) < 2 or data.dtype.kind not in "iuf":
        raise InputError(f"height map {file} holds {data.dtype} of shape {data.shape}; it needs 2 x 2 or more numbers")
    if data.size > MAX_NODES:
        raise InputError(f"height map {file} has {data.size:,} values and the limit is {MAX_NODES:,}; downsample it")
    if not -MAX_HEIGHT <= float(data.min()) <= float(data.max()) <= MAX_HEIGHT:
        raise InputError(f"height map {file} must hold finite heights, in metres, within ±{MAX_HEIGHT:g}")
    return np.array(data, dtype=np.float32, order="C")
