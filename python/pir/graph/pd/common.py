"""The checks, broadcasting and promotion that decompositions share."""

from collections.abc import Collection, Sequence

from pir import symbolic
from pir.errors import check
from pir.graph.core.ops import OpDef, cinn
from pir.graph.core.tensor import Ints, Number, Tensor, as_tensor
from pir.graph.pd.cases import Case
from pir.graph.pd.rules import define
from pir.ir import dtypes
from pir.ir.dtypes import DType
from pir.symbolic import Size, Sizes


def check_choice(name: str, value: str, choices: Collection[str]) -> None:
    check(value in choices, f"has the unknown {name} '{value}'; there are {', '.join(choices)}")


def check_inference(is_test: object) -> None:
    check(is_test, "is in training mode; export the model after calling eval()")


def existing_axis(x: Tensor, axis: int) -> int:
    """Like `x.axis`, but for ops that have no meaning at rank 0."""
    check(x.rank, "needs an operand of rank 1 or more")
    return x.axis(axis)


def flat(x: Tensor) -> Tensor:
    return cinn.reshape(x, [x.size])


def broadcast_shape(*shapes: Sequence[Size]) -> Sizes:
    if all(shape == shapes[0] or not shape for shape in shapes):
        return tuple(shapes[0])
    rank = max(map(len, shapes))
    padded = [(1,) * (rank - len(shape)) + tuple(shape) for shape in shapes]
    return tuple(symbolic.broadcast(*sizes) for sizes in zip(*padded, strict=True))


def broadcast_to(x: Tensor, shape: Sequence[Size]) -> Tensor:
    """NumPy's rule: axes align at the end."""
    check(x.rank <= len(shape), f"cannot broadcast {x} to rank {len(shape)}")
    return cinn.broadcast(x, range(len(shape) - x.rank, len(shape)), shape)


def along(vector: Tensor, axis: int, shape: Sequence[Size]) -> Tensor:
    """Repeats a vector over every axis of the shape but one."""
    return cinn.broadcast(vector, [axis], shape)


def filled(shape: Sequence[Size], value: Number, dtype: DType) -> Tensor:
    return cinn.broadcast(as_tensor(value, dtype).astype(dtype), [], shape)


def aligned(*operands: Tensor) -> list[Tensor]:
    """Broadcasts tensors against each other, for an elementwise primitive."""
    shape = broadcast_shape(*(x.shape for x in operands))
    return [x if not x.rank or x.shape == shape else broadcast_to(x, shape) for x in operands]


def promoted(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Casts both to the dtype that Paddle computes in.

    The wider dtype wins, except that a tensor of rank 0 takes the other's if both are floats, or
    both integers.
    """

    def priority(t: Tensor) -> tuple[bool, bool, bool, int]:
        return t.dtype.real.is_float, t.dtype is not dtypes.bool_, t.rank > 0, t.dtype.real.bits

    dtype = max(x, y, key=priority).dtype
    if x.dtype.is_complex or y.dtype.is_complex:
        dtype = dtype.complex
    elif x.dtype is not y.dtype and priority(x) == priority(y):
        dtype = dtypes.float32 if dtype.is_float else dtypes.int16
    return x.astype(dtype), y.astype(dtype)


def binary(primitive: OpDef, x: Tensor, y: Tensor) -> Tensor:
    return primitive(*aligned(*promoted(x, y)))


def define_binary(primitive: OpDef, *cases: Case) -> None:
    """An op that is the primitive of the same name, after promotion and broadcasting."""
    define(*cases, name=primitive.schema.name)(lambda x, y: binary(primitive, x, y))


def choose(condition: Tensor, x: Number, y: Number) -> Tensor:
    """`where`, of which one alternative may be a number."""
    dtype = next(each.dtype for each in (x, y) if isinstance(each, Tensor))
    return cinn.select(*aligned(condition, as_tensor(x, dtype), as_tensor(y, dtype)))


def polynomial(x: Tensor, coefficients: Sequence[float]) -> Tensor:
    """By Horner's rule. The constant term comes first."""
    first, *rest = coefficients
    return first + x * polynomial(x, rest) if rest else as_tensor(first, x.dtype)


def widened(x: Tensor) -> Tensor:
    """Half-precision tensors as float32, for computations of several steps."""
    return x.astype(x.dtype.widened)


def as_float(x: Tensor) -> Tensor:
    return x if x.dtype.real.is_float else x.astype(dtypes.float32)


def round_half_away(x: Tensor) -> Tensor:
    """C's `round`, of finite numbers. Adding a half first would take 0.49999997 to 1."""
    whole = cinn.trunc(x)
    return whole + cinn.trunc((x - whole) * 2)


def normalized_axes(x: Tensor, axes: Sequence[int]) -> Ints:
    """The axes, sorted and non-negative. As in Paddle, an empty list means all."""
    found = sorted(x.axis(axis) for axis in axes) if axes else range(x.rank)
    check(len(set(found)) == len(found), f"the axes {list(axes)} repeat")
    return tuple(found) if x.rank else ()


def reduced_shape(x: Tensor, axes: Ints, keepdim: bool) -> list[Size]:
    return [1 if a in axes else size for a, size in enumerate(x.shape) if keepdim or a not in axes]


def spread(vector: Tensor, axis: int, x: Tensor) -> Tensor:
    """Broadcasts a vector along one axis of x, to x's shape and dtype."""
    return along(cinn.reshape(vector, [x.shape[axis]]).astype(x.dtype), axis, x.shape)
