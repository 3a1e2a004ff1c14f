"""Convolutions."""

from collections.abc import Sequence
from typing import Any

from pir.errors import check
from pir.formats.onnx.converters import converts
from pir.formats.onnx.graph import Node
from pir.formats.onnx.ops.common import along, flat, full, iota, padded, sizes
from pir.formats.onnx.ops.windows import Windows, auto_pad_of
from pir.graph.core.ops import OpDef, pd
from pir.graph.core.requirements import require_same_shape
from pir.graph.core.tensor import Tensor
from pir.symbolic import Size, maximum, product


def _windows(node: Node, x: Tensor, filter: Tensor) -> Windows:
    check(3 <= x.rank == filter.rank <= 5, "needs an input and a filter of one rank, from 3 to 5")
    stated = node.attributes.get("kernel_shape") or filter.shape[2:]
    require_same_shape(tuple(stated), filter.shape[2:], "the kernel_shape and the filter")
    return Windows.of(node, x.shape[2:], stated)


def _convolved(
    ops: Sequence[OpDef], x: Tensor, filter: Tensor, windows: Windows, groups: int, **more: Any
) -> Tensor:
    """`ops` are Paddle's for two and for three axes."""
    if x.rank == 3:
        image, filter = pd.unsqueeze(x, [2]), pd.unsqueeze(filter, [2])
        more = {name: [0, *each] for name, each in more.items()}
        return pd.squeeze(_convolved(ops, image, filter, windows.over_rows(), groups, **more), [2])
    settings = {"dilations": windows.dilations, "groups": groups, **more}
    return ops[x.rank - 4](x, filter, windows.strides, windows.paddings, **settings)


def _biased(x: Tensor, bias: Tensor | None) -> Tensor:
    if bias is None:
        return x
    require_same_shape(bias.shape, x.shape[1:2], "the bias and the channels")
    return x + along(bias, 1, x.rank)


@converts("Conv")
def conv(x: Tensor, filter: Tensor, bias: Tensor | None, *, group: int, node: Node) -> Tensor:
    windows = _windows(node, x, filter)
    if not windows.has_plain_paddings:
        x, windows = padded(x, windows.low, windows.high), windows.unpadded()
    return _biased(_convolved((pd.conv2d, pd.conv3d), x, filter, windows, group), bias)


@converts("ConvTranspose")
def conv_transpose(
    x: Tensor,
    filter: Tensor,
    bias: Tensor | None,
    *,
    group: int,
    output_padding: list[int] | None,
    output_shape: list[int] | None,
    node: Node,
) -> Tensor:
    windows, space, auto_pad = _windows(node, x, filter), x.shape[2:], auto_pad_of(node)
    given = output_padding or [0] * len(space)
    check(len(given) == len(space) and min(given) >= 0, "needs an output_padding for each axis")
    extras: Sequence[Size] = given
    if output_shape or auto_pad.startswith("SAME"):
        axes = list(zip(space, windows.strides, windows.spans, extras, strict=True))
        scaled = [size * stride for size, stride, _, _ in axes]
        wanted: Sequence[Size] = output_shape[-len(space) :] if output_shape else scaled
        wholes = [(size - 1) * stride + span + extra for size, stride, span, extra in axes]
        totals = [whole - size for whole, size in zip(wholes, wanted, strict=True)]
        windows = windows.sharing([maximum(total, 0) for total in totals], auto_pad)
        # A result that is larger than the whole one grows at its end.
        extras = [e + maximum(-total, 0) for e, total in zip(extras, totals, strict=True)]
    ops = pd.conv2d_transpose, pd.conv3d_transpose
    fits = all(isinstance(e, int) and e < s for e, s in zip(extras, windows.strides, strict=True))
    if windows.has_plain_paddings and fits:
        return _biased(_convolved(ops, x, filter, windows, group, output_padding=extras), bias)
    whole = _convolved(ops, x, filter, windows.unpadded(), group)
    high = [extra - width for extra, width in zip(extras, windows.high, strict=True)]
    return _biased(padded(whole, [-width for width in windows.low], high), bias)


@converts("DeformConv")
def deform_conv(
    x: Tensor,
    filter: Tensor,
    offset: Tensor,
    bias: Tensor | None,
    mask: Tensor | None,
    *,
    group: int,
    offset_group: int,
    node: Node,
) -> Tensor:
    windows = _windows(node, x, filter)
    image = padded(x, windows.low, windows.high)
    settings = windows.strides, [0, 0], windows.dilations, offset_group, group, 1
    return _biased(pd.deformable_conv(image, offset, filter, mask, *settings), bias)


@converts("Col2Im")
def col_to_image(x: Tensor, image_shape: Tensor, block_shape: Tensor, *, node: Node) -> Tensor:
    """Adds each element of each window to the pixel that it came from."""
    check(x.rank == 3, f"needs an input of rank 3, not {x}")
    space = tuple(maximum(size, 0) for size in sizes(image_shape))
    windows, pixels = Windows.of(node, space, sizes(block_shape)), product(space)
    # The padding's elements go to a spare pixel.
    places = windows.gathered(pd.reshape(iota(pixels) + 1, space), 0)
    width = product(windows.kernel)
    places = pd.reshape(places, (places.size // width, width)).T
    planes = x.shape[0], x.shape[1] // width
    require_same_shape(x.shape[2:], places.shape[1:], "the columns and the windows")
    columns, blank = pd.reshape(x, (*planes, places.size)), full((*planes, pixels + 1), 0, x.dtype)
    return pd.reshape(pd.index_add(blank, flat(places), columns, 2)[..., 1:], (*planes, *space))
