"""Matches the arguments of a call with a model's inputs."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from pir.errors import Error
from pir.runtime.artifact import DTYPES, MAX_SIZE, Input
from pir.runtime.gpu.dlpack import Borrowed
from pir.runtime.nesting import flattened, names_under


class Signature:
    def __init__(
        self,
        inputs: tuple[Input, ...],
        adopt: Callable[[Input, Any], Any] | None = None,
        updated: Sequence[str] = (),
    ) -> None:
        """`adopt` may turn an argument into a `Borrowed`, which stays on the GPU."""
        self._inputs, self._adopt = inputs, adopt
        self._names = [spec.name for spec in inputs]
        self._known = frozenset(self._names)
        self._updated = frozenset(self._names.index(name) for name in updated)

    def bind(self, positional: Sequence[Any], named: Mapping[str, Any]) -> list[Any]:
        """The arguments in the model's order, checked, and laid out as kernels expect."""
        if named or len(positional) != len(self._names):
            positional = self._in_order(positional, named)
        sizes: dict[str, tuple[int, Input, int]] = {}
        arrays: list[Any] = []
        for spec, value in zip(self._inputs, positional, strict=True):
            if self._adopt and isinstance(value := self._adopt(spec, value), Borrowed):
                _check_shape(spec, value.shape, sizes)
                arrays.append(value)
                continue
            array = _as_array(spec, value)
            _check_shape(spec, array.shape, sizes)
            dtype, flags = DTYPES[spec.dtype], array.flags
            if array.dtype != dtype or not (flags.c_contiguous and flags.aligned):
                array = _repack(spec, array)
            arrays.append(array)
        if self._updated:
            self._check_updated(positional, arrays)
        return arrays

    def _check_updated(self, given: Sequence[Any], bound: Sequence[Any]) -> None:
        for position in self._updated:
            if cause := _why_not_writable(given[position], bound[position]):
                raise Error(f"input {self._names[position]!r} is updated in place, but {cause}")
        spans = sorted((_address(x), x.nbytes, i) for i, x in enumerate(bound) if x.nbytes)
        for rank, (start, size, first) in enumerate(spans):
            for later in range(rank + 1, len(spans)):
                other_start, _, second = spans[later]
                if other_start >= start + size:
                    break
                if first in self._updated or second in self._updated:
                    pair = f"{self._names[first]!r} and {self._names[second]!r}"
                    raise Error(f"inputs {pair} overlap, but one of them is updated in place")

    def _in_order(self, positional: Sequence[Any], named: Mapping[str, Any]) -> list[Any]:
        if len(positional) > len(self._names):
            raise self._misuse(f"too many inputs: got {len(positional)}")
        rest = self._names[len(positional) :]
        if not self._known.issuperset(named):
            for name in named:
                if not names_under(name, self._known):
                    raise self._misuse(f"there is no input {name!r}")
            named = flattened(named, self._known)
        for name in named:
            if name not in rest:
                raise self._misuse(
                    f"input {name!r} is given twice"
                    if name in self._names
                    else f"there is no input {name!r}"
                )
        if len(named) < len(rest):
            missing = ", ".join(repr(name) for name in rest if name not in named)
            raise self._misuse(f"missing input {missing}")
        return [*positional, *[named[name] for name in rest]]

    def _misuse(self, cause: str) -> Error:
        return Error(f"{cause}; the model takes {', '.join(map(repr, self._names)) or 'none'}")


def _address(array: np.ndarray | Borrowed) -> int:
    return array.address if isinstance(array, Borrowed) else array.ctypes.data


def _why_not_writable(given: Any, bound: Any) -> str:
    if isinstance(bound, Borrowed):
        return ""
    if not isinstance(given, np.ndarray):
        return f"it is a {type(given).__name__}, not a NumPy array"
    if not given.flags.writeable:
        return "it is read-only"
    if not given.flags.c_contiguous:
        return "it is not contiguous"
    if not (given.flags.aligned and given.dtype.isnative):
        return "it is not aligned, or not in this machine's byte order"
    return ""


def _as_array(spec: Input, value: Any) -> np.ndarray:
    try:
        return np.asarray(value)
    except (TypeError, ValueError) as error:
        raise Error(f"input {spec.name!r} is not an array: {error}") from error


def _check_shape(
    spec: Input, shape: tuple[int, ...], sizes: dict[str, tuple[int, Input, int]]
) -> None:
    """`sizes` gathers each named size, with the input and axis that first gave it."""
    if len(shape) != len(spec.shape):
        raise _wrong_shape(spec, shape, f"its rank must be {len(spec.shape)}")
    for axis, expected in enumerate(spec.shape):
        size = shape[axis]
        if size > MAX_SIZE:
            raise _wrong_shape(spec, shape, f"no size may exceed {MAX_SIZE}")
        if isinstance(expected, str):
            known, origin, origin_axis = sizes.setdefault(expected, (size, spec, axis))
            if size != known:
                cause = f"axis {axis} must be {known}, like axis {origin_axis} of {origin.name!r}"
                raise _wrong_shape(spec, shape, cause)
        elif size != expected:
            raise _wrong_shape(spec, shape, f"axis {axis} must be {expected}")


def _wrong_shape(spec: Input, shape: tuple[int, ...], cause: str) -> Error:
    expected = ", ".join(map(str, spec.shape))
    return Error(
        f"input {spec.name!r} has shape {list(shape)}, but the model takes [{expected}]: {cause}"
    )


def _repack(spec: Input, array: np.ndarray) -> np.ndarray:
    dtype = DTYPES[spec.dtype]
    if array.dtype.name == spec.dtype == "bfloat16":  # as ml_dtypes adds it to NumPy
        array = array.view(dtype)
    if array.dtype not in (dtype, dtype.newbyteorder()):
        expected = spec.dtype if spec.dtype == dtype.name else f"{spec.dtype} (as {dtype})"
        raise Error(f"input {spec.name!r} has dtype {array.dtype}, but the model takes {expected}")
    try:
        return np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED"])
    except MemoryError as error:
        raise Error(f"no memory for a contiguous copy of input {spec.name!r}") from error
