"""A result of a linalg op that accumulates over some loops, as a reduction or a contraction."""

from collections.abc import Callable, Collection
from functools import reduce

from mlir import ir

from pir.graph.cinn.monoids import MONOIDS
from pir.graph.cinn.shorthands import where
from pir.graph.core.ops import cinn
from pir.graph.core.tensor import Tensor
from pir.graph.raising import contractions
from pir.graph.raising.arithmetic import is_nan, is_never_nan, rule_for
from pir.graph.raising.bodies import Body
from pir.graph.raising.iteration import Access, IterationSpace, Loops, unique
from pir.graph.raising.values import Unraisable, dtype_of
from pir.ir import dtypes

# The monoid by which the operands of each op add up, whichever way the op then meets their total.
_MONOIDS = {
    **dict.fromkeys(["arith.addf", "arith.addi", "arith.subf", "arith.subi", "math.fma"], "sum"),
    **dict.fromkeys(["arith.mulf", "arith.muli"], "prod"),
    **dict.fromkeys(["arith.maximumf", "arith.maxnumf", "arith.maxsi"], "max"),
    **dict.fromkeys(["arith.minimumf", "arith.minnumf", "arith.minsi"], "min"),
}
_MONOIDS_OF_BITS = {
    "arith.ori": "max",
    "arith.maxui": "max",
    "arith.andi": "min",
    "arith.minui": "min",
}
_ACCUMULATOR_POSITIONS = {"arith.subf": 0, "arith.subi": 0, "math.fma": 2}  # others commute
_PRODUCTS = ("arith.mulf", "arith.muli")
_WIDER = {dtypes.int8: dtypes.int32, dtypes.int16: dtypes.int32}  # which wrap to the same bits


def accumulate(
    body: Body,
    accumulator: ir.Value,
    yielded: ir.Value,
    accumulators: Collection[ir.Value],
    reduced: Loops,
) -> Access:
    """The final value of one of the `accumulators`, whose initial value the body knows."""
    space, total = body.space, body.access(accumulator)
    for kind, step, terms in _steps(body, accumulator, yielded, accumulators):
        rule = cinn.add if step.name == "math.fma" else rule_for(step)
        if step.name.endswith("numf"):
            needs_nan = not is_never_nan(total.tensor)
            part = _ignoring_nan(space, body.access(terms[0]), kind, reduced, needs_nan)
        elif kind == "sum":
            part = _sum(body, terms, reduced)
        else:
            part = _reduce(space, body.access(terms[0]), kind, reduced)
        is_neutral = _is_identity(total.tensor, kind) and not step.name.startswith("arith.sub")
        total = part if is_neutral else space.apply(rule, total, part)
    return total


def _steps(
    body: Body, accumulator: ir.Value, value: ir.Value, accumulators: Collection[ir.Value]
) -> list[tuple[str, ir.Operation, list[ir.Value]]]:
    """The ops from the accumulator to the yielded value, with their monoid and other operands."""
    steps: list[tuple[str, ir.Operation, list[ir.Value]]] = []
    monoids = _MONOIDS_OF_BITS if dtype_of(value.type) is dtypes.bool_ else _MONOIDS
    while value != accumulator:
        if others := body.sources(value).intersection(accumulators) - {accumulator}:
            position = min(each.arg_number for each in others)
            raise Unraisable(
                f"a reduction that also depends on the running value of operand {position}"
            )
        if accumulator not in body.sources(value):
            raise Unraisable("a result that each iteration overwrites")
        step = body.producers[value]
        terms = list(step.operands)
        position, *more = (i for i, v in enumerate(terms) if accumulator in body.sources(v))
        is_in_place = _ACCUMULATOR_POSITIONS.get(step.name, position) == position
        if step.name not in monoids or more or not is_in_place:
            raise Unraisable(f"a reduction by {step.name}")
        if steps and (monoids[step.name] != steps[0][0] or _mixes_nan_rules(step, steps[0][1])):
            raise Unraisable(f"a reduction by both {step.name} and {steps[0][1].name}")
        value = terms.pop(position)
        steps.insert(0, (monoids[step.name], step, terms))
    return steps


def _mixes_nan_rules(first: ir.Operation, second: ir.Operation) -> bool:
    return first.name.endswith("numf") != second.name.endswith("numf")


def _is_identity(x: Tensor, kind: str) -> bool:
    return x.constant is not None and bool((x.constant == MONOIDS[kind].identity(x.dtype)).all())


def _sum(body: Body, factors: list[ir.Value], reduced: Loops) -> Access:
    """Of one term, or of the product of two. Narrow dtypes add up in a wider one."""
    product = body.producers.get(factors[0])
    if len(factors) == 1 and product is not None and product.name in _PRODUCTS:
        factors = list(product.operands)
    space, dtype = body.space, dtype_of(factors[0].type)
    wide = _WIDER.get(dtype, dtype.widened)
    x, *others = (_each(body.access(v), lambda x: x.astype(wide)) for v in factors)
    total = contractions.sum_of_products(space, x, others[0], reduced) if others else None
    if total is None:
        term = reduce(lambda a, b: space.apply(cinn.multiply, a, b), others, x)
        total = _reduce(space, term, "sum", reduced)
    return _each(total, lambda x: x.astype(dtype))


def _ignoring_nan(
    space: IterationSpace, x: Access, kind: str, reduced: Loops, needs_nan: bool
) -> Access:
    """The extreme of the numbers. If there is none and it `needs_nan`, that is the answer."""
    neutral = MONOIDS[kind].identity(x.tensor.dtype)
    best = _reduce(space, _each(x, lambda x: where(is_nan(x), neutral, x)), kind, reduced)
    if not needs_nan:
        return best
    lacks_number = _reduce(space, _each(x, is_nan), "min", reduced)
    return space.apply(lambda lacks, x: where(lacks, float("nan"), x), lacks_number, best)


def _reduce(space: IterationSpace, x: Access, kind: str, reduced: Loops) -> Access:
    can_pool = kind in ("sum", "max") and x.tensor.dtype.is_float
    if can_pool and (pooled := contractions.pooling(space, x, kind, reduced)):
        return pooled
    loops = unique([*x.loops, *reduced])
    result = cinn[f"reduce_{kind}"](space.expand(x, loops), sorted(map(loops.index, reduced)))
    return space.over(result, [loop for loop in loops if loop not in reduced])


def _each(x: Access, rule: Callable[[Tensor], Tensor]) -> Access:
    return Access(rule(x.tensor), x.index)
