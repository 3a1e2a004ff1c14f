"""Applying ops without building any IR, which is shape inference."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pir.graph.core.ops import Op, evaluating_with
from pir.graph.core.requirements import Requirement
from pir.graph.core.subscripts import subscript
from pir.graph.core.tensor import MAX_KNOWN_ELEMENTS, Tensor, is_long, is_obtainable
from pir.symbolic import Expr, Symbol, replaced, symbols_of

_MAX_INFERENCES = 1 << 12


class Evaluator:
    """Decomposes `pd` ops, and runs the shape rules of the primitives that they come to."""

    def apply(self, op: Op) -> list[Any]:
        return op.definition.rules.apply(op)

    def check_at_call(self, requirement: Requirement, message: str) -> None:
        """Is called for each requirement that only a run can decide. A builder emits a check."""

    def subscript(self, x: Tensor, key: Any) -> Tensor:
        """Applies the ops that `x[key]` stands for."""
        return subscript(x, key)


@dataclass
class _Inference(Evaluator):
    """What a rule gave, and the requirements that it made."""

    results: list[Any] = field(default_factory=list)
    checks: list[tuple[Requirement, str]] = field(default_factory=list)

    @classmethod
    def of(cls, op: Op) -> "_Inference":
        with evaluating_with(self := cls()):
            given = op.definition.rules.apply(op)
        self.results = [
            Tensor(r.shape, r.dtype, r.data) if isinstance(r, Tensor) else r for r in given
        ]
        return self

    def check_at_call(self, requirement: Requirement, message: str) -> None:
        self.checks.append((requirement, message))


_inferences: dict[object, _Inference] = {}  # layers repeat, and every pass meets them again


def infer(op: Op, evaluator: Evaluator | None = None) -> None:
    """Sets `op.results` to new tensors, whose shapes and dtypes the op's rule gives."""
    dialect = op.definition.schema.dialect
    if dialect == "cinn" or (dialect == "pd" and evaluator is None):  # then nothing is built
        inference = _infer_once(op)
        results = inference.results
        if evaluator is not None and inference.checks:
            with evaluating_with(evaluator):
                for check in inference.checks:
                    evaluator.check_at_call(*check)
    else:
        with evaluating_with(evaluator or Evaluator()):
            results = op.definition.rules.apply(op)
    op.results = [_own(op, r) if isinstance(r, Tensor) else r for r in results]


def _infer_once(op: Op) -> _Inference:
    try:
        key = op.definition, *[_key_of(op.args.get(name)) for name in op.definition.schema.defaults]
    except _TooLarge:
        return _Inference.of(op)
    if (inference := _inferences.get(key)) is None:
        inference = _Inference.of(op)
        if _symbols_in(inference) <= _symbols_in((*op.args.values(),)):  # a new one is the op's own
            if len(_inferences) >= _MAX_INFERENCES:
                _inferences.clear()
            _inferences[key] = inference
    return inference


class _TooLarge(Exception):
    """An argument holds more elements than are worth remembering."""


def _key_of(argument: Any) -> object:
    """All that a rule can learn from an argument."""
    if isinstance(argument, Tensor):
        data = argument.data
        return argument.shape, argument.dtype.name, None if data is None else _key_of(data)
    if isinstance(argument, np.ndarray):
        if argument.size > MAX_KNOWN_ELEMENTS:
            raise _TooLarge
        held = tuple(argument.flat) if argument.dtype == object else argument.tobytes()
        return argument.shape, argument.dtype, held
    if isinstance(argument, tuple):
        return tuple([each if type(each) is int else _key_of(each) for each in argument])
    return (
        argument if isinstance(argument, Expr) else repr(argument)
    )  # so 1 is neither 1.0 nor True


def _symbols_in(thing: Any) -> frozenset[Symbol]:
    if isinstance(thing, _Inference):
        sizes = [size for each, _ in thing.checks for size in (each.left, each.right)]
        return _symbols_in((*thing.results, *sizes))
    if isinstance(thing, Tensor):
        if thing.data is None or thing.constant is not None:
            return symbols_of(*thing.shape)
        return symbols_of(*thing.shape, *thing.data.flat)
    if isinstance(thing, tuple):
        return frozenset().union(*map(_symbols_in, thing))
    return thing.symbols if isinstance(thing, Expr) else frozenset()


def _own(op: Op, inferred: Tensor) -> Tensor:
    """A result of the op, from the tensor that its rule returned.

    A size becomes a new symbol if it refers to a tensor inside the decomposition, which is not in
    the IR, or if its expression is long.
    """
    tensor = Tensor(inferred.shape, inferred.dtype)
    tensor.op = op
    # A primitive's kernel needs the sizes before it runs, so its builder shortens them instead.
    keeps_long = op.definition.schema.dialect in ("cinn", "dist")
    for axis, size in enumerate(inferred.shape):
        if isinstance(size, Expr) and not (
            is_obtainable(size) and (keeps_long or not is_long(size))
        ):
            tensor.shape = replaced(tensor.shape, axis, tensor.new_size(axis))
    is_symbolic = inferred.data is not None and inferred.constant is None
    if not is_symbolic or _can_follow(op, inferred):
        tensor.data = inferred.data
    return tensor


def _can_follow(op: Op, x: Tensor) -> bool:
    """Whether the analysis may keep x's symbolic elements.

    Long ones are kept only on the op that materialises them, which has no tensor operands.
    """
    assert x.data is not None
    return all(map(is_obtainable, x.data.flat)) and not (x.has_long_elements and op.tensors)
