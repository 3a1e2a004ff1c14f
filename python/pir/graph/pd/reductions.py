"""Reductions over axes."""

import math

from pir.errors import check
from pir.graph.cinn.shorthands import summed_to
from pir.graph.core.ops import OpDef, cinn, pd
from pir.graph.core.requirements import require
from pir.graph.core.tensor import Ints, Tensor, as_tensor
from pir.graph.pd.cases import b8, case, f16, f32, f64, i32, i64
from pir.graph.pd.common import choose, normalized_axes, reduced_shape, widened
from pir.graph.pd.rules import define, define_widened
from pir.ir import dtypes
from pir.ir.dtypes import DType
from pir.symbolic import Size, product

_AXES = [case(f32[3, 4, 37], [-1]), case(f32[3, 4, 19], [2, 0], keepdim=True), case(f64[5, 9], [0])]
_WHOLE = [case(f32[3, 19], []), case(f32[()], [-1])]


def _reduce(primitive: OpDef, x: Tensor, axis: Ints, keepdim: bool) -> Tensor:
    axes = normalized_axes(x, axis)
    kept = primitive(widened(x), axes, True).astype(x.dtype) if axes else x
    return kept if keepdim else cinn.reshape(kept, reduced_shape(x, axes, keepdim))


@define(*_AXES, *_WHOLE, case(b8[3, 9], [1]), case(i32[9], [], "float32"), case(f16[3, 9], [1]))
def sum_(x: Tensor, axis: Ints, dtype: DType | None, keepdim: bool) -> Tensor:
    default = dtypes.int64 if x.dtype in (dtypes.bool_, dtypes.int32) else x.dtype
    primitive = cinn.reduce_max if dtype is dtypes.bool_ else cinn.reduce_sum
    return _reduce(primitive, x.astype(dtype or default), axis, keepdim)


@define(*_AXES, *_WHOLE)
def mean(x: Tensor, axis: Ints, keepdim: bool) -> Tensor:
    if x.dtype is dtypes.bool_:
        return any_(x, axis, keepdim)
    total = sum_(widened(x), axis, None, keepdim)
    return pd.divide(total, as_tensor(_count(x, axis), total.dtype)).astype(x.dtype)


def _count(x: Tensor, axis: Ints) -> Size:
    return product(x.shape[position] for position in normalized_axes(x, axis))


@define(case(f32[3, 19]))
def mean_all(x: Tensor) -> Tensor:
    return mean(x, (), False)


@define(*_AXES, case(f32[2, 2].of(1, math.nan, 2, 3), [0]))
def nansum(x: Tensor, axis: Ints, dtype: DType | None, keepdim: bool) -> Tensor:
    return sum_(choose(pd.isnan(x), 0, x), axis, dtype, keepdim)


@define_widened(*_AXES, case(f32[3, 19].within(-200, 200), [0, 1], reduce_all=True))
def logsumexp(x: Tensor, axis: Ints, keepdim: bool, reduce_all: bool) -> Tensor:
    axis = () if reduce_all else axis
    largest = max_(x, axis, True)
    shift = choose(pd.isfinite(largest), largest, 0)
    total = sum_(cinn.exp(x - shift), axis, None, keepdim)
    return cinn.log(total) + cinn.reshape(shift, total.shape)


_SPREADS = [*_AXES, case(f32[3, 9], [], False, False, 0.0), case(f32[3, 9], [1], correction=2.5)]


@define_widened(*_SPREADS)
def var(x: Tensor, axis: Ints, keepdim: bool, correction: float) -> Tensor:
    squares = sum_(pd.square(x - mean(x, axis, True)), axis, None, keepdim)
    return squares / pd.relu(as_tensor(_count(x, axis), x.dtype) - correction)


@define_widened(*_SPREADS)
def std(x: Tensor, axis: Ints, keepdim: bool, correction: float) -> Tensor:
    return cinn.sqrt(var(x, axis, keepdim, correction))


@define_widened(*_AXES)
def variance(x: Tensor, axis: Ints, keepdim: bool) -> Tensor:
    return var(x, axis, keepdim, 0)


@define(*_AXES, *_WHOLE, case(i32[3, 9], [1]))
@define(*_AXES, *_WHOLE, name="amax")
def max_(x: Tensor, axis: Ints, keepdim: bool) -> Tensor:
    return _reduce(cinn.reduce_max, x, axis, keepdim)


@define(*_AXES, *_WHOLE, case(i32[3, 9], [1]))
@define(*_AXES, *_WHOLE, name="amin")
def min_(x: Tensor, axis: Ints, keepdim: bool) -> Tensor:
    return _reduce(cinn.reduce_min, x, axis, keepdim)


@define(*_AXES, *_WHOLE, case(f32[3, 4], [1], reduce_all=True))
def prod(x: Tensor, axis: Ints, keepdim: bool, reduce_all: bool) -> Tensor:
    return _reduce(cinn.reduce_prod, x, () if reduce_all else axis, keepdim)


@define(case(b8[19, 2], [1]), case(i32[3, 2], [], True))
def all_(x: Tensor, axis: Ints, keepdim: bool) -> Tensor:
    return min_(x.astype(dtypes.bool_), axis, keepdim)


@define(case(b8[2, 19], [0]), case(i32[3, 2], [], True))
def any_(x: Tensor, axis: Ints, keepdim: bool) -> Tensor:
    return max_(x.astype(dtypes.bool_), axis, keepdim)


@define_widened(
    case(f32[2, 3, 19], f32[3, 1]), case(f32[4, 5], f32[4, 5]), case(i64[3, 4], i64[()])
)
def reduce_as(x: Tensor, target: Tensor) -> Tensor:
    check(target.rank <= x.rank, f"cannot reduce {x} to rank {target.rank}")
    sizes = dict(enumerate(target.shape, x.rank - target.rank))
    for axis, size in sizes.items():
        require("broadcasts_to", size, x.shape[axis], "cannot reduce a size of {1} to {0}")
    return summed_to(x if x.dtype.is_float else x.astype(dtypes.int64), sizes)
