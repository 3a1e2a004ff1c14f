"""What each value of upstream IR has become: a tensor of primitives, or a symbolic size."""

from collections.abc import Sequence
from typing import Any

from mlir import ir

from pir.errors import Error
from pir.graph.core.analysis import Analysis
from pir.graph.core.builder import Builder
from pir.graph.core.ops import cinn
from pir.graph.core.requirements import require_same_shape
from pir.graph.core.tensor import Tensor, known
from pir.ir import dtypes
from pir.ir.dtypes import DType
from pir.ir.scalar import Scalar, create
from pir.ir.types import tensor_type
from pir.symbolic import Expr, Size, Sizes


class Unraisable(Exception):
    """No primitives compute the op exactly. The message completes "because of"."""


def is_tensor(value: ir.Value) -> bool:
    return isinstance(value.type, ir.RankedTensorType)


def dtype_of(type: ir.Type) -> DType:
    """Of a scalar or of a tensor's elements. Primitives hold indices as int64."""
    element = type.element_type if isinstance(type, ir.RankedTensorType) else type
    try:
        dtype = dtypes.as_dtype(element)
    except Error:
        raise Unraisable(f"the type {element}") from None
    return dtypes.int64 if dtype is dtypes.index else dtype


def stored_type(type: ir.Type) -> ir.Type:
    """The type that a value has between primitives."""
    if isinstance(type, ir.RankedTensorType) and isinstance(type.element_type, ir.IndexType):
        return ir.RankedTensorType.get(type.shape, dtypes.int64.type)
    return type


def is_constant(value: ir.Value) -> bool:
    return isinstance(value, ir.OpResult) and value.owner.name == "arith.constant"


def with_shape(x: Tensor, shape: Sequence[Size], what: str) -> Tensor:
    """The same elements, under sizes that the call checks to be equal to its own."""
    if x.shape == tuple(shape):
        return x
    require_same_shape(x.shape, tuple(shape), what)
    return cinn.slice(x, [0] * x.rank, shape, [1] * x.rank)


def filled(element: Tensor, shape: Sequence[Size]) -> Tensor:
    return cinn.broadcast(element, [], shape)


class Values(Analysis):
    """An analysis whose facts also cover ops that have been raised, and are about to be erased."""

    def __init__(self, builder: Builder) -> None:
        super().__init__()
        self.builder = builder
        self.raised: set[ir.Value] = set()
        self.declared: dict[ir.Value, ir.Type] = {}  # where `stored_type` has replaced it

    def tensor(self, value: ir.Value) -> Tensor:
        """With every size that its type states. A scalar is a tensor of rank 0."""
        if not isinstance(value.type, ir.ShapedType):
            return self._scalar(value)
        if not is_tensor(value):
            raise Unraisable(f"an operand of the type {value.type}")
        x = self[value]
        stated = [s if d < 0 else d for d, s in zip(value.type.shape, x.shape, strict=True)]
        return with_shape(x, stated, "a tensor and its type")

    def size(self, value: ir.Value) -> Size:
        """Of an index. One that the host computes is a symbol."""
        return self[value]

    def followed(self, value: ir.Value) -> Size | None:
        """The value of an integer, if there is an expression for it."""
        if is_constant(value) and isinstance(value.type, ir.IntegerType | ir.IndexType):
            return int(value.owner.attributes["value"].value)
        fact = self[value] if isinstance(value.type, ir.IndexType) else self.facts.get(value)
        return fact if isinstance(fact, int | Expr) else None

    def sizes(self, static: Sequence[int], dynamic: Sequence[ir.Value]) -> Sizes:
        """Upstream's way to hold a list: numbers, and an operand for each marker among them."""
        rest, marker = iter(dynamic), ir.ShapedType.get_dynamic_size()
        return tuple(self.size(next(rest)) if each == marker else each for each in static)

    def materialize(self, value: ir.Value) -> ir.Value:
        """What an op that stays must use in place of a raised value."""
        if value not in self.raised:
            return value
        fact: Any
        if is_tensor(value):
            new = self.builder.value(fact := self.tensor(value))
            if new.type != (wanted := stored_type(value.type)):
                new = create("tensor.cast", wanted, [new])
        else:
            size = Scalar.of(self.builder.value(fact := self.facts[value]))
            new = size.astype(dtypes.as_dtype(value.type)).value
        self.facts.setdefault(new, fact)
        return new

    def _scalar(self, value: ir.Value) -> Tensor:
        dtype = dtype_of(value.type)
        if is_constant(value):
            return known(value.owner.attributes["value"].value, dtype)
        size = self.followed(value)
        if isinstance(size, int) or (size is not None and dtype is dtypes.int64):
            return known(size, dtype)
        element = self.materialize(value)
        return Tensor.opaque(create("tensor.from_elements", tensor_type((), dtype.type), [element]))
