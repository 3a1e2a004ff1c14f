"""Arithmetic inside kernels, written as Python arithmetic. A `Scalar` may also be a vector."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, TypeAlias

from mlir import ir

from pir import symbolic
from pir.ir import dtypes
from pir.ir.attributes import integer
from pir.ir.dtypes import DType
from pir.ir.memo import per_context
from pir.symbolic import Atom, Call, Size

INTEGER_PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
_FLOAT_PREDICATES = {"eq": 1, "gt": 2, "ge": 3, "lt": 4, "le": 5, "ne": 13}  # ne holds for NaN


def create(name: str, type: ir.Type, operands: Sequence[ir.Value] = (), **attrs: Any) -> ir.Value:
    """Builds an op that has one result."""
    return ir.Operation.create(name, [type], operands, attrs).result


def _arithmetic(on_floats: str, signed: str, unsigned: str = "", reflected: bool = False) -> Any:
    def apply(self: Scalar, other: Operand) -> Scalar:
        name = on_floats if self.dtype.is_float else signed
        if unsigned and not self.dtype.is_float and not self.dtype.is_signed:
            name = unsigned
        pair = [self.value, self.like(other).value]
        value = create(f"arith.{name}", self.value.type, pair[::-1] if reflected else pair)
        return Scalar(value, self.dtype, self.lanes)

    return apply


def _comparison(relation: str) -> Callable[[Scalar, Operand], Scalar]:
    def apply(self: Scalar, other: Operand) -> Scalar:
        if self.dtype.is_float:
            name, predicate = "arith.cmpf", _FLOAT_PREDICATES[relation]
        else:
            sign = "" if relation in ("eq", "ne") else "s" if self.dtype.is_signed else "u"
            name, predicate = "arith.cmpi", INTEGER_PREDICATES.index(sign + relation)
        operands = [self.value, self.like(other).value]
        flag = create(
            name, type_of(dtypes.bool_, self.lanes), operands, predicate=integer(predicate)
        )
        return Scalar(flag, dtypes.bool_, self.lanes)

    return apply


class Scalar:
    __slots__ = ("dtype", "lanes", "value")

    def __init__(self, value: ir.Value, dtype: DType, lanes: int | None = None) -> None:
        self.value, self.dtype, self.lanes = value, dtype, lanes

    @classmethod
    def of(cls, value: ir.Value) -> Scalar:
        """Wraps a value. A signless integer is taken to be signed."""
        if isinstance(type := value.type, ir.VectorType):
            return cls(value, dtypes.as_dtype(type.element_type), type.shape[0])
        return cls(value, dtypes.as_dtype(type))

    def like(self, other: Operand) -> Scalar:
        return other if isinstance(other, Scalar) else constant(other, self.dtype, self.lanes)

    __add__, __radd__ = _arithmetic("addf", "addi"), _arithmetic("addf", "addi", reflected=True)
    __sub__, __rsub__ = _arithmetic("subf", "subi"), _arithmetic("subf", "subi", reflected=True)
    __mul__, __rmul__ = _arithmetic("mulf", "muli"), _arithmetic("mulf", "muli", reflected=True)
    __truediv__ = _arithmetic("divf", "divsi", "divui")
    __rtruediv__ = _arithmetic("divf", "divsi", "divui", reflected=True)
    __floordiv__ = _arithmetic("", "floordivsi", "divui")
    truncated_remainder = _arithmetic("remf", "remsi", "remui")
    __and__, __or__, __xor__ = (_arithmetic("", name) for name in ("andi", "ori", "xori"))
    __lshift__, __rshift__ = _arithmetic("", "shli"), _arithmetic("", "shrsi", "shrui")
    maximum = _arithmetic("maximumf", "maxsi", "maxui")
    minimum = _arithmetic("minimumf", "minsi", "minui")
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("lt", "le", "gt", "ge"))
    equals, differs = map(_comparison, ("eq", "ne"))

    def __neg__(self) -> Scalar:
        return self.apply("arith.negf") if self.dtype.is_float else 0 - self

    def __invert__(self) -> Scalar:
        return self ^ -1

    def __bool__(self) -> bool:
        raise TypeError("a scalar's value is not known until the kernel runs")

    def apply(self, name: str, *others: Operand) -> Scalar:
        """Builds an op whose operands and result all have this type, such as "math.exp"."""
        operands = [self.value, *(self.like(other).value for other in others)]
        return Scalar(create(name, self.value.type, operands), self.dtype, self.lanes)

    def select(self, if_true: Operand, if_false: Operand) -> Scalar:
        model = if_true if isinstance(if_true, Scalar) else if_false
        assert isinstance(model, Scalar)
        operands = [self.value, model.like(if_true).value, model.like(if_false).value]
        return Scalar(create("arith.select", model.value.type, operands), model.dtype, model.lanes)

    def splat(self, lanes: int | None) -> Scalar:
        if lanes is None or self.lanes is not None:
            return self
        vector = create("vector.broadcast", type_of(self.dtype, lanes), [self.value])
        return Scalar(vector, self.dtype, lanes)

    def convert(self, name: str, dtype: DType) -> Scalar:
        """One of arith's casts, such as "bitcast"."""
        value = create(f"arith.{name}", type_of(dtype, self.lanes), [self.value])
        return Scalar(value, dtype, self.lanes)

    def astype(self, dtype: DType) -> Scalar:
        """Converts as C++ does on x86, and is defined for every value."""
        source = self.dtype
        if dtype is source:
            return self
        if dtype is dtypes.bool_:
            return self.astype(source.widened).differs(0)
        if dtypes.index in (source, dtype):
            if dtypes.int64 in (source, dtype):
                return self.convert("index_cast", dtype)
            return self.astype(dtypes.int64).astype(dtype)
        if source.widened is not source:
            return self.convert("extf", dtypes.float32).astype(dtype)
        if dtype.widened is not dtype:
            return self.astype(dtypes.float32).convert("truncf", dtype)
        if source.is_float and dtype.is_float:
            return self.convert("extf" if dtype.bits > source.bits else "truncf", dtype)
        if source.is_float:
            wide = dtypes.int64 if dtype.bits == 64 else dtypes.int32
            fits = self.apply("math.absf") < -wide.lowest
            return fits.select(self.convert("fptosi", wide), wide.lowest).astype(dtype)
        if dtype.is_float:
            return self.convert("sitofp" if source.is_signed else "uitofp", dtype)
        if dtype.bits == source.bits:
            return Scalar(self.value, dtype, self.lanes)
        extend = "extsi" if source.is_signed else "extui"
        return self.convert(extend if dtype.bits > source.bits else "trunci", dtype)


