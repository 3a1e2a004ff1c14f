"""Branches and loops, as `scf.if` and `scf.while`."""

from collections.abc import Callable, Sequence
from typing import Any

from pir.errors import check
from pir.formats.onnx.converters import Subgraph, converts
from pir.formats.onnx.graph import Node
from pir.formats.onnx.ops.common import axis_of, flat, full, moved, scalar
from pir.graph.core.branching import Branch, branch, repeat
from pir.graph.core.builder import current_builder
from pir.graph.core.ops import pd
from pir.graph.core.requirements import require_equal
from pir.graph.core.tensor import Dimension, Element, Tensor, known
from pir.ir import dtypes
from pir.symbolic import Size, maximum, symbols_of

Tensors = Sequence[Tensor]


def _tensors(values: Sequence[Any]) -> list[Tensor]:
    check(all(isinstance(each, Tensor) for each in values), "can only pass on tensors")
    return list(values)


@converts("If")
def if_(condition: Tensor, *, then_branch: Subgraph, else_branch: Subgraph) -> list[Any]:
    """A branch that is never taken is not built. It often has another rank than the other one."""
    if (truth := scalar(condition).constant) is not None:
        return then_branch() if truth else else_branch()
    return branch(condition, lambda: _tensors(then_branch()), lambda: _tensors(else_branch()))


@converts("Loop")
def loop(
    limit: Tensor | None, condition: Tensor | None, *initial: Tensor, body: Subgraph
) -> list[Tensor]:
    def trip(number: Tensor, carried: Tensors) -> Tensors:
        going_on, *results = _tensors(body(number, known(True, dtypes.bool_), *carried))
        return [_may_run(number + 1, limit, going_on), *results]

    first = _may_run(known(0, dtypes.int64), limit, condition)
    return _stacking_loop(first, _tensors(initial), trip)


def _may_run(number: Tensor, limit: Tensor | None, condition: Tensor | None) -> Tensor:
    allowed = known(True, dtypes.bool_) if condition is None else scalar(condition)
    return allowed if limit is None else allowed & (number < scalar(limit))


@converts("Scan")
def scan(
    *inputs: Any,
    body: Subgraph,
    num_scan_inputs: int,
    scan_input_axes: list[int] | None,
    scan_input_directions: list[int] | None,
    scan_output_axes: list[int] | None,
    scan_output_directions: list[int] | None,
    directions: list[int] | None,
    node: Node,
) -> list[Tensor]:
    is_batched = node.version < 9  # and has the lengths of its sequences as a first input
    check(not is_batched or inputs[0] is None, "cannot take lengths before opset 9")
    tensors = _tensors(inputs[is_batched:])
    states = len(tensors) - num_scan_inputs
    check(num_scan_inputs > 0 and states >= 0, f"cannot scan {num_scan_inputs} inputs")

    def run(*operands: Tensor) -> list[Tensor]:
        layouts = _layouts(num_scan_inputs, scan_input_axes, scan_input_directions or directions)
        sequences = [
            _directed(moved(x, axis, 0), is_backwards)
            for x, (axis, is_backwards) in zip(operands[states:], layouts, strict=True)
        ]
        results = scanned(operands[:states], sequences, body)
        layouts = _layouts(len(results) - states, scan_output_axes, scan_output_directions)
        return results[:states] + [
            moved(_directed(x, is_backwards), 0, axis)
            for x, (axis, is_backwards) in zip(results[states:], layouts, strict=True)
        ]

    return scanned([], tensors, run) if is_batched else run(*tensors)


def _layouts(count: int, *lists: list[int] | None) -> list[tuple[int, ...]]:
    return list(zip(*(each or [0] * count for each in lists), strict=True))


def _directed(x: Tensor, is_backwards: int) -> Tensor:
    return pd.flip(x, [0]) if is_backwards else x


def scanned(initial: Tensors, sequences: Tensors, step: Subgraph) -> list[Tensor]:
    """The last states, then the stacks of all else that `step` gives.

    `step` takes the states and a row of each sequence, and gives the next states first.
    """
    length, *others = (x.shape[axis_of(x, 0)] for x in sequences)
    for other in others:
        length = require_equal(length, other, "scans sequences of {0} and of {1} rows")

    def trip(number: Tensor, carried: Tensors) -> Tensors:
        return [number + 1 < length, *_tensors(step(*carried, *(x[number] for x in sequences)))]

    return _stacking_loop(known(length, dtypes.int64) > 0, initial, trip, length)


def _stacking_loop(
    condition: Tensor,
    initial: Tensors,
    trip: Callable[[Tensor, Tensors], Tensors],
    length: Size | None = None,
) -> list[Tensor]:
    """`trip` takes its number and the states. It gives the next condition, the next states, and
    tensors to stack. The loop carries the elements of each stack, and the shape of its rows.
    """
    count, zero = len(initial), known(0, dtypes.int64)
    rows = _trial(lambda number, *carried: trip(number, carried), [zero, *initial])
    check(len(rows) > count, f"needs a body that gives {count} values to carry")
    rows = rows[1 + count :]
    shapes: list[Sequence[Size]] = []

    def body(carried: list[Tensor]) -> Tensors:
        number, stacks = carried[0], carried[1 + count :][: len(rows)]
        going_on, *results = trip(number, carried[1 : 1 + count])
        shapes[:] = [row.shape for row in results[count:]]
        pairs = zip(stacks, results[count:], strict=True)
        grown = [pd.concat([stack, flat(row)]) for stack, row in pairs]
        sizes = [known(shape, dtypes.int64) for shape in shapes]
        return [going_on, number + 1, *results[:count], *grown, *sizes]

    empty = [full([0], 0, row.dtype) for row in rows]
    no_sizes = [known([0] * row.rank, dtypes.int64) for row in rows]
    newest = known(0, dtypes.int64).serial
    number, *results = repeat(condition, [zero, *initial, *empty, *no_sizes], body)
    length = maximum(number.elements_as_sizes()[0], 0) if length is None else length
    stacks = []
    for stack, shape, last in zip(
        results[count:], shapes, results[count + len(rows) :], strict=False
    ):
        pairs = zip(shape, last.elements_as_sizes(), strict=True)
        row = [size if _is_older(size, newest) else maximum(read, 0) for size, read in pairs]
        stacks.append(pd.reshape(stack, (length, *row)))
    return results[:count] + stacks


def _trial(build: Callable[..., Tensors], inputs: Tensors) -> Tensors:
    """Builds ops only to learn the dtypes and ranks of their results."""
    builder, draft = current_builder(), Branch(known(True, dtypes.bool_))
    with builder.inside(draft.blocks[0]):
        results = build(*(Tensor.opaque(builder.value(x)) for x in inputs))
    draft.operation.erase()
    return results


def _is_older(size: Size, serial: int) -> bool:
    """Whether the size is read only from tensors that were made before that one."""
    origins = (symbol.origin for symbol in symbols_of(size))
    return all(isinstance(o, Dimension | Element) and o.tensor.serial < serial for o in origins)
