"""Reverse-mode differentiation, on ops as rules see them.

An op's gradients come from the first of these that it has: a `vjp` rule, as primitives have; the
op that its YAML entry names as `backward`; the gradients of the ops that it decomposes into.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from pir.errors import Error
from pir.graph.core.evaluator import Evaluator
from pir.graph.core.ops import Op, OpDef, as_list, cinn, current_evaluator, evaluating_with, pd
from pir.graph.core.requirements import require_same_shape
from pir.graph.core.schema import GRAD
from pir.graph.core.tensor import Tensor

Place: TypeAlias = tuple[str, int]  # an argument's name, and the position in its list
Gradients: TypeAlias = Sequence[Tensor | None]  # None stands for zeros
Pullback: TypeAlias = Callable[[Op, Gradients, Sequence[Place]], Gradients]


class NoGradient(Error):
    def __init__(self, why: str = "") -> None:
        super().__init__(f"has no gradient{why and ': ' + why}")


@dataclass(frozen=True)
class Step:
    """An op on a gradient's path, with the keys in `Totals` of its operands and results."""

    op: Op
    inputs: dict[Place, Tensor]  # only the operands that depend on the sources
    outputs: Sequence[Any]


class Totals(dict[Tensor, Tensor]):
    """The sum of the gradients that each tensor has been given."""

    def add(self, pairs: Iterable[tuple[Tensor, Tensor | None]]) -> None:
        for x, gradient in pairs:
            if gradient is not None:
                gradient = shaped_like(x, gradient)
                self[x] = self[x] + gradient if x in self else gradient


def steps_among(ops: Iterable[Op], sources: Iterable[Tensor]) -> list[Step]:
    """The ops that depend on the sources through float tensors, in order."""
    active, steps = set(sources), []
    for op in ops:
        if inputs := {place: x for place, x in operands_of(op).items() if x in active}:
            steps.append(Step(op, inputs, op.results))
            active.update(filter(is_continuous, op.results))
    return steps


def backpropagate(
    steps: Sequence[Step],
    seeds: Iterable[tuple[Tensor, Tensor | None]],
    sources: Sequence[Tensor],
    through: Pullback | None = None,
) -> Gradients:
    """The gradients of the sources, given those of some results."""
    totals = Totals()
    totals.add(seeds)
    for step in reversed(steps):
        grads = [totals.get(x) if is_continuous(x) else None for x in step.outputs]
        if any(grad is not None for grad in grads):
            found = (through or pullback)(step.op, grads, list(step.inputs))
            totals.add(zip(step.inputs.values(), found, strict=True))
    return [totals.get(x) for x in sources]


def pullback(op: Op, grads: Gradients, wanted: Sequence[Place]) -> Gradients:
    """The gradients of some of an op's operands, given those of its results."""
    if _is_forward_only(op.definition):
        raise NoGradient
    if rule := _vjp_of(op.definition):
        whole = or_zeros(grads, op.results)
        found = op.call(rule, grad=whole[0], grads=whole)
        each = found if isinstance(found, list | tuple) else [found]
        by_place = dict(zip(operands_of(op), each, strict=True))
        return [by_place.get(place) for place in wanted]
    if (backward := backward_of(op.definition)) and _serves(backward, op, grads, wanted):
        return _by_backward_op(backward, op, grads, wanted)
    if not _is_composite(op.definition):
        raise NoGradient
    return through_decomposition(op, grads, wanted)


def through_decomposition(op: Op, grads: Gradients, wanted: Sequence[Place]) -> Gradients:
    """Differentiates an op by running its decomposition on a tape.

    That builds the op's parts again. The copies are dead code, or `cse` merges them with the first.
    """
    operands = operands_of(op)

    def decompose(*watched: Tensor) -> list[Tensor]:
        changes = dict(zip(wanted, watched, strict=True))
        return op.definition.rules.apply(_with_operands(op, changes))

    return differentiate(decompose, [operands[place] for place in wanted], grads)


def differentiate(
    function: Callable[..., Sequence[Tensor]], inputs: Sequence[Tensor], grads: Gradients
) -> Gradients:
    """The gradients of a function's inputs, given those of its results."""
    tape = _Tape()
    watched = list(map(tape.watch, inputs))
    with evaluating_with(tape):
        results = function(*watched)
    seeds = [(x, grad) for x, grad in zip(results, grads, strict=True) if x in tape.originals]
    return backpropagate(tape.steps, seeds, watched)


