"""Turns the arguments of a call into dense arrays, in order. The native library checks those."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from pir.errors import Error
from pir.runtime.artifact import Artifact, Input
from pir.runtime.engine import Engine, dtype_code
from pir.runtime.gpu.dlpack import Borrowed
from pir.runtime.nesting import flattened, names_under


class Signature:
    def __init__(self, artifact: Artifact, engine: Engine) -> None:
        self._inputs, self._engine = artifact.callers_inputs, engine
        self._names = [spec.name for spec in self._inputs]
        self._known = frozenset(self._names)
        self._updated = [self._names.index(name) for name in artifact.updated]

    def bind(
        self,
        positional: Sequence[Any],
        named: Mapping[str, Any],
        adopt: Callable[[Input, Any], Any] | None = None,
        updates: bool = True,
    ) -> list[Any]:
        """`adopt` may turn an argument into a `Borrowed`, which stays on the GPU.

        Without `updates`, nothing will be written into the arguments.
        """
        if named or len(positional) != len(self._names):
            positional = self._in_order(positional, named)
        if adopt:
            positional = list(map(adopt, self._inputs, positional))
        for position in self._updated if updates else ():
            if cause := _why_not_writable(positional[position]):
                raise Error(f"input {self._names[position]!r} is updated in place, but {cause}")
        arrays = list(map(_as_array, self._inputs, positional))
        if all(map(_is_dense, arrays)):
            return arrays
        self._engine.check_types(arrays)  # before a wrong shape costs a copy
        return list(map(_dense, self._inputs, arrays))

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


def _why_not_writable(given: Any) -> str:
    if isinstance(given, Borrowed):
        return ""
    if not isinstance(given, np.ndarray):
        return f"it is a {type(given).__name__}, not a NumPy array"
    if not given.flags.writeable:
        return "it is read-only"
    if not given.flags.c_contiguous:
        return "it is not contiguous"
    return "" if _is_dense(given) else "it is not aligned, or not in this machine's byte order"


def _as_array(spec: Input, value: Any) -> np.ndarray | Borrowed:
    try:
        array = value if isinstance(value, Borrowed) else np.asarray(value)
    except (TypeError, ValueError) as error:
        raise Error(f"input {spec.name!r} is not an array: {error}") from error
    if not dtype_code(array.dtype):
        raise Error(
            f"input {spec.name!r} has dtype {array.dtype}, but the model takes {spec.dtype}"
        )
    return array


def _is_dense(array: np.ndarray | Borrowed) -> bool:
    if isinstance(array, Borrowed):
        return True
    flags = array.flags
    return flags.c_contiguous and flags.aligned and array.dtype.isnative


def _dense(spec: Input, array: np.ndarray | Borrowed) -> np.ndarray | Borrowed:
    if isinstance(array, Borrowed) or _is_dense(array):
        return array
    try:
        return array.astype(array.dtype.newbyteorder("="), order="C")
    except MemoryError as error:
        raise Error(f"no memory for a contiguous copy of input {spec.name!r}") from error
