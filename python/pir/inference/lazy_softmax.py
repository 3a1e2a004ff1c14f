"""An output whose probabilities are only computed if a client wants more than the best class."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from pir.runtime import Model
from pir.runtime.artifact import Artifact


@dataclass(frozen=True)
class Ending:
    """A model's last product and its softmax, in two forms. Both take the product's input."""

    classes: int
    whole: Model  # gives the probabilities
    best: Model  # gives each row's best class, or -1 if the row is NaN, and its probability


class ModelWithEndings(Model):
    """Its code stops before the `endings`, which are keyed by the positions of their outputs."""

    def __init__(self, body: Artifact, threads: int | None, endings: Mapping[int, Ending]) -> None:
        super().__init__(body, threads)
        self._endings = endings

    def __reduce__(self) -> tuple[Any, ...]:
        return ModelWithEndings, (self._artifact, self._options[0], self._endings)

    def __call__(self, /, *arrays: Any, **named: Any) -> list[Any]:
        outputs: list[Any] = super().__call__(*arrays, **named)
        for position, ending in self._endings.items():
            outputs[position] = LazySoftmax(ending, outputs[position])
        return outputs

    def release_memory(self) -> None:
        super().release_memory()
        for ending in self._endings.values():
            ending.whole.release_memory()
            ending.best.release_memory()


def _of_the_array(name: str) -> Callable[..., Any]:
    """Python looks special methods up on the class, so `__getattr__` never sees them."""
    return lambda self, *arguments: getattr(np.asarray(self), name)(*arguments)


class LazySoftmax(NDArrayOperatorsMixin):
    """Acts as the array of probabilities, which `argmax` and `max` over the classes do not need.

    It is no subclass of `ndarray`, since native code would read that one's memory without asking.
    """

    __slots__ = ("_array", "_best", "_ending", "_features")

    def __init__(self, ending: Ending, features: np.ndarray) -> None:
        self._ending, self._features = ending, features
        self._array: np.ndarray | None = None
        self._best: list[np.ndarray] | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return (*self._features.shape[:-1], self._ending.classes)

    @property
    def ndim(self) -> int:
        return self._features.ndim

    @property
    def dtype(self) -> np.dtype:
        return self._features.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def argmax(self, axis: Any = None, *rest: Any, **options: Any) -> Any:
        if best := self._best_along(axis, rest, options):
            return best[0][..., 0].astype(np.intp)
        return np.asarray(self).argmax(axis, *rest, **options)

    def max(self, axis: Any = None, *rest: Any, **options: Any) -> Any:
        if best := self._best_along(axis, rest, options):
            return best[1][..., 0].copy()
        return np.asarray(self).max(axis, *rest, **options)

    def _best_along(self, axis: Any, rest: Any, options: dict[str, Any]) -> list[np.ndarray] | None:
        """None if the array must answer. Once that exists, a client may have written into it."""
        is_plain = not rest and all(k == "out" and v is None for k, v in options.items())
        is_last = type(axis) is int and axis in (-1, self.ndim - 1)
        if self._array is not None or not (is_plain and is_last):
            return None
        self._best = self._best or self._ending.best(self._features)
        return None if (self._best[0] < 0).any() else self._best

    def copy(self, order: Any = "C") -> Any:
        if self._array is None and order == "C":
            return LazySoftmax(self._ending, self._features)
        return np.asarray(self).copy(order)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if self._array is None:
            (array,) = self._ending.whole(self._features)
            if copy:  # nobody else has it
                return np.asarray(array, dtype)
            self._array = array
        return np.array(self._array, dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if "out" in options:
            options["out"] = tuple(map(_unwrapped, options["out"]))
        return getattr(ufunc, method)(*map(_unwrapped, inputs), **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__array") or not hasattr(np.ndarray, name):  # NumPy must use __array__
            raise AttributeError(f"a lazy softmax has no attribute {name!r}")
        return getattr(np.asarray(self), name)

    __getitem__ = _of_the_array("__getitem__")
    __setitem__ = _of_the_array("__setitem__")
    __iter__ = _of_the_array("__iter__")
    __contains__ = _of_the_array("__contains__")
    __bool__ = _of_the_array("__bool__")
    __repr__ = _of_the_array("__repr__")
    __str__ = _of_the_array("__str__")
    __reduce_ex__ = _of_the_array("__reduce_ex__")

    def __copy__(self) -> Any:
        return self.copy()


def _unwrapped(operand: Any) -> Any:
    return np.asarray(operand) if isinstance(operand, LazySoftmax) else operand
