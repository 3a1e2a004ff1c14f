"""Normalisation layers, and dropout."""

from collections.abc import Sequence

from pir.errors import check
from pir.graph.core.ops import Op, cinn, pd
from pir.graph.core.tensor import Ints, Number, Tensor, as_tensor
from pir.graph.pd.cases import case, f32
from pir.graph.pd.common import along, check_choice, check_inference, choose, spread, widened
from pir.graph.pd.common_random import Draws
from pir.graph.pd.common_windows import pad_space
from pir.graph.pd.layouts import Layouts, channel_axis, channels_last, in_format
from pir.graph.pd.rules import define, define_gradient, define_on_images, define_widened
from pir.symbolic import product, replaced

_STATISTICS = f32[5].weight, f32[5].within(0.5, 2).weight


def _standardized(x: Tensor, axes: Sequence[int], epsilon: float) -> Tensor:
    """(x - mean) / deviation. The variance takes a second pass, so a large mean loses nothing."""
    centred = x - pd.mean(x, axes, True)
    return centred * pd.rsqrt(pd.mean(centred * centred, axes, True) + epsilon)


@define(
    case(f32[2, 5, 3, 9], *_STATISTICS, f32[5].weight, f32[5].weight, epsilon=0.1),
    case(f32[2, 3, 4, 5], *_STATISTICS, None, None, data_format="NHWC"),
    case(f32[7, 5], *_STATISTICS, f32[5], f32[5], False, use_global_stats=False),
    layouts=Layouts.EITHER,
)
def batch_norm(
    op: Op, x: Tensor, scale: Tensor | None, bias: Tensor | None, epsilon: float, data_format: str
) -> Tensor:
    wide, axis = widened(x), channel_axis(x, data_format)

    def per_channel(vector: Tensor) -> Tensor:
        return cinn.reshape(vector, [x.shape[axis]]).astype(wide.dtype)

    if op.use_global_stats or (op.is_test and not op.trainable_statistics):
        mean, variance = per_channel(op.mean), per_channel(op.variance)
    else:
        others = [a for a in range(x.rank) if a != axis]
        mean = pd.mean(wide, others)
        variance = pd.mean(pd.pow(wide - along(mean, axis, x.shape), 2), others)
    factor = pd.rsqrt(variance + epsilon) * (1 if scale is None else per_channel(scale))
    shift = -mean * factor + (0 if bias is None else per_channel(bias))
    return (wide * along(factor, axis, x.shape) + along(shift, axis, x.shape)).astype(x.dtype)


@define_widened(
    case(f32[2, 3, 37], f32[37].weight, f32[37].weight, 1e-5, 2), case(f32[2, 3, 5], f32[15])
)
def layer_norm(
    x: Tensor, scale: Tensor | None, bias: Tensor | None, epsilon: float, begin_norm_axis: int
) -> Tensor:
    first = x.axis(begin_norm_axis)
    out = _standardized(x, range(first, x.rank), epsilon)
    if scale is not None:
        out = out * cinn.reshape(scale, x.shape[first:]).astype(out.dtype)
    if bias is not None:
        out = out + cinn.reshape(bias, x.shape[first:]).astype(out.dtype)
    return out


@define_widened(
    case(f32[2, 3, 37], f32[37].weight, [37]), case(f32[2, 3, 5], f32[3, 5], [3, 5], 0.1)
)
def rms_norm(x: Tensor, scale: Tensor | None, normalized_shape: Ints, epsilon: float) -> Tensor:
    first = x.axis(-max(len(normalized_shape), 1))
    out = x * pd.rsqrt(pd.mean(x * x, range(first, x.rank), True) + epsilon)
    return out if scale is None else out * cinn.reshape(scale, x.shape[first:]).astype(x.dtype)


def _scale_and_shift(x: Tensor, axis: int, scale: Tensor | None, bias: Tensor | None) -> Tensor:
    x = x if scale is None else x * spread(scale, axis, x)
    return x if bias is None else x + spread(bias, axis, x)


