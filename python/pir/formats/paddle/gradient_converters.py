"""Converters for gradient ops without a YAML entry, which are mostly those of the second order."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from pir.formats.paddle.arguments import Intermediate, read_arguments
from pir.formats.paddle.converters import CONVERTERS, converter
from pir.formats.paddle.graph import FileOp
from pir.graph.core import autodiff
from pir.graph.core.ops import OpDef, as_list, pd
from pir.graph.core.schema import GRAD
from pir.graph.core.tensor import Tensor

# The operands and results of each op's `*_double_grad`, which is the gradient of its `*_grad`.
# There `grad_out` is what the latter calls `out_grad`, and `grad_x_grad` the gradient of `x_grad`.
_UNARY = "{0} grad_out grad_x_grad -> {0}_grad grad_out_grad"
_BINARY = "{0} {1} grad_out grad_{0}_grad grad_{1}_grad -> {0}_grad {1}_grad grad_out_grad"
_SECOND_ORDER = {
    **dict.fromkeys(
        ["acos", "celu", "cos", "elu", "log", "pow", "sin", "softplus", "square"],
        _UNARY.format("x"),
    ),
    **dict.fromkeys(["sigmoid", "tanh"], _UNARY.format("out")),
    **dict.fromkeys(["matmul", "multiply"], _BINARY.format("x", "y")),
    **dict.fromkeys(["conv2d", "conv3d", "depthwise_conv2d"], _BINARY.format("input", "filter")),
}
# Those of linear ops are the ops themselves.
_LINEAR = (
    *("concat", "expand", "mean", "pad", "pad3d", "repeat_interleave", "slice", "squeeze"),
    *("stack", "sum", "tile", "transpose", "unsqueeze"),
)


def _second_order(backward: OpDef, signature: str, node: FileOp, *operands: Any) -> Sequence[Any]:
    """Differentiates `backward`, the op of the first order."""
    names, results = (side.split() for side in signature.split("->"))
    given = dict(zip(names, operands, strict=True))
    given |= {"out_grad": given["grad_out"], "out": given.get("out", given[names[0]])}
    schema = backward.schema
    args = read_arguments(schema, [given[a.name] for a in schema.operands], node.attributes)
    inputs = [name.removesuffix(GRAD).replace("grad_out", "out_grad") for name in results]

    def first_order(*watched: Tensor) -> list[Tensor]:
        return as_list(backward(**args | dict(zip(inputs, watched, strict=True))))

    sources = [args[name] for name in inputs]
    grads = [given[f"grad_{output.name}"] for output in schema.outputs]
    return autodiff.or_zeros(autodiff.differentiate(first_order, sources, grads), sources)


def _applied(definition: OpDef, node: FileOp, *operands: Any) -> Sequence[Any]:
    return [definition(**read_arguments(definition.schema, operands, node.attributes))]


for _name, _signature in _SECOND_ORDER.items():
    _suffix = "_grad_grad" if _name == "conv2d" else "_double_grad"
    CONVERTERS[_name + _suffix] = partial(_second_order, pd[_name + GRAD], _signature)
for _name in _LINEAR:
    CONVERTERS[f"{_name}_double_grad"] = partial(_applied, pd[_name])
for _name in ("abs", "clip", "leaky_relu", "relu"):  # these multiply by a factor with no slope
    CONVERTERS[f"{_name}_double_grad"] = partial(_applied, pd[_name + GRAD])


@converter("gather_double_grad", "index_select_double_grad")
def gather_double_grad(node: FileOp, index: Tensor, grad: Tensor, *axis: Tensor) -> Sequence[Any]:
    return _applied(pd.gather, node, grad, index, *axis)


@converter()
def reshape_double_grad(node: FileOp, grad_out: Tensor, grad: Tensor) -> Sequence[Any]:
    return [pd.reshape_grad(grad_out, grad)]


@converter("add_double_grad", "subtract_double_grad")
def add_double_grad(
    node: FileOp, y: Tensor, grad_out: Tensor, of_x: Tensor | None, of_y: Tensor | None
) -> Sequence[Any]:
    total = pd.full_like(grad_out, 0) + (0 if of_x is None else of_x)
    return [total if of_y is None else pd[node.name.partition("_")[0]](total, of_y)]


@converter()
def divide_double_grad(
    node: FileOp, y: Tensor, out: Tensor, grad_out: Tensor, _: Any, of_x: Any, of_y: Any
) -> Sequence[Any]:
    """x_grad is grad_out / y, and y_grad that times -out, each summed to its shape."""
    like_x = out if of_x is None else of_x

    def first_order(y: Tensor, out: Tensor, grad_out: Tensor) -> list[Tensor]:
        parts = (like_x, grad_out / y), (y, -grad_out * out / y)
        return [pd.expand_as_grad(like, part) for like, part in parts]

    sources = [y, out, grad_out]
    return autodiff.or_zeros(autodiff.differentiate(first_order, sources, [of_x, of_y]), sources)


@converter("sqrt_double_grad", "rsqrt_double_grad")
def root_double_grad(node: FileOp, out: Tensor, grad_x: Tensor, grad: Tensor) -> Sequence[Any]:
    """grad_x is a multiple of a power of out."""
    name = node.name.replace("_double", "")
    return [grad * grad_x / out * (3 if name == "rsqrt_grad" else -1), pd[name](out, grad)]


@converter()
def split_grad(node: FileOp, grads: tuple[Tensor, ...], axis: Tensor) -> Sequence[Any]:
    return [pd.concat(grads, axis)]


@converter()
def einsum_grad(node: FileOp, saved: Intermediate, cache: Any, grad: Tensor) -> Sequence[Any]:
    xs, equation = saved.args["x"], saved.args["equation"]
    found = autodiff.differentiate(lambda *xs: [pd.einsum(xs, equation)], xs, [grad])
    return [tuple(autodiff.or_zeros(found, xs))]
