"""Upstream's integer arithmetic as symbolic sizes, where the two agree for every input."""

import operator
from collections.abc import Callable, Sequence

from mlir import ir

from pir import symbolic
from pir.graph.core.tensor import Dimension
from pir.ir import dtypes
from pir.ir.affine import apply_map
from pir.ir.scalar import INTEGER_PREDICATES
from pir.symbolic import Size, is_nonnegative, maximum, symbols_of

Rule = Callable[[Size, Size], Size]


def _truncating_divide(x: Size, y: Size) -> Size:
    return maximum(x, 0) // y - maximum(-x, 0) // y


_SIGNED: dict[str, Rule] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.maxsi": symbolic.maximum,
    "arith.minsi": symbolic.minimum,
    "arith.floordivsi": symbolic.floordiv,
    "arith.ceildivsi": symbolic.ceildiv,
    "arith.divsi": _truncating_divide,
    "arith.remsi": lambda x, y: x - _truncating_divide(x, y) * y,
}
_UNSIGNED: dict[str, Rule] = {  # these hold only if neither operand is negative
    "arith.maxui": symbolic.maximum,
    "arith.minui": symbolic.minimum,
    "arith.divui": symbolic.floordiv,
    "arith.ceildivui": symbolic.ceildiv,
    "arith.remui": operator.mod,
}
ON_INDICES = {*_SIGNED, *_UNSIGNED}
DIVISIONS = {name for name in ON_INDICES if "div" in name or "rem" in name}

_AFFINE_OPS: dict[str, Callable[..., Size]] = {
    "affine.apply": lambda only: only,
    "affine.min": symbolic.minimum,
    "affine.max": symbolic.maximum,
}


def follow(operation: ir.Operation, operands: Sequence[Size | None]) -> Size | None:
    """The result of an op on scalars, given its operands, or None if it has no expression."""
    if operation.name == "arith.select" and isinstance(operands[0], int):
        return operands[1 if operands[0] else 2]
    sizes = [each for each in operands if each is not None]
    if len(sizes) < len(operands):
        return None
    if operation.name in _AFFINE_OPS:
        return _AFFINE_OPS[operation.name](*apply_map(operation.attributes["map"].value, sizes))
    if not sizes or _bits(operation.operands[0].type) not in (32, 64):
        return None
    if operation.name in ("arith.index_cast", "arith.extsi", "arith.trunci"):
        return _converted(sizes[0], _bits(operation.result.type))
    if operation.name == "arith.cmpi":
        return _compared(INTEGER_PREDICATES[operation.attributes["predicate"].value], *sizes)
    rules = _SIGNED | _UNSIGNED if all(map(is_nonnegative, sizes)) else _SIGNED
    if operation.name not in rules or not _cannot_wrap(operation.result.type, sizes):
        return None
    if operation.name in DIVISIONS and not symbolic.at_most(1, sizes[1]):
        return None
    result = rules[operation.name](*sizes)
    return result if all(dtypes.int64.holds(c) for _, c in symbolic.terms_of(result)) else None


def _bits(type: ir.Type) -> int:
    if isinstance(type, ir.IntegerType):
        return type.width
    return dtypes.index.bits if isinstance(type, ir.IndexType) else 0


def _cannot_wrap(type: ir.Type, operands: Sequence[Size]) -> bool:
    """Indices and sizes are taken to fit in 64 bits. Data may wrap on purpose, as in a hash."""
    origins = (symbol.origin for symbol in symbols_of(*operands))
    are_sizes = all(isinstance(origin, Dimension) for origin in origins)
    return isinstance(type, ir.IndexType) or (_bits(type) == 64 and are_sizes)


def _converted(size: Size, bits: int) -> Size | None:
    if bits != 32:
        return size if bits == 64 else None
    if isinstance(size, int):
        return size if dtypes.int32.holds(size) else None
    # The runtime accepts no axis whose size needs more bits.
    return size if isinstance(getattr(size.atom, "origin", None), Dimension) else None


def _compared(predicate: str, x: Size, y: Size) -> int | None:
    """1 or 0, if the answer is the same for every input."""
    if predicate.startswith("u") and not (is_nonnegative(x) and is_nonnegative(y)):
        return None
    relation = predicate[-2:]
    if relation in ("eq", "ne"):
        is_decided = x == y or symbolic.differ(x, y)
        return int((x == y) == (relation == "eq")) if is_decided else None
    small, large = (x, y) if relation[0] == "l" else (y, x)
    small += relation[1] == "t"
    return (
        1 if symbolic.at_most(small, large) else 0 if symbolic.at_most(large + 1, small) else None
    )