@define_on_images(
    case(f32[2, 6, 3, 9], f32[6].weight, f32[6].weight, 0.1, 2),
    case(f32[2, 3, 5, 8], None, f32[8], groups=4, data_format="NHWC"),
    case(f32[2, 4, 7], groups=1),
)
def group_norm(
    x: Tensor, scale: Tensor | None, bias: Tensor | None, epsilon: float, groups: int
) -> Tensor:
    check(groups > 0, "needs a positive number of groups")
    last = x.rank - 1
    grouped = cinn.reshape(x, replaced(x.shape, last, groups, x.shape[last] // groups))
    out = cinn.reshape(_standardized(grouped, [*range(1, last), last + 1], epsilon), x.shape)
    return _scale_and_shift(out, last, scale, bias)


@define_widened(case(f32[2, 5, 3, 9], f32[5].weight, f32[5].weight, 0.1), case(f32[2, 3, 7]))
def instance_norm(x: Tensor, scale: Tensor | None, bias: Tensor | None, epsilon: float) -> Tensor:
    check(x.rank >= 3, "needs a spatial axis")
    out = _standardized(channels_last(x, "NCHW"), range(1, x.rank - 1), epsilon)
    return in_format(_scale_and_shift(out, x.rank - 1, scale, bias), "NCHW")


@define_widened(
    case(f32[2, 5, 3, 9], f32[5].weight, f32[5].weight, "NCHW"),
    case(f32[2, 3, 4, 5], f32[5], f32[5], "NHWC"),
    case(f32[2, 5, 3, 5], f32[5], f32[5]),
    layouts=Layouts.EITHER,
)
def affine_channel(x: Tensor, scale: Tensor, bias: Tensor, data_layout: str) -> Tensor:
    layout = "NHWC" if data_layout == "AnyLayout" else data_layout
    return _scale_and_shift(x, channel_axis(x, layout), scale, bias)


@define_on_images(
    case(f32[2, 7, 3, 5], 3, 1.5, 0.2, 0.6), case(f32[2, 3, 4, 9], data_format="NHWC")
)
def lrn(x: Tensor, n: int, k: float, alpha: float, beta: float) -> Tensor:
    squares = cinn.reshape(x * x, (product(x.shape[:-1]), x.shape[-1], 1))
    sums = cinn.pool(pad_space(squares, 0, [(n - 1) // 2], [n // 2]), "sum", [n], [1])
    return x * pd.pow(cinn.reshape(sums, x.shape) * alpha + k, -beta)


@define_widened(case(f32[4, 3, 5], f32[3], f32[20], 1, 2), case(f32[4, 5], f32[4], f32[5], 0, 0))
def spectral_norm(
    weight: Tensor, u: Tensor, v: Tensor, dim: int, power_iters: int, eps: float
) -> Tensor:
    check(weight.rank >= 2 and power_iters <= 256, "needs a matrix, and at most 256 iterations")
    dim = weight.axis(dim)
    matrix = pd.flatten(cinn.transpose(weight, [dim, *replaced(range(weight.rank), dim)]), 1, -1)
    u, v = pd.flatten(u, 0, -1), pd.flatten(v, 0, -1)
    for _ in range(power_iters):
        v = u @ matrix
        v = v / (pd.p_norm(v) + eps)
        u = matrix @ v
        u = u / (pd.p_norm(u) + eps)
    return weight / (u @ (matrix @ v))


@define(case(f32[2, 9], None, 0.25), case(f32[2, 9], None, 0.25, mode="downgrade_in_infer"))
def dropout(op: Op, x: Tensor, p: Number, is_test: bool, mode: str) -> Tensor:
    check_choice("mode", mode, ("upscale_in_train", "downgrade_in_infer"))
    if is_test:
        return x if mode == "upscale_in_train" else pd.scale(x, 1 - p)
    check(op.seed_tensor is None, "cannot take its seed from a tensor")
    wide = widened(x)
    chance = as_tensor(p, wide.dtype).astype(wide.dtype)
    is_kept = Draws(op.seed * op.fix_seed).uniform(x.shape, wide.dtype) >= chance
    scale = 1 / (1 - chance) if mode == "upscale_in_train" else as_tensor(1, wide.dtype)
    return choose(is_kept, wide * choose(chance < 1, scale, 0), 0).astype(x.dtype)


@define_gradient
def dropout_grad(op: Op, out_grad: Tensor, p: Number, is_test: bool, mode: str) -> Tensor:
    check_inference(is_test or p == 0)  # the IR has no mask, and a new draw would give another
    return dropout(op, out_grad, p, True, mode)
