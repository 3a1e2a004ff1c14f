"""The pass that raises upstream's ops. Scalar code and control flow stay, for the host to run."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
from mlir import ir

from pir.contract.signature import KERNEL
from pir.contract.weights import GLOBAL
from pir.errors import Error
from pir.graph.cinn.builder import CinnBuilder
from pir.graph.core.dead_code import erase_dead_ops, is_used
from pir.graph.core.ops import definition_of
from pir.graph.core.requirements import require_same_shape
from pir.graph.core.tensor import Tensor
from pir.graph.passes.cinn_simplify import simplify
from pir.graph.raising import opaque, sizes, tensor_ops
from pir.graph.raising.arithmetic import rule_for
from pir.graph.raising.constants import LOADS, Constants
from pir.graph.raising.guards import guard
from pir.graph.raising.iteration import IterationSpace
from pir.graph.raising.loops import lower_counted_loops
from pir.graph.raising.structured import LoopNest, indexing_maps
from pir.graph.raising.tosa import convert_tosa, dynamic_broadcast
from pir.graph.raising.values import (
    Unraisable,
    Values,
    dtype_of,
    is_tensor,
    stored_type,
)
from pir.ir import dtypes, functions
from pir.ir.edges import loop_edges
from pir.ir.locations import errors_at, with_place
from pir.ir.passes import module_pass
from pir.ir.scalar import Scalar, create
from pir.symbolic import Size, Sizes, linearize, static

log = logging.getLogger("pir.upstream")

_OURS = ("pd.", "cinn.", "dist.", "custom_op.")
_ARITHMETIC = ("arith.", "math.")
_ON_HOST = (
    *("func.func", "func.call", "func.return", "cf.assert"),
    *("scf.if", "scf.while", "scf.yield", "scf.condition"),
    *("tensor.dim", "tensor.extract", "tensor.cast"),
)


@module_pass
def upstream_to_cinn(module: ir.Operation) -> None:
    """Raises linalg, tensor, arith, math and TOSA to primitives, or else to plain kernels."""
    raise_upstream_ops(module, None)


def raise_upstream_ops(module: ir.Operation, weights: dict[str, np.ndarray] | None) -> None:
    """Large constants are added to the weights, if there are any."""
    if not (found := functions_to_raise(module)):
        return
    constants = Constants(module, weights)
    for function in found:
        with function.location:
            convert_tosa(function)
            _Raiser(module, function, constants).run(function)
    operations = functions.nested_operations(module)
    if not any(op.name in LOADS for op in operations):
        for declaration in (op for op in operations if op.name == GLOBAL):
            declaration.erase()


def functions_to_raise(module: ir.Operation) -> list[ir.Operation]:
    return [
        function
        for function in functions.defined_in(module)
        if KERNEL not in function.attributes
        and not all(map(is_graph_op, functions.nested_operations(function)))
    ]


def is_graph_op(operation: ir.Operation) -> bool:
    """Whether the passes on `pd` and `cinn` take the op as it is."""
    name = operation.name
    if name == "arith.select":
        return not is_tensor(operation.operands[0])
    if name.startswith(_ARITHMETIC):
        return not any(isinstance(value.type, ir.ShapedType) for value in operation.results)
    if name == "tensor.from_elements":  # how the host hands a scalar to a kernel
        return not isinstance(operation.result.type.element_type, ir.IndexType)
    return name.startswith(_OURS) or name in _ON_HOST


def _is_scalar_op(operation: ir.Operation) -> bool:
    return operation.name.startswith(_ARITHMETIC) or operation.name == "tensor.extract"


def _is_dead(operation: ir.Operation) -> bool:
    if not len(operation.results) or any(map(is_used, operation.results)):
        return False
    return all(op.name != "cf.assert" for op in functions.nested_operations(operation))


class _Raiser(Values):
    """Builds primitives in front of each op that it raises, and erases those ops at the end."""

    def __init__(self, module: ir.Operation, function: ir.Operation, constants: Constants) -> None:
        builder = CinnBuilder(functions.body(function), simplify)
        builder.emits_checks = True
        super().__init__(builder)
        self._module, self._constants = module, constants
        self._replaced: list[ir.Operation] = []

    def run(self, function: ir.Operation) -> "_Raiser":
        entry = functions.body(function)
        lower_counted_loops(entry)
        self._store_indices_as_int64(entry.arguments)
        with self.builder.building():
            super().run(function)
        for operation in reversed(self._replaced):
            operation.erase()
        erase_dead_ops(entry)
        for operation in filter(_is_scalar_op, functions.nested_operations(function)[::-1]):
            if any(map(is_used, operation.results)):
                guard(operation)
            else:
                operation.erase()
        erase_dead_ops(entry)
        functions.update_type(function)
        return self

    def visit(self, operation: ir.Operation) -> None:
        with errors_at(operation), ir.InsertionPoint(operation), operation.location:
            if (facts := self._replace(operation)) is None:
                return self._keep(operation)
            self._replaced.append(operation)
            for value, fact in zip(operation.results, facts, strict=True):
                if isinstance(fact, ir.Value):  # a scalar that the host has read from a kernel
                    value.replace_all_uses_with(fact)
                else:
                    self.facts[value] = fact
                    self.raised.add(value)

    def visit_loop(self, loop: ir.Operation) -> None:
        """Any open size may vary. Later passes find those that do not, once all ops are ours."""
        targets = filter(is_tensor, loop_edges(loop).entry.targets)
        axes = ((v, axis) for v in targets for axis in range(v.type.rank))
        self.go_round(loop, {(v, axis) for v, axis in axes if v.type.is_dynamic_dim(axis)})

    def _keep(self, operation: ir.Operation) -> None:
        for position, value in enumerate(operation.operands):
            operation.operands[position] = self.materialize(value)
        if not definition_of(operation.name):
            blocks = (block for region in operation.regions for block in region.blocks)
            arguments = (value for block in blocks for value in block.arguments)
            self._store_indices_as_int64([*operation.results, *arguments])
        super().visit(operation)

    def _store_indices_as_int64(self, values: Sequence[ir.Value]) -> None:
        for value in values:
            if (stored := stored_type(value.type)) != value.type:
                self.declared[value] = value.type
                value.set_type(stored)

    def _replace(self, operation: ir.Operation) -> Sequence[Any] | None:
        """The facts of the results, or None for an op that stays."""
        name = operation.name
        if name.startswith(_OURS) or self.builder.ends_prologue(operation):
            return None
        for value in (*operation.operands, *operation.results):
            if isinstance(value.type, ir.ShapedType) and not is_tensor(value):
                raise Error(f"works on a {value.type}, but a program holds only ranked tensors")
            if is_tensor(value) and value.type.encoding is not None:
                raise Error(f"works on a {value.type}, but encodings are not supported")
        is_scalar = len(operation.results) == 1 and not is_tensor(operation.result)
        if is_scalar and (scalar := self._scalar_result(operation)) is not None:
            return [scalar]
        if name == "cf.assert" and self.followed(operation.operands[0]) not in (None, 0):
            return []
        if name == "scf.if" and (x := dynamic_broadcast(operation, self)) is not None:
            return [x]
        if is_graph_op(operation) and name not in ("tensor.cast", "tensor.from_elements"):
            return None
        if _is_dead(operation):
            return [None] * len(operation.results)
        maps = indexing_maps(operation)
        try:
            nest = None if maps is None else LoopNest(operation, maps, self)
        except Unraisable as reason:
            raise Error(f"cannot be compiled because of {reason}") from None
        try:
            return nest.raise_results() if nest else [self._tensor_result(operation)]
        except Unraisable as reason:
            return self._take_plain_path(operation, nest, str(reason))

    def _scalar_result(self, operation: ir.Operation) -> Size | ir.Value | None:
        """Its expression, or the value that replaces it."""
        if operation.name == "tensor.rank":
            return operation.operands[0].type.rank
        if operation.name not in ("tensor.dim", "tensor.extract"):
            return sizes.follow(operation, list(map(self.followed, operation.operands)))
        source, *operands = operation.operands
        x, index = self.tensor(source), [self.size(value) for value in operands]
        if operation.name == "tensor.dim":
            if not isinstance(index[0], int) or not 0 <= index[0] < x.rank:
                raise Error(f"needs a constant axis below {x.rank}")
            return x.shape[index[0]]
        if x.is_small and x.dtype.is_signed:  # it may be a shape, whose elements are followed
            pairs = zip(index, x.static_shape, strict=True)
            if all(isinstance(i, int) and 0 <= i < size for i, size in pairs):
                return x.elements_as_sizes()[static(linearize(index, x.shape))]
        if not isinstance(operation.result.type, ir.IndexType):
            return None
        element = create(
            operation.name, x.dtype.type, list(map(self.materialize, operation.operands))
        )
        return Scalar.of(element).astype(dtypes.index).value

    def _tensor_result(self, operation: ir.Operation) -> Tensor:
        name = operation.name
        if name == "scf.for":
            raise Unraisable("a loop over single elements")
        if len(operation.results) != 1 or not is_tensor(operation.result):
            raise Unraisable("an op that has no primitives")
        dtype_of(operation.result.type)
        if name == "arith.constant":
            return self._constants.tensor(operation.attributes["value"])
        if name in LOADS:
            return self._constants.load(operation)
        if name in tensor_ops.RULES:
            return tensor_ops.RULES[name](operation.opview, self)
        if not name.startswith(_ARITHMETIC):
            raise Unraisable("an op that has no primitives")
        shape = self._common_shape(operation)
        space = IterationSpace(shape)
        loops = range(len(shape))
        operands = (space.read(self.tensor(v), space.indices) for v in operation.operands)
        return space.expand(space.apply(rule_for(operation), *operands), loops)

    def _common_shape(self, operation: ir.Operation) -> Sizes:
        first, *others = (self.tensor(value).shape for value in operation.operands)
        for shape in others:
            first = require_same_shape(first, shape, "the operands")
        return first

    def _take_plain_path(
        self, operation: ir.Operation, nest: LoopNest | None, reason: str
    ) -> list[Any]:
        if obstacle := opaque.obstacle(operation):
            raise Error(f"cannot be compiled: the plain path, needed for {reason}, {obstacle}")
        if nest:
            nest.require_in_bounds()
        shapes = self._result_shapes(operation, nest)
        text = f"'{operation.name}' op takes the slow, plain path because of {reason}"
        log.warning("%s", with_place(operation.location, text))
        made = opaque.call_as_kernel(operation, shapes, self, self._module)
        return [
            Tensor(shape, dtype_of(new.type), value=new)
            if is_tensor(old)
            else opaque.converted(new, old.type)
            for old, new, shape in zip(operation.results, made, shapes, strict=True)
        ]

    def _result_shapes(self, operation: ir.Operation, nest: LoopNest | None) -> list[Sizes]:
        """The host allocates a kernel's results, so it must know them before the kernel runs."""
        name, results = operation.name, list(operation.results)
        if nest or name == "scf.for":
            initial = list(operation.operands)[len(operation.operands) - len(results) :]
            return [self.tensor(value).shape if is_tensor(value) else () for value in initial]
        if not any(map(is_tensor, results)):
            return [()] * len(results)
        if name.startswith(_ARITHMETIC):
            return [self._common_shape(operation)] * len(results)
        if name == "tensor.insert_slice":
            return [self.tensor(operation.operands[1]).shape]
        if name == "tensor.generate":
            return [tensor_ops.stated_shape(operation, self)]
        if name == "tensor.pad":
            return [tensor_ops.padded_shape(operation.opview, self)]
        raise Error("cannot be compiled: there is neither a primitive nor a kernel for it")
