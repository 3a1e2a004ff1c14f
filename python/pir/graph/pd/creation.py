"""Ops that make tensors from attributes and sizes."""

import math

import numpy as np

from pir import symbolic
from pir.contract.backends import CPU, GPU
from pir.errors import check
from pir.graph.core.ops import OpDef, cinn, pd
from pir.graph.core.requirements import require_at_least
from pir.graph.core.schema import BACKENDS
from pir.graph.core.tensor import Ints, Number, Tensor, known
from pir.graph.pd.cases import case, f32, f64, i32, i64
from pir.graph.pd.common import choose, filled
from pir.graph.pd.rules import define
from pir.ir import dtypes
from pir.ir.dtypes import DType
from pir.symbolic import Size, Sizes, replaced

_NO_STEP = "the step is 0"


@define(case([2, 3], 1.5), case([], 2**40 + 1, "int64"), case([70, 2], -math.inf))
def full(shape: Ints, value: float, dtype: DType) -> Tensor:
    return filled(shape, value, dtype)


@define(case([3, -1]))
def full_int_array(value: Ints, dtype: DType) -> Tensor:
    return known(np.array(value, np.int64), dtype)


@define(case(f32[2, 3], 1.0), case(f32[5], f32[1].of(-2.5), "int32"))
def full_like(x: Tensor, value: Number, dtype: DType | None) -> Tensor:
    return filled(x.shape, value, dtype or x.dtype)


@define(case(f32[1].fixed, [2, 3]), case(i64[()], i64[2].of(3, 5), "int64"))
def full_with_tensor(value: Tensor, shape: Sizes, dtype: DType) -> Tensor:
    return filled(shape, cinn.reshape(value, ()), dtype)


@define(case(f32[2, 3], 1.0), case(i64[4], f32[1].of(-3)))
def fill(x: Tensor, value: Number) -> Tensor:
    return filled(x.shape, value, x.dtype)


@define(case(f32[2, 5], [3, -1, 4], "float32", 1.0, 1, 1))
def full_batch_size_like(
    input: Tensor, shape: Ints, dtype: DType, value: float, input_dim_idx: int, output_dim_idx: int
) -> Tensor:
    check(input.rank and 0 <= output_dim_idx < len(shape), "needs an axis to copy the size of")
    batch = input.shape[input.axis(input_dim_idx)]
    return filled(replaced(shape, output_dim_idx, batch), value, dtype)


@define(case([2, 3]), case(i64[2].of(3, 5), "int32"))
def empty(shape: Sizes, dtype: DType) -> Tensor:
    return filled(shape, 0, dtype)


@define(case(f32[2, 3]), case(f32[5], "int32"))
def empty_like(x: Tensor, dtype: DType | None) -> Tensor:
    return full_like(x, 0, dtype)


@define(case([2, 2], "float32", [1, 2.5, -3, 4]), case([3], "int64", [1, 2, 3]))
def assign_value(shape: Ints, dtype: DType, values: tuple[float, ...]) -> Tensor:
    fits = min(shape, default=0) >= 0 and math.prod(shape) == len(values)
    check(fits, f"has {len(values)} values for the shape {list(shape)}")
    return known(np.reshape(values, shape), dtype)


def _whole_steps(rounding: OpDef, distance: Tensor, step: Tensor) -> Size:
    (moves,) = (step != 0).astype(dtypes.int64).elements_as_sizes()
    require_at_least(moves, 1, _NO_STEP)
    return rounding(distance / step).astype(dtypes.int64).elements_as_sizes()[0]


