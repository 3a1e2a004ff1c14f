"""Replaces `tensor.reshape`, which IREE refuses if its sizes are dynamic.

A `collapse_shape` and an `expand_shape` take its place. Upstream's own lowering allows only one
dynamic size in each group of an `expand_shape`, so the groups are as short as the sizes prove them.
"""

import itertools
import math
from collections.abc import Callable, Sequence

from mlir import ir

from pir import symbolic
from pir.graph.core.analysis import Analysis
from pir.graph.core.dead_code import is_used
from pir.graph.core.tensor import Tensor
from pir.graph.raising import sizes
from pir.graph.raising.values import dtype_of
from pir.ir import attributes, dtypes, functions
from pir.ir.scalar import Scalar, constant, create
from pir.symbolic import Expr, Sizes

Groups = Sequence[range]


def replace_reshapes(function: ir.Operation) -> None:
    analysis = _HostAnalysis().run(function)
    found = [op for op in functions.nested_operations(function) if op.name == "tensor.reshape"]
    groups = [_groups(analysis[op.operands[0]].shape, analysis[op.result].shape) for op in found]
    for reshape, (old, new) in zip(found, groups, strict=True):
        shape = reshape.operands[1]
        with ir.InsertionPoint(reshape), reshape.location:
            reshape.result.replace_all_uses_with(_regrouped(reshape, old, new))
        reshape.erase()
        if not is_used(shape) and isinstance(shape, ir.OpResult):
            shape.owner.erase()


def generate(
    type: ir.RankedTensorType,
    dynamic_sizes: Sequence[ir.Value],
    element: Callable[[Sequence[ir.Value]], ir.Value],
) -> ir.Value:
    operation = ir.Operation.create("tensor.generate", [type], dynamic_sizes, regions=1)
    block = operation.regions[0].blocks.append(*[ir.IndexType.get()] * type.rank)
    with ir.InsertionPoint(block):
        ir.Operation.create("tensor.yield", [], [element(list(block.arguments))])
    return operation.result


class _HostAnalysis(Analysis):
    """Also follows the host's arithmetic on sizes, and its reshapes."""

    def visit_other(self, operation: ir.Operation) -> None:
        if operation.name == "tensor.reshape":
            listed, result = operation.operands[1].owner, operation.result
            if getattr(listed, "name", "") == "tensor.from_elements":
                shape = [self[value] for value in listed.operands]
                self.facts[result] = Tensor(shape, dtype_of(result.type), value=result)
        elif operation.name in sizes.ON_INDICES and operation.result.type == ir.IndexType.get():
            facts = (self[value] for value in operation.operands)
            known = [fact if isinstance(fact, int | Expr) else None for fact in facts]
            if (size := sizes.follow(operation, known)) is not None:
                self.facts[operation.result] = size
        elif not operation.name.startswith(("linalg.", "scf.for")):
            super().visit_other(operation)


def _groups(old: Sizes, new: Sizes) -> tuple[Groups, Groups]:
    """The runs of axes that turn into each other. An axis of size 1 joins the run before it."""
    blocks = symbolic.matching_axes(old, new)
    is_proved = all(
        a and b and symbolic.product(old[i] for i in a) == symbolic.product(new[i] for i in b)
        for a, b in blocks
    )

    def runs(side: int, rank: int) -> Groups:
        starts = [block[side][0] for block in blocks[1:]] if is_proved else []
        return list(itertools.starmap(range, itertools.pairwise([0, *starts, rank])))

    return runs(0, len(old)), runs(1, len(new))


def _regrouped(reshape: ir.Operation, old: Groups, new: Groups) -> ir.Value:
    (x, shape), type = reshape.operands, reshape.result.type
    element = type.element_type
    if not x.type.rank:
        single = ir.RankedTensorType.get([1], element)
        x = create("tensor.from_elements", single, [create("tensor.extract", element, [x])])
    elif len(old) < x.type.rank:
        x = create(
            "tensor.collapse_shape", _collapsed(x.type, old), [x], reassociation=_listed(old)
        )
    if x.type != _collapsed(type, new):
        x = create("tensor.cast", _collapsed(type, new), [x])
    if len(new) == type.rank:
        return x
    extents = [_size(shape, axis) for axis in range(type.rank)]
    dynamic = [extent.value for axis, extent in enumerate(extents) if type.is_dynamic_dim(axis)]
    if all(sum(map(type.is_dynamic_dim, group)) <= 1 for group in new):
        stated = ir.DenseI64ArrayAttr.get(type.shape)
        notes = {"reassociation": _listed(new), "static_output_shape": stated}
        return create("tensor.expand_shape", type, [x, *dynamic], **notes)

    def read(index: Sequence[ir.Value]) -> ir.Value:
        positions = []
        for first, *rest in new:
            position = Scalar.of(index[first])
            for axis in rest:
                position = position * extents[axis] + Scalar.of(index[axis])
            positions.append(position.value)
        return create("tensor.extract", element, [x, *positions])

    return generate(type, dynamic, read)


def _collapsed(type: ir.RankedTensorType, groups: Groups) -> ir.Type:
    parts = ([type.shape[axis] for axis in group] for group in groups)
    marker = ir.ShapedType.get_dynamic_size()
    shape = [marker if marker in part else math.prod(part) for part in parts]
    return ir.RankedTensorType.get(shape, type.element_type)


def _listed(groups: Groups) -> ir.Attribute:
    return ir.ArrayAttr.get([ir.ArrayAttr.get(list(map(attributes.integer, g))) for g in groups])


def _size(shape: ir.Value, axis: int) -> Scalar:
    if getattr(shape.owner, "name", "") == "tensor.from_elements":
        size = shape.owner.operands[axis]
    else:
        position = constant(axis, dtypes.index).value
        size = create("tensor.extract", shape.type.element_type, [shape, position])
    return Scalar.of(size).astype(dtypes.index)
