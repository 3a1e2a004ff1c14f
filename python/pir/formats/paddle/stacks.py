"""Paddle's stacks, on which a branch or loop saves what the code for its gradient needs.

The IR has no type for them. A stack becomes two vectors, which branches and loops carry like any
tensor that they overwrite: one of float64 for its floats, and one of int64 for all else.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

from pir.errors import Error, check
from pir.formats.paddle.arguments import Intermediate
from pir.formats.paddle.arrays import Array
from pir.formats.paddle.converters import converter
from pir.formats.paddle.graph import ABSENT, Block, FileOp, TensorType, errors_in
from pir.formats.paddle.tensor_types import type_of
from pir.graph.cinn.shorthands import narrow
from pir.graph.core.ops import cinn, pd
from pir.graph.core.requirements import require_at_least
from pir.graph.core.tensor import Tensor, known
from pir.graph.pd.common_counts import as_size
from pir.ir import dtypes
from pir.symbolic import Size, product

_CREATE, PUSH, _POP, _TEST = "cf.stack_create", "cf.tuple_push", "cf.tuple_pop", "cf.has_elements"
_LAYOUT = "layout"  # the attribute in which a push and its pop share a `_Layout`


@dataclass
class _Layout:
    """What is the same in every entry of a stack. Importing the push fills it in."""

    values: Any = None  # as pushed, with a `TensorType` in the place of each tensor that is stored


def thread_stacks(top: Block) -> None:
    """Makes the ops of each stack read and overwrite its vectors, and drops what is never read."""
    _drop_dead_gradients(top, used := set[int]())
    users: dict[tuple[str, int], list[FileOp]] = {}
    for node in top.walk():
        if node.name in (PUSH, _POP, _TEST):
            users.setdefault((node.name, next(iter(node.operands), ABSENT)), []).append(node)
    idle: set[int] = set()  # the identities of nodes
    for node in (node for node in top.walk() if node.name == _CREATE):
        with errors_in(node):
            check(len(node.results) == 3, "must give a stack, its inlet and its outlet")
            ends = zip((_TEST, PUSH, _POP), node.results, strict=True)
            tests, pushes, pops = (users.pop((name, end.id), []) for name, end in ends)
            check(len(pushes) <= 1 and len(pops) <= 1, "has more than one push or pop")
            is_read = [result.id in used for pop in pops for result in pop.results]
            if tests or any(is_read):
                _thread(node, tests, pushes, pops, is_read)
            else:
                idle.update(map(id, [node, *pushes, *pops]))
    for stray, *_ in users.values():
        with errors_in(stray):
            raise Error(f"needs the matching result of a {_CREATE} as its first operand")
    for block in [top, *(block for node in top.walk() for block in node.blocks)]:
        block.nodes = [node for node in block.nodes if id(node) not in idle]


def _drop_dead_gradients(block: Block, used: set[int], owner: FileOp | None = None) -> None:
    """Drops unused ops from the gradients of branches.

    Paddle differentiates a branch by everything that it reads, even integers, for which we have no
    gradient. This goes backwards, and collects in `used` the ids that the remaining ops read.
    """
    is_gradient = owner and owner.name == "if" and any(side.named(_POP) for side in owner.blocks)
    kept = []
    for node in reversed(block.nodes):
        if owner and is_gradient and node.name == "cf.yield":
            for position, result in enumerate(owner.results[: len(node.operands)]):
                node.operands[position] = node.operands[position] if result.id in used else ABSENT
        has_effect = node.blocks or node.name == _POP or node.name.endswith("_") or not node.results
        if not is_gradient or has_effect or any(result.id in used for result in node.results):
            for inner in node.blocks:
                _drop_dead_gradients(inner, used, node)
            used.update(id for id in node.operands if id != ABSENT)
            kept.append(node)
    block.nodes = kept[::-1]


def _thread(
    create: FileOp,
    tests: list[FileOp],
    pushes: list[FileOp],
    pops: list[FileOp],
    is_read: list[bool],
) -> None:
    """Rewires one stack's ops to its two vectors, which take the ids of its inlet and outlet."""
    vectors = create.results = create.results[1:]
    ids, layout = [vector.id for vector in vectors], _Layout()
    for push in pushes:
        pushed = push.operands[1:] if pops else []
        check(len(pushed) == len(is_read), f"gets {len(pushed)} values but gives {len(is_read)}")
        push.operands, push.results = [*ids, *compress(pushed, is_read)], [*vectors]
    for pop in pops:
        pop.operands, pop.results = [*ids], [*vectors, *compress(pop.results, is_read)]
    for test in tests:
        test.operands = [*ids]
    for node in pushes + pops:
        node.attributes[_LAYOUT] = layout


