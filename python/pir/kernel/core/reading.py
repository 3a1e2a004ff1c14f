"""Reads a kernel's linalg into the scheduler's graph."""

import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from mlir import ir

from pir import symbolic
from pir.contract import signature as kernel_signature
from pir.contract import winograd
from pir.contract.limits import MAX_DEPTH
from pir.ir import attributes, dtypes, functions
from pir.kernel.core import graph
from pir.kernel.core.graph import Kernel, Map, Node, Reduce, Term, Unschedulable
from pir.symbolic import Expr, Size, Sizes, Symbol

_MAX_DEPTH = MAX_DEPTH + 8  # a constant or a packed weight takes a few more nodes
_ON_SIZES: dict[str, Callable[[Size, Size], Size]] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.divui": symbolic.floordiv,
    "arith.floordivsi": symbolic.floordiv,
    "arith.minsi": symbolic.minimum,
    "arith.maxsi": symbolic.maximum,
}
_ON_AFFINE = (
    (ir.AffineAddExpr, operator.add),
    (ir.AffineMulExpr, operator.mul),
    (ir.AffineFloorDivExpr, symbolic.floordiv),
    (ir.AffineModExpr, operator.mod),
)
_COMBINERS = {
    *("addf", "addi", "mulf", "muli", "maximumf", "minimumf"),
    *("maxsi", "minsi", "maxui", "minui", "ori"),
}


def read_sizes(function: ir.Operation) -> tuple[Sizes, Sizes]:
    """A symbol for each size argument, and what each comes to unless it broadcasts."""
    arguments = kernel_signature.size_arguments(function)
    sizes = tuple(symbolic.placeholder(i, None if a.signed else 0) for i, a in enumerate(arguments))
    specialized = (
        sizes[i if a.likely_equal is None else a.likely_equal] for i, a in enumerate(arguments)
    )
    return sizes, tuple(specialized)


def disagreement(sizes: Sizes, specialized: Sizes) -> Size:
    """0 if the sizes are the specialised ones, and otherwise positive."""
    return sum(symbolic.maximum(a - b, b - a) for a, b in zip(sizes, specialized, strict=True))


def read_kernel(function: ir.Operation, sizes: Sizes) -> Kernel:
    entry, reader = functions.body(function), _Reader()
    tensors = kernel_signature.tensors(function, "arg", sizes)
    inputs = [graph.Input(x.shape, x.dtype, position) for position, x in enumerate(tensors)]
    reader.known.update(zip(entry.arguments, [*inputs, *sizes], strict=True))
    for view in entry.operations:  # in order, to keep the recursion shallow
        if not view.results and view.operation.name != "func.return":
            raise Unschedulable(view.operation.name)
        for result in view.results:
            node = reader.node(result) if isinstance(result.type, ir.RankedTensorType) else None
            if isinstance(node, Node) and node.depth > _MAX_DEPTH:
                raise Unschedulable(f"a chain of more than {_MAX_DEPTH} ops")
    outputs = [reader.node(value) for value in functions.terminator(entry).operands]
    # Each output gets a node of its own, which is in memory once it has been stored.
    return Kernel(inputs, [graph.view_of(node) for node in outputs])


