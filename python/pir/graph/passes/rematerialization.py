"""Which primitives are computed again by every kernel that reads them, rather than stored."""

from collections.abc import Hashable, Iterable

from mlir import ir

from pir.contract.limits import CHEAP
from pir.graph.cinn.primitive import Kind
from pir.graph.core.ops import Op, OpDef, cinn


class Rematerialization:
    """Selects views, and cheap work that reads no memory, such as a mask made from `iota`s."""

    def __init__(self) -> None:
        self._costs: dict[Hashable, int] = {}  # of the tensors that are made without memory

    def visit(self, definition: OpDef, result: Hashable, operands: Iterable[Hashable]) -> bool:
        """Whether the op is rematerialised.

        Visit ops in order, and leave constants out of `operands`.
        """
        rules = definition.rules
        if rules.kind in (Kind.VIEW, Kind.ELEMENTWISE):
            cost = rules.cost + sum(self._costs.get(x, CHEAP + 1) for x in operands)
            if cost <= CHEAP:
                self._costs[result] = cost
                return True
        return rules.kind is Kind.VIEW and definition not in (cinn.concat, cinn.gather)


def widens_for_products(op: Op) -> bool:
    """Whether the op widens halves that only products read, as their second operand.

    They copy that operand into panels anyway, or read it just once.
    """
    if op.definition is not cinn.cast or op.operation is None or op.x.dtype is op.dtype:
        return False
    return op.x.dtype.widened is op.dtype and _is_second_operand(op.operation.result)


def _is_second_operand(value: ir.Value) -> bool:
    return all(
        _is_second_operand(use.owner.result)
        if use.owner.name in ("cinn.transpose", "cinn.reshape", "cinn.slice")
        else (use.owner.name, use.operand_number) == ("cinn.matmul", 1)
        for use in value.uses
    )