@converter(_CREATE)
def stack_create(node: FileOp) -> Sequence[Any]:
    return [pd.full([0], 0, dtype) for dtype in (dtypes.float64, dtypes.int64)]


@converter(_TEST)
def has_elements(node: FileOp, floats: Tensor, integers: Tensor) -> Sequence[Any]:
    return [pd.shape64(integers) > 0]


@converter(PUSH)
def tuple_push(node: FileOp, floats: Tensor, integers: Tensor, *values: Any) -> Sequence[Any]:
    """Appends an entry to both vectors.

    Constants are left out, so they stay known after the pop.
    """
    stored: list[Tensor] = []

    def store(x: Tensor) -> Tensor | TensorType:
        if x.constant is not None:
            return x
        stored.append(x)
        return type_of(x)

    node.attribute(_LAYOUT, _Layout).values = _mapped(store, Tensor, values)
    sizes = [size for x in stored for size in x.shape if not isinstance(size, int)]
    of_floats = [x for x in stored if x.dtype.is_float]
    # An entry ends with its open sizes, and with a 0 so that it is never empty.
    of_integers = [*(x for x in stored if not x.dtype.is_float), known([*sizes, 0], dtypes.int64)]
    return [_appended(floats, of_floats), _appended(integers, of_integers)]


@converter(_POP)
def tuple_pop(node: FileOp, floats: Tensor, integers: Tensor) -> Sequence[Any]:
    values = node.attribute(_LAYOUT, _Layout).values
    check(values is not None, "comes before the push to its stack")
    types: list[TensorType] = []
    _mapped(types.append, TensorType, values)
    count = sum(type.shape.count(-1) for type in types)
    integers, trailer = _parted(integers, count + 1)
    sizes = (as_size(narrow(trailer, 0, position, 1)) for position in range(count))
    shapes = [[next(sizes) if size < 0 else size for size in type.shape] for type in types]
    vectors, found = {True: floats, False: integers}, []
    for type, shape in reversed([*zip(types, shapes, strict=True)]):
        is_float = dtypes.as_dtype(type.dtype).is_float
        vectors[is_float], elements = _parted(vectors[is_float], product(shape))
        found.append(cinn.reshape(elements, shape).astype(type.dtype))
    values = _mapped(lambda x: known(x.constant, x.dtype), Tensor, values)
    return [*vectors.values(), *_mapped(lambda _: found.pop(), TensorType, values)]


def _appended(vector: Tensor, tensors: list[Tensor]) -> Tensor:
    parts = [pd.flatten(x, 0, -1).astype(vector.dtype) for x in tensors]
    return pd.concat([vector, *parts]) if parts else vector


def _parted(vector: Tensor, count: Size) -> tuple[Tensor, Tensor]:
    """Splits the last `count` elements off a vector."""
    rest = vector.size - count
    require_at_least(rest, 0, "the stack is empty")
    return narrow(vector, 0, 0, rest), narrow(vector, 0, rest, count)


def _mapped(function: Callable[[Any], Any], kind: type, value: Any) -> Any:
    """Applies a function to everything of one type in a value of the importer's."""
    match value:
        case _ if isinstance(value, kind):
            return function(value)
        case tuple():
            return tuple(_mapped(function, kind, item) for item in value)
        case dict():
            return {name: _mapped(function, kind, item) for name, item in value.items()}
        case Intermediate():
            return Intermediate(value.node, *_mapped(function, kind, (value.args, value.stand_in)))
        case Array():
            raise Error("cannot save a tensor array")
    return value
