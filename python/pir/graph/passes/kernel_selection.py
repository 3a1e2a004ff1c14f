"""Kernel selection: where each `pd` op runs, and the copies that this takes."""

from functools import partial

from mlir import ir

from pir.contract.backends import BACKEND, CPU, GPU, ON_CPU, backend_of
from pir.contract.signature import KERNEL
from pir.errors import Error
from pir.graph.cinn.complex import RETYPING
from pir.graph.cinn.primitive import KNOWN, Kind, kind_of
from pir.graph.core.analysis import Analysis
from pir.graph.core.kernel_calls import hides_graph_ops
from pir.graph.core.ops import Op, OpDef, as_list, cinn, definition_of, pd
from pir.graph.core.schema import BACKENDS
from pir.graph.core.tensor import Tensor
from pir.graph.passes.parameters import is_parameter
from pir.graph.pd.creation import destination
from pir.graph.pd.kernel_key import KernelKey, kernel_key, kernels
from pir.graph.pd.layouts import LAYOUT
from pir.ir import attributes, functions, statistics
from pir.ir.edges import Edge, branch_edges, loop_edges
from pir.ir.locations import errors_at, layer_names
from pir.ir.passes import function_pass

_FOLLOWS = "its operands are there"


@function_pass
def pd_select_kernels(function: ir.Operation, *, backend: str = CPU) -> None:
    """Gives each `pd` op its backend, layout and dtype, and copies tensors between backends."""
    if backend not in BACKENDS:
        raise Error(f"unknown backend '{backend}'; there are {', '.join(BACKENDS)}")
    if KERNEL in function.attributes:
        return
    # With one backend nothing is copied, so types say enough.
    analysis = Analysis() if backend == CPU else Analysis().run(function)
    selection = _Selection(analysis, backend)
    selection.visit_block(functions.body(function))
    if selection.on_cpu:
        function.attributes[ON_CPU] = ir.ArrayAttr.get(selection.on_cpu)
    elif ON_CPU in function.attributes:
        del function.attributes[ON_CPU]


