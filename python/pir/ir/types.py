"""Tensor types with symbolic sizes."""

from collections.abc import Sequence
from dataclasses import dataclass

from mlir import ir

from pir.errors import Error
from pir.ir import dtypes
from pir.ir.dtypes import DType
from pir.ir.memo import per_context
from pir.symbolic import Size, Sizes, product


@dataclass(frozen=True)
class TensorSpec:
    """What a type says of a tensor, with an expression for each `?`."""

    shape: Sizes
    dtype: DType

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Size:
        return product(self.shape)

    @property
    def signless_type(self) -> ir.RankedTensorType:
        return tensor_type(self.shape, self.dtype.signless_type)


def tensor_type(shape: Sequence[Size | str | None], element: ir.Type) -> ir.RankedTensorType:
    """Each size that is no number becomes `?`."""
    return _tensor_type(tuple(shape), element)


@per_context
def _tensor_type(shape: tuple[Size | str | None, ...], element: ir.Type) -> ir.RankedTensorType:
    if any(isinstance(size, int) and not dtypes.int64.holds(size) for size in shape):
        raise Error(f"the shape {list(shape)} does not fit in 64 bits")
    dynamic = ir.ShapedType.get_dynamic_size()
    return ir.RankedTensorType.get([s if isinstance(s, int) else dynamic for s in shape], element)
