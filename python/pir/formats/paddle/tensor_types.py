"""The tensor types of a file: their limits, and converting them to and from ours."""

import math
from collections.abc import Sequence

from mlir import ir

from pir.errors import Error
from pir.formats.paddle.graph import TensorType, Type
from pir.graph.core.tensor import Tensor
from pir.ir import dtypes

MAX_RANK = 32
MAX_ELEMENTS = 2**48

_DTYPES = {dtype.name: dtype for dtype in dtypes.ALL}


def check_limits(shape: Sequence[int]) -> None:
    if len(shape) > MAX_RANK:
        raise Error(f"a tensor has rank {len(shape)}; the limit is {MAX_RANK}")
    if math.prod(max(size, 1) for size in shape) > MAX_ELEMENTS:
        raise Error(f"the shape {list(shape)} is too large")


def dtype_named(name: str) -> dtypes.DType:
    if name not in _DTYPES:
        raise Error(f"the dtype {name} is not supported")
    return _DTYPES[name]


def type_of(x: Tensor) -> TensorType:
    return TensorType(x.dtype.name, tuple(s if isinstance(s, int) else -1 for s in x.shape))


def mlir_type(type: Type) -> ir.RankedTensorType:
    if not isinstance(type, TensorType):
        raise Error("must be a dense tensor")
    dynamic = ir.ShapedType.get_dynamic_size()
    shape = [size if size >= 0 else dynamic for size in type.shape]
    return ir.RankedTensorType.get(shape, dtype_named(type.dtype).type)


def join(first: TensorType, second: TensorType, what: str) -> TensorType:
    """The type that fits both."""
    if (first.dtype, len(first.shape)) != (second.dtype, len(second.shape)):
        raise Error(f"{what} must have one dtype and rank, but are {first} and {second}")
    sizes = zip(first.shape, second.shape, strict=True)
    return TensorType(first.dtype, tuple(a if a == b else -1 for a, b in sizes))