class _Selection:
    """Goes through a function in order. A tensor's home is the backend that makes it."""

    def __init__(self, analysis: Analysis, chosen: str) -> None:
        self.analysis, self.chosen = analysis, chosen
        self.homes: dict[ir.Value, str] = {}  # inputs and weights are on the chosen backend
        self.copies: dict[ir.Value, ir.Value] = {}  # on the backend that is not the home
        self.on_cpu: list[ir.Attribute] = []

    def home(self, value: ir.Value) -> str:
        return self.homes.get(value, self.chosen)

    def preferred_by(self, op: Op, x: Tensor) -> str:
        """An operand's vote for the op's backend: its home, unless all operands are known data."""
        return self.chosen if all(t.data is not None for t in op.tensors) else self.home(x.value)

    def visit_block(self, block: ir.Block) -> None:
        for operation in [view.operation for view in block.operations]:
            definition = definition_of(operation.name)
            dialect = definition and definition.schema.dialect
            with errors_at(operation):
                if definition is pd.memcpy:
                    self.visit_copy(operation)
                elif definition and dialect == "pd":
                    self.visit_op(self.analysis.read(operation, definition))
                elif definition and dialect == "cinn":
                    self.visit_primitive(operation, definition)
                else:
                    self.visit_other(operation)

    def visit_op(self, op: Op) -> None:
        operation = op.operation
        assert operation is not None
        key = kernel_key(op, self.chosen, partial(self.preferred_by, op))
        _write_key(operation, key)
        self.homes.update(dict.fromkeys(operation.results, key.backend))
        if self.chosen == CPU:
            return
        results = [self.analysis[result] for result in operation.results]
        if reason := _reason_for_cpu(op, key.backend, results):
            self.explain(operation, reason)
        schema, read_by_host = op.definition.schema, op.definition.rules.sizes
        names = [a.name for a in schema.operands for _ in as_list(op.args[a.name])]
        for position, name in enumerate(names):
            if name not in schema.no_need_buffer:
                self.bring(operation, position, CPU if name in read_by_host else key.backend)

    def visit_primitive(self, operation: ir.Operation, definition: OpDef) -> None:
        """Places a primitive among `pd` ops, as gradients leave them, where its operands are."""
        if self.chosen == CPU:
            if backend_of(operation) == GPU:
                _write_backend(operation, CPU)
            return
        op = self.analysis.read(operation, definition)
        if definition in RETYPING:
            self.homes[operation.result] = self.home(operation.operands[0])
            return
        if kind_of(op) is Kind.HOST or definition in KNOWN:
            backend = op.to if definition is cinn.copy else CPU
            self.homes.update(dict.fromkeys(operation.results, backend))
            return
        backend = CPU if {self.preferred_by(op, x) for x in op.tensors} == {CPU} else GPU
        if backend == CPU:
            self.explain(operation, _FOLLOWS)
        _write_backend(operation, backend)
        self.homes.update(dict.fromkeys(operation.results, backend))
        for position in range(len(operation.operands)):
            self.bring(operation, position, backend)

    def explain(self, operation: ir.Operation, reason: str) -> None:
        statistics.count("num-on-cpu", "Number of operations that stay off the GPU")
        layers = layer_names(operation.location)
        self.on_cpu.append(attributes.strings([operation.name, reason, *layers]))

    def visit_copy(self, copy: ir.Operation) -> None:
        """Keeps a `pd.memcpy` of the program's only if it leads to another backend."""
        source, result = copy.operands[0], copy.result
        wanted = destination(copy.attributes["dst_place_type"].value)
        if self.chosen == CPU or wanted == self.home(source):
            result.replace_all_uses_with(source)
            self.analysis.facts.pop(result, None)  # a new value may get its address
            copy.erase()
        else:
            self.record_copy(copy, wanted)

    def visit_other(self, operation: ir.Operation) -> None:
        match operation.name:
            case "scf.if" | "arith.select":
                self.visit_regions(operation)
                self.cross(*branch_edges(operation))
            case "scf.while":
                edges = loop_edges(operation)
                self.cross(edges.entry)
                self.visit_block(functions.body(operation, 0))
                self.cross(edges.onward, edges.exit)
                self.visit_block(functions.body(operation, 1))
                self.cross(edges.back)
            case "tensor.extract":
                self.bring(operation, 0, CPU)
            case "tensor.cast":
                self.homes[operation.result] = self.home(operation.operands[0])
            case "func.call":
                if self.chosen != CPU and hides_graph_ops(operation):
                    raise Error("hides where its tensors lie; run --inline first")
            case _:
                self.visit_regions(operation)

    def visit_regions(self, operation: ir.Operation) -> None:
        for region in operation.regions:
            for block in region.blocks:
                self.visit_block(block)

    def cross(self, *edges: Edge) -> None:
        """A target of control flow lives where its first source does. Other sources are copied."""
        for edge in edges:
            for position, target in enumerate(edge.targets, edge.first):
                home = self.homes.setdefault(target, self.home(edge.source.operands[position]))
                self.bring(edge.source, position, home)

    def bring(self, user: ir.Operation, position: int, backend: str) -> None:
        value = user.operands[position]
        if self.home(value) != backend and self.needs_copy(value):
            user.operands[position] = self.copies.get(value) or self.copy(value, backend)

    def needs_copy(self, value: ir.Value) -> bool:
        """Every backend has the weights, and can materialise constants and sizes for itself."""
        x = self.analysis[value]
        return isinstance(x, Tensor) and x.data is None and not is_parameter(value)

    def copy(self, value: ir.Value, backend: str) -> ir.Value:
        """Inserts a copy right after the value's definition.

        There all users can share it, and no loop repeats it.
        """
        is_result = isinstance(value, ir.OpResult)
        place = ir.InsertionPoint.after if is_result else ir.InsertionPoint.at_block_begin
        stored = {"dst_place_type": attributes.integer(BACKENDS.index(backend))}
        with place(value.owner), value.location:
            copy = ir.Operation.create("pd.memcpy", [value.type], [value], stored).operation
        statistics.count("num-copies", "Number of copies inserted between backends")
        self.record_copy(copy, backend)
        self.copies[value] = copy.result
        return copy.result

    def record_copy(self, copy: ir.Operation, backend: str) -> None:
        source = copy.operands[0]
        _write_key(copy, KernelKey(GPU, None, self.analysis[source].dtype))
        self.homes[copy.result], self.copies[copy.result] = backend, source


def _reason_for_cpu(op: Op, backend: str, results: list[Tensor]) -> str | None:
    """Why the op is not on the GPU.

    None if it is, or if it is a constant, which needs no kernel.
    """
    kernel = op.definition.schema.kernel
    if results and all(x.data is not None for x in results):
        return None if all(x.constant is not None for x in results) else "it only computes sizes"
    if backend != CPU:
        return None
    if GPU not in kernels()[kernel.func].backends:
        return f"the kernel '{kernel.func}' has no GPU backend"
    is_asked_for = any(op.args[name] == CPU for name in kernel.backend if name == "place")
    return "the program places it there" if is_asked_for else _FOLLOWS


def _write_backend(operation: ir.Operation, backend: str) -> None:
    _write_key(operation, KernelKey(backend, None, None))


def _write_key(operation: ir.Operation, key: KernelKey) -> None:
    parts = {BACKEND: key.backend, LAYOUT: key.layout, functions.DTYPE: key.dtype}
    for name, part in parts.items():
        if part is not None:
            operation.attributes[name] = ir.StringAttr.get(str(part))
