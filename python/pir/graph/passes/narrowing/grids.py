"""Proves that a tensor holds only multiples of a step, as those of a quantised model do.

Such models state their arithmetic in floats. It goes by the ops alone, never by a weight's values.
"""

import math
from dataclasses import dataclass, replace

from mlir import ir

from pir.graph.core.ops import Op, cinn
from pir.graph.core.tensor import Tensor, known
from pir.graph.passes.cinn_simplify import uniform_value
from pir.graph.passes.folding import per_channel
from pir.graph.passes.hoisting import is_weight
from pir.ir import dtypes

_MAX_OPS = 24  # between a tensor and its integers
_EXACT = (dtypes.float32, dtypes.float64, dtypes.int32, dtypes.int64)
_BYTES = (dtypes.int8, dtypes.uint8)


@dataclass(frozen=True)
class Grid:
    """x = step * (level - zero), where each level is an integer from `low` to `high`."""

    low: float
    high: float
    step: Tensor | None = None
    zero: Tensor | None = None  # of rank 0

    @property
    def is_plain(self) -> bool:
        return self.step is None and self.zero is None

    @property
    def float_step(self) -> Tensor:
        return known(1, dtypes.float32) if self.step is None else self.step.astype(dtypes.float32)


def may_have_grids(operations: list[ir.Operation]) -> bool:
    """A quick test, which spares most programs the analysis."""
    return any(
        op.name in ("cinn.round", "cinn.trunc")
        or (op.name == "cinn.cast" and dtypes.as_dtype(op.operands[0].type.element_type).bits == 8)
        for op in operations
    )


def grid_of_activations(x: Tensor) -> Grid | None:
    """If they have 256 levels at most, and one step."""
    grid = _grid(x, False, _MAX_OPS)
    return grid if grid and -256 <= grid.low <= grid.high <= min(grid.low + 255, 256) else None


def grid_of_weights(weights: Tensor) -> Grid | None:
    """If their levels fit int8. The step is a scalar, or a vector with one for each column."""
    grid = _grid(weights, True, _MAX_OPS)
    if not grid or grid.zero is not None or grid.low < -128 or grid.high > 127:
        return None
    if grid.step is None:
        return grid
    step = per_channel(grid.step)
    return None if step is None else replace(grid, step=step)


def _grid(x: Tensor, steps_vary: bool, budget: int) -> Grid | None:
    if x.dtype in _BYTES:
        return Grid(x.dtype.lowest, x.dtype.highest)
    if (value := uniform_value(x)) is not None:
        return Grid(value, value) if float(value).is_integer() else None
    if (op := x.op) is None or not budget or x.dtype not in _EXACT:
        return None

    def of(operand: Tensor) -> Grid | None:
        return _grid(operand, steps_vary, budget - 1)

    match op.definition:
        case cinn.round | cinn.trunc:
            return Grid(-math.inf, math.inf)
        case cinn.cast:
            return grid if (grid := of(op.x)) and (x.dtype.is_float or grid.step is None) else None
        case cinn.transpose | cinn.reshape | cinn.slice:
            if (grid := of(op.x)) and grid.step is not None and grid.step.rank:
                return replace(grid, step=op.on([grid.step]))
            return grid
        case cinn.pad if not steps_vary and uniform_value(op.tensors[1]) == 0:
            return grid if (grid := of(op.x)) and grid.low <= 0 <= grid.high else None
        case cinn.multiply | cinn.divide if x.dtype.is_float:
            orders = [(op.x, op.y), (op.y, op.x)][: 2 if op.definition is cinn.multiply else 1]
            for scaled, factor in orders:
                is_allowed = not factor.rank or (steps_vary and is_weight(factor))
                if is_allowed and scaled.rank and (grid := of(scaled)):
                    step = known(1, x.dtype) if grid.step is None else grid.step.astype(x.dtype)
                    return replace(grid, step=op.on([step, factor]))
        case cinn.add | cinn.subtract | cinn.maximum | cinn.minimum:
            # The second operand is the likelier to end the search, as a bias does.
            if (b := of(op.y)) and b.is_plain and (a := of(op.x)) and a.is_plain:
                return _combined(op, a, b)
    return None


def _combined(op: Op, a: Grid, b: Grid) -> Grid | None:
    if op.definition is cinn.subtract:
        if b.low == b.high:
            return Grid(a.low - b.low, a.high - b.low)
        is_zero_point = not op.y.rank and a.low <= b.low and b.high <= a.high
        return replace(a, zero=op.y) if is_zero_point else None
    if op.definition is cinn.add:
        return Grid(a.low + b.low, a.high + b.high)
    pick = max if op.definition is cinn.maximum else min
    return Grid(pick(a.low, b.low), pick(a.high, b.high))
