"""Primitives that compute each element from the same element of their operands."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np
from mlir import ir

from pir import symbolic
from pir.contract.limits import COSTLY
from pir.errors import check
from pir.graph.cinn.monoids import add
from pir.graph.cinn.primitive import Kind, Primitive, is_on_gpu
from pir.graph.cinn.shorthands import where
from pir.graph.core import structured
from pir.graph.core.ops import Op, cinn, pd
from pir.graph.core.requirements import require_at_least, require_same_shape
from pir.graph.core.tensor import Tensor
from pir.ir import dtypes, scalar
from pir.ir.dtypes import DType
from pir.ir.indices import loops
from pir.ir.scalar import Scalar

_BY_ZERO = "an integer is divided by zero"


class Elementwise(Primitive, abstract=True):
    kind = Kind.ELEMENTWISE
    accepts: ClassVar[str] = "any"  # or "float", or "integer", which includes bool
    pd_name: ClassVar[str] = ""  # if it is not the same
    element: Callable[..., Scalar]  # one element of the result, from those of the operands
    chain: Callable[..., Any] | None = None  # as `vjp`, before scalars' gradients are summed

    def infer(self, op: Op) -> Tensor:
        operands = op.tensors
        shape = next((x.shape for x in operands if x.rank), ())
        for x in operands:
            if x.rank:
                shape = require_same_shape(shape, x.shape, "the operands")
        return Tensor(shape, self.result_dtype(op))

    def result_dtype(self, op: Op) -> DType:
        dtype, *others = (x.dtype for x in op.tensors)
        check(all(other is dtype for other in others), "needs operands of one dtype")
        family = "float" if dtype.is_float else "integer"
        check(self.accepts in ("any", family), f"needs {self.accepts} operands, not {dtype}")
        return dtype

    def lower(self, op: Op, out: Tensor) -> ir.Value:
        def body(*elements: Scalar) -> Scalar:
            return self.element(*(e.astype(e.dtype.widened) for e in elements)).astype(out.dtype)

        reads = [(x, loops(x.rank)) for x in op.tensors]
        return structured.generate(out, body, *reads)

    def vjp(self, op: Op, grad: Tensor) -> list[Tensor | None]:
        if self.chain is None:  # a step function, whose gradient is 0
            return [None] * len(op.tensors)
        parts = op.call(self.chain, grad=grad)
        pairs = zip(parts if isinstance(parts, tuple) else [parts], op.tensors, strict=True)
        return [g if g is None or g.rank == x.rank else cinn.reduce_sum(g) for g, x in pairs]

    def to_pd(self, op: Op) -> Any:
        return pd[self.pd_name or op.definition.schema.name](*op.tensors)


def _define(
    name: str, numpy: Any, element: Any, chain: Any = None, base: type = Elementwise, **rules: Any
) -> None:
    """Defines a subclass in one line. `element` may be the name of an op that computes it."""

    def evaluate(x: np.ndarray) -> Any:
        return numpy(x)

    def evaluate_pair(x: np.ndarray, y: np.ndarray) -> Any:
        return numpy(x, y)

    if isinstance(element, str):
        element = operator.methodcaller("apply", element)
    unary = getattr(numpy, "nin", 2) == 1
    methods = {"evaluate": evaluate if unary else evaluate_pair, "element": element, "chain": chain}
    type(name, (base,), {k: staticmethod(v) for k, v in methods.items() if v} | rules)


def _on_sizes(of_sizes: Callable[..., Any], of_numbers: Any) -> Callable[..., Any]:
    """An evaluation that also works on arrays of symbolic sizes."""

    def apply(x: np.ndarray, y: np.ndarray) -> Any:
        return (np.frompyfunc(of_sizes, 2, 1) if x.dtype == object else of_numbers)(x, y)

    return apply


def _nonzero(y: Scalar) -> Scalar:
    structured.fail_unless(y.differs(0), _BY_ZERO)
    return y


def _subtract_arrays(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return x ^ y if x.dtype == bool else x - y


def _divide(x: Scalar, y: Scalar) -> Scalar:
    if x.dtype.is_float:
        return x / y
    quotient = x / scalar.harmless_divisor(_nonzero(y))
    return y.equals(-1).select(-x, quotient) if y.dtype.is_signed else quotient


def _divide_arrays(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return (x - np.fmod(x, y)) // y if x.dtype.kind in "iu" else x / y


def _remainder(x: Scalar, y: Scalar) -> Scalar:
    rest = x.truncated_remainder(y if y.dtype.is_float else scalar.harmless_divisor(_nonzero(y)))
    return (rest.differs(0) & ((rest < 0) ^ (y < 0))).select(rest + y, rest)


def _abs(x: Scalar) -> Scalar:
    if x.dtype.is_float:
        return x.apply("math.absf")
    return x.maximum(-x) if x.dtype.is_signed else x


def _to_greater(grad: Tensor, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Gives the gradient to the greater operand, or half to each if they are equal."""
    tie = where(x == y, grad * 0.5, 0)
    return where(x > y, grad, tie), where(y > x, grad, tie)


