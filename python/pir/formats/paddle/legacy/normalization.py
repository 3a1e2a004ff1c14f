"""Rewriting a description so that its control flow has the form of `if` and `while`.

The format has no op with two sides. An `if` is stored as a `conditional_block` on the condition,
another on its negation, and a `select_input` for each result. Joined into one op, the two sides can
be seen to agree on sizes, and neither needs stand-ins for the results of the other.
"""

from pir.errors import check
from pir.formats.paddle.graph import errors_in
from pir.formats.paddle.legacy import effects
from pir.formats.paddle.legacy.description import Operation, Variable
from pir.formats.paddle.legacy.effects import BRANCH, LOOP

# What Paddle puts between the parts of an `if`. These ops may move in front of it.
_BETWEEN = ("logical_not", "cast", "fill_constant", "assign_value")


def normalize(ops: list[Operation]) -> list[Operation]:
    """Joins the parts of each `if`.

    Afterwards a branch has two blocks, a loop one, and others none.
    """
    done: list[Operation] = []
    branch: _OpenBranch | None = None
    for op in ops:
        if op.type == "assign" and op.inputs.get("X") == op.outputs.get("Out"):
            continue  # loops do this to weights too, which must not count as an update
        _normalize_op(op)
        if branch and branch.absorb(op):
            continue
        if branch and branch.let_pass(op):
            done.insert(-1, op)
            continue
        done.append(op)
        branch = _OpenBranch(op) if op.type == BRANCH else None
    return done


def _normalize_op(op: Operation) -> None:
    op.type = BRANCH if op.type == "conditional_block_infer" else op.type
    if op.type == "write_to_array":  # it keeps the rest of the array
        op.inputs["Array"] = [op.output("Out")]
    with errors_in(op.node()):
        if op.type in (BRANCH, LOOP):
            check(len(op.blocks) == 1, "needs one block")
        if op.type == BRANCH:
            is_scalar = op.attributes.get("is_scalar_condition")
            check(is_scalar, "runs on the rows that a mask selects, which is not supported")
    op.blocks = [normalize(op.blocks[0])] if op.type in (BRANCH, LOOP) else []
    op.blocks += [[]] if op.type == BRANCH else []


class _OpenBranch:
    """The latest branch, while the ops after it may still turn out to be parts of it."""

    def __init__(self, op: Operation) -> None:
        self.op, self.has_else = op, False
        self.read: set[Variable] = set()
        self.written: set[Variable] = set()
        self.truth = {op.input("Cond"): True}  # copies of the condition, and its negations
        self._note(op)

    def absorb(self, op: Operation) -> bool:
        """Merges the op into the branch if it is the else side or a `select_input`.

        Says whether it was.
        """
        if op.type == BRANCH and not self.has_else and self.truth.get(op.input("Cond")) is False:
            self.op.blocks[1] += op.blocks[0]
            self.has_else = True
        elif op.type == "select_input" and self.truth.get(op.input("Mask")):
            if len(choices := op.inputs.get("X", ())) != 2:
                return False
            for block, choice in zip(self.op.blocks, reversed(choices), strict=True):
                block.append(Operation("assign", op.ordinal, {"X": [choice]}, op.outputs))
        else:
            return False
        self._note(op)
        return True

    def let_pass(self, op: Operation) -> bool:
        """Whether an op can move in front of the branch."""
        read, written = set(effects.operands(op)), set(effects.results(op))
        if op.type not in _BETWEEN or read & self.written or written & (self.read | self.written):
            return False
        truth = self.truth.get(op.input("X")) if "X" in op.inputs else None
        self._forget(written)
        if truth is not None:
            self.truth |= dict.fromkeys(written, truth != (op.type == "logical_not"))
        return True

    def _note(self, op: Operation) -> None:
        self.read.update(effects.read_in(op))
        self.written.update(effects.written_in(op))
        self._forget(self.written)

    def _forget(self, variables: set[Variable]) -> None:
        self.truth = {each: truth for each, truth in self.truth.items() if each not in variables}
