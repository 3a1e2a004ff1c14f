"""The ops of the older format whose meaning takes more than a change of names.

A converter takes a `Call`, and gives a tensor, a tuple or an array for each result.
"""

from collections.abc import Callable, Sequence
from typing import Any

from pir.errors import check
from pir.formats.paddle import control_flow
from pir.formats.paddle.arrays import Array
from pir.formats.paddle.graph import ArrayType, TensorType
from pir.formats.paddle.legacy.binding import Call, definitions_for, output_slots
from pir.formats.paddle.legacy.description import Operation
from pir.formats.paddle.tensor_types import check_limits, type_of
from pir.graph.core.ops import OpDef, as_list, pd
from pir.graph.core.tensor import Tensor, as_tensor, known
from pir.graph.pd.random import exponential_like
from pir.ir import dtypes
from pir.symbolic import product

Converter = Callable[[Call], Sequence[Any]]
CONVERTERS: dict[str, Converter] = {}
_SLOTS = {  # of the results, where the op has no definition and they are not just `Out`
    "tensor_array_to_tensor": ["Out", "OutIndex"],
    **{name: [] for name in ("fetch", "conditional_block", "while")},
}
_PADDLE_3 = 3_000_000  # as a file gives the release that wrote it
_COPIES = ("assign", "share_data", "memcpy", "memcpy_d2h", "memcpy_h2d")


def converter(*names: str) -> Callable[[Converter], Converter]:
    """Registers a function for the named ops, or else for the op that has its name."""

    def register(function: Converter) -> Converter:
        CONVERTERS.update(dict.fromkeys(names or [function.__name__], function))
        return function

    return register


def supports(type: str) -> bool:
    return type in CONVERTERS or bool(definitions_for(type))


def result_slots(op: Operation) -> list[str]:
    if definitions := definitions_for(op.type):
        return output_slots(op, definitions[0].schema)
    if op.type in CONVERTERS or op.type in _SLOTS:
        return _SLOTS.get(op.type, ["Out"])
    return list(op.outputs)


def convert(op: Operation, *operands: Any) -> list[Any]:
    """Builds an op, and gives a value for each variable that it writes."""
    call = Call(op, operands)
    results = CONVERTERS.get(op.type, Call.apply)(call)
    check(not call.unread, f"has operands that are not supported: {', '.join(sorted(call.unread))}")
    values = []
    for slot, result in zip(result_slots(op), results, strict=True):
        if variables := op.outputs.get(slot):
            items = as_list(result)
            check(len(items) == len(variables), f"gives {len(items)} values as its '{slot}'")
            for variable, x in zip(variables, items, strict=True):
                values.append(x if op.type in _COPIES else _as_declared(x, variable.type))
    return values


def _as_declared(x: Any, declared: object) -> Any:
    """Reshapes a scalar to [1] if the file declares that, as Paddle did before 2.5."""
    if not isinstance(x, Tensor):
        return x
    check_limits(type_of(x).shape)
    is_lifted = not x.rank and isinstance(declared, TensorType) and declared.shape == (1,)
    return pd.reshape(x, [1]) if is_lifted else x


# Copies, control flow and tensor arrays.


@converter(*_COPIES)
def copy(call: Call) -> Sequence[Any]:
    return [call["X"]]


@converter("print", "lod_reset", "depend")
def same_value(call: Call) -> Sequence[Any]:
    call.take("Y"), call.take("Dep")
    return [call.optional("In") if "In" in call.inputs else call["X"]]


@converter()
def select_input(call: Call) -> Sequence[Any]:
    check(len(choices := call.take("X")) == 2, "needs two values to choose from")
    return control_flow.branch(call["Mask"], lambda: choices[1:], lambda: choices[:1])


@converter()
def write_to_array(call: Call) -> Sequence[Any]:
    return [call["Array"].write(call["I"], call["X"])]


@converter()
def read_from_array(call: Call) -> Sequence[Any]:
    return [call["X"].read(call["I"])]


@converter()
def lod_array_length(call: Call) -> Sequence[Any]:
    return [call["X"].length()]


