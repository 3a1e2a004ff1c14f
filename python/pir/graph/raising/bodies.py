"""The scalar ops in the body of a loop nest, evaluated for all its iterations at once."""

from collections.abc import Collection

from mlir import ir

from pir.graph.core.ops import cinn
from pir.graph.raising import sizes
from pir.graph.raising.arithmetic import rule_for
from pir.graph.raising.iteration import Access, IterationSpace
from pir.graph.raising.values import Unraisable, Values, dtype_of, is_constant, is_tensor
from pir.ir import dtypes
from pir.symbolic import Size, Sizes

_PURE = ("arith.", "math.", "affine.apply", "affine.min", "affine.max", "linalg.index")
_READING = ("tensor.extract", "tensor.dim")
_ASSERT = "cf.assert"


class Body:
    """The owner binds the block's arguments in `known`. An op is evaluated when it is asked for."""

    def __init__(
        self, block: ir.Block, space: IterationSpace, indices: Sizes, outside: Values
    ) -> None:
        """`indices` are the values of `linalg.index`."""
        *operations, end = (view.operation for view in block.operations)
        for operation in operations:
            is_known = operation.name.startswith(_PURE) or operation.name in (*_READING, _ASSERT)
            if not is_known or any(map(is_tensor, operation.results)):
                raise Unraisable(f"{operation.name} in its body")
        self.space, self._indices, self._outside = space, indices, outside
        self.yielded: list[ir.Value] = list(end.operands)
        self._assertions = [op for op in operations if op.name == _ASSERT]
        self.known: dict[ir.Value, Access | Size] = {}
        self.producers = {value: op for op in operations for value in op.results}
        # The arguments that each value is computed from.
        self._sources = {value: frozenset([value]) for value in block.arguments}
        for value, operation in self.producers.items():
            self._sources[value] = frozenset().union(*map(self.sources, operation.operands))

    def sources(self, value: ir.Value) -> frozenset[ir.Value]:
        return self._sources.get(value, frozenset())

    def access(self, value: ir.Value) -> Access:
        found = self._evaluate(value)
        if isinstance(found, Access):
            return found
        dtype, computed = dtype_of(value.type), self.space.compute(found)
        return Access(computed.tensor.astype(dtype), computed.index)

    def check_assertions(self, accumulators: Collection[ir.Value] = ()) -> None:
        """Each becomes a reduction, whose result the host tests."""
        for assertion in self._assertions:
            if not self.sources(assertion.operands[0]).isdisjoint(accumulators):
                raise Unraisable("an assertion on the running value of a reduction")
            holds = self.access(assertion.operands[0])
            always = cinn.reduce_min(self.space.expand(holds, holds.loops))
            (flag,) = always.astype(dtypes.int64).elements_as_sizes()
            message = assertion.attributes["msg"].value
            cinn.require([flag, self.space.is_not_empty], "at_least", message)

    def _evaluate(self, root: ir.Value) -> Access | Size:
        pending = [root]  # not by recursion, since upstream's fusion makes long bodies
        while pending:
            if (value := pending[-1]) in self.known:
                pending.pop()
            elif value not in self.producers or is_constant(value):
                size = self._outside.followed(value)
                self.known[value] = Access(self._outside.tensor(value)) if size is None else size
            elif missing := [v for v in self._scalar_operands(value) if v not in self.known]:
                pending += missing
            else:
                self.known[value] = self._apply(self.producers[value])
        return self.known[root]

    def _scalar_operands(self, value: ir.Value) -> list[ir.Value]:
        operation = self.producers[value]
        return list(operation.operands)[operation.name in _READING :]

    def _apply(self, operation: ir.Operation) -> Access | Size:
        operands = [self.known[v] for v in self._scalar_operands(operation.results[0])]
        match operation.name, operands:
            case "linalg.index", _:
                return self._indices[operation.attributes["dim"].value]
            case "tensor.extract", _:
                return self.space.read(self._outside.tensor(operation.operands[0]), operands)
            case "tensor.dim", [int(axis)]:
                x = self._outside.tensor(operation.operands[0])
                return x.shape[x.axis(axis)]
        followed = [None if isinstance(each, Access) else each for each in operands]
        if (size := sizes.follow(operation, followed)) is not None:
            return size
        rule, may_fail = rule_for(operation), operation.name in sizes.DIVISIONS
        return self.space.apply(rule, *map(self.access, operation.operands), may_fail=may_fail)
