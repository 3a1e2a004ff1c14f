"""Multiplies a tile of vectors by Winograd's matrices, in few instructions.

The nodes of the interpolation come with both signs. So a matrix has pairs of rows, or of columns,
that differ only in the signs of their odd entries, and each pair shares its work.
"""

from collections.abc import Callable, Sequence

import numpy as np

from pir.ir.scalar import Scalar
from pir.kernel.core.code import Code


def transform(
    code: Code,
    matrices: Sequence[np.ndarray],
    load: Callable[[int, int], Scalar],
    store: Callable[[int, int, Scalar], None],
) -> None:
    """left @ tile @ right.T"""
    left, right = matrices
    height, width = left.shape[1], right.shape[1]
    columns = [_multiply(code, left, [load(i, j) for i in range(height)]) for j in range(width)]
    for i, row in enumerate(zip(*columns, strict=True)):
        for j, value in enumerate(_multiply(code, right, row)):
            store(i, j, value)


def _multiply(code: Code, matrix: np.ndarray, values: Sequence[Scalar]) -> list[Scalar]:
    matrix, values = matrix.copy(), list(values)
    for j in range(1, len(values) - 1, 2):
        even, odd = _by_parity(matrix[:, j])
        if np.array_equal(even - odd, matrix[:, j + 1]):
            values[j : j + 2] = values[j] + values[j + 1], values[j] - values[j + 1]
            matrix[:, j], matrix[:, j + 1] = even, odd
    results: list[Scalar] = []
    while len(results) < len(matrix):
        row, *later = matrix[len(results) :]
        even, odd = _by_parity(row)
        if later and even.any() and odd.any() and np.allclose(even - odd, later[0]):
            of_even, of_odd = _dot(code, even, values), _dot(code, odd, values)
            results += [of_even + of_odd, of_even - of_odd]
        else:
            results.append(_dot(code, row, values))
    return results


def _by_parity(line: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The entries at even positions, and those at odd ones, each with zeros between."""
    odd = line * (np.arange(len(line)) % 2)
    return line - odd, odd


def _dot(code: Code, weights: np.ndarray, values: Sequence[Scalar]) -> Scalar:
    """Weights of 0 cost nothing, and those of 1 no multiplication."""
    terms = [(weight, value) for weight, value in zip(weights, values, strict=True) if weight]
    (weight, total), *others = sorted(terms, key=lambda term: term[0] != 1)
    if weight != 1:
        total *= code.constant(weight, total.dtype, total.lanes)
    for weight, value in others:
        if weight == 1:
            total += value
        else:
            factor = code.constant(weight, value.dtype, value.lanes)
            total = value.apply("llvm.intr.fmuladd", factor, total)
    return total
