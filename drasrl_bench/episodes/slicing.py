"""Working through a large array a few rows at a time, so that it is never held twice."""

import math
from collections.abc import Iterator

import numpy as np

SLICE_VALUES = 2**16


def slices(array: np.ndarray) -> Iterator[slice]:
    """Runs of rows so short that temporary copies of one cost no memory to speak of."""
    rows = max(1, SLICE_VALUES // max(1, math.prod(array.shape[1:])))
    return (slice(start, start + rows) for start in range(0, len(array), rows))


def keep_rows(array: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """`array[kept]`, written over the array's own first rows."""
    if kept.all():
        return array
    end = 0
    for rows in slices(array):
        part = array[rows][kept[rows]]
        array[end : (end := end + len(part))] = part
    return array[:end]
