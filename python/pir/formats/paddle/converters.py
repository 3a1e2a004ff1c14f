"""How to import the ops of Paddle's that have no YAML entry, or need more than theirs.

A converter takes the op's node and its operands, and returns its results.
"""

from collections.abc import Callable, Sequence
from typing import Any

from pir.errors import Error, check
from pir.formats.paddle import control_flow
from pir.formats.paddle.arguments import Intermediate, read_arguments
from pir.formats.paddle.arrays import Array
from pir.formats.paddle.graph import ArrayType, FileOp, TensorType
from pir.graph.core.ops import as_list, pd
from pir.graph.core.tensor import Tensor, known
from pir.graph.pd.common import widened
from pir.graph.pd.random import exponential_like
from pir.ir import dtypes

Converter = Callable[..., Sequence[Any]]
CONVERTERS: dict[str, Converter] = {}


def converter(*names: str) -> Callable[[Converter], Converter]:
    """Registers a function for the named ops, or else for the op that has its name."""

    def register(function: Converter) -> Converter:
        CONVERTERS.update(dict.fromkeys(names or [function.__name__], function))
        return function

    return register


@converter("builtin.combine")
def combine(node: FileOp, *items: Tensor) -> Sequence[Any]:
    return [items]


@converter("builtin.split")
def split(node: FileOp, items: tuple[Tensor, ...] | Intermediate) -> Sequence[Any]:
    """Unpacks a list.

    It may be an intermediate output, since Paddle leaves dead ops in inner blocks.
    """
    return [items] * len(node.results) if isinstance(items, Intermediate) else items


@converter("builtin.slice")
def pick(node: FileOp, items: tuple[Tensor, ...]) -> Sequence[Any]:
    index = node.attribute("index", int)
    check(0 <= index < len(items), f"takes item {index} of {len(items)}")
    return [items[index]]


@converter("assign_out_", "assign_array", "assign_array_", "share_data_", "depend", "print")
@converter("memcpy_d2h", "memcpy_h2d")
def same_value(node: FileOp, x: Any, *others: Any) -> Sequence[Any]:
    return [x]


@converter("assign_value", "assign_value_")
def assign_value(node: FileOp, *overwritten: Tensor) -> Sequence[Any]:
    """The file has each complex value as a pair, where the IR's attributes only hold real ones."""
    values = node.attribute("values", list)
    args = read_arguments(pd.assign_value.schema, [], node.attributes | {"values": as_list(values)})
    if not any(isinstance(value, list) for value in values):
        return [pd.assign_value(**args)]
    return [pd.as_complex(pd.assign_value((*args["shape"], 2), args["dtype"].real, args["values"]))]


@converter()
def full(node: FileOp) -> Sequence[Any]:
    """Takes the shape from the result's type if the attribute is empty, as for unset variables."""
    args = read_arguments(pd.full.schema, [], node.attributes)
    if not args["shape"] and isinstance(declared := node.results[0].type, TensorType):
        args["shape"] = [abs(size) for size in declared.shape]
    return [pd.full(**args)]


@converter()
def exponential_(node: FileOp, overwritten: Tensor) -> Sequence[Any]:
    """Needs a converter because Paddle has only the in-place form of this op."""
    return [exponential_like(overwritten, node.attribute("lam", float))]


@converter()
def select_input(node: FileOp, mask: Tensor, if_zero: Any, if_one: Any) -> Sequence[Any]:
    return control_flow.branch(mask, lambda: [if_one], lambda: [if_zero])


@converter()
def fused_rms_norm_quant(
    node: FileOp,
    x: Tensor,
    bias: Tensor | None,
    residual: Tensor | None,
    weight: Tensor,
    shift: Tensor | None,
) -> Sequence[Any]:
    check(node.attribute("quant_scale", float) <= 0, "quantises, which is not supported")
    first = x.axis(node.attribute("begin_norm_axis", int))

    def trailing(t: Tensor) -> Tensor:
        return pd.reshape(t, x.shape[first:]).astype(total.dtype)

    total = widened(x)
    if residual is not None:  # without one, Paddle ignores the bias too
        total = total + residual.astype(total.dtype)
        total = total if bias is None else total + trailing(bias)
    squares = pd.mean(total * total, range(first, x.rank), True)
    out = total * pd.rsqrt(squares + node.attribute("epsilon", float)) * trailing(weight)
    out = out if shift is None else out + trailing(shift)
    return [out.astype(x.dtype), total.astype(x.dtype)]


@converter()
def create_array(node: FileOp) -> Sequence[Any]:
    if not isinstance(declared := node.results[0].type, ArrayType):
        raise Error("must give a tensor array")
    is_typed = declared.element.dtype != "undefined"
    return [Array.new(declared.element if is_typed else TensorType("float32", ()))]


@converter()
def array_length(node: FileOp, array: Array) -> Sequence[Any]:
    return [array.length()]


@converter("array_read", "slice_array_dense")
def array_read(node: FileOp, array: Array, index: Tensor | tuple[Tensor, ...]) -> Sequence[Any]:
    return [array.read(_single(index))]


@converter()
def array_write_(node: FileOp, array: Array, x: Tensor, index: Tensor) -> Sequence[Any]:
    return [array.write(index, x)]


@converter()
def array_pop(node: FileOp, array: Array) -> Sequence[Any]:
    return array.pop(known(node.attribute("index", int), dtypes.int64))


@converter()
def slice_array(node: FileOp, array: Array, start: Any, end: Any) -> Sequence[Any]:
    return [array.slice(_single(start), _single(end))]


@converter()
def array_to_tensor(node: FileOp, array: Array) -> Sequence[Any]:
    axis = node.attribute("axis", int)
    if node.attribute("use_stack", bool):
        return [array.stack(axis)]
    return [array.concat(axis), array.sizes(axis).astype(dtypes.int32)]


def _single(index: Tensor | tuple[Tensor, ...]) -> Tensor:
    return pd.stack(index) if isinstance(index, tuple) else index
