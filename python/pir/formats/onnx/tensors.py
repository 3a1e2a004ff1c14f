"""ONNX's element types, and the arrays that a model stores."""

import os
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from pir.errors import Error, check
from pir.formats.paddle.tensor_types import check_limits
from pir.ir import dtypes
from pir.ir.dtypes import DType

_DTYPES: dict[int, DType] = {
    helper.np_dtype_to_tensor_dtype(dtype.numpy): dtype for dtype in dtypes.REAL
}
_CODES = {dtype: code for code, dtype in _DTYPES.items()}


def dtype_of(code: int) -> DType:
    if code not in _DTYPES:
        raise Error(f"the dtype {name_of(code)} is not supported")
    return _DTYPES[code]


def code_of(dtype: DType) -> int:
    return _CODES[dtype]


def name_of(code: int) -> str:
    """As ONNX writes an element type: float32 is "float"."""
    is_known = code in TensorProto.DataType.values()
    return TensorProto.DataType.Name(code).lower() if is_known else str(code)


class Storage:
    """Reads a model's arrays, from the model itself or from files beside it."""

    def __init__(self, model_path: Path | None = None) -> None:
        self.model_path = model_path
        self.has_external_data = False

    def array(self, tensor: TensorProto) -> np.ndarray:
        check(min(tensor.dims, default=0) >= 0, f"has the impossible shape {list(tensor.dims)}")
        check_limits(tensor.dims)
        folder = ""
        if tensor.data_location == TensorProto.EXTERNAL:
            tensor, folder = self._located(tensor)
        try:
            with warnings.catch_warnings(action="ignore"):
                array = numpy_helper.to_array(tensor, folder)
        except (onnx.checker.ValidationError, OSError, RuntimeError, ValueError) as error:
            raise Error(f"its data is cut short or cannot be read ({error})") from None
        if array.dtype == bool:  # kernels rely on each byte being 0 or 1
            array = np.asarray(array.view(np.uint8) != 0)
        array.flags.writeable = False
        return array

    def _located(self, tensor: TensorProto) -> tuple[TensorProto, str]:
        """A copy that names the real file, since the library follows no link, and its folder.

        In the cache of a model hub, the model and its data are both links into another folder.
        """
        if self.model_path is None:
            raise Error("its data is in another file, so the model must be given by its path")
        self.has_external_data = True
        located = TensorProto()
        located.CopyFrom(tensor)
        entries = [entry for entry in located.external_data if entry.key == "location"]
        check(len(entries) == 1, "its external data needs one location")
        location = entries[0].value
        file = Path(os.path.realpath(self.model_path.parent / location))
        homes = self.model_path.parent.resolve(), self.model_path.resolve().parent
        if os.path.isabs(location) or not any(map(file.is_relative_to, homes)):
            raise Error(f"its external data '{location}' lies outside the model's folder")
        check(os.path.isfile(file), f"its external data '{location}' is missing")
        entries[0].value = file.name
        return located, str(file.parent)
