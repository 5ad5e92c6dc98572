"""Merging the equal cells of a grid."""

import numpy as np


def equal_rectangles(values: np.ndarray) -> np.ndarray:
    """(n, 4) index bounds (i0, i1, j0, j1), ends excluded, of rectangles of one value that tile all but the NaNs."""
    changes = np.ones((values.shape[0], values.shape[1] + 1), bool)
    changes[:, 1:-1] = values[:, 1:] != values[:, :-1]
    present = ~np.isnan(values)
    i, j0 = np.nonzero(changes[:, :-1] & present)
    j1 = np.nonzero(changes[:, 1:] & present)[1] + 1
    # Runs along j stack into a rectangle while they repeat in consecutive rows.
    order = np.lexsort((i, j1, j0))
    i, j0, j1 = i[order], j0[order], j1[order]
    value = values[i, j0]
    first = np.ones(len(i), bool)
    first[1:] = (np.diff(i) != 1) | (np.diff(j0) != 0) | (np.diff(j1) != 0) | (np.diff(value) != 0)
    return np.stack([i[first], i[np.roll(first, -1)] + 1, j0[first], j1[first]], axis=1)
