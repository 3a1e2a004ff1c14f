"""Recognises attention: a product whose first operand is the softmax of another's rows."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TypeAlias

from pir import symbolic
from pir.contract.limits import SOFTMAX_FLOOR
from pir.kernel.core import graph
from pir.kernel.core.graph import Map, Node, Reduce
from pir.kernel.cuda.matrices import Product
from pir.symbolic import Size, Sizes

Element: TypeAlias = tuple[Node, Sizes]


@dataclass(frozen=True)
class Attention:
    first: Product  # of queries and keys
    second: Product  # of weights and values
    place: Sizes  # symbols for a batch, a query and a key
    score: Element  # what the softmax takes there, which is an epilogue of the first product

    @classmethod
    def of(cls, first: Product, second: Product, known: set[Node]) -> Attention | None:
        extents = first.batches, first.rows, first.columns
        if extents != (second.batches, second.rows, second.depth):
            return None
        place = graph.loop_indices("attention", extents)
        weights = second.operand(0, second.node.dtype)
        score = _softmax_of((weights.node, weights.index(*place)), place[-1], extents[-1])
        if score is None or not first.is_only_reduction([score], first.index(*place), known):
            return None
        return cls(first, second, place, score)

    def score_at(self, *place: Size) -> Element:
        pairs = zip(self.place, place, strict=True)
        values = {symbolic.as_atom(symbol): i for symbol, i in pairs if symbol != 0}
        return self.score[0], graph.substitute_all(self.score[1], values)


def _softmax_of(weight: Element, key: Size, keys: Size) -> Element | None:
    """The x of exp(x - max(x)) / sum(exp(x - max(x))), which may have been rounded to a half."""

    def folds(element: Element, combine: str, identity: float, over: Element) -> bool:
        node, at = element
        return (
            isinstance(node, Reduce)
            and (node.combine, node.identity, node.extents) == (combine, identity, (keys,))
            and [_source(*read) for read in node.reads_at(at, (key,))] == [over]
        )

    weight = _source(*weight)
    while cast := _operands(weight, "arith.extf") or _operands(weight, "arith.truncf"):
        (weight,) = cast
    if not (quotient := _quotient(weight)):
        return None
    power, total = quotient
    exponent = _operands(power, "math.exp")
    if not exponent or not (difference := _operands(_unfloored(exponent[0]), "arith.subf")):
        return None
    score, peak = difference
    is_softmax = folds(total, "addf", 0, power) and folds(peak, "maximumf", -math.inf, score)
    return score if is_softmax else None


def _unfloored(exponent: Element) -> Element:
    """A running maximum cannot apply softmax's floor, whose weights are too small to count."""
    match _operands(exponent, "arith.maximumf"):
        case [difference, (floor, _)] if graph.number_of(floor) == SOFTMAX_FLOOR:
            return difference
    return exponent


def _quotient(element: Element) -> list[Element]:
    """The a and b of a / b, or of a * (1 / b)."""
    factors = _operands(element, "arith.mulf")
    if factors and (inverse := _operands(factors[1], "arith.divf")):
        (one, _), divisor = inverse
        return [factors[0], divisor] if graph.number_of(one) == 1 else []
    return _operands(element, "arith.divf")


def _operands(element: Element, name: str) -> list[Element]:
    """What the element is made of, if it is that op and nothing more."""
    node, at = element
    if not isinstance(node, Map) or node.result.name != name or node.checks:
        return []
    terms = node.result.operands
    if any(term.name != "read" for term in terms):
        return []
    return [_source(*node.reads(at)[term.detail]) for term in terms]


def _source(node: Node, at: Sizes) -> Element:
    """Looks through views."""
    while node.is_view and len(node.operands) == 1:
        ((node, at),) = node.reads(at)
    return node, at
