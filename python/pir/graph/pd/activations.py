"""Activation functions."""

import math

import numpy as np

from pir.contract.limits import SOFTMAX_FLOOR
from pir.errors import check
from pir.graph.core.ops import Op, cinn, pd
from pir.graph.core.tensor import Tensor, as_tensor
from pir.graph.pd.cases import case, f32, f64
from pir.graph.pd.common import check_choice, choose, normalized_axes, spread
from pir.graph.pd.layouts import channel_axis
from pir.graph.pd.rules import define, define_gradient, define_widened
from pir.symbolic import replaced

_X, _EXTREMES = f32[3, 37].within(-8, 8), f32[5].of(-1e4, -89, 0, 89, 1e4)
_WIDE_RANGE = [case(_X), case(f64[5]), case(_EXTREMES)]
_LOGITS = [case(f32[4, 37]), case(f32[2, 3, 9].within(-20, 20), 1), case(f64[()])]


@define(*_WIDE_RANGE)
def relu(x: Tensor) -> Tensor:
    return cinn.maximum(x, as_tensor(0, x.dtype))


@define_gradient
def relu_grad(out: Tensor, out_grad: Tensor) -> Tensor:
    return choose(out > 0, out_grad, 0)


@define(*_WIDE_RANGE)
def relu6(x: Tensor) -> Tensor:
    return pd.clip(x, 0, 6)


@define_gradient
def relu6_grad(out: Tensor, out_grad: Tensor) -> Tensor:
    return choose((out > 0) & (out < 6), out_grad, 0)


@define(case(_X, -1.5, 2.5))
def hardtanh(x: Tensor, t_min: float, t_max: float) -> Tensor:
    return pd.clip(x, t_min, t_max)


@define_gradient
def hardtanh_grad(x: Tensor, out_grad: Tensor, t_min: float, t_max: float) -> Tensor:
    return choose((x > t_min) & (x < t_max), out_grad, 0)


@define(case(_X), case(f32[4].of(1, 2, 3, math.nan), 2.0, -7.0))
def thresholded_relu(x: Tensor, threshold: float, value: float) -> Tensor:
    return choose(x <= threshold, value, x)


@define_widened(*_WIDE_RANGE, case(_X, 1.5))
def leaky_relu(x: Tensor, negative_slope: float) -> Tensor:
    return choose(x < 0, x * negative_slope, x)


@define_widened(
    case(f32[2, 3, 4, 9], f32[3].weight, mode="channel"),
    case(f32[2, 4, 5, 3], f32[3], "NHWC", "channel"),
    case(f32[2, 3, 5], f32[1, 3, 5], mode="element"),
    case(f64[7], f64[1].weight),
)
def prelu(x: Tensor, alpha: Tensor, data_format: str, mode: str) -> Tensor:
    check_choice("mode", mode, ("all", "channel", "element"))
    if mode == "channel":
        slope = spread(alpha, channel_axis(x, data_format), x)
    else:
        slope = cinn.reshape(alpha, () if mode == "all" else x.shape[1:])
    return choose(x > 0, x, x * slope)


@define(case(_X, 0.1, 0.4))
def rrelu(x: Tensor, lower: float, upper: float, is_test: bool) -> Tensor:
    if not is_test:
        return choose(x > 0, x, x * pd.uniform(x.shape, x.dtype, lower, upper))
    return pd.leaky_relu(x, float(np.float32(lower + upper)) / 2)


@define_widened(*_WIDE_RANGE, case(_X, 0.3))
def elu(x: Tensor, alpha: float) -> Tensor:
    return choose(x > 0, x, cinn.expm1(x) * alpha)


@define_gradient
def elu_grad(x: Tensor, out_grad: Tensor, alpha: float) -> Tensor:
    return out_grad * choose(x > 0, 1, cinn.exp(choose(x > 0, 0, x)) * alpha)


@define_widened(*_WIDE_RANGE, case(_X, 0.3))
def celu(x: Tensor, alpha: float) -> Tensor:
    return choose(x > 0, x, cinn.expm1(x / alpha) * alpha)


@define_gradient
def celu_grad(x: Tensor, out_grad: Tensor, alpha: float) -> Tensor:
    return out_grad * cinn.exp(choose(x > 0, 0, x) / alpha)


@define_widened(*_WIDE_RANGE, case(_X, 1.5, 0.3))
def selu(x: Tensor, scale: float, alpha: float) -> Tensor:
    return elu(x, alpha) * scale


@define_gradient
def selu_grad(out: Tensor, out_grad: Tensor, scale: float, alpha: float) -> Tensor:
    return out_grad * choose(out > 0, scale, out + scale * alpha)


@define_widened(*_WIDE_RANGE)
def hardswish(x: Tensor) -> Tensor:
    return x * pd.clip(x * (1 / 6) + 0.5, 0, 1)


@define_gradient
def hardswish_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad * choose(x <= -3, 0, choose(x < 3, x * (1 / 3) + 0.5, 1))


@define_widened(case(_X, 0.3, 0.4))
def hardsigmoid(x: Tensor, slope: float, offset: float) -> Tensor:
    return pd.clip(x * slope + offset, 0, 1)


