"""Building a program's `scf.if` and `scf.while` on tensors. Kernels use `pir.ir.control`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from mlir import ir

from pir.errors import Error
from pir.graph.core.builder import current_builder
from pir.graph.core.ops import pd
from pir.graph.core.tensor import Tensor
from pir.ir import dtypes
from pir.ir.edges import fit_types
from pir.ir.scalar import create
from pir.ir.types import tensor_type
from pir.symbolic import Size

Tensors = Sequence[Tensor]
Shape = Sequence[Size | None]  # None where only the run can tell


class Branch:
    """An `scf.if` whose blocks are built first, since its types follow from them."""

    def __init__(self, condition: Tensor) -> None:
        self.operation = ir.Operation.create("scf.if", [], [_truth(condition)], regions=2)
        self.blocks = [region.blocks.append() for region in self.operation.regions]

    def finish(self, types: list[ir.Type], outcomes: Sequence[list[ir.Value]]) -> list[ir.Value]:
        op = ir.Operation.create(
            "scf.if", types, list(self.operation.operands), regions=2
        ).operation
        for block, region, values in zip(self.blocks, op.regions, outcomes, strict=True):
            ir.Operation.create("scf.yield", [], values, ip=ir.InsertionPoint(block))
            block.append_to(region)
        self.operation.erase()
        fit_types(op)
        return list(op.results)


class WhileLoop:
    """An `scf.while` in Paddle's form: the body gives the next condition, with the next values."""

    def __init__(self, condition: Tensor, initial: list[ir.Value], types: list[ir.Type]) -> None:
        operands = [_truth(condition), *initial]
        self.operation = ir.Operation.create("scf.while", types, operands, regions=2).operation
        test = self.operation.regions[0].blocks.append(dtypes.bool_.type, *types)
        ir.Operation.create("scf.condition", [], list(test.arguments), ip=ir.InsertionPoint(test))
        self.body = self.operation.regions[1].blocks.append(*types)

    def finish(self, condition: Tensor, following: list[ir.Value]) -> list[ir.Value]:
        """Ends the body with the next condition and values, and gives the loop's results."""
        ir.Operation.create("scf.yield", [], [_truth(condition), *following])
        fit_types(self.operation)
        return list(self.operation.results)


def branch(condition: Tensor, *alternatives: Callable[[], Tensors]) -> list[Tensor]:
    """The results of the first function if the condition holds, else those of the second."""
    builder, draft = current_builder(), Branch(condition)
    outcomes, values = [], []
    with _erased_on_failure(draft.operation):
        for block, build in zip(draft.blocks, alternatives, strict=True):
            with builder.inside(block):
                outcomes.append(build())
                values.append(list(map(builder.value, outcomes[-1])))
        first, second = outcomes
        shapes = _agreed([x.shape for x in first], first, second, "the two branches")
    return _arrived(draft.finish(_types(shapes, first), values), shapes)


def repeat(
    condition: Tensor, initial: Tensors, body: Callable[[list[Tensor]], Tensors]
) -> list[Tensor]:
    """Builds a loop. `body` returns the next condition, followed by the next values.

    The body is first built as if no size changed from trip to trip, and again whenever that proves
    wrong.
    """
    builder = current_builder()
    shapes: list[Shape] = [x.shape for x in initial]
    while True:
        loop = WhileLoop(condition, list(map(builder.value, initial)), _types(shapes, initial))
        with _erased_on_failure(loop.operation), builder.inside(loop.body):
            going_on, *following = body(_arrived(loop.body.arguments, shapes))
            kept = _agreed(shapes, initial, following, "a loop's start and its body")
            if is_settled := kept == list(map(tuple, shapes)):
                results = loop.finish(going_on, list(map(builder.value, following)))
        if is_settled:
            return _arrived(results, shapes)
        loop.operation.erase()
        shapes = list(kept)


@contextmanager
def _erased_on_failure(operation: ir.Operation) -> Iterator[None]:
    """Removes a half-built op, since a traced function may catch the error and go on."""
    try:
        yield
    except BaseException:
        operation.erase()
        raise


def _truth(condition: Tensor) -> ir.Value:
    single = (pd.reshape(condition, ()) if condition.rank else condition).astype(dtypes.bool_)
    return create("tensor.extract", dtypes.bool_.type, [current_builder().value(single)])


def _agreed(shapes: Sequence[Shape], first: Tensors, second: Tensors, what: str) -> list[Shape]:
    """`shapes`, with None for each size in which the `second` tensors differ from it."""
    if [(x.dtype, x.rank) for x in first] != [(x.dtype, x.rank) for x in second]:
        raise Error(f"{what} give {[*first]} and {[*second]}, which do not agree")
    return [
        tuple(a if a == b else None for a, b in zip(shape, x.shape, strict=True))
        for shape, x in zip(shapes, second, strict=True)
    ]


def _types(shapes: Sequence[Shape], like: Tensors) -> list[ir.Type]:
    return [tensor_type(shape, x.dtype.type) for shape, x in zip(shapes, like, strict=True)]


def _arrived(values: Sequence[ir.Value], shapes: Sequence[Shape]) -> list[Tensor]:
    return list(map(current_builder().adopt, map(Tensor.arriving, values, shapes)))