@converter()
def tensor_array_to_tensor(call: Call) -> Sequence[Any]:
    array, axis = call["X"], call.attributes.get("axis", 0)
    if not call.attributes.get("use_stack"):
        return [array.concat(axis), array.sizes(axis).astype(dtypes.int32)]
    return [array.stack(axis), array.sizes(min(axis, len(array.element.shape) - 1)).astype("int32")]


@converter("slice")
def slice_(call: Call) -> Sequence[Any]:
    if not isinstance(array := call["Input"], Array):
        return call.apply()
    args = call.arguments(pd.slice, input=None)
    start, end = (_one_index(args[name]) for name in ("starts", "ends"))
    gives_array = isinstance(call.op.output("Out").type, ArrayType)
    return [array.slice(start, end) if gives_array else array.read(start)]


def _one_index(given: Tensor | tuple[Any, ...]) -> Tensor:
    (index,) = as_list(given)
    return index if isinstance(index, Tensor) else known(index, dtypes.int64)


# Arithmetic.


@converter(*(f"elementwise_{name}" for name in ("add", "sub", "mul", "div", "mod", "floordiv")))
@converter(*(f"elementwise_{name}" for name in ("max", "min", "pow", "fmax", "fmin", "heaviside")))
@converter("equal", "not_equal", "less_than", "less_equal", "greater_than", "greater_equal")
def elementwise(call: Call) -> Sequence[Any]:
    """The operand of lower rank starts at `axis` of the other. -1 aligns them at the end."""
    x, y, axis = call["X"], call["Y"], call.attributes.get("axis", -1)
    rank, spare = max(x.rank, y.rank), abs(x.rank - y.rank)
    axis = axis if axis >= 0 else spare + axis + 1

    def placed(small: Tensor) -> Tensor:
        if small.rank in (0, rank) or axis == spare:
            return small
        overhang = small.shape[max(rank - axis, 0) :]  # Paddle drops trailing sizes of 1
        check(0 <= axis <= rank and set(overhang) <= {1}, f"cannot align {x} and {y} at {axis}")
        if overhang:
            return pd.squeeze(small, range(rank - axis, small.rank))
        return pd.unsqueeze(small, range(small.rank, rank - axis))

    return call.apply(x=placed(x), y=placed(y))


@converter()
def scale(call: Call) -> Sequence[Any]:
    if (bias := call.optional("BiasTensor")) is None:
        return call.apply()
    x = call["X"]
    bias = pd.reshape(bias, ()).astype(x.dtype)
    if call.attributes.get("bias_after_scale", True):
        return [call.apply(bias=0.0)[0] + bias]
    return call.apply(x=x + bias, bias=0.0)


@converter("uniform_random", "randint")
def evenly_drawn(call: Call) -> Sequence[Any]:
    """Refuses `seed` or `diag_num`, which today's ops lack, and Paddle's Python never set."""
    name = "seed" if call.op.type == "randint" else "diag_num"
    check(not call.attributes.get(name), f"has a {name}, which is not supported")
    return call.apply()


@converter()
def exponential(call: Call) -> Sequence[Any]:
    return [exponential_like(call["X"], call.attributes.get("lambda", 1.0))]


@converter("pow")
def power(call: Call) -> Sequence[Any]:
    if (factor := call.optional("FactorTensor")) is None:
        return call.apply()
    return [pd.elementwise_pow(x := call["X"], pd.reshape(factor, ()).astype(x.dtype))]


@converter()
def hard_swish(call: Call) -> Sequence[Any]:
    """Today's op has fixed these three numbers, as it has those of the next two."""
    x, get = call["X"], call.attributes.get
    numbers = threshold, scale, offset = get("threshold", 6), get("scale", 6), get("offset", 3)
    return call.apply() if numbers == (6, 6, 3) else [x * pd.clip(x + offset, 0, threshold) / scale]


@converter()
def relu6(call: Call) -> Sequence[Any]:
    threshold = call.attributes.get("threshold", 6)
    return call.apply() if threshold == 6 else [pd.clip(call["X"], 0, threshold)]


@converter()
def swish(call: Call) -> Sequence[Any]:
    x, beta = call["X"], call.attributes.get("beta", 1)
    return call.apply() if beta == 1 else [x * pd.sigmoid(x * beta)]


