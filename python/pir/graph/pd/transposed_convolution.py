"""Transposed convolutions."""

from pir.errors import check
from pir.graph.cinn.transposed_convolution import convolve_transposed
from pir.graph.core.ops import Op
from pir.graph.core.requirements import require_at_least
from pir.graph.core.tensor import Ints, Tensor
from pir.graph.pd.cases import case, f32, f64, i32
from pir.graph.pd.common_windows import dilations_of, spatial_paddings
from pir.graph.pd.rules import define_on_images
from pir.symbolic import Sizes

_IMAGE = f32[2, 4, 5, 6]


@define_on_images(
    case(f32[2, 19, 5, 6], f32[19, 9, 2, 2].weight, [2, 2]),
    case(_IMAGE, f32[4, 3, 3, 3].weight, [2, 2], [1, 1], [1, 1]),
    case(_IMAGE, f32[4, 3, 2, 3].fixed, [3, 2], [0, 1, 2, 0], groups=2, dilations=[2, 1]),
    case(_IMAGE, f32[4, 2, 1, 5].weight, [3, 1], [0, 4], output_size=[15, 2]),
    case(_IMAGE, f32[4, 2, 3, 3].weight, [2, 2], output_size=i32[2].of(12, 13)),
    case(
        f64[1, 5, 4, 3], f64[3, 2, 3, 4].weight, [2, 3], [0, 0], [], [], "SAME", data_format="NHWC"
    ),
    name="conv2d_transpose",
)
@define_on_images(
    case(_IMAGE, f32[4, 1, 4, 4].weight, [2, 2], [1, 1], groups=4),
    name="depthwise_conv2d_transpose",
)
@define_on_images(
    case(f32[1, 2, 3, 4, 5], f32[2, 3, 2, 3, 3].weight, [2, 1, 2], [0, 1, 1], [1, 0, 0]),
    name="conv3d_transpose",
)
def conv_transpose(
    op: Op, x: Tensor, filter: Tensor, strides: Ints, output_size: Sizes, groups: int
) -> Tensor:
    count = len(strides)
    check(x.rank == filter.rank == count + 2, f"needs an input and a filter of rank {count + 2}")
    extras = op.output_padding or (0,) * count
    lengths = {len(op.dilations), len(extras), len(output_size or strides)}
    check(lengths == {count}, f"needs dilations, output paddings and sizes for {count} axes")
    check(min(groups, *op.dilations) > 0, "needs positive groups and dilations")
    space = x.shape[1:-1]
    low, high = spatial_paddings(op, space, filter.shape[2:])
    dilations = dilations_of(op)
    sizes = []
    for axis, stride in enumerate(strides):
        span = (filter.shape[axis + 2] - 1) * dilations[axis] + 1
        least = (space[axis] - 1) * stride + span - low[axis] - high[axis]
        sizes.append(size := output_size[axis] if output_size else least + extras[axis])
        require_at_least(size, least, "the output size {0} is below {1}")
    return convolve_transposed(x, filter, strides, dilations, groups, low, sizes)
