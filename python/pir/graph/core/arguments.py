"""An op's arguments as MLIR attributes, and back."""

from collections.abc import Callable
from typing import Any

import numpy as np
from mlir import ir

from pir.graph.core.schema import REQUIRED, Argument
from pir.ir import dtypes
from pir.ir.attributes import elements, integer, read_elements, static_sizes
from pir.ir.memo import per_context


def default_of(argument: Argument) -> Any:
    if argument.kind == "dtype" and argument.default is not None:
        return dtypes.as_dtype(argument.default)
    return as_declared(argument, argument.default)


def is_default(argument: Argument, value: Any) -> bool:
    return argument.default is not REQUIRED and as_declared(argument, value) == default_of(argument)


def to_attribute(argument: Argument, value: Any) -> ir.Attribute:
    if argument.kind in ("ints", "sizes", "dtype"):
        return _encoded(argument.kind, tuple(value) if argument.kind != "dtype" else value)
    if argument.is_float32:  # the shortest decimal that names this float32
        with np.errstate(over="ignore"):
            value = np.asarray(value, np.float32).astype(str).astype(float).tolist()
    return _ENCODERS[argument.kind](value)


@per_context
def _encoded(kind: str, value: Any) -> ir.Attribute:
    return _ENCODERS[kind](value)


def from_attribute(argument: Argument, attribute: Any) -> Any:
    match argument.kind:
        case "ints" | "floats":
            return as_declared(argument, tuple(item.value for item in attribute))
        case "sizes":
            return tuple(attribute)
        case "dtype":
            return dtypes.as_dtype(attribute.value)
        case "elements":
            return read_elements(attribute)
        case "mesh" | "sharding":  # `pir.graph.dist` reads these
            return attribute
    return as_declared(argument, attribute.value)


def as_declared(argument: Argument, value: Any) -> Any:
    if not argument.is_float32:
        return value
    with np.errstate(over="ignore"):
        rounded = np.asarray(value, np.float32).tolist()
    return rounded if argument.kind == "float" else tuple(rounded)


def _float(value: float) -> ir.Attribute:
    return ir.FloatAttr.get(ir.F64Type.get(), float(value))


_ENCODERS: dict[str, Callable[[Any], ir.Attribute]] = {
    "bool": lambda value: ir.BoolAttr.get(bool(value)),
    "int": integer,
    "float": _float,
    "str": ir.StringAttr.get,
    "ints": lambda values: ir.ArrayAttr.get([integer(value) for value in values]),
    "floats": lambda values: ir.ArrayAttr.get([_float(value) for value in values]),
    "dtype": lambda dtype: ir.TypeAttr.get(dtype.type),
    "sizes": static_sizes,
    "elements": elements,
    "mesh": ir.Attribute,
    "sharding": ir.Attribute,
}
