"""Evaluating affine maps on symbolic sizes."""

import operator
from collections.abc import Callable, Sequence

from mlir import ir

from pir import symbolic
from pir.symbolic import Size, Sizes

_BINARY: tuple[tuple[type, Callable[[Size, Size], Size]], ...] = (
    (ir.AffineAddExpr, operator.add),
    (ir.AffineMulExpr, operator.mul),
    (ir.AffineFloorDivExpr, symbolic.floordiv),
    (ir.AffineCeilDivExpr, symbolic.ceildiv),
    (ir.AffineModExpr, operator.mod),
)


def apply_map(map: ir.AffineMap, operands: Sequence[Size]) -> Sizes:
    """The operands are the map's dimensions, then its symbols."""

    def evaluate(expr: ir.AffineExpr) -> Size:
        if isinstance(expr, ir.AffineDimExpr):
            return operands[expr.position]
        if isinstance(expr, ir.AffineSymbolExpr):
            return operands[map.n_dims + expr.position]
        if isinstance(expr, ir.AffineConstantExpr):
            return expr.value
        rule = next(rule for kind, rule in _BINARY if isinstance(expr, kind))
        return rule(evaluate(expr.lhs), evaluate(expr.rhs))

    return tuple(evaluate(expr) for expr in map.results)
