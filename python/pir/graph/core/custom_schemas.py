"""Checking a use of a user's op against its signature, as ODS does for the ops that it defines."""

from mlir import ir

from pir.errors import Error, check
from pir.graph.core.discardable import verify_names
from pir.graph.core.schema import KIND_NAMES, REQUIRED, Schema

_NUMBER = ir.IntegerAttr | ir.FloatAttr
_SCALARS = {"bool": ir.BoolAttr, "int": ir.IntegerAttr, "float": _NUMBER, "str": ir.StringAttr}


def verify_custom_op(operation: ir.Operation, schema: Schema) -> None:
    verify_names(operation)
    for argument in schema.attributes:
        if (value := operation.attributes.get(argument.name)) is None:
            check(argument.default is not REQUIRED, f"requires attribute '{argument.name}'")
        elif not _is_of_kind(value, argument.kind):
            raise Error(f"needs {KIND_NAMES[argument.kind]} as its '{argument.name}', not {value}")
    types = [value.type for value in (*operation.operands, *operation.results)]
    are_tensors = all(isinstance(type, ir.RankedTensorType) for type in types)
    check(are_tensors, "must take and give ranked tensors")
    if not _operands_fit(operation, schema):
        names = ", ".join(argument.name for argument in schema.operands)
        segments = ", with operandSegmentSizes to tell them apart" * schema.has_segments
        raise Error(f"has {len(operation.operands)} operand(s), but takes ({names}){segments}")


def _is_of_kind(value: ir.Attribute, kind: str) -> bool:
    if kind in _SCALARS:
        return isinstance(value, _SCALARS[kind])
    return isinstance(value, ir.ArrayAttr) and all(_is_of_kind(each, kind[:-1]) for each in value)


def _operands_fit(operation: ir.Operation, schema: Schema) -> bool:
    total = len(operation.operands)
    least = [int(a.kind == "tensor" and not a.optional) for a in schema.operands]
    most = [total if a.kind == "tensors" else 1 for a in schema.operands]
    if not schema.has_segments:
        return sum(least) <= total <= sum(most)
    counts = operation.attributes.get("operandSegmentSizes")
    if not isinstance(counts, ir.DenseI32ArrayAttr) or len(counts) != len(least):
        return False
    bounds = zip(least, counts, most, strict=True)
    return sum(counts) == total and all(low <= count <= high for low, count, high in bounds)
