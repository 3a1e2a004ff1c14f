"""Which primitives are computed again by every kernel that reads them, rather than stored."""

from collections.abc import Hashable, Iterable

from pir.contract.limits import CHEAP
from pir.graph.cinn.primitive import Kind
from pir.graph.core.ops import OpDef, cinn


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
