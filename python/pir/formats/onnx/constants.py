"""Which of a model's arrays become weights, and which are written into the program."""

import itertools

import numpy as np
from mlir import ir
from onnx import helper

from pir.formats.onnx.graph import Graph
from pir.formats.onnx.tensors import dtype_of
from pir.graph.core.builder import current_builder
from pir.graph.core.tensor import MAX_KNOWN_ELEMENTS, Tensor, known
from pir.ir import dtypes
from pir.ir.scalar import create

_INDEX_DTYPES = (dtypes.int32, dtypes.int64, dtypes.bool_)


class Constants:
    """ONNX stores trained weights in the same way as axes, shapes and the 0.5 in a formula.

    Single numbers, short lists of indices and the scales of a resize go into the IR, where shape
    inference and patterns can read them. All other arrays are weights.
    """

    def __init__(self, graph: Graph) -> None:
        self.weights: dict[str, np.ndarray] = {}
        self._scales = _read_by_resizes(graph)
        self._tensors: dict[int, tuple[np.ndarray, Tensor]] = {}  # holding an array keeps its id

    def tensor(self, name: str, array: np.ndarray, widen: bool = False) -> Tensor:
        """With `widen`, integers of 2 or 4 bits become bytes, for an op that only reads them."""
        if widen and array.dtype.name in ("int2", "int4", "uint2", "uint4"):
            return self.tensor(name, array.astype(np.uint8 if "u" in array.dtype.name else np.int8))
        if id(array) not in self._tensors:
            self._tensors[id(array)] = array, self._new(name, array)
        return self._tensors[id(array)][1]

    def _new(self, name: str, array: np.ndarray) -> Tensor:
        dtype = dtype_of(helper.np_dtype_to_tensor_dtype(array.dtype))
        is_setting = array.size <= 1 or dtype in _INDEX_DTYPES or name in self._scales
        is_no_offset = dtype.bits == 8 and array.ndim == 1 and not array.any()  # as zero points
        if is_no_offset or (is_setting and array.size <= MAX_KNOWN_ELEMENTS):
            return known(array, dtype)
        # Subgraphs may each have an array of this name.
        candidates = itertools.chain([name], (f"{name}.{n}" for n in itertools.count(1)))
        unique = next(each for each in candidates if each not in self.weights)
        self.weights[unique] = array

        def parameter() -> ir.Value:
            type = Tensor(array.shape, dtype).type
            return create("pd.parameter", type, parameter_name=ir.StringAttr.get(unique))

        return Tensor.opaque(current_builder().once(("weight", unique), [], parameter))


def _read_by_resizes(graph: Graph) -> set[str]:
    """The values from which the sizes of resized images are computed."""
    found: set[str] = set()
    for node in reversed(list(graph.walk())):
        if node.op_type in ("Resize", "Upsample"):
            found.update(filter(None, node.inputs[1:]))
        elif node.op_type != "Shape" and found.intersection(node.outputs):
            found.update(filter(None, node.inputs))
    return found
