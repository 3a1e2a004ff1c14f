"""A program as records: ops on variables, with every name resolved and every block in its op."""

from __future__ import annotations

import itertools
from collections import ChainMap
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pir.errors import Error, check
from pir.formats.paddle import tags
from pir.formats.paddle.graph import MAX_NESTING, ArrayType, FileOp, TensorType, Type, errors_in
from pir.formats.paddle.legacy import messages
from pir.formats.paddle.tensor_types import check_limits

_DENSE_TENSOR, _TENSOR_ARRAY = 7, 13  # kinds of variable
_NOT_STORED = (9, 10, 17)  # kinds that are persistable without being weights: feed, fetch and raw
_NO_VARIABLE = b"@EMPTY@"


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    type: Type = None
    is_weight: bool = False
    is_checked: bool = False  # of an input: whether Paddle's executor insists on its sizes


@dataclass(eq=False)
class Operation:
    """Its operands and results are lists of variables, in named slots."""

    type: str
    ordinal: int
    inputs: dict[str, list[Variable]]
    outputs: dict[str, list[Variable]]
    attributes: dict[str, Any] = field(default_factory=dict)
    blocks: list[list[Operation]] = field(default_factory=list)
    release: int = 0  # of the Paddle that wrote it: 2006002 is 2.6.2, and early ones say 0

    def node(self) -> FileOp:
        """An empty node, which has this op's name and place for messages."""
        return FileOp(self.type, [], [], ordinal=self.ordinal)

    def input(self, slot: str) -> Variable:
        return self._single(self.inputs, slot)

    def output(self, slot: str) -> Variable:
        return self._single(self.outputs, slot)

    def _single(self, slots: dict[str, list[Variable]], slot: str) -> Variable:
        with errors_in(self.node()):
            check(len(slots.get(slot, ())) == 1, f"needs one variable as its '{slot}'")
        return slots[slot][0]


@dataclass(frozen=True)
class Description:
    ops: list[Operation]
    weights: list[Variable]  # all that the weights file holds, whether or not an op uses them


def walk(ops: list[Operation]) -> Iterator[Operation]:
    for op in ops:
        yield op
        for block in op.blocks:
            yield from walk(block)


def describe(data: bytes) -> Description:
    reader = _Reader(messages.parse(data))
    ops = reader.block(0, reader.globals, depth=0)
    return Description(ops, [each for each in reader.globals.values() if each.is_weight])


class _Reader:
    def __init__(self, program: Any) -> None:
        self.unread, self.release = dict(enumerate(program.blocks)), program.version.release
        self.globals: ChainMap[bytes, Variable] = ChainMap()
        self.ordinals = itertools.count(1)

    def block(self, index: int, scope: ChainMap[bytes, Variable], depth: int) -> list[Operation]:
        check(depth <= MAX_NESTING, f"nests branches and loops more than {MAX_NESTING} deep")
        check(index in self.unread, f"needs block {index}, which is missing or is another op's")
        block = self.unread.pop(index)
        for each in block.variables:
            if not (depth and each.is_persistable):  # those live in the outermost scope
                scope[each.name] = _variable(each)
        return [self.operation(op, scope, depth) for op in block.ops]

    def operation(self, message: Any, scope: ChainMap[bytes, Variable], depth: int) -> Operation:
        def variables(names: Any) -> list[Variable]:
            return [self.variable(name, scope) for name in names if name != _NO_VARIABLE]

        def slots(slots: Any) -> dict[str, list[Variable]]:
            return {_text(s.name): found for s in slots if (found := variables(s.variables))}

        inputs, outputs = slots(message.inputs), slots(message.outputs)
        op = Operation(
            _text(message.type), next(self.ordinals), inputs, outputs, release=self.release
        )
        with errors_in(op.node()):
            for attribute in message.attributes:
                name, kind = _text(attribute.name), messages.ATTRIBUTE_FIELDS.get(attribute.kind)
                if kind is None:
                    raise Error(f"its attribute '{name}' has the unknown type {attribute.kind}")
                value = getattr(attribute, kind)
                if kind == "block":
                    op.blocks.append(self.block(value, scope.new_child(), depth + 1))
                elif kind in ("variable", "variables"):  # an operand in an attribute's place
                    if found := variables([value] if kind == "variable" else value):
                        op.inputs[name] = found
                elif not name.startswith("op_"):  # those say where and why the op was made
                    op.attributes[name] = _plain(value)
        return op

    def variable(self, name: bytes, scope: ChainMap[bytes, Variable]) -> Variable:
        """Pruning may drop the declaration of a result that nothing reads."""
        if name not in scope:
            self.globals[name] = Variable(_text(name))
        return scope[name]


def _variable(message: Any) -> Variable:
    kind, type = message.type.kind, None
    if kind in (_DENSE_TENSOR, _TENSOR_ARRAY):
        tensor = (message.type.dense if kind == _DENSE_TENSOR else message.type.array).tensor
        type = TensorType(tags.dtype_of_code(tensor.dtype), tuple(max(s, -1) for s in tensor.shape))
        check_limits(tuple(min(size, 1) for size in type.shape))  # sizes may have overflowed
    return Variable(
        _text(message.name),
        ArrayType(type) if type and kind == _TENSOR_ARRAY else type,
        is_weight=message.is_persistable and kind not in _NOT_STORED,
        is_checked=message.is_checked,
    )


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return _text(value)
    if isinstance(value, int | float):
        return value
    if not hasattr(value, "kind"):
        return list(map(_plain, value))
    check(value.kind in messages.SCALAR_FIELDS, f"has a scalar of the unknown type {value.kind}")
    number = getattr(value, messages.SCALAR_FIELDS[value.kind])
    return number if isinstance(number, int | float) else complex(number.real, number.imag)


def _text(raw: bytes) -> str:
    """Distinct names stay distinct, whatever bytes they hold."""
    return raw.replace(b"\0", rb"\x00").decode(errors="backslashreplace")
