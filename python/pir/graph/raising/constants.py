"""Constants and immutable globals. The large ones become weights, which stay outside the IR."""

import itertools
import re

import numpy as np
from mlir import ir

from pir.contract.weights import LOAD, Declaration, declared_in, is_external
from pir.errors import Error, check
from pir.graph.core.tensor import MAX_KNOWN_ELEMENTS, Tensor
from pir.graph.passes.parameters import create_parameter, name_of, parameters_in
from pir.graph.raising.values import dtype_of, filled
from pir.ir import attributes, dtypes
from pir.ir.types import tensor_type

LOADS = (LOAD, "ml_program.global_load")

_ALIGNMENT_BYTES = 4  # a resource starts with its alignment


class Constants:
    """Without `weights` to add to, as in `pir-opt`, every constant stays in the IR."""

    def __init__(self, module: ir.Operation, weights: dict[str, np.ndarray] | None) -> None:
        self._module, self._weights = module, weights
        self._names: dict[ir.Attribute, str] = {}
        taken = {*(weights or ()), *map(name_of, parameters_in(module))}
        taken |= {weight.name for weight in declared_in(module)}
        self._fresh = (name for n in itertools.count() if (name := f"constant.{n}") not in taken)

    def load(self, operation: ir.Operation) -> Tensor:
        symbol = operation.attributes["global"].value
        name = symbol if isinstance(symbol, str) else symbol[-1]
        declaration = ir.SymbolTable(self._module)[name].operation
        notes = dict(declaration.attributes.items())
        check("is_mutable" not in notes, "reads a mutable global, but a model has no state")
        if not is_external(declaration):
            return self.tensor(notes["value"])
        weight = Declaration.read(notes)
        x = Tensor.opaque(create_parameter(weight.name, weight.type, **weight.notes))
        return x.astype(dtype_of(operation.result.type))

    def tensor(self, value: ir.Attribute) -> Tensor:
        shape, dtype = value.type.shape, dtype_of(value.type)
        if isinstance(value, ir.DenseElementsAttr) and value.is_splat and not dtype.is_complex:
            element = np.array(value.get_splat_value().value).astype(dtype.numpy)
            if np.prod(shape) > MAX_KNOWN_ELEMENTS or not dtype.is_signed:  # so it is no shape
                return filled(Tensor((), dtype, element), shape)
            return Tensor(shape, dtype, np.full(shape, element))
        if value not in self._names:
            array = _elements(value)
            if self._weights is None or array.size <= MAX_KNOWN_ELEMENTS:
                return Tensor(shape, dtype, array)
            self._names[value] = next(self._fresh)
            self._weights[self._names[value]] = array
        return Tensor.opaque(create_parameter(self._names[value], tensor_type(shape, dtype.type)))


def _elements(value: ir.Attribute) -> np.ndarray:
    shape, dtype = value.type.shape, dtype_of(value.type)
    if attributes.is_resource(value):
        data = _resource(value)
        needed = int(np.prod(shape)) * dtype.bytes
        check(len(data) == needed, f"has a resource of {len(data)} bytes, but needs {needed}")
        return np.frombuffer(data, dtype.numpy).reshape(shape)
    if dtype.is_complex or not isinstance(value, ir.DenseElementsAttr):
        raise Error("needs dense elements that are real numbers")
    if dtypes.as_dtype(value.type.element_type) is dtypes.index:
        return np.array(value, np.int64).reshape(shape)
    return attributes.read_elements(value)


def _resource(value: ir.Attribute) -> bytes:
    """The bindings cannot read a resource, but it prints in hexadecimal after a module."""
    holder = ir.Module.create()
    holder.operation.attributes["pir.resource"] = value
    if not (found := re.search(r': "0x([0-9A-F]*)"', holder.operation.get_asm())):
        raise Error("names a resource whose elements are not in the file")
    return bytes.fromhex(found[1])[_ALIGNMENT_BYTES:]
