"""What MLIR's verifier and `--canonicalize` ask of our ops."""

from mlir import ir

from pir.contract.backends import backend_of
from pir.errors import Error
from pir.graph.cinn.builder import CinnBuilder
from pir.graph.core.analysis import LocalAnalysis
from pir.graph.core.discardable import Holder, verify_attribute, verify_names
from pir.graph.core.evaluator import infer
from pir.graph.core.ops import Op, definition_of
from pir.graph.core.tensor import Tensor
from pir.graph.passes import cinn_simplify, pd_simplify
from pir.graph.pd.builder import PdBuilder
from pir.graph.pd.kernel_key import check_dtype, verify_key
from pir.ir import native
from pir.ir.locations import errors_at
from pir.symbolic import NotStatic


def verify(operation: ir.Operation) -> None:
    with errors_at(operation):
        verify_names(operation)
        if (op := _read(operation)) is None:
            return
        if op.definition.schema.dialect == "pd":
            verify_key(op)
        if len(op.results) != len(operation.results):
            raise Error(f"has {len(operation.results)} results, expected {len(op.results)}")
        for result, value in zip(op.results, operation.results, strict=True):
            if isinstance(result, Tensor) and not _is_compatible(result.type, value.type):
                raise Error(f"has the result type {value.type}, expected {result.type}")


def verify_discardable(
    name: str, value: ir.Attribute, of: str, position: int, operation: ir.Operation
) -> None:
    with errors_at(operation):
        verify_attribute(name, value, Holder(operation, of, position))


def canonicalize(operation: ir.Operation) -> list[ir.Value] | None:
    if (op := _read(operation)) is None:
        return None
    is_pd = op.definition.schema.dialect == "pd"
    patterns = (pd_simplify if is_pd else cinn_simplify).canonical
    builder = PdBuilder(None) if is_pd else CinnBuilder(None)
    builder.backend = backend_of(operation)
    with builder.building(), ir.InsertionPoint(operation):
        if (replacements := patterns.rewrite(op)) is None:
            return None
        return [
            value if value.type == old.type else _cast(value, old.type)
            for value, old in zip(map(builder.value, replacements), operation.results, strict=True)
        ]


def _read(operation: ir.Operation) -> Op | None:
    """None if the rule needs a constant that only the whole function's analysis could find."""
    if (definition := definition_of(operation.name)) is None:
        return None
    op = LocalAnalysis().read(operation, definition)
    if definition.schema.dialect == "pd":
        check_dtype(op)
    try:
        infer(op)
    except NotStatic:
        return None
    return op


def _is_compatible(inferred: ir.RankedTensorType, declared: ir.RankedTensorType) -> bool:
    if (inferred.element_type, inferred.rank) != (declared.element_type, declared.rank):
        return False
    return all(a == b or min(a, b) < 0 for a, b in zip(inferred.shape, declared.shape, strict=True))


def _cast(value: ir.Value, type: ir.Type) -> ir.Value:
    return ir.Operation.create("tensor.cast", [type], [value]).result


native.register_dialects(verify, verify_discardable, canonicalize)
