"""Reading and editing a function's ops."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from mlir import ir

from pir.errors import Error, check, suggestion
from pir.frontend.arguments import as_operand
from pir.frontend.handles import Handles, make_stale
from pir.frontend.tracer import Tracer, Weights
from pir.frontend.user_lines import at_users_line
from pir.graph.core.ops import Op, as_list, definition_for, definition_of, pd
from pir.graph.core.rewriting import Patterns, Rewriter, check_parameters
from pir.graph.core.tensor import Tensor
from pir.graph.passes.parameters import name_of
from pir.ir import functions
from pir.ir.scalar import create
from pir.symbolic import differ


class Function:
    """`program.main`, or what a pass is given. Only pir makes these."""

    def __init__(self, handles: Handles, weights: Weights | None) -> None:
        self._handles, self._weights = handles, weights

    @property
    def operation(self) -> ir.Operation:
        """Upstream's own object."""
        with self._handles.in_use(analyzed=False):
            return self._handles.function

    @property
    def inputs(self) -> dict[str, Tensor]:
        with self._handles.in_use():
            return self._handles.inputs()

    @property
    def outputs(self) -> dict[str, Tensor]:
        with self._handles.in_use():
            return self._handles.outputs()

    @property
    def parameters(self) -> dict[str, Tensor]:
        """The tensors of the weights, by name."""
        found = ((self._handles.operation_of(op), op.out) for op in self.ops("pd.parameter"))
        return {name_of(operation): x for operation, x in found}

    def ops(self, *kinds: Any) -> list[Op]:
        """In order, with those in branches and loops. A kind is a name, or one of `pir.ops`."""
        with self._called():
            names = set(map(_name_of, kinds))
            return [op for op in self._handles.ops() if not names or op.name in names]

    def users(self, x: Tensor) -> list[Op]:
        with self._called():
            return self._handles.users(self._handles.value_of(x))

    def replace(self, op: Op, new: Callable[..., Any] | Tensor | Sequence[Tensor]) -> None:
        """Replaces an op by earlier tensors, or by what a function builds in its place.

        The function's parameters are filled by name, from the op's arguments and `op`, as a
        pattern's are.
        """
        with self._called(), self._handles.editing():
            operation = self._removable(op)
            if any(isinstance(x, Tensor) and x.data is not None for x in op.results):
                raise Error(f"later shapes may rest on this '{op.name}'; replace its user instead")
            if callable(new):
                check_parameters(new, op.definition)
            with ir.InsertionPoint(operation), operation.location:
                values = self._build_replacements(op, new)
            for result, value in zip(operation.results, values, strict=True):
                self._handles.replace_uses(result, value)
            self._handles.erase(operation)

    def erase(self, op: Op) -> None:
        """Removes an op whose results nothing uses."""
        with self._called(), self._handles.editing():
            operation = self._removable(op)
            if users := [user for x in operation.results for user in self._handles.users(x)]:
                raise Error(f"cannot erase '{op.name}', which '{users[0].name}' uses")
            self._handles.erase(operation)

    def rewrite(self, patterns: Patterns) -> None:
        """Applies patterns in one sweep and erases dead ops. Earlier ops and tensors go stale."""
        check(isinstance(patterns, Patterns), f"expected a pir.Patterns, not {patterns!r:.100}")
        with self._handles.rewriting(), self._draft_weights() as weights:
            function = self._handles.function
            draft = function.clone(ir.InsertionPoint(function)).operation
            try:
                _rewrite(draft, patterns, weights)
                old, new = functions.body(function), functions.body(draft)
                old.append_to(draft.regions[0])
                new.append_to(function.regions[0])
                functions.update_type(function)
            finally:
                draft.erase()

    @contextmanager
    def _called(self) -> Iterator[None]:
        with self._handles.in_use(), at_users_line():
            yield

    @contextmanager
    def _draft_weights(self) -> Iterator[Weights | None]:
        """A view of the weights, whose additions are kept only if the edit succeeds."""
        if self._weights is None:
            yield None
        else:
            yield (draft := ChainMap({}, self._weights))
            self._weights.update(draft.maps[0])

    def _removable(self, op: Op) -> ir.Operation:
        operation = self._handles.operation_of(op)
        check(not op.name.endswith((".return", ".yield", ".condition")), f"'{op.name}' must stay")
        return operation

    def _build_replacements(self, op: Op, new: Any) -> list[ir.Value]:
        """Builds in a temporary region first, so that a failure leaves nothing behind."""
        results = self._handles.operation_of(op).results
        draft = ir.Operation.create("scf.execute_region", regions=1).operation
        block = draft.regions[0].blocks.append()
        try:
            with self._draft_weights() as weights:
                tracer = Tracer(None, weights, Patterns())
                tracer.in_sight = set(op.tensors)
                with tracer.building(), tracer.inside(block):
                    built = _as_replacements(op, as_list(op.call(new) if callable(new) else new))
                    values = list(map(_cast_like, map(tracer.value, built), results))
            for view in list(block.operations):
                view.move_before(draft)
                self._handles.add(view.operation)
        finally:
            draft.erase()
        return values


def _name_of(kind: Any) -> str:
    if not isinstance(kind, str):
        return definition_for(kind).schema.full_name
    check("." in kind, "an op's name includes its dialect, as in pd.add")
    if not definition_of(kind) and not ir.Context.current.is_registered_operation(kind):
        raise Error(f"there is no op '{kind}'{suggestion(kind, list(map(str, pd)))}")
    return kind


def _rewrite(function: ir.Operation, patterns: Patterns, weights: Weights | None) -> None:
    tracer, offered = Tracer(functions.body(function), weights, patterns), []

    def rewrite(op: Op) -> list[Tensor] | None:
        offered.append(op)
        tracer.in_sight = set(op.tensors)
        with at_users_line(locates_ops=False):
            built = patterns.rewrite(op)
        return None if built is None else _as_replacements(op, built)

    try:
        Rewriter(tracer, rewrite).run(function)
    finally:  # a pattern may have kept what it saw
        make_stale(each for op in offered for each in (op, *op.tensors, *op.results))
        make_stale(each for x in tracer.made for each in (x, x.op))


def _as_replacements(op: Op, built: Sequence[Any]) -> list[Tensor]:
    if len(built) != len(op.results):
        raise Error(f"gives {op.results}, which {[*built]} cannot replace")
    found = []
    for old, new in zip(op.results, built, strict=True):
        x = as_operand(new, old.dtype) if isinstance(old, Tensor) else None
        if x is None or not _may_be_alike(x, old):
            raise Error(f"gives {old}, which {new!r} cannot replace")
        found.append(x)
    return found


def _may_be_alike(x: Tensor, y: Tensor) -> bool:
    return (x.dtype, x.rank) == (y.dtype, y.rank) and not any(map(differ, x.shape, y.shape))


def _cast_like(value: ir.Value, model: ir.Value) -> ir.Value:
    return value if value.type == model.type else create("tensor.cast", model.type, [value])