class _Reader:
    """An op such as `tensor.pad` has a method such as `tensor_pad`, which gives its node."""

    def __init__(self) -> None:
        self.known: dict[ir.Value, Any] = {}  # a `Node`, a `Size`, `Sizes` or a `Term`
        self.serial = itertools.count()
        self.loops: Sizes = ()  # of the body being read
        self.accesses: list[tuple[Node, Sizes]] = []

    def node(self, value: ir.Value) -> Any:
        if value not in self.known:
            op = value.owner.operation
            if not (handler := getattr(self, op.name.replace(".", "_"), None)):
                raise Unschedulable(op.name)
            self.known[value] = handler(op, dtypes.as_dtype(value.type.element_type))
        return self.known[value]

    def size(self, value: ir.Value) -> Size:
        if value in self.known:
            return self.known[value]
        op = value.owner.operation
        if op.name in _ON_SIZES:
            return _ON_SIZES[op.name](*map(self.size, op.operands))
        if op.name == "arith.constant":
            return op.attributes["value"].value
        if op.name == "linalg.index":
            return self.loops[op.attributes["dim"].value]
        if op.name == "arith.index_cast":
            return Symbol(f"data{next(self.serial)}", origin=self.term(op.operands[0])).expr
        raise Unschedulable(op.name)

    def mixed(self, static: Sequence[int], dynamic: Sequence[ir.Value]) -> Sizes:
        rest = iter(dynamic)
        marker = ir.ShapedType.get_dynamic_size()
        return tuple(self.size(next(rest)) if size == marker else size for size in static)

    def term(self, value: ir.Value) -> Term:
        if value in self.known:
            return self.known[value]
        op, dtype = value.owner.operation, dtypes.as_dtype(value.type)
        if op.name == "arith.constant":
            return graph.number(op.attributes["value"].value, dtype)
        if op.name == "arith.index_cast":
            return Term("size", dtype, (), self.size(op.operands[0]))
        if op.name == "tensor.extract":
            source, *index = op.operands
            return self.read(self.node(source), tuple(map(self.size, index)))
        if not op.name.startswith(("arith.", "math.")):
            raise Unschedulable(op.name)
        operands = tuple(map(self.term, op.operands))
        self.known[value] = Term(op.name, dtype, operands, dict(op.attributes.items()))
        return self.known[value]

    def read(self, node: Node, index: Sizes) -> Term:
        self.accesses.append((node, index))
        return Term("read", node.dtype, (), len(self.accesses) - 1)

    def tensor_empty(self, op: ir.Operation, dtype: dtypes.DType) -> Node:
        return graph.filled(self.mixed(op.result.type.shape, op.operands), graph.number(0, dtype))

    def arith_constant(self, op: ir.Operation, dtype: dtypes.DType) -> Node:
        elements = attributes.read_elements(op.attributes["value"])
        if op.attributes["value"].is_splat:
            return graph.filled(elements.shape, graph.number(elements.flat[0].item(), dtype))
        return graph.Table(elements.shape, dtype, elements)

    def tensor_from_elements(self, op: ir.Operation, dtype: dtypes.DType) -> Node | Sizes:
        if dtype is dtypes.index:
            return tuple(map(self.size, op.operands))
        parts: list[Node] = [graph.filled((1,), self.term(value)) for value in op.operands]
        joined = graph.Concat((len(parts),), dtype, parts, 0)
        return graph.Reshape(tuple(op.result.type.shape), dtype, joined)

    def tensor_reshape(self, op: ir.Operation, dtype: dtypes.DType) -> Node:
        return graph.Reshape(self.node(op.operands[1]), dtype, self.node(op.operands[0]))

    def tensor_concat(self, op: ir.Operation, dtype: dtypes.DType) -> Node:
        parts, axis = [self.node(value) for value in op.operands], op.attributes["dim"].value
        declared = op.result.type.shape
        shape = [
            size if size >= 0 else own for size, own in zip(declared, parts[0].shape, strict=True)
        ]
        shape[axis] = sum(part.shape[axis] for part in parts)
        return graph.Concat(tuple(shape), dtype, parts, axis)

    def tensor_pad(self, op: ir.Operation, dtype: dtypes.DType) -> Node:
        source, pad = self.node(op.operands[0]), op.opview
        low = self.mixed(op.attributes["static_low"], pad.low)
        high = self.mixed(op.attributes["static_high"], pad.high)
        fill = functions.terminator(functions.body(op)).operands[0].owner
        if fill.name != "tensor.extract" or len(fill.operands) != 1:
            raise Unschedulable("a padding that is no element of rank 0")
        shape = tuple(sum(parts) for parts in zip(low, source.shape, high, strict=True))
        return graph.Pad(shape, dtype, source, self.node(fill.operands[0]), low)

    def linalg_generic(self, op: ir.Operation, dtype: dtypes.DType) -> Node:
        *sources, init = operands = [self.node(value) for value in op.operands]
        if form := list(op.attributes.get(winograd.MARK, ())):
            transforms = list(map(winograd.Transform, init.shape, form[:2], form[2:]))
            return graph.WinogradFilter(init.shape, dtype, sources[1], transforms)
        maps = [attribute.value for attribute in op.attributes["indexing_maps"]]
        extents: dict[int, Size] = {}
        # The result's sizes come last, and win.
        for node, affine in zip(operands, maps, strict=True):
            for size, expr in zip(node.shape, affine.results, strict=True):
                if isinstance(expr, ir.AffineDimExpr):
                    extents[expr.position] = size
        counts = [extents[position] for position in range(len(extents))]
        self.loops, self.accesses = graph.loop_indices(f"l{next(self.serial)}.", counts), []
        *indices, written = (tuple(map(self.affine, affine.results)) for affine in maps)
        body = functions.body(op)
        self.known.update(zip(body.arguments, map(self.read, sources, indices), strict=False))
        yielded = functions.terminator(body).operands[0]
        if list(body.arguments[-1].uses):
            return self.reduction(init, written, counts, yielded, body.arguments)
        asserts = [inner for inner in body.operations if inner.operation.name == "cf.assert"]
        checks = [(self.term(inner.operands[0]), inner.attributes["msg"]) for inner in asserts]
        return Map(init.shape, dtype, written, self.accesses, self.term(yielded), checks)

    def reduction(
        self, init: Node, written: Sizes, counts: list[Size], result: ir.Value, arguments: Any
    ) -> Node:
        combine, identity = result.owner.name.removeprefix("arith."), graph.number_of(init)
        if (
            combine not in _COMBINERS
            or identity is None
            or result.owner.operands[1] != arguments[-1]
        ):
            raise Unschedulable("a reduction of an unknown form")
        term = self.term(result.owner.operands[0])
        factors = term.operands if term.name in ("arith.mulf", "arith.muli") else (term,)
        if any(factor.name != "read" for factor in factors):
            raise Unschedulable("a reduction that computes what it reduces")
        # A view of its own for each operand, which a schedule may put in a buffer.
        accesses = [
            (graph.view_of(node), at) for node, at in (self.accesses[f.detail] for f in factors)
        ]
        reduction_axes = {
            loop: n
            for loop, n in zip(self.loops, counts, strict=True)
            if loop != 0 and loop not in written
        }
        own = symbolic.symbols_of(*written)
        is_windowed = len(self.accesses) > len(factors) or any(
            isinstance(i, Expr)
            and i.symbols & own
            and i.symbols & symbolic.symbols_of(*reduction_axes)
            for i in accesses[0][1]
        )
        details = (
            tuple(reduction_axes),
            tuple(reduction_axes.values()),
            combine,
            identity,
            is_windowed,
        )
        return Reduce(init.shape, init.dtype, written, accesses, *details)

    def affine(self, expr: ir.AffineExpr) -> Size:
        if isinstance(expr, ir.AffineDimExpr):
            return self.loops[expr.position]
        if isinstance(expr, ir.AffineConstantExpr):
            return expr.value
        for kind, function in _ON_AFFINE:
            if isinstance(expr, kind):
                return function(self.affine(expr.lhs), self.affine(expr.rhs))
        raise Unschedulable(str(expr))
