"""Turns a function with a scalar result into one that also gives its gradients."""

from collections.abc import Sequence
from functools import partial

from mlir import ir

from pir import symbolic
from pir.errors import Error, check, suggestion
from pir.graph.cinn.loop_gradient import reverse_loop
from pir.graph.core import autodiff, branching
from pir.graph.core.analysis import Analysis
from pir.graph.core.autodiff import Gradients, NoGradient, Place
from pir.graph.core.branching import Tensors
from pir.graph.core.dead_code import erase_dead_ops
from pir.graph.core.inlining import holder_of, inline
from pir.graph.core.ops import Op, pd
from pir.graph.core.schema import GRAD
from pir.graph.core.tensor import Tensor, known
from pir.graph.passes.cinn_simplify import simplify
from pir.graph.passes.parameters import merged_parameters
from pir.graph.passes.random_keys import draw_once
from pir.graph.passes.regions import inline_regions
from pir.graph.pd.builder import MixedBuilder
from pir.ir import dtypes, functions
from pir.ir.locations import errors_at
from pir.ir.passes import module_pass
from pir.runtime.nesting import names_under


@module_pass
def pd_grad(module: ir.Operation, *, wrt: str = "", auxiliary: bool = False) -> None:
    """Gives the first result, a scalar, and its gradients by `wrt=x,w` or all float inputs."""
    differentiate(functions.main_function(module), wrt.split(",") if wrt else None, auxiliary)


def differentiate(
    function: ir.Operation, wrt: Sequence[str] | None, auxiliary: bool = False
) -> None:
    """With `auxiliary`, the results after the first stay, behind the gradients."""
    inline_regions(function)
    draw_once(function)  # since gradients build ops again
    entry, parameters = functions.body(function), merged_parameters(function)
    analysis, end = Analysis().run(function), functions.terminator(entry)
    inputs = dict(zip(functions.names(function, "arg"), entry.arguments, strict=True))
    if wrt is None:
        wrt = [name for name, value in inputs.items() if autodiff.is_continuous(analysis[value])]
    known_names = parameters | inputs
    wrt = [name for root in wrt for name in names_under(root, known_names) or [root]]
    check(len(set(wrt)) == len(wrt), f"{list(wrt)} names a tensor twice")
    both = ", ".join(inputs.keys() & parameters.keys() & set(wrt))
    check(not both, f"an input and a weight are both called {both}")
    sources = [_source(name, known_names, analysis) for name in wrt]
    loss = analysis[end.operands[0]] if len(end.operands) else None
    if not (isinstance(loss, Tensor) and loss.dtype.is_float and loss.size == 1):
        raise Error(f"a gradient needs one float as the first output, not {loss}")

    ops = [analysis.op_of(view.operation) for view in list(entry.operations)[:-1]]
    builder = MixedBuilder(entry, simplify)
    with builder.building(), ir.InsertionPoint(end), end.location:
        seed = pd.full_like(loss, 1)
        found = _Reverse(analysis).gradients(ops, [(loss, seed)], sources)
        results = [loss, *autodiff.or_zeros(found, sources)]
        others = list(end.operands)[1:] if auxiliary else []
        ir.Operation.create("func.return", [], [*map(builder.value, results), *others])
    first, *rest = functions.names(function, "res")
    names = [first, *(name + GRAD for name in wrt), *rest[: len(others)]]
    end.erase()
    functions.update_type(function)
    functions.set_names(function, "res", names)
    erase_dead_ops(entry)


def _source(name: str, values: dict[str, ir.Value], analysis: Analysis) -> Tensor:
    if name not in values:
        raise Error(f"there is no input or weight '{name}'{suggestion(name, values)}")
    x = analysis[values[name]]
    check(autodiff.is_continuous(x), f"cannot differentiate by '{name}', which is {x}")
    return x


class _Reverse:
    """Differentiates ops, including branches and loops.

    The gradient of a branch or loop builds its body again, since the values inside are not visible
    after it.
    """

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis

    def gradients(
        self, ops: list[Op], seeds: Sequence[tuple[Tensor, Tensor | None]], sources: Tensors
    ) -> Gradients:
        steps = autodiff.steps_among(ops, filter(autodiff.is_continuous, sources))
        return autodiff.backpropagate(steps, seeds, sources, self.pullback)

    def pullback(self, op: Op, grads: Gradients, wanted: Sequence[Place]) -> Gradients:
        assert op.operation is not None
        with errors_at(op.operation), op.operation.location:
            if op.name == "tensor.cast":
                return grads
            if op.name not in ("scf.if", "scf.while"):
                return autodiff.pullback(op, grads, wanted)
            rule = self.of_branch if op.name == "scf.if" else self.of_loop
            return rule(op, grads, [op.inputs[i] for _, i in wanted])

    def of_branch(self, op: Op, grads: Gradients, sources: Tensors) -> Gradients:
        assert op.operation is not None

        def alternative(block: ir.Block) -> Tensors:
            ops, results = inline(block, _around(op))
            found = self.gradients(ops, [*zip(results, grads, strict=True)], sources)
            return autodiff.or_zeros(found, sources)

        blocks = (functions.body(op.operation, region) for region in range(2))
        return branching.branch(_condition(op), *(partial(alternative, block) for block in blocks))

    def of_loop(self, op: Op, grads: Gradients, sources: Tensors) -> Gradients:
        loop = op.operation
        assert loop is not None
        test, body = (functions.body(loop, region) for region in range(2))
        if list(test.operations[0].operands) != list(test.arguments) or len(test.operations) > 1:
            raise NoGradient("its condition must be the first value that it carries")
        around = _around(op)
        initial = [around[value] for value in list(loop.operands)[1:]]
        if any(x.shape != y.shape for x, y in zip(initial, op.results, strict=True)):
            raise NoGradient("the sizes of what it carries may change from trip to trip")

        def trip(state: Tensors) -> tuple[list[Op], Tensors]:
            return inline(body, around | dict(zip(body.arguments, state, strict=True)))

        def count_trip(carried: list[Tensor]) -> Tensors:
            going_on, *following = trip(carried[1:])[1]
            return [going_on, carried[0] + 1, *following]

        def retreat(_: Tensor, state: Tensors, later: Gradients) -> Gradients:
            ops, (_, *following) = trip(state)
            return self.gradients(ops, [*zip(following, later, strict=True)], [*state, *sources])

        start = [known(0, dtypes.int64), *initial]
        counted, *_ = branching.repeat(_condition(op), start, count_trip)
        trips = symbolic.maximum(counted.elements_as_sizes()[0], 0)
        found = reverse_loop(
            trips, initial, sources, grads, lambda _, state: trip(state)[1][1:], retreat
        )
        totals = autodiff.Totals()  # a tensor may both start the loop and be used in it
        totals.add(zip([*initial, *sources], found, strict=True))
        return list(map(totals.get, sources))


def _around(op: Op) -> dict[ir.Value, Tensor]:
    return {x.value: x for x in op.inputs}


def _condition(op: Op) -> Tensor:
    assert op.operation is not None
    if (holder := holder_of(op.operation.operands[0])) is op.operation.operands[0]:
        raise NoGradient("its condition must be read from a tensor")
    return Tensor.opaque(holder)
