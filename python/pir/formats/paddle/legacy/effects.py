"""Which variables an op reads and writes, and which of them are still needed after it."""

from collections.abc import Iterator

from pir.formats.paddle.legacy.converters import result_slots
from pir.formats.paddle.legacy.description import Operation, Variable, walk

BRANCH, LOOP = "conditional_block", "while"
CONDITIONS = {BRANCH: "Cond", LOOP: "Condition"}  # their other slots repeat what their blocks say


def operands(op: Operation) -> list[Variable]:
    """What the op itself reads, leaving its blocks aside."""
    if op.type in CONDITIONS:
        return [op.input(CONDITIONS[op.type])]
    return [] if op.type == "feed" else [v for slot in op.inputs.values() for v in slot]


def results(op: Operation) -> list[Variable]:
    """What the op itself writes. Results that only training needs do not count."""
    return [variable for slot in result_slots(op) for variable in op.outputs.get(slot, ())]


def read_in(op: Operation) -> Iterator[Variable]:
    return (variable for each in walk([op]) for variable in operands(each))


def written_in(op: Operation) -> Iterator[Variable]:
    return (variable for each in walk([op]) for variable in results(each))


class Liveness:
    """A variable is live at a point if a later op that matters may read its value."""

    def __init__(self, ops: list[Operation]) -> None:
        self.needed: set[Operation] = set()
        self.after: dict[Operation, set[Variable]] = {}  # branches, and each trip of a loop
        self.at_start = self._block(ops, set())

    def _block(self, ops: list[Operation], at_end: set[Variable]) -> set[Variable]:
        live = set(at_end)
        for op in reversed(ops):
            if op.type in CONDITIONS:
                live = self._loop(op, live) if op.type == LOOP else self._branch(op, live)
                is_needed = any(each in self.needed for block in op.blocks for each in block)
            else:
                is_needed = op.type in ("feed", "fetch", "assert") or not live.isdisjoint(
                    results(op)
                )
                live.difference_update(results(op))
            if is_needed:
                self.needed.add(op)
                live.update(operands(op))
        return live

    def _branch(self, op: Operation, live: set[Variable]) -> set[Variable]:
        self.after[op] = live
        return set().union(*(self._block(block, live) for block in op.blocks))

    def _loop(self, op: Operation, live: set[Variable]) -> set[Variable]:
        """The variables that are live before a loop, by iterating to a fixed point.

        It starts from the last visit's answer, or nested loops would multiply the visits.
        """
        between_trips = self.after.setdefault(op, set())
        between_trips |= live
        condition = set(operands(op))
        while not (found := self._block(op.blocks[0], between_trips | condition)) <= (
            between_trips | condition
        ):
            between_trips |= found
        between_trips |= found
        return set(between_trips)