Operand: TypeAlias = Scalar | float


@per_context
def type_of(dtype: DType, lanes: int | None = None, /) -> ir.Type:
    return ir.VectorType.get([lanes], dtype.signless_type) if lanes else dtype.signless_type


def constant(number: float, dtype: DType, lanes: int | None = None) -> Scalar:
    attribute = _number(number, repr(number), dtype, lanes)
    return Scalar(create("arith.constant", type_of(dtype, lanes), value=attribute), dtype, lanes)


@per_context
def _number(number: float, _text: str, dtype: DType, lanes: int | None) -> ir.Attribute:
    """A constant's attribute. `_text` is part of the cache's key, since -0.0 == 0.0."""
    element = dtype.signless_type
    attribute: ir.Attribute
    if dtype.is_float:
        attribute = ir.FloatAttr.get(element, float(number))
    else:
        half = 1 << (dtype.bits - 1)
        attribute = ir.IntegerAttr.get(element, (int(number) + half) % (2 * half) - half)
    return ir.DenseElementsAttr.get_splat(type_of(dtype, lanes), attribute) if lanes else attribute


def compute_size(
    size: Size, of_atom: Callable[[Atom], Scalar], dtype: DType, lanes: int | None = None
) -> Scalar:
    return symbolic.evaluate(size, of_atom, lambda number: constant(number, dtype, lanes))


def compute_call(call: Call, of_size: Callable[[Size], Scalar]) -> Scalar:
    operands = [of_size(size) for size in call.operands]
    if call.function == "min":
        return reduce(Scalar.minimum, operands)
    if call.function == "max":
        return reduce(Scalar.maximum, operands)
    if call.function == "broadcast":
        return reduce(lambda a, b: a.equals(1).select(b, a), operands)
    (dividend, divisor), (top, bottom) = operands, call.operands
    if not symbolic.is_nonnegative(bottom):
        return floor_divide(dividend, divisor)
    if not symbolic.at_most(1, bottom):
        divisor = divisor.maximum(1)
    return dividend.apply(
        "arith.divui" if symbolic.is_nonnegative(top) else "arith.floordivsi", divisor
    )


def floor_divide(x: Scalar, y: Scalar) -> Scalar:
    """Never traps: x // 0 is x, and the lowest integer over -1 wraps."""
    safe = harmless_divisor(y)
    return y.equals(-1).select(-x, x // safe) if y.dtype.is_signed else x // safe


def harmless_divisor(y: Scalar) -> Scalar:
    traps = y.equals(0) | y.equals(-1) if y.dtype.is_signed else y.equals(0)
    return traps.select(1, y)
