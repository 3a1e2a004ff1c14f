"""Scalar ops that upstream leaves undefined, and that would crash, are made to fail the call."""

from mlir import ir

from pir.graph.core.structured import fail_unless
from pir.graph.raising.sizes import DIVISIONS
from pir.graph.raising.values import is_constant
from pir.ir import dtypes
from pir.ir.locations import with_place
from pir.ir.scalar import Scalar, constant, create

_TENSOR_POSITIONS = {"tensor.extract": 0, "tensor.insert": 1}  # the indices follow


def guard(operation: ir.Operation) -> None:
    """Code goes on after a failure, so a bad operand also gives way to a harmless one."""
    with ir.InsertionPoint(operation), operation.location:
        if operation.name in _TENSOR_POSITIONS:
            _guard_indices(operation, _TENSOR_POSITIONS[operation.name])
        elif operation.name in DIVISIONS and not isinstance(operation.result.type, ir.ShapedType):
            _guard_divisor(operation)


def _guard_indices(operation: ir.Operation, first: int) -> None:
    source, *index = list(operation.operands)[first:]
    for axis, value in enumerate(index):
        if (
            is_constant(value)
            and 0 <= value.owner.attributes["value"].value < source.type.shape[axis]
        ):
            continue
        size = create("tensor.dim", value.type, [source, constant(axis, dtypes.index).value])
        position = Scalar.of(value)
        is_inside = (position >= 0) & (position < Scalar.of(size))
        fail_unless(is_inside, with_place(operation.location, "an index is out of range"))
        operation.operands[first + 1 + axis] = is_inside.select(position, 0).value


def _guard_divisor(operation: ir.Operation) -> None:
    dividend, divisor = operation.operands
    if is_constant(divisor) and divisor.owner.attributes["value"].value > 0:
        return
    # Only a width is needed here, so this also serves the types that we have no dtype for.
    bits = getattr(divisor.type, "width", dtypes.index.bits)

    def number(value: int) -> Scalar:
        attribute = ir.IntegerAttr.get(divisor.type, value)
        return Scalar(create("arith.constant", divisor.type, value=attribute), dtypes.int64)

    x, y = Scalar(dividend, dtypes.int64), Scalar(divisor, dtypes.int64)
    is_defined = y.differs(number(0))
    if operation.name.endswith("si") and bits <= 64:
        is_defined &= x.differs(number(-(2 ** (bits - 1)))) | y.differs(number(-1))
    message = "an integer is divided by zero, or the quotient overflows"
    fail_unless(is_defined, with_place(operation.location, message))
    operation.operands[1] = is_defined.select(y, number(1 if bits > 1 else -1)).value
