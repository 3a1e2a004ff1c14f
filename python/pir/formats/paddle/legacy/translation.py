"""From ops that overwrite variables to a graph in which each value is defined once."""

import itertools
from collections import ChainMap
from dataclasses import dataclass, replace
from functools import partial

from pir.errors import Error, check
from pir.formats.paddle.control_flow import placeholder
from pir.formats.paddle.graph import ArrayType, Block, FileOp, Value, errors_in, refuse_unsupported
from pir.formats.paddle.legacy import converters, effects
from pir.formats.paddle.legacy.description import Operation, Variable, describe, walk
from pir.formats.paddle.legacy.effects import BRANCH, LOOP
from pir.formats.paddle.legacy.normalization import normalize

_STRUCTURE = ("feed", "fetch", BRANCH, LOOP)
_PASS_ON = ("assign", "select_input")  # these may read a variable that has no value yet


@dataclass(frozen=True)
class Translation:
    top: Block
    stored: list[str]  # the names of what the weights file holds. `top` declares those that it uses
    unchecked_inputs: set[str]  # those whose declared sizes no part of Paddle enforces


def translate(data: bytes) -> Translation:
    description = describe(data)
    ops = normalize(description.ops)
    liveness = effects.Liveness(ops)
    needed = [op.type for op in walk(ops) if op in liveness.needed]
    refuse_unsupported(t for t in needed if t not in _STRUCTURE and not converters.supports(t))
    weights = [each for each in description.weights if each in liveness.at_start]
    _refuse_state(ops, set(weights))
    translator = _Translator(liveness)
    for weight in weights:
        attributes = {"parameter_name": weight.name}
        translator.emit(FileOp("builtin.parameter", [], [], attributes), [weight])
    translator.operations(ops)
    inputs = [op.output("Out") for op in ops if op.type == "feed"]
    return Translation(
        Block([], translator.nodes),
        [weight.name for weight in description.weights],
        {each.name for each in inputs if not each.is_checked},
    )


def _refuse_state(ops: list[Operation], read_weights: set[Variable]) -> None:
    for op in walk(ops):
        for variable in read_weights.intersection(effects.results(op)):
            with errors_in(op.node()):
                raise Error(f"updates the weight '{variable.name}', but calls keep no state")


class _Translator:
    def __init__(self, liveness: effects.Liveness) -> None:
        self.liveness = liveness
        self.ids = itertools.count(1)
        self.current: ChainMap[Variable, int] = ChainMap()  # the id of each variable's value
        self.nodes: list[FileOp] = []  # of the block that is being translated

    def operations(self, ops: list[Operation]) -> None:
        for op in filter(self.liveness.needed.__contains__, ops):
            with errors_in(op.node()):
                self.operation(op)

    def operation(self, op: Operation) -> None:
        node = op.node()
        if op.type not in _PASS_ON:
            for each in effects.operands(op):
                has_value = each in self.current or isinstance(each.type, ArrayType)
                check(has_value, f"reads the variable '{each.name}', which has no value yet")
        node.operands = list(map(self.value_of, effects.operands(op)))
        if op.type in ("feed", "fetch"):
            variable = op.output("Out") if op.type == "feed" else op.input("X")
            node.name = "data" if op.type == "feed" else op.type
            node.attributes = {"name": variable.name, "col": op.attributes.get("col")}
            self.emit(node, effects.results(op))
        elif op.type in (BRANCH, LOOP):
            self.control_flow(op, node)
        else:
            self.emit(replace(node, build=partial(converters.convert, op)), effects.results(op))

    def control_flow(self, op: Operation, node: FileOp) -> None:
        """Translates a branch or loop.

        Its results are the variables that it writes and that are live.
        """
        written = dict.fromkeys(effects.written_in(op))
        variables = [each for each in written if each in self.liveness.after[op]]
        if op.type == BRANCH:
            node.name = "if"
            node.blocks = [self.block(ops, [], variables) for ops in op.blocks]
        else:
            node.operands += map(self.value_of, variables)
            node.blocks = [self.block(op.blocks[0], variables, effects.operands(op) + variables)]
        self.emit(node, variables)

    def block(
        self, ops: list[Operation], arguments: list[Variable], yielded: list[Variable]
    ) -> Block:
        outer_nodes, self.nodes, self.current = self.nodes, [], self.current.new_child()
        block = Block(list(map(self.define, arguments)), self.nodes)
        self.operations(ops)
        self.emit(FileOp("cf.yield", list(map(self.value_of, yielded)), []), [])
        self.nodes, self.current = outer_nodes, self.current.parents
        return block

    def value_of(self, variable: Variable) -> int:
        """An array starts empty. A tensor without a value gets a placeholder."""
        if variable not in self.current:
            if isinstance(variable.type, ArrayType):
                self.emit(FileOp("create_array", [], []), [variable])
            else:
                self.emit(FileOp("placeholder", [], [], build=lambda: [placeholder()]), [variable])
        return self.current[variable]

    def emit(self, node: FileOp, results: list[Variable]) -> None:
        node.results = list(map(self.define, results))
        self.nodes.append(node)

    def define(self, variable: Variable) -> Value:
        self.current[variable] = next(self.ids)
        return Value(self.current[variable], variable.type)
