"""Activation functions. ONNX's own definitions serve for those that Paddle lacks."""

from collections.abc import Callable

from pir.formats.onnx.converters import converts
from pir.formats.onnx.graph import Node
from pir.formats.onnx.ops.common import along, axis_of, iota, where, widened
from pir.graph.core.ops import pd
from pir.graph.core.tensor import Tensor, known
from pir.graph.pd.common import check_choice

converts("Sigmoid")(lambda x: pd.sigmoid(x))
converts("HardSwish")(lambda x: pd.hardswish(x))
converts("Mish")(lambda x: pd.mish(x))
converts("Softplus")(lambda x: pd.softplus(x))
converts("Softsign")(lambda x: pd.softsign(x))
converts("LeakyRelu")(lambda x, *, alpha: pd.leaky_relu(x, alpha))
converts("Elu")(lambda x, *, alpha: pd.elu(x, alpha))
converts("Celu")(lambda x, *, alpha: pd.celu(x, alpha))
converts("Selu")(lambda x, *, alpha, gamma: pd.selu(x, gamma, alpha))
converts("HardSigmoid")(lambda x, *, alpha, beta: pd.hardsigmoid(x, alpha, beta))


@converts("Relu")
def relu(x: Tensor) -> Tensor:
    return pd.relu(x) if x.dtype.is_float else pd.maximum(x, known(0, x.dtype))


@converts("PRelu")
def prelu(x: Tensor, slope: Tensor) -> Tensor:
    return where(x < 0, x * slope, x)


@converts("Gelu")
def gelu(x: Tensor, *, approximate: str) -> Tensor:
    check_choice("approximate", approximate, ("none", "tanh"))
    return pd.gelu(x, approximate == "tanh")


def _over_rows(
    function: Callable[[Tensor, int], Tensor], x: Tensor, axis: int, node: Node
) -> Tensor:
    """Before opset 13, a row reaches from the axis to the end."""
    axis = axis_of(x, axis)
    if node.version >= 13 or axis == x.rank - 1:
        return function(x, axis)
    return pd.reshape(function(pd.flatten(x, axis, -1), axis), x.shape)


@converts("Softmax")
def softmax(x: Tensor, *, axis: int, node: Node) -> Tensor:
    """Paddle's own never gives 0, even where the input is masked with minus infinity."""

    def exact(x: Tensor, axis: int) -> Tensor:
        powers = pd.exp(x - pd.max(x, [axis], True))
        return powers * (1 / pd.sum(powers, [axis], keepdim=True))

    return _over_rows(exact, widened(x), axis, node).astype(x.dtype)


@converts("LogSoftmax")
def log_softmax(x: Tensor, *, axis: int, node: Node) -> Tensor:
    return _over_rows(pd.log_softmax, x, axis, node)


@converts("Hardmax")
def hardmax(x: Tensor, *, axis: int, node: Node) -> Tensor:
    def one_hot(x: Tensor, axis: int) -> Tensor:
        places = along(iota(x.shape[axis]), axis, x.rank)
        return (places == pd.argmax(x, axis, keepdims=True)).astype(x.dtype)

    return _over_rows(one_hot, x, axis, node)