@converter(*(f"reduce_{name}" for name in ("sum", "mean", "max", "min", "prod")))
@converter(*(f"reduce_{name}" for name in ("all", "any", "amax", "amin")))
def reduce(call: Call) -> Sequence[Any]:
    if not call.attributes.get("reduce_all"):
        return call.apply()
    call.take("dim")
    return call.apply(axis=())


@converter()
def fc(call: Call) -> Sequence[Any]:
    """A fused layer, in programs that were saved after Paddle's passes."""
    activation = call.attributes.get("activation_type", "")
    check(activation in ("", "relu"), f"has the unknown activation '{activation}'")
    check(not call.attributes.get("padding_weights"), "has padded weights, which is not supported")
    out = pd.matmul_with_flatten(
        call["Input"], call["W"], call.attributes.get("in_num_col_dims", 1)
    )
    if (bias := call.optional("Bias")) is not None:
        out = out + pd.flatten(bias, 0, -1)
    return [pd.relu(out) if activation else out]


@converter("isfinite", "isinf", "isnan")
def test_whole_tensor(call: Call) -> Sequence[Any]:
    """The first versions give one answer for all elements."""
    each = pd[call.op.type](call["X"])
    return [pd.reshape((pd.all if call.op.type == "isfinite" else pd.any)(each), [1])]


# Making tensors.


@converter()
def fill_constant(call: Call) -> Sequence[Any]:
    if not call.inputs:
        return call.apply(pd.full)
    if "ValueTensor" in call.inputs:
        return call.apply(pd.full_with_tensor)
    return call.apply(pd.full_with_tensor, value=pd.full(**call.arguments(pd.full, shape=())))


@converter()
def fill_zeros_like(call: Call) -> Sequence[Any]:
    return [pd.full_like(call["X"], 0)]


@converter("range", "range_v2")
def range_(call: Call) -> Sequence[Any]:
    """It counts the steps in the operands' own dtype, where today's op counts in float64."""
    start, end, step = call["Start"], call["End"], call["Step"]
    if call.op.type == "range_v2" or start.dtype is not dtypes.float32:
        return call.apply(dtype=start.dtype)
    zero, one = known([0], start.dtype), known([1], start.dtype)
    return [pd.arange(zero, (end - start) / step, one, start.dtype) * step + start]


@converter()
def diag(call: Call) -> Sequence[Any]:
    return [pd.diag(call["Diagonal"])]


@converter()
def tril_triu(call: Call) -> Sequence[Any]:
    return call.apply(pd.tril if call.attributes.get("lower", True) else pd.triu)


# Shapes and indexing.


@converter("flatten", "flatten2")
def flatten(call: Call) -> Sequence[Any]:
    """Gives a matrix, whose columns start at `axis`."""
    x, axis = call["X"], call.attributes.get("axis", 1)
    check(0 <= axis <= x.rank, f"axis {axis} is out of range for {x}")
    return [pd.reshape(x, [product(x.shape[:axis]), product(x.shape[axis:])])]


