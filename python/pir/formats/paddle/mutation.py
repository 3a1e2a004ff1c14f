"""Finding what a program mutates. The IR has only values, so the importer rebinds their ids."""

from collections import ChainMap
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from pir.errors import Error
from pir.formats.paddle.arguments import definition_for
from pir.formats.paddle.graph import ABSENT, Block, FileOp, errors_in

# Which operand these ops, which have no schema, overwrite with their first result.
_TARGETS = {
    "assign_value_": 0,
    "assign_out_": 1,
    "array_write_": 0,
    "array_pop": 0,
    "exponential_": 0,
}
_IGNORE_OLD_VALUE = ("assign_value_", "assign_out_")
_DETACH = "share_data_"  # without the underscore, it gives a value of its own


class _Alias(NamedTuple):
    """The positions of a result and of the operand whose memory it shares."""

    result: int
    operand: int
    overwrites: bool  # batch norm's mean, for one, stays as it is in inference


def merge_aliases(top: Block) -> None:
    """Gives the result of an in-place op the id of the operand that it overwrites."""
    _separate_detached(top)
    storage: dict[int, int] = {}
    for node in top.walk():
        node.operands = [storage.get(id, id) for id in node.operands]
        for alias in _aliases(node):
            result, id = node.results[alias.result], node.operands[alias.operand]
            storage[result.id] = id
            if alias.overwrites:
                node.results[alias.result] = replace(result, id=id)


def _separate_detached(top: Block) -> None:
    """Makes each `detach()` a copy, unless an op overwrites the memory that it shares."""
    storage: dict[int, int] = {}
    overwritten = set()
    for node in top.walk():
        for alias in _aliases(node):
            operand = node.operands[alias.operand]
            id = storage[node.results[alias.result].id] = storage.get(operand, operand)
            if alias.overwrites:
                overwritten.add(id)
    for node in top.walk():
        if node.name == _DETACH and overwritten.isdisjoint(storage.get(r.id) for r in node.results):
            node.name = _DETACH.removesuffix("_")


def _aliases(node: FileOp) -> list[_Alias]:
    """The op's declared aliases, except those whose operand or result is absent."""
    results = {i for i, result in enumerate(node.results) if result.id != ABSENT}
    operands = {i for i, id in enumerate(node.operands) if id != ABSENT}
    return [
        a for a in _declared_aliases(node.name) if a.result in results and a.operand in operands
    ]


def _declared_aliases(name: str) -> list[_Alias]:
    if name in _TARGETS:
        return [_Alias(0, _TARGETS[name], overwrites=True)]
    definition = definition_for(name)
    if definition is None or name in (definition.schema.name, definition.schema.full_name):
        return []
    schema = definition.schema
    if not schema.inplace:
        return [_Alias(0, 0, overwrites=True)]
    operands, outputs = [a.name for a in schema.operands], [a.name for a in schema.outputs]
    unchanged = outputs if name == _DETACH else schema.intermediate
    return [
        _Alias(outputs.index(output), operands.index(input), output not in unchanged)
        for input, output in schema.inplace.items()
    ]


def assigned_in(node: FileOp) -> list[int]:
    """The ids that the ops in a branch or loop define or overwrite."""
    inner = (each for block in node.blocks for each in block.walk())
    return list(dict.fromkeys(result.id for each in inner for result in each.results))


def refuse_state(top: Block) -> None:
    """Refuses a program in which a call can read what the call before it wrote to a weight."""
    weights = {r.id: node for node in top.named("builtin.parameter") for r in node.results}
    read = weights.keys() & _read_before_assigned(top, ChainMap())
    for node in top.walk():
        for result in node.results:
            if result.id in read and weights[result.id] is not node:
                with errors_in(node):
                    name = weights[result.id].attribute("parameter_name", str)
                    raise Error(f"updates the weight '{name}', but calls keep no state")


def _read_before_assigned(block: Block, assigned: ChainMap[int, None]) -> Iterator[int]:
    """The ids that the block reads where the call may not have given them a value yet."""
    for node in block.nodes:
        operands = node.operands[:-1] if node.name in _IGNORE_OLD_VALUE else node.operands
        yield from (id for id in operands if id not in assigned)
        scopes = [assigned.new_child() for _ in node.blocks]
        for inner, scope in zip(node.blocks, scopes, strict=True):
            yield from _read_before_assigned(inner, scope)
        if len(scopes) == 2:  # a branch takes one side, but a loop may make no trip
            assigned.update(dict.fromkeys(scopes[0].maps[0].keys() & scopes[1].maps[0]))
        if node.name != "builtin.parameter":
            assigned.update(dict.fromkeys(result.id for result in node.results))
