"""Weights in the form that Winograd's inner product needs, and the view that gives them back.

It adds weights to activations, which loses the smaller of the two unless they are alike in size. So
each step of the depth and each column gives up a power of two, and the weights left are about 1.
"""

import math

import numpy as np
from mlir import ir

from pir.contract.pairing import MARK, TRIPLE
from pir.errors import check
from pir.graph.cinn.panels import in_panels
from pir.graph.cinn.shorthands import narrow, where
from pir.graph.cinn.views import View
from pir.graph.core import structured
from pir.graph.core.ops import cinn, pd
from pir.graph.core.tensor import Tensor, known
from pir.ir.dtypes import float32
from pir.ir.indices import loops

_LEAST_SCALE = 2.0**-126
_NEGLIGIBLE = 2.0**-24  # of a weight, beside its neighbours
_DEAD = 2.0**-40  # of a scale, beside the largest


def in_pairs(weights: Tensor, width: int) -> Tensor:
    """The same elements, read from paired form in panels of so many columns."""
    depth, columns = math.prod(weights.static_shape[:-1]), weights.shape[-1]
    matrix = cinn.reshape(weights, (depth, columns))
    of_depth, of_columns = _scales(cinn.abs(matrix))
    signed = of_depth * known(_signs(depth), float32)
    levels = matrix * _inverse(signed) * _inverse(of_columns)
    first, second = (narrow(levels, 0, start, depth // TRIPLE, TRIPLE) for start in (0, 1))
    sums = cinn.reduce_sum(first * second, [0], True)
    corrections = where(_is_dense(levels, of_depth, of_columns), -sums, math.nan)
    return cinn.paired_weights(
        in_panels(cinn.reshape(levels, weights.shape), width),
        cinn.reshape(signed, weights.shape[:-1]),
        *(cinn.reshape(each, [columns]) for each in (of_columns, corrections)),
    )


def _scales(magnitudes: Tensor) -> tuple[Tensor, Tensor]:
    """Powers of two that bring the mean of every row and column near 1, by Sinkhorn's iteration."""
    depth, columns = magnitudes.shape
    of_columns = cinn.broadcast(known(1, float32), [], (1, columns))
    for _ in range(2):
        of_depth = _power_of_two(cinn.matmul(magnitudes, _inverse(of_columns).mT) / columns)
        of_columns = _power_of_two(cinn.matmul(_inverse(of_depth).mT, magnitudes) / depth)
    return of_depth, of_columns


def _power_of_two(mean: Tensor) -> Tensor:
    """The nearest one. It is 0 for 0, and 1 for a mean that is not finite."""
    exponent = cinn.round(cinn.log(mean) / math.log(2))
    power = cinn.maximum(cinn.pow(known(2, float32), exponent), known(_LEAST_SCALE, float32))
    return where(mean == 0, 0, where(power < 1 / _LEAST_SCALE, power, 1))


def _inverse(scales: Tensor) -> Tensor:
    return where(scales == 0, 0, 1 / scales)


def _signs(depth: int) -> np.ndarray:
    """Negates every other pair's product, so that those of positive inputs do not pile up."""
    step = np.arange(depth)[:, None]
    return np.where(step % (2 * TRIPLE) == 0, -1, 1)


def _is_dense(levels: Tensor, of_depth: Tensor, of_columns: Tensor) -> Tensor:
    """For each column, whether no weight keeps an input out of it, which pairs would let in."""
    counted = cinn.abs(levels) + _is_dead(of_depth).astype(float32)
    return (cinn.reduce_min(counted, [0], True) > _NEGLIGIBLE) | _is_dead(of_columns)


def _is_dead(scales: Tensor) -> Tensor:
    """Training lets the weights of unused channels decay, until some of them round to zero."""
    return scales <= cinn.reduce_max(scales, [0, 1]) * _DEAD


class PairedWeights(View):
    keeps_symbols = False

    def infer(
        self, x: Tensor, depth_scales: Tensor, column_scales: Tensor, corrections: Tensor
    ) -> Tensor:
        is_float32 = all(t.dtype is float32 for t in (x, depth_scales, column_scales, corrections))
        check(is_float32 and x.is_static, "needs static operands of float32")
        check(x.rank > 1, "needs a depth and columns")
        check(depth_scales.shape == x.shape[:-1], "needs a scale for each step of the depth")
        is_by_column = column_scales.shape == corrections.shape == x.shape[-1:]
        check(is_by_column, "needs a scale and a correction for each column")
        return Tensor(x.shape, x.dtype)

    def lower(
        self,
        out: Tensor,
        x: Tensor,
        depth_scales: Tensor,
        column_scales: Tensor,
        corrections: Tensor,
    ) -> ir.Value:
        index = loops(out.rank)
        weights = structured.generate(
            out,
            lambda level, of_depth, of_column, _: level * of_depth * of_column,
            (x, index),
            (depth_scales, index[:-1]),
            (column_scales, index[-1:]),
            (corrections, index[-1:]),
        )
        weights.owner.attributes[MARK] = ir.UnitAttr.get()
        return weights

    def to_pd(self, x: Tensor, depth_scales: Tensor, column_scales: Tensor) -> Tensor:
        return x * pd.unsqueeze(depth_scales, [-1]) * column_scales
