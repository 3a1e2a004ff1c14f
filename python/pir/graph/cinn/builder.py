"""Building `cinn`. A `pd` op that is applied here turns into its primitives."""

from typing import Any

from mlir import ir
from mlir.dialects import arith, tensor

from pir import symbolic
from pir.graph.cinn.primitive import KNOWN
from pir.graph.core.builder import Builder
from pir.graph.core.evaluator import infer
from pir.graph.core.ops import Op, OpDef, cinn
from pir.graph.core.requirements import Requirement
from pir.graph.core.rewriting import Patterns
from pir.graph.core.tensor import Dimension, Element, Tensor
from pir.symbolic import Size, Symbol


class CinnBuilder(Builder):
    def __init__(self, entry: ir.Block | None, patterns: Patterns | None = None) -> None:
        super().__init__(entry)
        self.patterns = patterns or Patterns()

    def apply(self, op: Op) -> list[Any]:
        if op.definition.schema.dialect == "pd":
            return super().apply(op)
        self.shorten_sizes(op)
        infer(op, self)
        simpler = self.simplify(op)
        return self.emit(op) if simpler is None else simpler

    def simplify(self, op: Op) -> list[Any] | None:
        """The op's replacement, if its elements are known or a pattern applies. Otherwise None."""
        if not op.results:
            infer(op)
        if op.results and isinstance(out := op.out, Tensor) and out.data is not None:
            is_materialized = op.definition in KNOWN and op.operation is not None
            return None if is_materialized else [Tensor(out.shape, out.dtype, out.data)]
        return self.patterns.rewrite(op)

    def check_at_call(self, requirement: Requirement, message: str) -> None:
        if self.emits_checks:
            sizes = requirement.left, requirement.right
            args = {"sizes": sizes, "relation": requirement.relation, "message": message}
            self.once_in_block(requirement, sizes, lambda: self.emit(Op(cinn.require, args)))

    def materialize_constant(self, known: Tensor) -> ir.Value:
        assert known.data is not None
        if known.constant is not None:
            return self._single(cinn.constant, value=known.data)
        values = tuple(known.data.flat)
        return self._single(cinn.from_sizes, values=values, shape=known.shape, dtype=known.dtype)

    def materialize_size(self, size: Size) -> ir.Value:
        if isinstance(size, int):
            return arith.constant(ir.IndexType.get(), size)
        if isinstance(symbol := size.atom, Symbol):
            match symbol.origin:
                case Dimension(source, axis):
                    return tensor.dim(self.value(source), self.value(axis))
                case Element(source, position):
                    return self._single(cinn.read_size, x=source, position=position)
            assert isinstance(symbol.origin, ir.Value)
            return symbol.origin
        symbols = sorted(size.symbols)
        operands = {s: symbolic.placeholder(i, s.low) for i, s in enumerate(symbols)}
        expr = symbolic.substitute(size, operands)
        return self._single(cinn.generate_shape, of=tuple(s.expr for s in symbols), expr=str(expr))

    def _single(self, definition: OpDef, **args: Any) -> ir.Value:
        op = Op(definition, args)
        self.emit(op)
        assert op.operation is not None
        return op.operation.result
