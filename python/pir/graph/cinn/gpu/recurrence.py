"""The product in one step of a recurrent layer. A block computes all gates of a few units."""

import operator
from collections.abc import Callable, Sequence
from functools import reduce

from pir.graph.cinn.gpu.lines import TEAM
from pir.graph.core.imperative import Buffer, as_index, parallel
from pir.graph.core.structured import extract
from pir.graph.core.tensor import Tensor
from pir.ir.control import loop, when
from pir.ir.scalar import Scalar, constant
from pir.symbolic import Size, ceildiv

_UNITS = 16
_PARTS = TEAM // _UNITS  # threads that share one sum
_ROWS = 4  # that share each load of a weight


def multiply_state(
    state_at: Callable[[Scalar, Scalar], Scalar],
    weight: Tensor,
    batch: Size,
    gates: int,
    use: Callable[[Scalar, Scalar, Sequence[Scalar]], None],
) -> None:
    """`state_at` takes a row and a unit. `use` gets those too, and the sum for each gate."""
    hidden, height = weight.shape[0], min(batch, _ROWS) if isinstance(batch, int) else _ROWS
    for tile, panel in parallel([ceildiv(batch, max(height, 1)), ceildiv(hidden, _UNITS)]):
        parts = Buffer([height * gates, _PARTS, _UNITS], weight.dtype)
        for part, i in parallel([_PARTS, _UNITS]):
            # Past the end, the last row and the last unit are repeated.
            rows = [(tile * height + r).minimum(as_index(batch - 1)) for r in range(height)]
            unit = (panel * _UNITS + i).minimum(as_index(hidden - 1))
            columns = [unit + as_index(gate * hidden) for gate in range(gates)]
            zeros = [constant(0, weight.dtype)] * (height * gates)
            with loop(part, as_index(hidden), as_index(_PARTS), zeros) as sums:
                states = [state_at(row, sums.index) for row in rows]
                weights = [extract(weight, [sums.index, column]) for column in columns]
                pairs = zip([(h, w) for h in states for w in weights], sums.carried, strict=True)
                sums.carried = [h.apply("math.fma", w, total) for (h, w), total in pairs]
            for number, total in enumerate(sums.carried):
                parts[number, part, i] = total
        for r, i in parallel([height, _UNITS]):
            row, unit = tile * height + r, panel * _UNITS + i
            with when((row < as_index(batch)) & (unit < as_index(hidden))):
                shares = [[parts[r * gates + g, p, i] for p in range(_PARTS)] for g in range(gates)]
                use(row, unit, [reduce(operator.add, each) for each in shares])
