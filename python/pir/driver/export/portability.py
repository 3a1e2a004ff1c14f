"""Rewrites our linalg so that it relies on nothing of our runtime."""

from collections.abc import Mapping, Sequence

import numpy as np
from mlir import ir

from pir.contract.host import RETYPE, WEIGHT_PREFIX
from pir.contract.weights import LOAD
from pir.driver.export.reshapes import generate
from pir.graph.core.structured import fail_unless
from pir.ir import attributes, dtypes, functions
from pir.ir.scalar import Scalar, constant, create


def make_portable(main: ir.Operation, weights: Mapping[str, np.ndarray]) -> None:
    """The kernels must have been inlined into the function."""
    _check_named_sizes(main)
    for operation in functions.nested_operations(main):
        with ir.InsertionPoint(operation), operation.location:
            if operation.name == LOAD:
                name = operation.attributes["global"].value.removeprefix(WEIGHT_PREFIX)
                _replace(operation, _constant(weights[name], operation.result.type))
            elif operation.name == RETYPE:
                _replace(operation, _retype(operation.operands[0], operation.result.type))
    for operation in functions.nested_operations(main.parent):
        for name in [name for name in operation.attributes if name.startswith("pir.")]:
            del operation.attributes[name]
    for of in ("arg", "res"):
        notes = functions.annotations(main, of)
        kept = [{k: v for k, v in each.items() if not k.startswith("pir.")} for each in notes]
        functions.annotate(main, of, kept)


def _replace(operation: ir.Operation, value: ir.Value) -> None:
    operation.result.replace_all_uses_with(value)
    operation.erase()


def _check_named_sizes(main: ir.Operation) -> None:
    """Our runtime checks that sizes of one name are equal, and the kernels rely on that."""
    entry, first = functions.body(main), dict[str, Scalar]()
    with ir.InsertionPoint.at_block_begin(entry), main.location:
        shapes = functions.argument_shapes(main)
        for value, shape in zip(entry.arguments, shapes, strict=True):
            for axis, name in enumerate(shape):
                if isinstance(name, str):
                    size = Scalar.of(_size(value, axis))
                    if first.setdefault(name, size) is not size:
                        fail_unless(size.equals(first[name]), f"the sizes called {name} differ")


def _constant(array: np.ndarray, type: ir.RankedTensorType) -> ir.Value:
    if array.dtype.kind != "c":
        return create("arith.constant", type, value=attributes.elements(array, type.element_type))
    pairs = attributes.elements(dtypes.as_pairs(array))
    return _retype(create("arith.constant", pairs.type, value=pairs), type)


def _retype(x: ir.Value, type: ir.RankedTensorType) -> ir.Value:
    """Between complex numbers and pairs of their parts, which for our runtime share one buffer."""

    def whole(index: Sequence[ir.Value]) -> ir.Value:
        element = x.type.element_type
        parts = [create("tensor.extract", element, [x, *index, _index(i)]) for i in range(2)]
        return create("complex.create", type.element_type, parts)

    def part(index: Sequence[ir.Value]) -> ir.Value:
        number = create("tensor.extract", x.type.element_type, [x, *index[:-1]])
        parts = (create(f"complex.{name}", type.element_type, [number]) for name in ("re", "im"))
        return Scalar.of(index[-1]).equals(0).select(*map(Scalar.of, parts)).value

    sizes = [_size(x, axis) for axis in range(type.rank) if type.is_dynamic_dim(axis)]
    return generate(type, sizes, whole if type.rank < x.type.rank else part)


def _index(number: int) -> ir.Value:
    return constant(number, dtypes.index).value


def _size(x: ir.Value, axis: int) -> ir.Value:
    return create("tensor.dim", ir.IndexType.get(), [x, _index(axis)])
