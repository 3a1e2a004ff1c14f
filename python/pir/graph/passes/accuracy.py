"""Makes a program check each of its fusions against the plain path."""

from mlir import ir

from pir.contract.backends import PLAIN, backend_of, set_backend
from pir.graph.cinn.builder import CinnBuilder
from pir.graph.core.ops import Op, cinn
from pir.graph.core.rewriting import Rewriter
from pir.graph.core.tensor import Tensor
from pir.graph.passes.conversion import raise_to_pd
from pir.graph.passes.regions import inline_regions
from pir.graph.pd.builder import PdBuilder
from pir.ir import cloning, dtypes, functions
from pir.ir.dtypes import DType
from pir.ir.locations import errors_at, layer_names
from pir.ir.passes import function_pass

# A pair (n, d) allows an error of n / 10**d times the result's largest magnitude.
_TOLERANCES = {
    dtypes.bfloat16: (32, 3),
    dtypes.float16: (4, 3),
    dtypes.float32: (100, 6),
    dtypes.float64: (100, 12),
}


@function_pass
def accuracy_check(function: ir.Operation) -> None:
    """Follows each fusion with its `pd` ops on the plain path; a difference fails the call."""
    inline_regions(function, ["cinn.group"])
    fusions = [op for op in functions.nested_operations(function) if op.name == "cinn.fusion"]
    builder = CinnBuilder(None)
    builder.backend = PLAIN
    for fusion in fusions:
        with builder.building(), ir.InsertionPoint.after(fusion), errors_at(fusion):
            _check(fusion)

    def raise_reference(op: Op) -> list[Tensor] | None:
        assert op.operation is not None
        is_reference = backend_of(op.operation) == PLAIN and op.definition is not cinn.difference
        return raise_to_pd(op) if is_reference else None

    if fusions:
        Rewriter(PdBuilder(functions.body(function)), raise_reference).run(function)


def _check(fusion: ir.Operation) -> None:
    *members, end = (view.operation for view in functions.body(fusion).operations)
    copies: dict[ir.Value, ir.Value] = {}
    for member in members:
        set_backend(cloning.clone(member, copies), PLAIN)
    values = (value for member in members for value in member.results)
    used = {dtypes.as_dtype(v.type.element_type) for v in values if hasattr(v.type, "element_type")}
    coarsest = next((dtype for dtype in _TOLERANCES if dtype in used), dtypes.float64)
    layers = ", ".join(layer_names(fusion.location))
    subject = f"the fusion of {layers}" if layers else "the fusion"
    for position, (result, value) in enumerate(zip(fusion.results, end.operands, strict=True)):
        what = f"result {position} of {subject}" if len(fusion.results) > 1 else subject
        with fusion.location:
            _compare(Tensor.opaque(result), Tensor.opaque(copies.get(value, value)), coarsest, what)


def _compare(x: Tensor, reference: Tensor, coarsest: DType, what: str) -> None:
    allowed, digits = _TOLERANCES[coarsest]
    (error,) = cinn.difference(x, reference, digits).elements_as_sizes()
    differs = f"accuracy check: {what} differs from the plain path"
    if x.dtype.is_float:
        cinn.require([error, 0], "at_least", f"{differs} in a NaN or an infinity")
        amount = f"by {{1}} parts in 10^{digits} of its magnitude, where {{0}} are allowed"
        cinn.require([allowed, error], "at_least", f"{differs} {amount}")
    else:
        cinn.require([error, 0], "equal", f"{differs} in {{0}} of its {x.dtype} elements")
