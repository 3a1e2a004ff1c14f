"""Running sums, products and extremes."""

import math

from pir.graph.cinn.monoids import MONOIDS
from pir.graph.core.ops import cinn, pd
from pir.graph.core.tensor import Tensor, as_tensor
from pir.graph.pd.cases import case, f32, f64, i32, i64
from pir.graph.pd.common import flat
from pir.graph.pd.common_indexing import shifted
from pir.graph.pd.rules import define
from pir.ir.dtypes import DType


def _scan(
    x: Tensor, axis: int, kind: str, exclusive: bool = False, reverse: bool = False
) -> Tensor:
    axis, line = x.axis(axis), x if x.rank else flat(x)
    flipped = [axis] * reverse
    totals = cinn.scan(pd.flip(line, flipped), axis, kind)
    if exclusive:
        totals = shifted(totals, axis, MONOIDS[kind].identity(x.dtype))
    return cinn.reshape(pd.flip(totals, flipped), x.shape)


_FORMS = [
    case(f32[3, 5, 19], 1),
    case(f64[3, 19], -1, exclusive=True, reverse=True),
    case(f32[4, 3], 0, reverse=True),
    case(f32[()], 0),
]


@define(*_FORMS, case(i64[3, 4], -1, True, True), case(i32[9], 0), case(f32[0, 3], 0))
def cumsum(x: Tensor, axis: int, flatten: bool, exclusive: bool, reverse: bool) -> Tensor:
    return _scan(flat(x) if flatten else x, 0 if flatten else axis, "sum", exclusive, reverse)


@define(*_FORMS, case(i64[3, 4], 1, True))
def cumprod(x: Tensor, dim: int, exclusive: bool, reverse: bool) -> Tensor:
    return _scan(x, dim, "prod", exclusive, reverse)


@define(*_FORMS, case(f32[2, 3].of(-math.inf, -200, 90, 100, 3, 100), -1, True))
def logcumsumexp(x: Tensor, axis: int, flatten: bool, exclusive: bool, reverse: bool) -> Tensor:
    return _scan(flat(x) if flatten else x, 0 if flatten else axis, "logsumexp", exclusive, reverse)


def _running_extreme(x: Tensor, axis: int, dtype: DType, kind: str) -> list[Tensor]:
    line = x if x.rank else flat(x)
    extremes, places = _scan(line, axis, kind), cinn.iota(line.shape, x.axis(axis), dtype)
    holds = pd.equal(line, extremes) | pd.not_equal(line, line)
    positions = _scan(pd.where(holds, places, as_tensor(0, dtype)), axis, "max")
    return [cinn.reshape(each, x.shape) for each in (extremes, positions)]


_EXTREMES = [
    case(f32[3, 19]),
    case(i32[19, 3], 0, "int32"),
    case(f32[5].of(1, math.nan, 3, math.nan, -1)),
]


@define(*_EXTREMES)
def cummax(x: Tensor, axis: int, dtype: DType) -> list[Tensor]:
    return _running_extreme(x, axis, dtype, "max")


@define(*_EXTREMES)
def cummin(x: Tensor, axis: int, dtype: DType) -> list[Tensor]:
    return _running_extreme(x, axis, dtype, "min")
