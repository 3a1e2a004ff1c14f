"""Reads the scalar ops of a kernel: indices as symbolic sizes, and all others as terms."""

import itertools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from mlir import ir
from mlir.dialects import arith

from pir import symbolic
from pir.ir import attributes, dtypes
from pir.ir.affine import apply_map
from pir.kernel.core import graph
from pir.kernel.core.graph import Node, Term, Unschedulable
from pir.symbolic import Size, Sizes, Symbol

_ON_SIZES: dict[str, Callable[[Size, Size], Size]] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.divui": symbolic.floordiv,
    "arith.remui": operator.mod,
    "arith.floordivsi": symbolic.floordiv,
    "arith.minsi": symbolic.minimum,
    "arith.maxsi": symbolic.maximum,
}
_INTEGER_DIVISIONS = ("divsi", "divui", "remsi", "remui", "floordivsi", "ceildivsi", "ceildivui")


class Scalars:
    """Reads the values of one body. `accesses` gathers the elements that they are made of."""

    def __init__(
        self,
        known: Mapping[ir.Value, Any],
        serial: "itertools.count[int]",
        loops: Sizes = (),
        arguments: Mapping[ir.Value, tuple[Node, Sizes] | ir.Value] | None = None,
    ) -> None:
        """`known` has the kernel's tensors and sizes, and `arguments` what the body's stand for."""
        self._known, self._serial, self._loops = known, serial, loops
        self._arguments = arguments or {}
        self._terms: dict[ir.Value, Term] = {}
        self.accesses: list[tuple[Node, Sizes]] = []
        self.loops_used: set[Symbol] = set()

    def size(self, value: ir.Value) -> Size:
        if value in self._known:
            return self._known[value]
        op = _producer(value)
        if (name := op.name) in _ON_SIZES:
            return _ON_SIZES[name](*map(self.size, op.operands))
        match name:
            case "arith.constant":
                return op.attributes["value"].value
            case "linalg.index":
                return self._uses(self._loops[op.attributes["dim"].value])[0]
            case "tensor.dim" if isinstance(axis := self.size(op.operands[1]), int):
                return self._known[op.operands[0]].shape[axis]
            case "affine.apply":
                return apply_map(op.attributes["map"].value, [*map(self.size, op.operands)])[0]
            case "arith.index_cast" if self._loops:  # no loop's extent can wait for data
                return Symbol(f"data{next(self._serial)}", origin=self.term(op.operands[0])).expr
        raise Unschedulable(f"an index from {name}")

    def mixed(self, static: Sequence[int], dynamic: Sequence[ir.Value]) -> Sizes:
        """A list of which some sizes are attributes, and the others operands."""
        rest = iter(dynamic)
        marker = ir.ShapedType.get_dynamic_size()
        return tuple(self.size(next(rest)) if size == marker else size for size in static)

    def term(self, value: ir.Value) -> Term:
        if value not in self._terms:
            self._terms[value] = self._read_term(value)
        return self._terms[value]

    def _read_term(self, value: ir.Value) -> Term:
        if (source := self._arguments.get(value)) is not None:
            return self._read(*source) if isinstance(source, tuple) else self.term(source)
        if (dtype := dtype_of(value.type)) is dtypes.index:
            return Term("size", dtypes.int64, (), self.size(value))
        op = _producer(value)
        match name := op.name:
            case "arith.constant":
                return graph.number(op.attributes["value"].value, dtype)
            case "arith.index_cast":
                size = self.term(op.operands[0])
                return size if dtype is dtypes.int64 else Term("arith.trunci", dtype, (size,))
            case "tensor.extract":
                source, *index = op.operands
                return self._read(self._known[source], tuple(map(self.size, index)))
        if not name.startswith(("arith.", "math.")) or len(op.results) > 1 or "index" in name:
            raise Unschedulable(name)
        operands = tuple(map(self.term, op.operands))
        if name.removeprefix("arith.") in _INTEGER_DIVISIONS and operands[1].name != "number":
            operands = operands[0], _nonzero(operands[1])
        return Term(name, dtype, operands, dict(op.attributes.items()))

    def _read(self, node: Node, index: Sizes) -> Term:
        self.accesses.append((node, self._uses(*index)))
        return Term("read", node.dtype, (), len(self.accesses) - 1)

    def _uses(self, *index: Size) -> Sizes:
        self.loops_used |= symbolic.symbols_of(*index)
        return index


def _nonzero(divisor: Term) -> Term:
    """The unused lanes of a vector hold zeros, and dividing by those would trap."""
    zero, one = (graph.number(value, divisor.dtype) for value in (0, 1))
    equal = {"predicate": attributes.integer(arith.CmpIPredicate.eq)}
    is_zero = Term("arith.cmpi", dtypes.bool_, (divisor, zero), equal)
    return Term("arith.select", divisor.dtype, (is_zero, one, divisor), {})


def dtype_of(type: ir.Type) -> dtypes.DType:
    if (dtype := dtypes.find(type)) is None or dtype.is_complex:
        raise Unschedulable(f"values of the type {type}")
    return dtype


def _producer(value: ir.Value) -> ir.Operation:
    if isinstance(value, ir.BlockArgument):
        raise Unschedulable("a reduction whose accumulator is used other than by its combining op")
    return value.owner.operation