@define_gradient
def hardsigmoid_grad(out: Tensor, out_grad: Tensor, slope: float) -> Tensor:
    return choose((out > 0) & (out < 1), out_grad * slope, 0)


@define_widened(*_WIDE_RANGE)
def sigmoid(x: Tensor) -> Tensor:
    return 1 / (1 + cinn.exp(-x))


@define_gradient
def sigmoid_grad(out: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad * out * (1 - out)


@define_widened(*_WIDE_RANGE)
def logsigmoid(x: Tensor) -> Tensor:
    return -relu(-x) - cinn.log1p(cinn.exp(-cinn.abs(x)))


@define_gradient
def logsigmoid_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    return out_grad * pd.sigmoid(-x)


@define_widened(*_WIDE_RANGE)
@define_widened(*_WIDE_RANGE, name="swish")
def silu(x: Tensor) -> Tensor:
    return x / (1 + cinn.exp(-x))


@define_gradient
def silu_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    gate = pd.sigmoid(x)
    return out_grad * gate * (1 + x * (1 - gate))


@define_gradient
def swish_grad(x: Tensor, out_grad: Tensor) -> Tensor:
    return silu_grad(x, out_grad)


@define_widened(case(f32[3, 18], None), case(f32[3, 9], f32[3, 9]))
def swiglu(x: Tensor, y: Tensor | None) -> Tensor:
    gate, value = pd.split_with_num(x, 2, -1) if y is None else (x, y)
    return pd.silu(gate) * value


@define_widened(*_WIDE_RANGE, case(_X, True))
def gelu(x: Tensor, approximate: bool) -> Tensor:
    if approximate:
        curve = cinn.tanh(x * (1 + x * x * 0.044715) * math.sqrt(2 / math.pi))
    else:
        curve = cinn.erf(x * math.sqrt(0.5))
    return x * (curve * 0.5 + 0.5)


@define_widened(*_WIDE_RANGE, case(_X, 2.0, 3.0))
def softplus(x: Tensor, beta: float, threshold: float) -> Tensor:
    return choose(x * beta > threshold, x, cinn.log1p(cinn.exp(x * beta)) / beta)


@define_gradient
def softplus_grad(x: Tensor, out_grad: Tensor, beta: float, threshold: float) -> Tensor:
    return out_grad * choose(x * beta > threshold, 1, pd.sigmoid(x * beta))


@define_widened(*_WIDE_RANGE, case(_X, 1.0))
def mish(op: Op, x: Tensor) -> Tensor:
    return x * cinn.tanh(pd.softplus(x, 1, op.args["lambda"]))


@define_widened(*_WIDE_RANGE)
def softsign(x: Tensor) -> Tensor:
    return x / (1 + cinn.abs(x))


@define_widened(case(_X, 2.0))
def softshrink(x: Tensor, threshold: float) -> Tensor:
    return x - pd.clip(x, -threshold, threshold)


@define(case(_X, 2.0), case(f32[3].of(-0.5, 0.5, 0.6)))
def hardshrink(x: Tensor, threshold: float) -> Tensor:
    return choose(cinn.abs(x) < threshold, 0, x)


@define_widened(*_WIDE_RANGE)
def tanh_shrink(x: Tensor) -> Tensor:
    return x - cinn.tanh(x)


@define_widened(*_WIDE_RANGE, case(_X, 0.2, 3.0))
def stanh(x: Tensor, scale_a: float, scale_b: float) -> Tensor:
    return cinn.tanh(x * scale_a) * scale_b


@define(case(f32[2, 6, 3, 5], 3), case(f32[2, 3, 5, 8], 2, -1))
def maxout(x: Tensor, groups: int, axis: int) -> Tensor:
    check(x.rank and groups > 0, f"cannot divide {x} into runs of {groups}")
    axis = x.axis(axis)
    runs = cinn.reshape(x, replaced(x.shape, axis, x.shape[axis] // groups, groups))
    return pd.max(runs, [axis + 1])


@define_widened(*_LOGITS)
def softmax(x: Tensor, axis: int) -> Tensor:
    """As on Paddle's CPU, no result is quite 0, so models can take their logarithms."""
    axes = normalized_axes(x, [axis])
    shifted = x - cinn.reduce_max(x, axes, True)
    powers = cinn.exp(cinn.maximum(shifted, as_tensor(SOFTMAX_FLOOR, x.dtype)))
    return powers * (1 / cinn.reduce_sum(powers, axes, True))


@define_gradient
def softmax_grad(out: Tensor, out_grad: Tensor, axis: int) -> Tensor:
    return out * (out_grad - (out_grad * out).sum(axis, keepdims=True))


@define_widened(*_LOGITS)
def log_softmax(x: Tensor, axis: int) -> Tensor:
    shifted = x - pd.max(x, [axis], True)
    return shifted - cinn.log(pd.sum(cinn.exp(shifted), [axis], keepdim=True))


@define_gradient
def log_softmax_grad(out: Tensor, out_grad: Tensor, axis: int) -> Tensor:
    return out_grad - cinn.exp(out) * out_grad.sum(axis, keepdims=True)
