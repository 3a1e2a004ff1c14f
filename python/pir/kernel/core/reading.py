"""Reads a kernel's linalg into the scheduler's graph."""

import itertools
from dataclasses import replace
from typing import Any

from mlir import ir
from mlir.passmanager import PassManager

from pir import symbolic
from pir.contract import signature as kernel_signature
from pir.contract.boundaries import boundary_of
from pir.contract.limits import MAX_DEPTH
from pir.ir import attributes, dtypes, functions
from pir.ir.dtypes import DType
from pir.kernel.core import graph
from pir.kernel.core.generics import Generic
from pir.kernel.core.graph import Kernel, Node, Unschedulable
from pir.kernel.core.scalars import Scalars, dtype_of
from pir.symbolic import Size, Sizes

_MAX_DEPTH = MAX_DEPTH + 8  # a constant or a packed weight takes a few more nodes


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
    _generalize_named_ops(function)
    entry, reader = functions.body(function), _Reader()
    tensors = kernel_signature.tensors(function, "arg", sizes)
    packed = kernel_signature.packed_inputs(function)
    inputs = [graph.Input(x.shape, x.dtype, i, packed.get(i)) for i, x in enumerate(tensors)]
    reader.known.update(zip(entry.arguments, [*inputs, *sizes], strict=True))
    *operations, end = (view.operation for view in entry.operations)
    for operation in operations:
        reader.read(operation)
    # Each output gets a node of its own, which is in memory once it has been stored.
    return Kernel(inputs, [graph.view_of(reader.known[value]) for value in end.operands])


def _generalize_named_ops(function: ir.Operation) -> None:
    names = {view.operation.name for view in functions.body(function).operations}
    if any(name.startswith("linalg.") for name in names - {"linalg.generic"}):
        PassManager.parse("func.func(linalg-generalize-named-ops)").run(function)


