"""Control flow inside kernels: `scf.for` and `scf.if` on scalars, written as `with` blocks."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from mlir import ir

from pir.ir.scalar import Scalar


@dataclass
class ForLoop:
    """An `scf.for` as a `with` block.

    Assign to `carried` in the body; afterwards it has the results.
    """

    operation: ir.Operation
    index: Scalar
    carried: list[Scalar]


@contextmanager
def loop(
    start: Scalar, stop: Scalar, step: Scalar, carried: Sequence[Scalar] = ()
) -> Iterator[ForLoop]:
    types = [each.value.type for each in carried]
    operands = [each.value for each in (start, stop, step, *carried)]
    operation = ir.Operation.create("scf.for", types, operands, regions=1).operation
    block = operation.regions[0].blocks.append(start.value.type, *types)
    index, *inside = _like([start, *carried], block.arguments)
    state = ForLoop(operation, index, inside)
    with ir.InsertionPoint(block):
        yield state
        _yield(state.carried)
    state.carried = _like(carried, operation.results)


@contextmanager
def when(condition: Scalar) -> Iterator[ir.Operation]:
    operation = ir.Operation.create("scf.if", [], [condition.value], regions=2).operation
    with ir.InsertionPoint(operation.regions[0].blocks.append()):
        yield operation
        _yield([])


def choose(
    condition: Scalar,
    types: Sequence[ir.Type],
    *branches: Callable[[], Sequence[Scalar] | None],
) -> list[Scalar]:
    """An `scf.if` whose two branches are built by functions that return their results."""
    operation = ir.Operation.create("scf.if", list(types), [condition.value], regions=2)
    results: Sequence[Scalar] = []
    for region, branch in zip(operation.regions, branches, strict=True):
        with ir.InsertionPoint(region.blocks.append()):
            _yield(results := branch() or [])
    return _like(results, operation.results)


def _yield(results: Sequence[Scalar]) -> None:
    ir.Operation.create("scf.yield", [], [each.value for each in results])


def _like(models: Sequence[Scalar], values: Sequence[ir.Value]) -> list[Scalar]:
    return [Scalar(v, like.dtype, like.lanes) for like, v in zip(models, values, strict=True)]
