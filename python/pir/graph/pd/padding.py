"""Padding."""

from pir.errors import check
from pir.graph.cinn.shorthands import padded
from pir.graph.core.ops import cinn, pd
from pir.graph.core.requirements import require_at_least
from pir.graph.core.tensor import Ints, Number, Tensor
from pir.graph.pd.cases import case, f32, i32
from pir.graph.pd.common import check_choice
from pir.graph.pd.common_indexing import take
from pir.graph.pd.layouts import Layouts
from pir.graph.pd.rules import define
from pir.symbolic import Size, Sizes, maximum

_MODES = ("constant", "reflect", "replicate", "circular")


@define(case(f32[2, 3, 9], [1, 0, 0, 2, 3, 1], 1.0), case(f32[4], [2, 1], f32[1].of(-1.5)))
def pad(x: Tensor, paddings: Ints, pad_value: Number) -> Tensor:
    check(len(paddings) == 2 * x.rank, "needs two paddings for each axis")
    return padded(x, paddings[::2], paddings[1::2], pad_value)


@define(
    *(case(f32[2, 3, 3, 4, 5], [1, 2, 3, 0, 0, 2], mode, 1.0) for mode in _MODES),
    case(f32[1, 2, 4, 5, 3], i32[6].of(2, 1, 0, 3, 0, 0), "reflect", data_format="NDHWC"),
    case(f32[1, 2, 1, 4, 5], i32[6].of(2, -1, -2, 3, 0, 0), pad_value=-1.5),
    layouts=Layouts.CHANNELS_LAST,
)
def pad3d(x: Tensor, paddings: Sizes, mode: str, pad_value: float) -> Tensor:
    check(x.rank == 5 and len(paddings) == 6, "needs an input of rank 5, and 6 paddings")
    check_choice("mode", mode, _MODES)
    low, high = paddings[4::-2], paddings[5::-2]
    if mode == "constant":
        return padded(x, (0, *low, 0), (0, *high, 0), pad_value)
    for axis, widths in enumerate(zip(low, high, strict=True), 1):
        if widths != (0, 0):
            x = take(x, axis, _sources(x.shape[axis], *widths, mode))
    return x


def _sources(size: Size, before: Size, after: Size, mode: str) -> Tensor:
    places, last = cinn.iota([before + size + after], 0) - before, size - 1
    if mode == "reflect":
        require_at_least(last, maximum(before, after), "can reflect {0} elements, not {1}")
        return last - cinn.abs(last - cinn.abs(places))
    return pd.clip(places, 0, last) if mode == "replicate" else places % maximum(size, 1)
