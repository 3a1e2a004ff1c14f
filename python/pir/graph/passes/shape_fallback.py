"""Moves arithmetic on a few sizes to the host, since it is not worth a kernel."""

from mlir import ir

from pir.contract.backends import BACKEND
from pir.graph.cinn.primitive import KNOWN, Kind, kind_of, works_on_scalars
from pir.graph.core.analysis import Analysis
from pir.graph.core.ops import Op, definition_of, pd
from pir.graph.core.rewriting import Rewriter
from pir.graph.core.tensor import Tensor
from pir.graph.passes.conversion import raise_to_pd
from pir.graph.passes.regions import inline
from pir.graph.pd.builder import MixedBuilder
from pir.graph.pd.kernel_key import kernels
from pir.ir import functions
from pir.ir.passes import function_pass


@function_pass
def shape_ops_fallback(function: ir.Operation) -> None:
    """Turns fusions that compute a few numbers from sizes alone into `pd` ops, for the host."""
    fusions = [op for op in functions.nested_operations(function) if op.name == "cinn.fusion"]
    if not any(map(_may_be_small, fusions)):  # which spares most programs the analysis
        return
    found = _ShapeFusions()
    found.run(function)
    if not found.fusions:
        return
    falling = set()
    for fusion in found.fusions:
        for operation in _members(fusion):
            if BACKEND in operation.attributes:
                del operation.attributes[BACKEND]
            if definition_of(operation.name) not in KNOWN:  # the host materialises those
                falling.add(operation.result)
        inline(fusion)

    def fall_back(op: Op) -> list[Tensor] | None:
        assert op.operation is not None
        if falling.isdisjoint(op.operation.results):
            return None
        falling.remove(op.operation.result)  # a new value may get its address
        return raise_to_pd(op)

    Rewriter(MixedBuilder(functions.body(function)), fall_back).run(function)


class _ShapeFusions(Analysis):
    def __init__(self) -> None:
        super().__init__()
        self.fusions: list[ir.Operation] = []
        self._on_host: set[Tensor] = set()

    def visit_other(self, operation: ir.Operation) -> None:
        super().visit_other(operation)
        if operation.name == "cinn.fusion" and self._reads_only_sizes(operation):
            self.fusions.append(operation)
            self._on_host.update(self[value] for value in operation.results)

    def _reads_only_sizes(self, fusion: ir.Operation) -> bool:
        ops = [self.ops[member] for member in _members(fusion) if member in self.ops]
        if len(ops) < len(_members(fusion)) or not all(map(_can_fall_back, ops)):
            return False
        inputs = {x for op in ops for x in op.tensors} - {op.out for op in ops}
        return all(x.data is not None or x in self._on_host for x in inputs)


def _can_fall_back(op: Op) -> bool:
    """Whether the host can run the op as `pd`, which lacks hashes and most arithmetic on bools."""
    if not works_on_scalars(op):
        return False
    if kind_of(op) is not Kind.ELEMENTWISE:
        return True
    name = op.definition.rules.pd_name or op.definition.schema.name
    return name in pd and op.tensors[-1].dtype.name in kernels()[pd[name].schema.kernel.func].dtypes


def _members(fusion: ir.Operation) -> list[ir.Operation]:
    return [view.operation for view in functions.body(fusion).operations][:-1]


def _may_be_small(fusion: ir.Operation) -> bool:
    values = (value for member in _members(fusion) for value in member.operands)
    tensors = (value for value in values if isinstance(value.type, ir.RankedTensorType))
    return all(Tensor.opaque(value).is_small for value in tensors)
