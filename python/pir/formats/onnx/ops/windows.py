"""The geometry of sliding windows, which convolutions and pooling share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pir.errors import check
from pir.formats.onnx.graph import Node
from pir.formats.onnx.ops.common import iota, padded, take
from pir.graph.core.ops import pd
from pir.graph.core.tensor import Ints, Tensor
from pir.graph.pd.common import check_choice
from pir.graph.pd.common_windows import window_count
from pir.symbolic import Size, Sizes, ceildiv, maximum, static


@dataclass(frozen=True)
class Windows:
    """Each field has an entry for each spatial axis."""

    kernel: Ints
    strides: Ints
    dilations: Ints
    low: Sizes
    high: Sizes

    @classmethod
    def of(cls, node: Node, space: Sequence[Size], kernel: Sequence[Size]) -> Windows:
        """From a node's attributes, for an input with these spatial sizes."""
        count, given = len(space), node.attributes
        strides, dilations = (tuple(given.get(n) or [1] * count) for n in ("strides", "dilations"))
        pads, auto_pad = given.get("pads") or [0] * 2 * count, auto_pad_of(node)
        check(count, "needs an input with a spatial axis")
        fits = len(kernel) == len(strides) == len(dilations) == count and len(pads) == 2 * count
        check(fits, f"needs a window, strides, dilations and pads for {count} axes")
        widths = tuple(static(size, "the size of a window") for size in kernel)
        is_valid = min(*widths, *strides, *dilations) > 0 and min(pads) >= 0
        check(is_valid, "needs a positive window, strides and dilations, and no negative pads")
        windows = cls(widths, strides, dilations, (0,) * count, (0,) * count)
        if auto_pad == "NOTSET":
            return replace(windows, low=tuple(pads[:count]), high=tuple(pads[count:]))
        if auto_pad == "VALID":
            return windows
        totals = [
            maximum((ceildiv(size, stride) - 1) * stride + span - size, 0)
            for size, stride, span in zip(space, strides, windows.spans, strict=True)
        ]
        return windows.sharing(totals, auto_pad)

    def sharing(self, totals: Sequence[Size], auto_pad: str) -> Windows:
        """With these paddings shared between the two ends. `auto_pad` places the odd one."""
        less, more = tuple(t // 2 for t in totals), tuple(t - t // 2 for t in totals)
        low, high = (less, more) if auto_pad == "SAME_UPPER" else (more, less)
        return replace(self, low=low, high=high)

    @property
    def spans(self) -> Ints:
        return tuple((k - 1) * d + 1 for k, d in zip(self.kernel, self.dilations, strict=True))

    @property
    def has_plain_paddings(self) -> bool:
        """Whether Paddle's ops can take them as an attribute."""
        return all(isinstance(width, int) and width >= 0 for width in self.low + self.high)

    @property
    def paddings(self) -> list[Size]:
        """In Paddle's order, and in its short form if that will do."""
        pairs = zip(self.low, self.high, strict=True)
        return list(self.low) if self.low == self.high else [w for pair in pairs for w in pair]

    def unpadded(self) -> Windows:
        return replace(self, low=(0,) * len(self.low), high=(0,) * len(self.high))

    def over_rows(self) -> Windows:
        """For signals as images of one row, since Paddle has no ops for one axis."""
        ones = ((1, *each) for each in (self.kernel, self.strides, self.dilations))
        kernel, strides, dilations = ones
        return Windows(kernel, strides, dilations, (0, *self.low), (0, *self.high))

    def gathered(self, x: Tensor, fill: float) -> Tensor:
        """The windows over the last axes of x, as [..., windows..., elements of a window...]."""
        count = len(self.kernel)
        x, first = padded(x, self.low, self.high, fill), x.rank - count
        for i in reversed(range(count)):
            width, stride, dilation = self.kernel[i], self.strides[i], self.dilations[i]
            starts = iota(window_count(x.shape[first + i], width, stride, dilation)) * stride
            x = take(x, first + i, starts[:, None] + iota(width) * dilation)
        return pd.transpose(
            x, [*range(first), *range(first, x.rank, 2), *range(first + 1, x.rank, 2)]
        )


def auto_pad_of(node: Node) -> str:
    auto_pad = node.attributes.get("auto_pad") or "NOTSET"
    check_choice("auto_pad", auto_pad, ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"))
    return auto_pad