class _Reader:
    """An op such as `tensor.pad` has a method such as `tensor_pad`, which gives its node."""

    def __init__(self) -> None:
        self.known: dict[ir.Value, Any] = {}  # a `Node`, a `Size`, or the `Sizes` of a shape
        self._serial = itertools.count()
        self._sizes = self._scalars()

    def read(self, op: ir.Operation) -> None:
        """Scalars are left until a tensor needs them."""
        results, name = list(op.results), op.name
        is_scalar = results and not any(isinstance(each.type, ir.ShapedType) for each in results)
        if is_scalar and name.startswith(("arith.", "math.", "affine.", "tensor.")):
            return
        if name == "linalg.generic" and results:
            nodes = Generic(op, self.known, self._serial).nodes()
        elif handler := getattr(self, name.replace(".", "_"), None):
            nodes = [handler(op, dtype_of(op.result.type.element_type))]
        else:
            raise Unschedulable(name)
        if any(isinstance(node, Node) and node.depth > _MAX_DEPTH for node in nodes):
            raise Unschedulable(f"a chain of more than {_MAX_DEPTH} ops")
        self.known.update(zip(results, nodes, strict=True))

    def _scalars(self) -> Scalars:
        return Scalars(self.known, self._serial)

    def _filled(self, shape: Sizes, value: ir.Value) -> Node:
        scalars = self._scalars()
        term = scalars.term(value)
        return replace(graph.filled(shape, term), accesses=scalars.accesses)

    def tensor_empty(self, op: ir.Operation, dtype: DType) -> Node:
        shape = self._sizes.mixed(op.result.type.shape, op.operands)
        return graph.filled(shape, graph.number(0, dtype))

    def bufferization_alloc_tensor(self, op: ir.Operation, dtype: DType) -> Node:
        if (source := op.opview.copy) is None:
            return self.tensor_empty(op, dtype)
        return replace(graph.view_of(self.known[source]), boundary=boundary_of(op))

    def arith_constant(self, op: ir.Operation, dtype: DType) -> Node | Sizes:
        value = op.attributes["value"]
        if not isinstance(value, ir.DenseElementsAttr):
            raise Unschedulable("a constant that is not dense")
        if dtype is dtypes.index:
            return tuple(ir.DenseIntElementsAttr(value))
        elements = attributes.read_elements(value)
        if value.is_splat:
            return graph.filled(elements.shape, graph.number(elements.flat[0].item(), dtype))
        return graph.Table(elements.shape, dtype, elements)

    def tensor_from_elements(self, op: ir.Operation, dtype: DType) -> Node | Sizes:
        if dtype is dtypes.index:
            return tuple(map(self._sizes.size, op.operands))
        parts = [self._filled((1,), value) for value in op.operands]
        joined = graph.Concat((len(parts),), dtype, parts, 0)
        return graph.Reshape(tuple(op.result.type.shape), dtype, joined)

    def tensor_cast(self, op: ir.Operation, dtype: DType) -> Node:
        if not isinstance(op.result.type, ir.RankedTensorType):
            raise Unschedulable("a tensor of unknown rank")
        return self.known[op.operands[0]]

    def tensor_reshape(self, op: ir.Operation, dtype: DType) -> Node:
        source, shape = (self.known[value] for value in op.operands)
        if not isinstance(shape, tuple):
            raise Unschedulable("a shape that is no list of indices")
        return graph.Reshape(shape, dtype, source)

    def tensor_collapse_shape(self, op: ir.Operation, dtype: DType) -> Node:
        source, groups = self.known[op.operands[0]], op.attributes["reassociation"]
        shape = (symbolic.product(source.shape[axis.value] for axis in group) for group in groups)
        return graph.Reshape(tuple(shape), dtype, source)

    def tensor_expand_shape(self, op: ir.Operation, dtype: DType) -> Node:
        source, *dynamic = op.operands
        shape = self._sizes.mixed(op.attributes["static_output_shape"], dynamic)
        return graph.Reshape(shape, dtype, self.known[source])

    def tensor_extract_slice(self, op: ir.Operation, dtype: DType) -> Node:
        offsets, sizes, strides = (
            self._sizes.mixed(op.attributes[f"static_{name}"], getattr(op.opview, name))
            for name in ("offsets", "sizes", "strides")
        )
        index = graph.loop_indices("l", sizes)
        at = tuple(o + i * step for o, i, step in zip(offsets, index, strides, strict=True))
        part = graph.view(sizes, index, self.known[op.operands[0]], at)
        if len(declared := op.result.type.shape) == len(sizes):
            return part
        return graph.Reshape(self._sizes.mixed(declared, op.opview.sizes), dtype, part)

    def tensor_insert_slice(self, op: ir.Operation, dtype: DType) -> Node:
        """Upstream adds axes of size 1 by filling a whole tensor with a slice of lower rank."""
        source, whole = (self.known[value] for value in op.operands[:2])
        if symbolic.without_units(source.shape) != symbolic.without_units(whole.shape):
            raise Unschedulable("a slice that is inserted into a larger tensor")
        if set(op.attributes["static_strides"]) - {1}:
            raise Unschedulable("a slice that is inserted with strides")
        return graph.Reshape(whole.shape, dtype, source)

    def tensor_concat(self, op: ir.Operation, dtype: DType) -> Node:
        parts, axis = [self.known[value] for value in op.operands], op.attributes["dim"].value
        declared = op.result.type.shape
        shape = [
            size if size >= 0 else own for size, own in zip(declared, parts[0].shape, strict=True)
        ]
        shape[axis] = sum(part.shape[axis] for part in parts)
        return graph.Concat(tuple(shape), dtype, parts, axis)

    def tensor_pad(self, op: ir.Operation, dtype: DType) -> Node:
        source, pad = self.known[op.operands[0]], op.opview
        low = self._sizes.mixed(op.attributes["static_low"], pad.low)
        high = self._sizes.mixed(op.attributes["static_high"], pad.high)
        fill = self._filled((), functions.terminator(functions.body(op)).operands[0])
        if fill.is_view and not fill.operands[0].shape:
            (fill,) = fill.operands
        shape = tuple(sum(parts) for parts in zip(low, source.shape, high, strict=True))
        return graph.Pad(shape, dtype, source, fill, low)