@define(
    case(i64[1].of(2), i64[1].of(19), i64[1].of(3), "int64"),
    case(i32[1].of(5), i32[1].of(-4), i32[1].of(-2), "int32"),
    case(f32[1].of(0.5), f32[1].of(4), f32[1].of(0.25), "float32"),
)
def arange(start: Tensor, end: Tensor, step: Tensor, dtype: DType) -> Tensor:
    start, end, step = (cinn.reshape(bound, ()) for bound in (start, end, step))
    if any(bound.dtype.is_float for bound in (start, end, step)):
        low, high, stride = (bound.astype(dtypes.float64) for bound in (start, end, step))
        count = _whole_steps(cinn.ceil, high - low, stride)
    else:
        first, last, by = (
            b.astype(dtypes.int64).elements_as_sizes()[0] for b in (start, end, step)
        )
        require_at_least(symbolic.maximum(by, -by), 1, _NO_STEP)
        count = last - first if by == 1 else -((first - last) // by)
    places = cinn.iota([symbolic.maximum(count, 0)], 0, dtype)
    return places * step.astype(dtype) + start.astype(dtype)


@define(
    case(i64[1].of(2), i64[1].of(20), i64[1].of(3), "int64"),
    case(f32[1].of(4), f32[1].of(0.5), f32[1].of(-0.75), "float32"),
)
def range_v2(start: Tensor, end: Tensor, step: Tensor, dtype: DType) -> Tensor:
    low, high, stride = (cinn.reshape(b, ()).astype(dtypes.float64) for b in (start, end, step))
    last = _whole_steps(cinn.floor, high - low, stride)
    places = cinn.iota([symbolic.maximum(last + 1, 0)], 0, dtypes.float64)
    return (places * stride + low).astype(dtype)


@define(
    case(f32[1].of(2), f32[1].of(40), i32[1].of(19), "float32"),
    case(f64[1].of(0.1), f64[1].of(-7), i32[1].of(1), "float64"),
    case(f32[1].of(9.5), f32[1].of(-3), i32[1].of(8), "int64"),
)
def linspace(start: Tensor, stop: Tensor, number: Tensor, dtype: DType) -> Tensor:
    """The second half counts back from the stop, so that both ends are exact."""
    low, high = (cinn.reshape(b, ()).astype(dtype).astype(dtypes.float64) for b in (start, stop))
    (count,) = cinn.reshape(number, ()).elements_as_sizes()
    step, places = (high - low) / symbolic.maximum(count - 1, 1), cinn.iota([count], 0, low.dtype)
    is_early = places < symbolic.maximum(count // 2, 1)
    return choose(is_early, low + step * places, high - step * (count - 1 - places)).astype(dtype)


@define(case(f32[1].of(-1), f32[1].of(2), i32[1].of(9), f32[1].of(3), "float32"))
def logspace(start: Tensor, stop: Tensor, num: Tensor, base: Tensor, dtype: DType) -> Tensor:
    exponents = linspace(start, stop, num, dtypes.float64)
    return cinn.pow(cinn.reshape(base, ()).astype(dtypes.float64), exponents).astype(dtype)


@define(case(i64[2, 3].within(0, 9), 7, "float32"), case(i32[4].of(3, 0, 5, 1), -1, "bool"))
def sequence_mask(x: Tensor, max_len: Size, out_dtype: DType) -> Tensor:
    if not symbolic.is_nonnegative(max_len):
        given, longest = known(max_len, dtypes.int64), pd.max(x).astype(dtypes.int64)
        (max_len,) = choose(given < 0, longest, given).elements_as_sizes()
    return (cinn.iota([max_len], 0, x.dtype) < pd.unsqueeze(x, [-1])).astype(out_dtype)


@define(case(f32[2, 3]))
@define(case(f32[2, 3]), name="share_data", vjp=lambda: None)
def assign(x: Tensor) -> Tensor:
    return x


@define(case(f32[2, 3], 0))
def memcpy(x: Tensor, dst_place_type: int) -> Tensor:
    return x if x.data is not None else cinn.copy(x, destination(dst_place_type))


def destination(place_type: int) -> str:
    """The backend for a `dst_place_type`. Type 2 is pinned memory, which is the CPU's."""
    return GPU if place_type == BACKENDS.index(GPU) else CPU


@define(case(f32[2, 3]))
def shape64(input: Tensor) -> Tensor:
    return known(np.array(input.shape, object), dtypes.int64)


@define(case(f32[2, 3]))
def shape(input: Tensor) -> Tensor:
    return shape64(input).astype(dtypes.int32)


@define(case(f32[2, 3]), case(f32[()]))
def numel(x: Tensor) -> Tensor:
    return known(x.size, dtypes.int64)
