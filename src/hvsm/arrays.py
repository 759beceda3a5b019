"""Names for the NumPy types that cross module borders, and helpers for ragged arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Keys = NDArray[np.uint64]
Integers = NDArray[np.int64]
Floats = NDArray[np.float64]
# Casts for kernels, in which NumPy's integers and Python's are the same thing.
int64: Any = np.int64
uint64: Any = np.uint64


def bounds_of(lengths: Sequence[int] | Array) -> Integers:
    """Offsets such that row i of a ragged array spans bounds[i]:bounds[i + 1]."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=bounds[1:])
    return bounds


def select_rows(bounds: Integers, rows: Integers) -> tuple[Integers, Integers]:
    """The bounds of the chosen rows laid end to end, and where their entries are now."""
    lengths = bounds[rows + 1] - bounds[rows]
    selected = bounds_of(lengths)
    return selected, np.repeat(bounds[rows] - selected[:-1], lengths) + np.arange(selected[-1])


def row_of_entries(bounds: Integers) -> Integers:
    return np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
