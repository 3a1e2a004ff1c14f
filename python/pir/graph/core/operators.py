"""Python's operators as `pd` ops, for tensors and for the templates that match them."""

from collections.abc import Callable
from typing import Any, Self, TypeVar

from pir.graph.core.ops import pd

T = TypeVar("T", bound="Operators")


def _forward(name: str) -> Callable[[T, Any], T]:
    return lambda self, other: self.combine(name, self, other)


def _reflected(name: str) -> Callable[[T, Any], T]:
    return lambda self, other: self.combine(name, other, self)


class Operators:
    __array_priority__ = 1000  # makes NumPy's arrays and scalars defer to these

    def combine(self, name: str, left: Any, right: Any) -> Self:
        """Applies the binary `pd` op of that name. Either `left` or `right` is `self`."""
        raise NotImplementedError

    __add__, __radd__ = _forward("add"), _reflected("add")
    __sub__, __rsub__ = _forward("subtract"), _reflected("subtract")
    __mul__, __rmul__ = _forward("multiply"), _reflected("multiply")
    __truediv__, __rtruediv__ = _forward("divide"), _reflected("divide")
    __floordiv__, __rfloordiv__ = _forward("floor_divide"), _reflected("floor_divide")
    __mod__, __rmod__ = _forward("remainder"), _reflected("remainder")
    __pow__, __rpow__ = _forward("elementwise_pow"), _reflected("elementwise_pow")
    __matmul__, __rmatmul__ = _forward("matmul"), _reflected("matmul")
    __and__, __rand__ = _forward("bitwise_and"), _reflected("bitwise_and")
    __or__, __ror__ = _forward("bitwise_or"), _reflected("bitwise_or")
    __xor__, __rxor__ = _forward("bitwise_xor"), _reflected("bitwise_xor")
    __lt__, __le__ = _forward("less_than"), _forward("less_equal")
    __gt__, __ge__ = _forward("greater_than"), _forward("greater_equal")

    def __pos__(self) -> Self:
        return self

    def __abs__(self) -> Self:
        return pd.abs(self)

    def __invert__(self) -> Self:
        return pd.bitwise_not(self)
