"""A tensor as rules see it: symbolic sizes, a dtype, and its elements where those are known."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

import numpy as np
from mlir import ir

from pir.errors import Error, check
from pir.graph.core.operators import Operators
from pir.graph.core.ops import Op, OpDef, current_evaluator, is_evaluating, pd
from pir.graph.core.promotion import operator_dtype, promoted_dtype
from pir.ir import dtypes
from pir.ir.dtypes import DType, DTypeLike
from pir.ir.types import tensor_type
from pir.symbolic import Expr, Size, Sizes, Symbol, length_of, product, static, symbols_of

Ints: TypeAlias = tuple[int, ...]
Axes: TypeAlias = int | Sequence[int] | None  # None means all

MAX_KNOWN_ELEMENTS = 64  # the analysis follows the elements of tensors up to this size
_MAX_LENGTH = 100  # of a size's expression; those of real models stay below 20
_MAX_DATA_LENGTH = 16  # the same, if the size depends on data, so that little can be proved of it

_ARRAYS = np.ndarray | np.generic
_serial = itertools.count()


class Tensor(Operators):
    """A value of a program. Its sizes are numbers, or expressions over the inputs' sizes.

    Operators and indexing build ops, by NumPy's rules. So does `==` while ops are being built:
    `is` tells whether two tensors are the same.
    """

    # The public members. The others serve the compiler's own rules and passes.
    __all__ = (
        *("shape", "dtype", "ndim", "size", "constant", "op", "value"),
        *("astype", "reshape", "transpose", "T", "mT", "sum", "mean", "max", "min"),
    )

    module: ir.Module | None = None  # kept alive while a user holds this

    def __init__(
        self,
        shape: Sequence[Size],
        dtype: DType,
        data: np.ndarray | None = None,
        value: ir.Value | None = None,
    ) -> None:
        self.shape: Sizes = tuple(shape)
        self.dtype = dtype
        self.data = data  # an array of objects if some elements are symbolic
        self.value = value  # None until the tensor is in the IR
        self.op: Op | None = None
        self.serial = next(_serial)

    @property
    def rank(self) -> int:
        return len(self.shape)

    ndim = rank

    @property
    def size(self) -> Size:
        return product(self.shape)

    @property
    def constant(self) -> np.ndarray | None:
        """The elements, if all are known at compile time."""
        return None if self.data is None or self.data.dtype == object else self.data

    @property
    def T(self) -> Tensor:
        return self.transpose()

    @property
    def mT(self) -> Tensor:
        """With the last two axes exchanged."""
        check(self.rank >= 2, f"{self} has no two axes to exchange")
        return self.transpose(*range(self.rank - 2), -1, -2)

    def astype(self, dtype: DTypeLike) -> Tensor:
        return self if dtypes.as_dtype(dtype) is self.dtype else pd.cast(self, dtype)

    def reshape(self, *shape: Size | Sequence[Size]) -> Tensor:
        return pd.reshape(self, _integers(shape, "size", Expr, Tensor))

    def transpose(self, *perm: int | Sequence[int]) -> Tensor:
        return pd.transpose(self, _integers(perm, "axis") or range(self.rank)[::-1])

    def sum(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        wide = None if self.dtype.real.is_float else dtypes.int64
        return self._reduced(partial(pd.sum, dtype=wide), axis, keepdims)

    def mean(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        return self.astype(promoted_dtype(self, 0.0))._reduced(pd.mean, axis, keepdims)

    def max(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        return self._reduced(pd.max, axis, keepdims)

    def min(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        return self._reduced(pd.min, axis, keepdims)

    def _reduced(self, op: Callable[..., Tensor], axis: Axes, keepdims: bool) -> Tensor:
        axes = [] if axis is None else _integers(axis, "axis")
        return op(self, axes, keepdim=bool(keepdims)) if axes or axis is None else self

    # For rules and passes.

    @classmethod
    def opaque(cls, value: ir.Value) -> Tensor:
        """A value of which only the type is known. Each `?` becomes a symbol."""
        if not isinstance(value.type, ir.RankedTensorType):
            raise Error(f"expected a ranked tensor, not {value.type}")
        return cls.arriving(value, [size if size >= 0 else None for size in value.type.shape])

    @classmethod
    def arriving(cls, value: ir.Value, shape: Sequence[Size | None]) -> Tensor:
        """A tensor for a value that no rule describes.

        Each None in `shape` becomes a new symbol.
        """
        x = cls((), dtypes.as_dtype(value.type.element_type), value=value)
        x.shape = tuple(x.new_size(axis) if s is None else s for axis, s in enumerate(shape))
        return x

    def new_size(self, axis: int, name: str | None = None) -> Size:
        return Symbol(name or f"t{self.serial}.{axis}", origin=Dimension(self, axis)).expr

    @property
    def type(self) -> ir.RankedTensorType:
        return tensor_type(self.shape, self.dtype.type)

    @property
    def is_static(self) -> bool:
        return not symbols_of(*self.shape)

    @property
    def static_shape(self) -> Ints:
        return tuple(map(static, self.shape))

    @property
    def is_small(self) -> bool:
        return self.is_static and max((*self.shape, self.size)) <= MAX_KNOWN_ELEMENTS

    @property
    def has_long_elements(self) -> bool:
        return self.data is not None and self.constant is None and any(map(is_long, self.data.flat))

    @property
    def is_shared(self) -> bool:
        """Whether more than one operand in the IR is this tensor."""
        return self.value is not None and len(list(itertools.islice(self.value.uses, 2))) > 1

    def made_by(self, *definitions: OpDef) -> Op | None:
        return self.op if self.op and self.op.definition in definitions else None

    def axis(self, axis: int, extra: int = 0) -> int:
        """Checks an axis, which may count from the end. As in Paddle, rank 0 has the axis 0."""
        rank = max(self.rank + extra, 1)
        if not -rank <= axis < rank:
            raise Error(f"axis {axis} is out of range for a tensor of rank {self.rank}")
        return axis % rank

    def elements_as_sizes(self) -> Sizes:
        """The elements of a small integer tensor.

        Unknown or long ones become symbols, read at run time.
        """
        if self.data is not None:
            sizes = (e if isinstance(e, Expr) else _whole(e) for e in self.data.flat)
            return tuple(self._read(i) if is_long(s) else s for i, s in enumerate(sizes))
        if not self.is_small or not self.dtype.is_signed:
            raise Error(f"expected a few integers of a fixed number, not {self}")
        return tuple(map(self._read, range(static(self.size))))

    def _read(self, position: int) -> Size:
        return Symbol(f"t{self.serial}[{position}]", None, origin=Element(self, position)).expr

    # Python's protocols.

    def combine(self, name: str, left: Any, right: Any) -> Tensor:
        dtype = operator_dtype(name, left, right)
        if name == "elementwise_pow" and isinstance(right, int | float):
            return pd.pow(left.astype(dtype), right)
        return pd[name](*(as_tensor(each, dtype).astype(dtype) for each in (left, right)))

    def __neg__(self) -> Tensor:
        check(self.dtype is not dtypes.bool_, f"cannot negate {self}; ~ inverts it")
        return pd.multiply(self, known(-1, self.dtype))

    def __eq__(self, other: Any) -> Tensor:  # type: ignore[override]
        return self.combine("equal", self, other) if _is_operand(other) else NotImplemented

    def __ne__(self, other: Any) -> Tensor:  # type: ignore[override]
        return self.combine("not_equal", self, other) if _is_operand(other) else NotImplemented

    __hash__ = object.__hash__

    def __getitem__(self, key: Any) -> Tensor:
        return current_evaluator().subscript(self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        raise Error("a tensor cannot be changed; where and set_value_with_tensor give a new one")

    def __len__(self) -> int:
        check(self.rank, f"{self} has no rows")
        return static(self.shape[0], f"the number of rows of {self}")

    def __iter__(self) -> Iterator[Tensor]:
        return map(self.__getitem__, range(len(self)))

    def __bool__(self) -> bool:
        raise Error("a tensor's elements are not known until the program runs; see pir.cond")

    def _not_known(self, *_: Any, **__: Any) -> NoReturn:
        raise Error("a tensor's elements are not known until the program runs; use pir.ops")

    if not TYPE_CHECKING:  # or a `Tensor` would pass for an `int` or an array
        __index__ = __array__ = __array_function__ = _not_known

    def __dir__(self) -> Sequence[str]:
        return self.__all__

    def __repr__(self) -> str:
        return f"{self.dtype}[{', '.join(map(str, self.shape))}]"


class _Origin:
    """A place in a tensor. Tensors compare by their serial numbers, since `==` builds an op."""

    tensor: Tensor

    def _key(self) -> tuple[int, int]:
        raise NotImplementedError

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and other._key() == self._key()

    def __hash__(self) -> int:
        return hash(self._key())


@dataclass(frozen=True, eq=False)
class Dimension(_Origin):
    """The origin of a symbol that is the size of an axis."""

    tensor: Tensor
    axis: int

    def _key(self) -> tuple[int, int]:
        return self.tensor.serial, self.axis


@dataclass(frozen=True, eq=False)
class Element(_Origin):
    """The origin of a symbol that is an element of an integer tensor."""

    tensor: Tensor
    position: int

    def _key(self) -> tuple[int, int]:
        return self.tensor.serial, self.position


Number: TypeAlias = Tensor | float | Size  # what arithmetic on a tensor accepts


def _is_operand(other: object) -> bool:
    return is_evaluating() and isinstance(
        other, Tensor | Expr | complex | float | int | list | _ARRAYS
    )


def _integers(given: Any, what: str, *others: type) -> list[Any]:
    """A flat list, in which NumPy's integers have become Python's."""
    if isinstance(given, _ARRAYS):
        given = given.tolist()
    if isinstance(given, list | tuple | range):
        return [item for each in given for item in _integers(each, what, *others)]
    if not isinstance(given, (int, *others)):
        raise Error(f"{given!r} is no {what}")
    return [given]


def known(elements: Any, dtype: DType) -> Tensor:
    """A tensor of numbers or sizes. It enters the IR when an op first uses it."""
    data = np.asarray(elements)
    if data.dtype != object or not any(isinstance(e, Expr) for e in data.flat):
        data = np.asarray(data.tolist()).reshape(data.shape) if data.dtype == object else data
        if data.dtype == object and not dtype.is_float:
            raise Error(f"the integers {data.tolist()} do not fit in 64 bits")
        with np.errstate(all="ignore"):
            data = data.astype(dtype.numpy)
    return Tensor(data.shape, dtype, data)


def as_tensor(number: Number, dtype: DType) -> Tensor:
    """Makes a number a tensor of rank 0 and the given dtype. Tensors stay as they are."""
    if isinstance(number, Tensor):
        return number
    if isinstance(number, Expr):
        return known(number, dtypes.int64).astype(dtype)
    return known(number, dtype)


def _whole(number: Any) -> int:
    if not float(number).is_integer():
        raise Error(f"expected an integer, not {number}")
    return int(number)


def is_obtainable(size: Size) -> bool:
    """Whether every tensor that the size is read from is in the IR."""
    for symbol in symbols_of(size):
        if isinstance(symbol.origin, _Origin) and symbol.origin.tensor.value is None:
            return False
    return True


def is_long(size: object) -> bool:
    """Whether a size's expression is so long that a new symbol should replace it.

    Each slice in a chain repeats the size before it, so their lengths would grow exponentially.
    """
    if not isinstance(size, Expr) or (length := length_of(size)) <= _MAX_DATA_LENGTH:
        return False
    return length > _MAX_LENGTH or any(isinstance(s.origin, Element) for s in size.symbols)
