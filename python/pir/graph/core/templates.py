"""The left-hand sides of patterns, written as the expressions that they match.

    pd.matmul(pd.transpose(var.x, var.perm), var.y)

A template means just the call that is written, so an argument that is left out must have its
default. A variable that appears twice must stand for the same thing; `var._` matches anything.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from pir.graph.core.arguments import as_declared
from pir.graph.core.operators import Operators
from pir.graph.core.ops import Op, OpDef, Placeholder, as_list, pd
from pir.graph.core.tensor import Tensor

Bindings: TypeAlias = dict[str, Any]


class Term(Placeholder, Operators):
    def within(self, definition: OpDef, args: dict[str, Any]) -> Template:
        return Template(definition, args)

    def combine(self, name: str, left: Any, right: Any) -> Any:
        if name == "elementwise_pow" and isinstance(right, int | float):
            return Template(pd.pow, {"x": left, "y": right})
        return pd[name](left, right)

    def __neg__(self) -> Any:
        return self * -1


@dataclass(eq=False)
class Variable(Term):
    name: str


@dataclass(eq=False)
class Template(Term):
    definition: OpDef
    args: dict[str, Any]

    @property
    def variables(self) -> set[str]:
        parts = as_list([*self.args.values()])
        inner = (part.variables for part in parts if isinstance(part, Template))
        return {part.name for part in parts if isinstance(part, Variable)}.union(*inner)

    def matches(self, op: Op, bound: Bindings) -> Iterator[Bindings]:
        """Every way in which the op fits. The operands of a commutative one may swap."""
        if op.definition is not self.definition:
            return
        schema = self.definition.schema
        wanted = [
            as_declared(a, self.args[a.name]) if _is_fixed(self.args[a.name]) else self.args[a.name]
            for a in schema.args
        ]
        found = [op.args[a.name] for a in schema.args]
        yield from _match_each(wanted, found, bound)
        if "CommutativeTrait" in schema.traits:
            yield from _match_each(wanted, [found[1], found[0], *found[2:]], bound)


class _Variables:
    def __getattr__(self, name: str) -> Variable:
        if name.startswith("__"):
            raise AttributeError(name)
        return Variable(name)


var: Any = _Variables()


def _is_fixed(wanted: Any) -> bool:
    return not any(isinstance(part, Term) for part in as_list(wanted))


def _match_each(wanted: Sequence[Any], found: Sequence[Any], bound: Bindings) -> Iterator[Bindings]:
    if not wanted:
        yield bound
        return
    for more in _match(wanted[0], found[0], bound):
        yield from _match_each(wanted[1:], found[1:], more)


def _match(wanted: Any, found: Any, bound: Bindings) -> Iterator[Bindings]:
    if isinstance(wanted, Variable):
        if wanted.name == "_" or wanted.name not in bound:
            yield bound | {wanted.name: found}
        elif _is_same(bound[wanted.name], found):
            yield bound
    elif isinstance(wanted, Template):
        if isinstance(found, Tensor) and found.op and found.op.out is found:
            yield from wanted.matches(found.op, bound)
    elif _is_fixed(wanted):
        if _is_same(wanted, found):
            yield bound
    elif isinstance(found, tuple) and len(found) == len(wanted):
        yield from _match_each(wanted, found, bound)


def _is_same(a: Any, b: Any) -> bool:
    """A constant tensor is the same as its elements, and so a mutable attribute as its value."""
    if a is b:
        return True
    if isinstance(a, tuple) and isinstance(b, tuple):
        return len(a) == len(b) and all(map(_is_same, a, b))
    if not isinstance(a, Tensor) and not isinstance(b, Tensor):
        return a == b
    if isinstance(a, Tensor) and isinstance(b, Tensor) and (a.shape, a.dtype) != (b.shape, b.dtype):
        return False
    tensor, other = (a, b) if isinstance(a, Tensor) else (b, a)
    elements = other.constant if isinstance(other, Tensor) else other
    if tensor.constant is None or elements is None or tensor.rank > max(np.ndim(elements), 1):
        return False
    if tensor.dtype.is_float:
        elements = np.asarray(elements).astype(tensor.dtype.numpy)
    return np.array_equal(np.ravel(tensor.constant), np.ravel(elements))
