"""TOSA, which upstream's own conversions turn into linalg."""

from mlir import ir
from mlir.passmanager import PassManager

from pir import symbolic
from pir.errors import Error
from pir.graph.core.ops import cinn
from pir.graph.core.tensor import Tensor
from pir.graph.raising.structured import indexing_maps
from pir.graph.raising.tensor_ops import stated_shape
from pir.graph.raising.values import Values, is_constant
from pir.ir import functions
from pir.ir.locations import LocatedError

_CONVERSIONS = (
    "tosa-optional-decompositions",
    "tosa-make-broadcastable",
    "tosa-to-scf",
    "tosa-to-linalg-named",
    "tosa-to-linalg",
    "tosa-to-arith{include-apply-rescale=true}",
    "tosa-to-tensor",
    "cse",
)


def convert_tosa(function: ir.Operation) -> None:
    if not _tosa_in(function):
        return
    if _first_unranked(function):
        _run(function, "tosa-infer-shapes", "canonicalize")
    if operation := _first_unranked(function):  # on which the conversions would abort
        raise LocatedError(operation.location, f"'{operation.name}' op needs ranked tensors")
    _run(function, *_CONVERSIONS)
    for operation in reversed(_tosa_in(function)):
        if any(list(result.uses) for result in operation.results):
            message = f"'{operation.name}' op has no conversion to linalg in upstream MLIR"
            raise LocatedError(operation.location, message)
        operation.erase()


def _run(function: ir.Operation, *passes: str) -> None:
    try:
        PassManager.parse(f"func.func({','.join(passes)})").run(function)
    except ir.MLIRError as error:
        if not (found := error.error_diagnostics):
            raise Error(error.message) from None
        raise LocatedError(found[0].location, found[0].message) from None


def _first_unranked(function: ir.Operation) -> ir.Operation | None:
    for operation in _tosa_in(function):
        values = *operation.operands, *operation.results
        if any(isinstance(value.type, ir.UnrankedTensorType) for value in values):
            return operation
    return None


def _tosa_in(function: ir.Operation) -> list[ir.Operation]:
    return [op for op in functions.nested_operations(function) if op.name.startswith("tosa.")]


def dynamic_broadcast(branch: ir.Operation, values: Values) -> Tensor | None:
    """The conversions repeat an axis in an `scf.if` on its size, which would stop fusion."""
    blocks = [[op.operation for op in b.operations] for r in branch.regions for b in r.blocks]
    if len(branch.results) != 1 or len(blocks[1]) != 1 or len(blocks[0]) < 3:
        return None
    (*queries, empty, copy, end), source = blocks[0], blocks[1][0].operands[0]
    test = branch.operands[0].owner
    is_copy = (
        all(op.name == "tensor.dim" and is_constant(op.operands[1]) for op in queries)
        and (empty.name, copy.name) == ("tensor.empty", "linalg.generic")
        and list(copy.operands) == [source, empty.result]
        and list(end.operands) == list(copy.results)
        and [list(op.operands) for op in functions.body(copy)]
        == [[functions.body(copy).arguments[0]]]
        and getattr(test, "name", "") == "arith.cmpi"
        and test.attributes["predicate"].value == 0
        and values.followed(test.operands[1]) == 1
    )
    if not is_copy:
        return None
    x, (read, written) = values.tensor(source), indexing_maps(copy) or []
    zero = ir.AffineExpr.get_constant(0)
    changed = [(a, e) for a, e in enumerate(read.results) if e != ir.AffineExpr.get_dim(a)]
    if written != ir.AffineMap.get_identity(x.rank) or [e for _, e in changed] != [zero]:
        return None
    for query in queries:
        values.visit_other(query)
    axis, shape = changed[0][0], stated_shape(empty, values)
    # The op that reads the result needs the larger size, so any other must be 1.
    is_broadcast = (
        values.followed(test.operands[0]) == x.shape[axis]
        and shape == symbolic.replaced(x.shape, axis, shape[axis])
        and (isinstance(shape[axis], int) or symbolic.at_most(x.shape[axis], shape[axis]))
    )
    return cinn.broadcast(x, range(x.rank), shape) if is_broadcast else None
