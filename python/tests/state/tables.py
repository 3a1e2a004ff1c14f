"""Small tables of whole numbers, whose sums are exact, and writing a row of one."""

import numpy as np

import pir
from pir import ops

ROWS, WIDTH = 40, 3
TABLE, POSITION = pir.Input(["rows", WIDTH]), pir.Input([], "int64")


def table(seed=0, rows=ROWS):
    return np.random.default_rng(seed).integers(-9, 9, (rows, WIDTH)).astype(np.float32)


def with_row(x, position, row):
    """A copy of a tensor or an array, with one row replaced."""
    if isinstance(x, np.ndarray):
        x = x.copy()
        x[position] = row
        return x
    start = position.reshape(1)
    return ops.set_value_with_tensor(x, row, start, start + 1, [1], [0], [0], [])