def _pow_chain(grad: Tensor, x: Tensor, y: Tensor, out: Tensor) -> tuple[Tensor, Tensor]:
    """The gradients of x ** y. They are 0, not NaN, by x where y is 0 and by y where x is 0."""
    by_base = y * cinn.pow(x, where(y == 0, 1, y - 1))
    return grad * by_base, grad * out * cinn.log(where(x == 0, 1, x))


def _atan2_chain(grad: Tensor, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    scaled = grad / (x * x + y * y)
    return scaled * y, -scaled * x


class Comparison(Elementwise, abstract=True):
    def result_dtype(self, op: Op) -> DType:
        super().result_dtype(op)
        return dtypes.bool_


class Division(Elementwise, abstract=True):
    def infer(self, op: Op) -> Tensor:
        """Adds a check at the call if the divisor is a size, since no kernel will then check it."""
        if op.y.data is not None and op.y.constant is None and op.x.data is not None:
            for size in op.y.data.flat:
                if isinstance(size, symbolic.Expr):
                    require_at_least(symbolic.maximum(size, -size), 1, _BY_ZERO)
        return super().infer(op)

    def may_fail(self, op: Op) -> bool:
        divisor = spread.x if (spread := op.y.made_by(cinn.broadcast)) else op.y
        return not divisor.dtype.is_float and (divisor.data is None or 0 in divisor.data.flat)


class FloatFunction(Elementwise, abstract=True):
    accepts = "float"
    cost = COSTLY


_MAXIMUM = _on_sizes(symbolic.maximum, np.maximum)
_MINIMUM = _on_sizes(symbolic.minimum, np.minimum)
_exact = partial(_define, keeps_symbols=True)
_division = partial(_define, base=Division, cost=COSTLY, keeps_symbols=True)
_function = partial(_define, base=FloatFunction)

_exact("Add", np.add, add, lambda grad: (grad, grad))
_exact("Subtract", _subtract_arrays, operator.sub, lambda grad: (grad, -grad))
_exact("Multiply", np.multiply, operator.mul, lambda grad, x, y: (grad * y, grad * x))
_exact("Maximum", _MAXIMUM, Scalar.maximum, _to_greater)
_exact("Minimum", _MINIMUM, Scalar.minimum, lambda grad, x, y: _to_greater(grad, y, x))
_define("Abs", np.abs, _abs, lambda grad, x: grad * pd.sign(x))

_division(
    "Divide",
    _divide_arrays,
    _divide,
    lambda grad, y, out: (grad / y, -grad * out / y),
    cost=6,
    keeps_symbols=False,
)
_division(
    "FloorDivide",
    np.floor_divide,
    lambda x, y: scalar.floor_divide(x, _nonzero(y)),
    accepts="integer",
)
_division("Remainder", np.remainder, _remainder, lambda grad, x, y: (grad, -grad * (x // y)))

_define("BitwiseAnd", np.bitwise_and, operator.and_, accepts="integer")
_define("BitwiseOr", np.bitwise_or, operator.or_, accepts="integer")
_define("BitwiseXor", np.bitwise_xor, operator.xor, accepts="integer")

_define("Equal", np.equal, Scalar.equals, base=Comparison)
_define("NotEqual", np.not_equal, Scalar.differs, base=Comparison)
_define("LessThan", np.less, operator.lt, base=Comparison)
_define("LessEqual", np.less_equal, operator.le, base=Comparison)

_function(
    "Pow", np.power, lambda x, y: x.apply("math.powf", y), _pow_chain, pd_name="elementwise_pow"
)
_function("Atan2", np.arctan2, lambda x, y: x.apply("math.atan2", y), _atan2_chain)
_function("Exp", np.exp, "math.exp", lambda grad, out: grad * out)
_function("Expm1", np.expm1, "math.expm1", lambda grad, x: grad * cinn.exp(x))
_function("Log", np.log, "math.log", lambda grad, x: grad / x)
_function("Log1p", np.log1p, "math.log1p", lambda grad, x: grad / (x + 1))
_function("Tanh", np.tanh, "math.tanh", lambda grad, out: grad * (1 - out * out))
_function(
    "Erf",
    np.frompyfunc(math.erf, 1, 1),
    "math.erf",
    lambda grad, x: grad * cinn.exp(-x * x) * (2 / math.sqrt(math.pi)),
)
_function("Sin", np.sin, "math.sin", lambda grad, x: grad * cinn.cos(x))
_function("Cos", np.cos, "math.cos", lambda grad, x: -grad * cinn.sin(x))
_function("Sqrt", np.sqrt, "math.sqrt", lambda grad, out: grad * 0.5 / out, cost=8)
_function("Floor", np.floor, "math.floor", cost=1)
_function("Ceil", np.ceil, "math.ceil", cost=1)
_function("Trunc", np.trunc, "math.trunc", cost=1)
_function("Round", np.rint, "math.roundeven", cost=1)


class Cast(Elementwise):
    keeps_symbols = True  # sizes are taken to fit in any signed dtype that a program casts them to

    def result_dtype(self, op: Op) -> DType:
        return op.dtype

    def evaluate(self, x: np.ndarray, dtype: DType) -> np.ndarray:
        return x if x.dtype == object else x.astype(dtype.numpy)

    def element(self, x: Scalar) -> Scalar:
        return x

    def chain(self, grad: Tensor, x: Tensor) -> Tensor:
        return grad.astype(x.dtype)

    def to_pd(self, op: Op) -> Tensor:
        return pd.cast(op.x, op.dtype)


def widens_on_gpu(op: Op) -> bool:
    """Whether the op casts halves to float32 on the GPU, which is better done by each reader."""
    if op.definition is not cinn.cast or op.x.dtype is op.dtype:
        return False
    return op.x.dtype.widened is op.dtype and is_on_gpu(op)


class Select(Elementwise):
    pd_name = "where"

    def result_dtype(self, op: Op) -> DType:
        check(op.condition.dtype is dtypes.bool_, "needs a bool condition")
        check(op.x.dtype is op.y.dtype, "needs alternatives of one dtype")
        return op.x.dtype

    def evaluate(self, condition: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.where(condition, x, y)

    def element(self, condition: Scalar, x: Scalar, y: Scalar) -> Scalar:
        return condition.select(x, y)

    def chain(self, grad: Tensor, condition: Tensor) -> tuple[None, Tensor, Tensor]:
        return None, where(condition, grad, 0), where(condition, 0, grad)


class Checked(Elementwise):
    """Unlike a check of a size, it needs no data on the host, and so no wait for a GPU."""

    def result_dtype(self, op: Op) -> DType:
        check(op.condition.dtype is dtypes.bool_, "needs a bool condition")
        check(op.condition.data is None or op.condition.data.all(), op.message)
        return op.x.dtype

    def may_fail(self, op: Op) -> bool:
        return op.condition.data is None

    def evaluate(self, condition: np.ndarray, x: np.ndarray) -> np.ndarray:
        return np.where(condition, x, x)  # either may be a scalar

    def lower(self, op: Op, out: Tensor) -> ir.Value:
        def body(holds: Scalar, element: Scalar) -> Scalar:
            structured.fail_unless(holds, op.message)
            return element

        return structured.generate(out, body, *((x, loops(x.rank)) for x in op.tensors))

    def chain(self, grad: Tensor) -> tuple[None, Tensor]:
        return None, grad

    def to_pd(self, op: Op) -> Tensor:
        pd["assert"](pd.all(op.condition), [])
        return op.x if op.x.rank else pd.expand(op.x, op.condition.shape)