@converter()
def expand_as(call: Call) -> Sequence[Any]:
    """The first version repeats its operand, as `tile` does."""
    x, target = call["X"], call["target_tensor"]
    return [pd.tile(x, [new // old for old, new in zip(x.shape, target.shape, strict=True)])]


@converter()
def split(call: Call) -> Sequence[Any]:
    has_sections = call.attributes.get("sections") or "SectionsTensorList" in call.inputs
    is_even = call.attributes.get("num", 0) > 0 or not has_sections
    return call.apply(pd.split_with_num if is_even else pd.split)


@converter()
def strided_slice(call: Call) -> Sequence[Any]:
    (out,) = call.apply(ends=_ends(call, pd.strided_slice, "strides"))
    dropped = call.attributes.get("decrease_axis")
    return [pd.squeeze(out, dropped) if dropped else out]


@converter()
def set_value(call: Call) -> Sequence[Any]:
    definition = pd.set_value_with_tensor if "ValueTensor" in call.inputs else pd.set_value
    return call.apply(definition, ends=_ends(call, definition, "steps"))


def _ends(call: Call, definition: OpDef, steps_name: str) -> Any:
    """Before Paddle 3, a backward slice that ended at -1 went on to the start of its axis."""
    args = call.arguments(definition)
    ends, steps = args["ends"], args[steps_name]
    is_forward = all(isinstance(step, int) and step > 0 for step in as_list(steps))
    if call.op.release >= _PADDLE_3 or is_forward:
        return ends
    return [
        pd.where(pd.logical_and(end == -1, step < 0), known(-(2**31), end.dtype), end)
        for end, step in zip(_items(ends), _items(steps), strict=True)
    ]


def _items(given: Tensor | tuple[Any, ...]) -> list[Tensor]:
    """A list of integers, which is in one tensor or several or none, as scalar tensors."""
    tensors = (as_tensor(each, dtypes.int64).astype(dtypes.int64) for each in as_list(given))
    return [item for x in tensors for item in pd.unbind(pd.flatten(x, 0, -1))]


@converter()
def repeat_interleave(call: Call) -> Sequence[Any]:
    is_uneven = "RepeatsTensor" in call.inputs
    return call.apply(pd.repeat_interleave_with_tensor_index if is_uneven else pd.repeat_interleave)


@converter()
def matrix_rank(call: Call) -> Sequence[Any]:
    return call.apply(pd.matrix_rank_tol if "TolTensor" in call.inputs else pd.matrix_rank)


@converter("lookup_table")
def lookup_column(call: Call) -> Sequence[Any]:
    """The first version takes its ids with a last axis of size 1, as that of `one_hot` does."""
    return call.apply(x=pd.squeeze(call["Ids"], [-1]))


@converter("one_hot", "one_hot_v2")
def one_hot(call: Call) -> Sequence[Any]:
    x = pd.squeeze(call["X"], [-1]) if call.op.type == "one_hot" else call["X"]
    if not call.attributes.get("allow_out_of_range"):
        return call.apply(x=x)
    count = call.arguments(pd.one_hot)["num_classes"]
    count = pd.reshape(count, ()) if isinstance(count, Tensor) else known(count, x.dtype)
    classes = pd.arange(known(0, x.dtype), count.astype(x.dtype), known(1, x.dtype), x.dtype)
    return [pd.equal(pd.unsqueeze(x, [-1]), classes).astype(dtypes.float32)]


# Images and boxes.


@converter(
    *(f"{name}_interp" for name in ("nearest", "linear", "bilinear", "trilinear", "bicubic"))
)
def interpolate(call: Call) -> Sequence[Any]:
    """The first versions have one scale for all axes, and 0 for none."""
    scale = call.attributes.get("scale", 0)
    return call.apply(scale=(scale,) * (call["X"].rank - 2) if scale > 0 else ())


@converter()
def pad2d(call: Call) -> Sequence[Any]:
    """Its paddings are top, bottom, left and right."""
    get, given = call.attributes.get, call.optional("Paddings")
    top, bottom, left, right = (
        get("paddings", [0] * 4) if given is None else given.elements_as_sizes()
    )
    is_last, mode = get("data_format") == "NHWC", get("mode", "constant")
    depth = [1 if is_last else 2]
    padded = pd.pad3d(
        pd.unsqueeze(call["X"], depth),
        [left, right, top, bottom, 0, 0],
        "replicate" if mode == "edge" else mode,
        get("pad_value", 0.0),
        "NDHWC" if is_last else "NCDHW",
    )
    return [pd.squeeze(padded, depth)]


@converter()
def crop(call: Call) -> Sequence[Any]:
    """The first version may take its shape from another tensor."""
    like = call.optional("Y")
    return call.apply() if like is None else call.apply(shape=pd.shape64(like))


@converter()
def multiclass_nms(call: Call) -> Sequence[Any]:
    """The first version gives [[-1]] where it finds nothing."""
    rows, *others = call.apply()
    is_empty = pd.is_empty(rows)
    (rows,) = control_flow.branch(is_empty, lambda: [known([[-1]], rows.dtype)], lambda: [rows])
    return [rows, *others]
