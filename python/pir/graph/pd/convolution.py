"""Convolutions."""

from pir.errors import check
from pir.graph.cinn.transposed_convolution import convolve_transposed
from pir.graph.core.ops import Op, cinn
from pir.graph.core.tensor import Ints, Tensor
from pir.graph.pd.backward import derived
from pir.graph.pd.cases import case, f32, f64
from pir.graph.pd.common import spread
from pir.graph.pd.common_windows import dilations_of, pad_space, spatial_paddings, with_overhang
from pir.graph.pd.layouts import channels_last, in_format
from pir.graph.pd.rules import define_on_images, define_widened


@define_on_images(
    case(f32[2, 3, 9, 31], f32[20, 3, 3, 3].weight, [2, 2], [1, 1]),
    case(f32[1, 24, 9, 11], f32[40, 24, 3, 3].weight, paddings=[1, 1]),
    case(f32[2, 19, 5, 7], f32[33, 19, 1, 1].weight),
    case(f32[2, 4, 9, 11], f32[6, 2, 3, 2].fixed, [2, 1], [0, 2, 1, 3], "EXPLICIT", [2, 3], 2),
    case(f32[2, 9, 3, 5], f32[20, 9, 3, 3].weight, [2, 3], [0, 1, 0, 0], dilations=[2, 3]),
    case(f64[1, 8, 9, 3], f64[4, 3, 4, 4].weight, [2, 3], [0, 0], "SAME", data_format="NHWC"),
    name="conv2d",
)
@define_on_images(
    case(f32[2, 19, 9, 21], f32[19, 1, 3, 3].weight, paddings=[1, 1], groups=19),
    case(f32[1, 16, 7, 3], f32[16, 1, 5, 5].weight, [2, 1], [2, 2], groups=16),
    case(f32[1, 4, 7, 8], f32[8, 1, 3, 3].weight, groups=4),
    name="depthwise_conv2d",
)
@define_on_images(
    case(f32[1, 2, 4, 6, 5], f32[3, 2, 2, 3, 3].weight, [1, 2, 1], [1, 0, 2]), name="conv3d"
)
def convolve(op: Op, input: Tensor, filter: Tensor, strides: Ints) -> Tensor:
    rank = len(strides) + 2
    check(input.rank == filter.rank == rank, f"needs an input and a filter of rank {rank}")
    space, window = input.shape[1:-1], filter.shape[2:]
    low, high = spatial_paddings(op, space, window)
    if op.padding_algorithm != "SAME":
        high = with_overhang(space, low, high, window, strides, op.dilations)
    weights = cinn.transpose(filter, [*range(2, rank), 1, 0])
    return cinn.conv(pad_space(input, 0, low, high), weights, strides, dilations_of(op), op.groups)


@define_widened(name="conv2d_grad")
@define_widened(name="depthwise_conv2d_grad")
@define_widened(name="conv3d_grad")
def convolve_grad(op: Op, input: Tensor, filter: Tensor, out_grad: Tensor) -> list[Tensor]:
    """Gives the input's gradient as a transposed convolution.

    The derived rule would also compute the gradient of the padding, only to drop it.
    """
    _, filter_grad = derived(op)
    space = channels_last(input, op.data_format).shape[1:-1]
    low, _ = spatial_paddings(op, space, filter.shape[2:])
    grad, dilations = channels_last(out_grad, op.data_format), dilations_of(op)
    input_grad = convolve_transposed(grad, filter, op.strides, dilations, op.groups, low, space)
    return [in_format(input_grad, op.data_format), filter_grad]


@define_on_images(
    case(f32[2, 4, 7, 8], f32[4, 1, 3, 3].weight, f32[4].weight, groups=4),
    name="depthwise_conv2d_bias",
)
@define_on_images(
    case(f32[1, 2, 4, 6, 5], f32[2, 1, 2, 3, 3].weight, f32[2].weight, groups=2),
    name="depthwise_conv3d_bias",
)
def convolve_with_bias(op: Op, input: Tensor, filter: Tensor, bias: Tensor | None) -> Tensor:
    out = op.call(convolve, input=input, filter=filter)
    return out if bias is None else out + spread(bias, out.rank - 1, out)
