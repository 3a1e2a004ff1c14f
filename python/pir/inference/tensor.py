"""The handles through which a predictor takes its inputs and gives its outputs."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pir.errors import Error
from pir.inference.constants import DataType
from pir.inference.lazy_softmax import LazySoftmax


class Tensor:
    """A handle to an input or an output. It stays valid from one run to the next.

    Copying a large output costs several percent of a run, and scripts nearly always read it once.
    So `copy_to_cpu` gives away the array that the run made. If a script does read it again, the
    run is repeated, and this handle makes copies from then on. A run that draws random numbers or
    reads shared data cannot be repeated, so its outputs are always copied.
    """

    def __init__(self, name: str, dtype: str) -> None:
        self._name, self._dtype = name, dtype
        self._shape: Sequence[int] = ()
        self._data: Any = None
        self._is_shared = False
        self._recompute: Callable[[], np.ndarray] | None = None
        self._is_read_twice = False

    def reshape(self, shape: Sequence[int]) -> None:
        """Optional, since `copy_from_cpu` takes the array's shape."""
        self._shape = shape

    def copy_from_cpu(self, data: np.ndarray) -> None:
        if not isinstance(data, np.ndarray):
            raise Error(f"{self._name!r} needs a NumPy array, not {type(data).__name__}")
        self._hold(np.array(data, order="C"))

    def share_external_data(self, data: Any) -> None:
        """Each run reads what `data`, a NumPy array or a tensor of Paddle's, holds by then."""
        if not hasattr(data, "__array__"):
            raise Error(f"{self._name!r} needs an array or a tensor, not {type(data).__name__}")
        self._hold(np.asarray(data))
        self._data, self._is_shared = data, True

    def copy_to_cpu(self) -> np.ndarray:
        if isinstance(self._data, LazySoftmax):
            return self._data.copy()
        if self._recompute and self._data is None:
            self._data, self._is_read_twice = self._recompute(), True
        array = self._array()
        if not self._recompute or self._is_read_twice:
            return array.copy()
        self._data = None
        return array

    def shape(self) -> list[int]:
        return list(self._shape)

    def type(self) -> DataType:
        if self._dtype.upper() not in DataType.__members__:
            raise Error(f"{self._name!r} has dtype {self._dtype}, for which there is no DataType")
        return DataType[self._dtype.upper()]

    def lod(self) -> list[list[int]]:
        return []

    def set_lod(self, lod: Sequence[Sequence[int]]) -> None:
        if len(lod):
            raise Error(f"{self._name!r} cannot take a LoD: pir has only dense tensors")

    def _hold(self, array: np.ndarray, recompute: Callable[[], np.ndarray] | None = None) -> None:
        """Without a way to `recompute` it, the array is never given away."""
        self._data, self._shape = array, array.shape
        self._recompute, self._is_shared = recompute, False

    def _clear(self) -> None:
        self._data = self._recompute = None

    def _array(self) -> np.ndarray:
        if self._data is None:
            raise Error(f"{self._name!r} has no data yet: copy_from_cpu each input, then run")
        return np.asarray(self._data)
