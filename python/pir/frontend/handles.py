"""The `Op`s and `Tensor`s by which users refer to a function's IR.

Upstream's objects do not keep their module alive, and do not notice when they are erased, so using
one afterwards crashes. Ours keep the module alive, and raise an error once they are stale.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from mlir import ir

from pir.errors import Error, check
from pir.graph.core.analysis import Analysis
from pir.graph.core.ops import Op
from pir.graph.core.tensor import Tensor
from pir.ir import functions
from pir.ir.context import session
from pir.ir.native import address_of


class Handles:
    def __init__(self, function: ir.Operation, module: ir.Module | None = None) -> None:
        self.function, self._module = function, module
        self._analysis = Analysis()
        self._ops: dict[int, Op] = {}  # by address; empty until they are first needed
        self._refusal = ""  # why the function cannot be used now
        self._is_editing = False

    @contextmanager
    def in_use(self, analyzed: bool = True) -> Iterator[None]:
        """Surrounds every use of the function.

        It refuses a closed one, and runs the analysis if needed.
        """
        check(not self._refusal, self._refusal)
        with session(self.function.context):
            if analyzed and not self._ops:
                self._analysis = Analysis().run(self.function)
                self._remember(functions.nested_operations(self.function)[:-1])
                for value in functions.body(self.function).arguments:
                    self._keep_module(self._analysis[value])
            yield

    def ops(self) -> list[Op]:
        return self._ops_for(functions.nested_operations(self.function))

    def inputs(self) -> dict[str, Tensor]:
        return self._named("arg", functions.body(self.function).arguments)

    def outputs(self) -> dict[str, Tensor]:
        return self._named("res", functions.terminator(functions.body(self.function)).operands)

    def users(self, value: ir.Value) -> list[Op]:
        return self._ops_for(use.owner.operation for use in value.uses)[::-1]

    def value_of(self, x: Tensor) -> ir.Value:
        if not isinstance(x, Tensor) or self._analysis.facts.get(x.value) is not x:
            raise Error(f"{x!r:.200} is not a tensor of this function, or no longer")
        return x.value

    def operation_of(self, op: Op) -> ir.Operation:
        if not (isinstance(op, Op) and op.operation and address_of(op.operation) in self._ops):
            raise Error("was not given an op of this function, or one that it still has")
        return op.operation

    def add(self, operation: ir.Operation) -> None:
        """Analyses an op that an edit has built, and makes handles for it."""
        self._analysis.visit(operation)
        self._remember(functions.nested_operations(operation))

    def replace_uses(self, old: ir.Value, new: ir.Value) -> None:
        users = self.users(old)
        old.replace_all_uses_with(new)
        for user in users:
            user.args = self._analysis.read_any(user.operation).args

    def erase(self, operation: ir.Operation) -> None:
        for each in functions.nested_operations(operation):
            blocks = (block for region in each.regions for block in region.blocks)
            values = *each.results, *(a for block in blocks for a in block.arguments)
            make_stale(self._analysis.facts.pop(value, None) for value in values)
            make_stale([self._ops.pop(address_of(each))])
        operation.erase()

    @contextmanager
    def editing(self) -> Iterator[None]:
        check(not self._is_editing, "cannot edit the function while a replacement is being built")
        self._is_editing = True
        try:
            yield
        finally:
            self._is_editing = False

    @contextmanager
    def rewriting(self) -> Iterator[None]:
        """Refuses all use of the function while its body is being replaced."""
        with self.in_use(analyzed=False), self.editing():
            self._refuse("a pattern cannot use the function that it is rewriting")
            try:
                yield
            finally:
                self._refusal = ""

    def close(self) -> None:
        """Makes every handle stale. Call it before the IR changes by other means than these."""
        self._refuse("the program has changed since; take program.main again")

    def _refuse(self, why: str) -> None:
        make_stale([*self._analysis.facts.values(), *self._ops.values()])
        self._analysis, self._ops, self._refusal = Analysis(), {}, why

    def _ops_for(self, operations: Iterable[ir.Operation]) -> list[Op]:
        """The operations' handles, each once. Ops that an edit is still building have none."""
        addresses = dict.fromkeys(map(address_of, operations))
        return [self._ops[address] for address in addresses if address in self._ops]

    def _named(self, of: str, values: Sequence[ir.Value]) -> dict[str, Tensor]:
        names = functions.names(self.function, of)
        return {name: self._analysis[value] for name, value in zip(names, values, strict=True)}

    def _remember(self, operations: Sequence[ir.Operation]) -> None:
        for operation in operations:
            op = self._ops[address_of(operation)] = self._analysis.op_of(operation)
            for each in (op, *op.results):
                self._keep_module(each)

    def _keep_module(self, handle: Any) -> None:
        if isinstance(handle, Op | Tensor):
            handle.module = self._module


def make_stale(handles: Iterable[Any]) -> None:
    for each in handles:
        if isinstance(each, Tensor):
            each.value = None
        elif isinstance(each, Op):
            each.operation = None