class _Tape(Evaluator):
    """Forwards ops to the outer evaluator, and records those that depend on a watched tensor.

    Rules get a stand-in for each watched tensor. A builder that simplifies may return the same
    tensor for two ops, whose gradients would then be confused.
    """

    def __init__(self) -> None:
        self.outer = current_evaluator()
        self.originals: dict[Tensor, Tensor] = {}
        self.steps: list[Step] = []

    def watch(self, x: Tensor) -> Tensor:
        self.originals[stand_in := Tensor(x.shape, x.dtype)] = x
        return stand_in

    def apply(self, op: Op) -> list[Any]:
        inputs = {place: x for place, x in operands_of(op).items() if x in self.originals}
        if inputs and _is_transparent(op.definition):
            return op.definition.rules.apply(op)
        bare = _with_operands(op, {place: self.originals[x] for place, x in inputs.items()})
        with evaluating_with(self.outer):
            results = self.outer.apply(Op(bare.definition, dict(bare.args)))
        if not inputs:
            return results
        bare.results = results
        outputs = [self.watch(x) if is_continuous(x) else x for x in results]
        self.steps.append(Step(bare, inputs, outputs))
        return outputs

    def check_at_call(self, requirement: Any, message: str) -> None:
        with evaluating_with(self.outer):
            self.outer.check_at_call(requirement, message)


def backward_of(definition: OpDef) -> OpDef | None:
    return pd[name] if (name := definition.schema.backward) else None


def operands_of(op: Op) -> dict[Place, Tensor]:
    """Every tensor among the op's arguments, including mutable attributes."""
    lists = {name: as_list(given) for name, given in op.args.items()}
    places = (((name, i), x) for name, items in lists.items() for i, x in enumerate(items))
    return {place: x for place, x in places if isinstance(x, Tensor)}


def is_continuous(x: Any) -> bool:
    return isinstance(x, Tensor) and x.dtype.real.is_float


def or_zeros(gradients: Gradients, of: Sequence[Tensor]) -> list[Tensor]:
    pairs = zip(gradients, of, strict=True)
    return [pd.full_like(x, 0) if gradient is None else gradient for gradient, x in pairs]


def shaped_like(x: Tensor, gradient: Tensor) -> Tensor:
    """The gradient, with x's own expressions for its sizes, and x's dtype.

    Two different expressions may stand for sizes that are equal at run time.
    """
    if gradient.shape != x.shape:
        require_same_shape(gradient.shape, x.shape, "a tensor and its gradient")
        gradient = cinn.slice(gradient, [0] * x.rank, x.shape, [1] * x.rank)
    return gradient.astype(x.dtype)


def _is_transparent(definition: OpDef) -> bool:
    """Whether the op's gradient is just that of its decomposition."""
    if not _is_composite(definition) or _is_forward_only(definition) or _vjp_of(definition):
        return False
    backward = backward_of(definition)
    return backward is None or backward.rules.is_derived


def _is_composite(definition: OpDef) -> bool:
    return hasattr(definition.rules, "function")


def _is_forward_only(definition: OpDef) -> bool:
    return "ForwardOnlyTrait" in definition.schema.traits


def _vjp_of(definition: OpDef) -> Callable[..., Any] | None:
    return getattr(definition.rules, "vjp", None)


def _with_operands(op: Op, changes: dict[Place, Tensor]) -> Op:
    args = dict(op.args)
    for (name, i), x in changes.items():
        old = args[name]
        args[name] = (*old[:i], x, *old[i + 1 :]) if isinstance(old, tuple) else x
    return Op(op.definition, args)


def by_result(op: Op, items: Sequence[Any]) -> dict[str, Any]:
    """One item for each result of the op, under the names of its outputs."""
    outputs = op.definition.schema.results
    if len(outputs) == 1 and outputs[0].kind == "tensors":
        return {outputs[0].name: tuple(items)}
    return {output.name: item for output, item in zip(outputs, items, strict=True)}


def _serves(backward: OpDef, op: Op, grads: Gradients, wanted: Sequence[Place]) -> bool:
    """Whether Paddle's gradient op takes every given gradient, and gives every wanted one.

    Those ops leave out what training does not need.
    """
    if op.is_complex:  # our rules for them take only real numbers
        return False
    needed_args = {name + GRAD for name, grad in by_result(op, grads).items() if grad is not None}
    needed_outputs = {name + GRAD for name, _ in wanted}
    args, outputs = (
        {a.name for a in backward.schema.args},
        {a.name for a in backward.schema.outputs},
    )
    return needed_args <= args and needed_outputs <= outputs


def _by_backward_op(
    backward: OpDef, op: Op, grads: Gradients, wanted: Sequence[Place]
) -> Gradients:
    schema = backward.schema
    at_hand = op.args | by_result(op, op.results)
    at_hand |= {
        output: op.args[input]
        for input, output in op.definition.schema.inplace.items()
        if output not in at_hand
    }
    for name, grad in by_result(op, grads).items():
        is_list = isinstance(grad, tuple)
        at_hand[name + GRAD] = or_zeros(grad, op.results) if is_list else grad
    found = backward(**{a.name: at_hand[a.name] for a in schema.args if a.name in at_hand})
    lists = [as_list(found)] if len(schema.outputs) == 1 else [[each] for each in found]
    by_name = {output.name: each for output, each in zip(schema.outputs, lists, strict=True)}
    return [by_name[name + GRAD][i] for name, i in wanted]
