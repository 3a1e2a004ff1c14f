"""Numbers, strings and arrays as MLIR's attributes, and back."""

import ast
from typing import Any

import numpy as np
from mlir import ir

from pir.errors import Error
from pir.ir import dtypes
from pir.ir.memo import per_context
from pir.symbolic import Sizes


@per_context
def integer(value: int, bits: int = 64, /) -> ir.Attribute:
    return ir.IntegerAttr.get(ir.IntegerType.get_signless(bits), value)


def strings(values: list[str]) -> ir.Attribute:
    return ir.ArrayAttr.get([ir.StringAttr.get(value) for value in values])


def elements(array: np.ndarray, element_type: ir.Type | None = None) -> ir.Attribute:
    element_type = element_type or dtypes.as_dtype(array.dtype).type
    if array.dtype == bool and array.size:
        bits = [ir.BoolAttr.get(bool(bit)) for bit in array.flat]
        return ir.DenseElementsAttr.get(bits, ir.RankedTensorType.get(array.shape, element_type))
    raw = np.ascontiguousarray(array).view(f"u{array.itemsize}")
    return ir.DenseElementsAttr.get(raw, type=element_type, shape=list(array.shape))


def is_resource(attribute: ir.Attribute | None) -> bool:
    """Whether it is a `dense_resource`, to which the bindings do not cast by themselves."""
    try:
        return attribute is not None and bool(ir.DenseResourceElementsAttr(attribute))
    except ValueError:
        return False


def read_elements(attribute: Any) -> np.ndarray:
    if not isinstance(attribute, ir.DenseElementsAttr):
        raise Error("needs dense elements")
    shape, dtype = attribute.type.shape, dtypes.as_dtype(attribute.type.element_type)
    if attribute.is_splat:
        return np.broadcast_to(
            np.array(attribute.get_splat_value().value).astype(dtype.numpy), shape
        )
    if dtype is not dtypes.bfloat16:
        return np.array(attribute).reshape(shape)
    # The bindings cannot read bfloat16. It prints as a hex string, decimals or bit patterns.
    printed = ast.literal_eval(str(attribute).partition("<")[2].partition(">")[0] or "[]")
    if isinstance(printed, str):
        return np.frombuffer(bytes.fromhex(printed[2:]), dtype.numpy).reshape(shape)
    items = np.array(printed, object).flat
    numbers = [np.uint16(n).view(dtype.numpy) if isinstance(n, int) else n for n in items]
    return np.array(numbers, dtype.numpy).reshape(shape)


def static_sizes(sizes: Sizes) -> ir.Attribute:
    dynamic = ir.ShapedType.get_dynamic_size()
    return ir.DenseI64ArrayAttr.get([s if isinstance(s, int) else dynamic for s in sizes])
