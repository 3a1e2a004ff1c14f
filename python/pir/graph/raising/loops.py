"""Turns counted loops into `scf.while`, which is the one loop that the graph's passes know."""

from collections.abc import Callable, Sequence

from mlir import ir

from pir.graph.core.structured import fail_unless
from pir.graph.raising import opaque
from pir.graph.raising.values import is_constant
from pir.ir import cloning, dtypes, functions
from pir.ir.locations import errors_at, with_place
from pir.ir.scalar import Scalar, constant

CONTROL_FLOW = ("scf.if", "scf.while", "cinn.group")  # the ops whose regions the host runs


def lower_counted_loops(block: ir.Block) -> None:
    """A loop over single elements stays, to become one kernel and not a launch for each trip."""
    for operation in [view.operation for view in block.operations]:
        with errors_at(operation), ir.InsertionPoint(operation), operation.location:
            if operation.name == "scf.forall":
                operation = _replace(operation, _forall(operation))
            elif operation.name == "scf.for" and (
                not operation.results or opaque.obstacle(operation)
            ):
                operation = _replace(operation, _for(operation))
        if operation.name in CONTROL_FLOW:
            for inner in (inner for region in operation.regions for inner in region.blocks):
                lower_counted_loops(inner)


def _replace(loop: ir.Operation, results: Sequence[ir.Value]) -> ir.Operation:
    """The first of the results is the new loop's counter."""
    for old, new in zip(loop.results, results[1:], strict=True):
        old.replace_all_uses_with(new)
    loop.erase()
    return results[0].owner.operation


def _for(loop: ir.Operation) -> list[ir.Value]:
    start, stop, step, *initial = loop.operands
    *operations, end = (view.operation for view in functions.body(loop).operations)
    if not is_constant(step):
        fail_unless(Scalar.of(step) > 0, with_place(loop.location, "a loop's step is not positive"))

    def trip(counter: ir.Value, carried: Sequence[ir.Value]) -> list[ir.Value]:
        copies = dict(zip(functions.body(loop).arguments, [counter, *carried], strict=True))
        for operation in operations:
            cloning.clone(operation, copies)
        return [copies.get(value, value) for value in end.operands]

    return _while(start, stop, step, initial, trip, "unsignedCmp" in loop.attributes)


def _forall(loop: ir.Operation) -> list[ir.Value]:
    """The iterations are independent, so they may run one after the other."""
    view, block, marker = loop.opview, functions.body(loop), ir.ShapedType.get_dynamic_size()
    *operations, end = (each.operation for each in block.operations)

    def bounds(static: Sequence[int], dynamic: Sequence[ir.Value]) -> list[ir.Value]:
        rest = iter(dynamic)
        return [next(rest) if n == marker else constant(n, dtypes.index).value for n in static]

    ranges = list(
        zip(
            bounds(view.staticLowerBound, view.dynamicLowerBound),
            bounds(view.staticUpperBound, view.dynamicUpperBound),
            bounds(view.staticStep, view.dynamicStep),
            strict=True,
        )
    )

    def nest(index: Sequence[ir.Value], carried: Sequence[ir.Value]) -> list[ir.Value]:
        return _while(*ranges[len(index)], carried, lambda i, xs: trip([*index, i], xs))

    def trip(index: Sequence[ir.Value], carried: Sequence[ir.Value]) -> list[ir.Value]:
        if len(index) < len(ranges):
            return nest(index, carried)[1:]
        copies = dict(zip(block.arguments, [*index, *carried], strict=True))
        for operation in operations:
            cloning.clone(operation, copies)
        for write in functions.body(end).operations:
            operands = [copies.get(value, value) for value in write.operands]
            notes, shared = dict(write.attributes.items()), write.operands[1]
            insertion = ir.Operation.create("tensor.insert_slice", [shared.type], operands, notes)
            copies[shared] = insertion.result
        return [copies[value] for value in list(block.arguments)[len(index) :]]

    return nest([], list(view.outputs))


def _while(
    start: ir.Value,
    stop: ir.Value,
    step: ir.Value,
    initial: Sequence[ir.Value],
    trip: Callable[[ir.Value, Sequence[ir.Value]], list[ir.Value]],
    is_unsigned: bool = False,
) -> list[ir.Value]:
    """Gives the counter, then the carried values."""
    types = [value.type for value in (start, *initial)]
    loop = ir.Operation.create("scf.while", types, [start, *initial], regions=2)
    before, after = (region.blocks.append(*types) for region in loop.regions)
    # Of a dtype, a comparison only asks whether it has a sign.
    order = dtypes.uint8 if is_unsigned else dtypes.int64
    with ir.InsertionPoint(before):
        goes_on = Scalar(before.arguments[0], order) < Scalar(stop, order)
        ir.Operation.create("scf.condition", [], [goes_on.value, *before.arguments])
    with ir.InsertionPoint(after):
        counter, *carried = after.arguments
        following = trip(counter, carried)
        advanced = Scalar(counter, order) + Scalar(step, order)
        ir.Operation.create("scf.yield", [], [advanced.value, *following])
    return list(loop.results)
