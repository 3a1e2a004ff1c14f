"""The evaluator that applies an op by building it in the IR."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from mlir import ir

from pir.contract.backends import CPU, set_backend
from pir.errors import Error
from pir.graph.core.arguments import is_default, to_attribute
from pir.graph.core.evaluator import Evaluator, infer
from pir.graph.core.ops import Op, current_evaluator, evaluating_with, pd
from pir.graph.core.tensor import Dimension, Tensor, is_long, known
from pir.ir import dtypes
from pir.symbolic import Size, is_nonnegative, maximum, symbols_of


class Builder(Evaluator):
    """Emits ops at MLIR's current insertion point and location.

    Constants and symbolic sizes have no IR value until an op uses them. A subclass for each dialect
    says which ops then materialise them. Those that depend only on the inputs go in the prologue,
    which is the start of the entry block.
    """

    def __init__(self, entry: ir.Block | None = None) -> None:
        self.backend = CPU  # of the ops that it builds
        # Off for most rewrites, since the ops that they replace have emitted their checks already.
        self.emits_checks = False
        self._entry = entry
        self._prologue_end: ir.Operation | None = None
        self._in_prologue: dict[object, Any] = {}

    def materialize_constant(self, tensor: Tensor) -> ir.Value:
        raise NotImplementedError

    def materialize_size(self, size: Size) -> ir.Value:
        raise NotImplementedError

    @contextmanager
    def building(self) -> Iterator[None]:
        """Makes this the current evaluator. A temporary op marks the end of the prologue."""
        if self._entry is not None:
            start = ir.InsertionPoint.at_block_begin(self._entry)
            marker = ir.Operation.create("builtin.unrealized_conversion_cast", ip=start)
            self._prologue_end = marker.operation
        try:
            with evaluating_with(self):
                yield
        finally:
            if self._prologue_end is not None:
                self._prologue_end.erase()
                self._prologue_end = None

    def ends_prologue(self, operation: ir.Operation) -> bool:
        return self._prologue_end is not None and operation == self._prologue_end

    @contextmanager
    def inside(self, block: ir.Block) -> Iterator[None]:
        """Builds in a region of a branch or loop."""
        with ir.InsertionPoint(block):
            yield

    @contextmanager
    def emitting_checks(self) -> Iterator[None]:
        """Meanwhile, each requirement that only a run can decide becomes an op."""
        before, self.emits_checks = self.emits_checks, True
        try:
            yield
        finally:
            self.emits_checks = before

    def adopt(self, x: Tensor) -> Tensor:
        """Is called for each tensor that reaches user code without passing through `apply`.

        Examples are a block's arguments and a loop's results. The tracer records them, so that it
        can refuse them once their block has ended.
        """
        return x

    def emit(self, op: Op) -> list[Any]:
        """Builds the op as it is, without decomposing it or applying patterns."""
        if not op.results:
            infer(op)
        schema = op.definition.schema
        segments = [self._operands(a.kind, op.args[a.name]) for a in schema.operands]
        stored = {
            a.name: to_attribute(a, op.args[a.name])
            for a in schema.attributes
            if not is_default(a, op.args[a.name])
        }
        if schema.has_segments:
            stored["operandSegmentSizes"] = ir.DenseI32ArrayAttr.get(list(map(len, segments)))
        types = [r.type if isinstance(r, Tensor) else ir.IndexType.get() for r in op.results]
        operands = [value for segment in segments for value in segment]
        op.operation = ir.Operation.create(schema.full_name, types, operands, stored).operation
        for result, value in zip(op.results, op.operation.results, strict=True):
            if isinstance(result, Tensor):
                result.value = value
                if result.data is None:  # known elements belong to no backend
                    set_backend(op.operation, self.backend)
        return op.results

    def shorten_sizes(self, op: Op) -> None:
        """Replaces each long size expression among an op's arguments by a new symbol.

        The host computes the size once, and later sizes refer to the symbol.
        """
        names = [a.name for a in op.definition.schema.args if a.kind == "sizes"]
        if long := [size for name in names for size in op.args[name] if is_long(size)]:
            symbols = {size: self._read_back(size) for size in dict.fromkeys(long)}
            op.args |= {name: tuple(symbols.get(s, s) for s in op.args[name]) for name in names}

    def _read_back(self, size: Size) -> Size:
        holder = known(size, dtypes.int64)
        holder.value = self.value(holder)
        (symbol,) = holder.elements_as_sizes()
        return maximum(symbol, 0) if is_nonnegative(size) else symbol

    def value(self, fact: Tensor | Size) -> ir.Value:
        """The IR value of a tensor or size, built now if there is none yet."""
        if not isinstance(fact, Tensor):
            return self.once(fact, [fact], lambda: self.materialize_size(fact))
        if fact.value is not None:
            return fact.value
        if (data := fact.data) is None:
            raise Error(
                f"uses {fact}, which is not in the IR here: it is a pattern's own result, or was"
                " erased, or is of a trace or branch that has ended"
            )
        if fact.dtype.is_complex:  # attributes only hold real numbers
            return self.value(pd.as_complex(known(dtypes.as_pairs(data), fact.dtype.real)))
        sizes = list(data.flat) if data.dtype == object else []
        key = fact.dtype, fact.shape, tuple(sizes) or data.tobytes()
        return self.once(key, sizes, lambda: self.materialize_constant(fact))

    def once(self, key: object, needs: Sequence[Size], build: Callable[[], Any]) -> Any:
        """Builds in the prologue, once for each key, if the sizes in `needs` are known there.

        Otherwise it builds at the insertion point, each time.
        """
        if key in self._in_prologue:
            return self._in_prologue[key]
        if self._prologue_end is None or not self._known_at_entry(needs):
            return build()
        with ir.InsertionPoint(self._prologue_end):
            self._in_prologue[key] = build()
        return self._in_prologue[key]

    def once_in_block(self, key: object, needs: Sequence[Size], build: Callable[[], Any]) -> None:
        """Like `once`, for an op with side effects, which must not move out of a branch or loop."""
        block = ir.InsertionPoint.current.block
        if block == self._entry:
            self._in_prologue[key] = self.once(key, needs, build)
        elif key not in self._in_prologue:
            build()

    def _known_at_entry(self, sizes: Sequence[Size]) -> bool:
        return all(
            isinstance(origin := symbol.origin, Dimension)
            and isinstance(origin.tensor.value, ir.BlockArgument)
            and origin.tensor.value.owner == self._entry
            for symbol in symbols_of(*sizes)
        )

    def _operands(self, kind: str, given: Any) -> list[ir.Value]:
        if kind == "sizes":
            return [self.value(size) for size in given if not isinstance(size, int)]
        if given is None:
            return []
        return list(map(self.value, given)) if kind == "tensors" else [self.value(given)]


def current_builder() -> Builder:
    if not isinstance(builder := current_evaluator(), Builder):
        raise Error("an op's decomposition cannot hold branches, loops, weights or programs")
    return builder
