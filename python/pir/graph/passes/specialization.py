"""Fixing the sizes of inputs."""

import operator
from collections.abc import Mapping, Sequence

from mlir import ir

from pir.errors import Error
from pir.ir import dtypes, functions


def specialize(function: ir.Operation, shapes: Mapping[str, Sequence[int | None]]) -> None:
    """Makes sizes of inputs static, and with them all sizes of the same names.

    Only the arguments' types change. The next rewrite refines the others.
    """
    if not isinstance(shapes, Mapping):
        raise Error(f"shapes must be a dict by the inputs' names, not a {type(shapes).__name__}")
    if not shapes:
        return
    declared, notes = functions.argument_shapes(function), functions.annotations(function, "arg")
    fixed = _fixed_sizes(dict(zip(functions.names(function, "arg"), declared, strict=True)), shapes)
    for value, old, note in zip(functions.body(function).arguments, declared, notes, strict=True):
        if (new := tuple(fixed.get(size, size) for size in old)) != old:
            static = [s if isinstance(s, int) else ir.ShapedType.get_dynamic_size() for s in new]
            element, encoding = value.type.element_type, value.type.encoding
            value.set_type(ir.RankedTensorType.get(static, element, encoding))
            note[functions.SHAPE] = functions.shape_attribute(new)
    functions.annotate(function, "arg", notes)
    functions.update_type(function)


def _fixed_sizes(
    declared: Mapping[str, Sequence[int | str]], shapes: Mapping[str, Sequence[int | None]]
) -> dict[int | str, int]:
    """The value for each size that `shapes` gives one."""
    fixed: dict[int | str, int] = {}
    for name, shape in shapes.items():
        if name not in declared:
            raise Error(f"shapes names '{name}', but the inputs are {', '.join(declared)}")
        mismatch = Error(f"shapes gives {shape} for input '{name}', which is {declared[name]}")
        try:
            given = [-1 if size is None else operator.index(size) for size in shape]
        except TypeError:
            raise mismatch from None
        if len(given) != len(declared[name]):
            raise mismatch
        for old, new in zip(declared[name], given, strict=True):
            if new != -1:
                expected = fixed.setdefault(old, old if isinstance(old, int) else new)
                if new != expected or not 0 <= new <= dtypes.int64.highest:
                    raise mismatch
    return fixed
