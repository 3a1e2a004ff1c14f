"""What a user's module pass is given."""

from mlir import ir

from pir.errors import Error, check
from pir.frontend.function import Function
from pir.frontend.handles import Handles
from pir.frontend.tracer import Weights
from pir.ir import functions
from pir.ir.native import address_of


class Module:
    """The functions of a program, while a pass runs on it. Only pir makes these."""

    def __init__(self, operation: ir.Operation, weights: Weights | None) -> None:
        self._operation: ir.Operation | None = operation
        self._weights = weights
        self._handles: dict[int, Handles] = {}  # by the function's address

    @property
    def operation(self) -> ir.Operation:
        """Upstream's own object."""
        if self._operation is None:
            raise Error("a pass's module cannot be used after the pass has ended")
        return self._operation

    @property
    def functions(self) -> dict[str, Function]:
        """Those that have a body, by name."""
        found = functions.defined_in(self.operation)
        return {functions.symbol_name(each): self._function(each) for each in found}

    @property
    def main(self) -> Function:
        return self._function(functions.main_function(self.operation))

    def erase(self, function: Function) -> None:
        """Removes a function that nothing else refers to."""
        check(isinstance(function, Function), f"expected a pir.Function, not {function!r:.100}")
        operation = function.operation
        check(address_of(operation) in self._handles, "was not given a function of this module")
        name = functions.symbol_name(operation)
        for view in functions.body(self.operation).operations:
            if view.operation != operation and (user := _user_of(name, view.operation)):
                raise Error(f"cannot erase @{name}, which '{user.name}' refers to")
        self._handles.pop(address_of(operation)).close()
        operation.erase()

    def _function(self, operation: ir.Operation) -> Function:
        handles = self._handles.setdefault(address_of(operation), Handles(operation))
        return Function(handles, self._weights)

    def _close(self) -> None:
        for handles in self._handles.values():
            handles.close()
        self._operation = None


def _user_of(symbol: str, root: ir.Operation) -> ir.Operation | None:
    reference = ir.FlatSymbolRefAttr.get(symbol)
    for operation in functions.nested_operations(root):
        if any(value == reference for _, value in operation.attributes.items()):
            return operation
    return None
