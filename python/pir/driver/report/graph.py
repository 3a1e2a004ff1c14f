"""The graph of a model's kernels, recorded while it is compiled.

Shapes are symbolic only in `cinn`, and kernels exist only in linalg. Locations link the two.
"""

import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from mlir import ir

from pir import symbolic
from pir.graph.cinn.primitive import Kind, kind_of
from pir.graph.core.analysis import Analysis
from pir.graph.core.ops import Op, cinn
from pir.graph.core.tensor import Tensor
from pir.ir import functions
from pir.ir.locations import layer_names
from pir.kernel.core import abi


@dataclass(frozen=True)
class Shape:
    dtype: str
    symbolic: list[str]
    actual: list[str]  # for the given inputs. A size that depends on data stays a symbol


@dataclass
class Row:
    kind: str  # "input", "output", "control", "collective", "kernel" or the main primitive's `Kind`
    name: str
    results: list[Shape] = field(default_factory=list)
    operands: list[Shape] = field(default_factory=list)
    primitives: list[str] = field(default_factory=list)  # but for views, unless all are
    cinn: str = ""
    layers: list[str] = field(default_factory=list)
    sources: list[int] = field(default_factory=list)  # positions of earlier nodes
    depth: int = 0  # in branches and loops
    is_kernel: bool = False
    reads_a_part: bool = False  # of an operand, all of which a profile counts
    other_arithmetic: str = ""  # what it computes in, if not in float32 as the program states it


class Graph:
    """Give `record` to the compiler as its `on_phase`."""

    def __init__(self, input_shapes: Mapping[str, Sequence[int]]) -> None:
        self.nodes: list[Row] = []  # in the order in which they run
        self.linalg: dict[str, str] = {}  # by kernel
        self.symbols: dict[str, str] = {}  # by kernel: what its native functions are named after
        self._input_shapes = input_shapes
        self._sizes: dict[object, int] = {}
        self._inputs: list[Row] = []
        self._outputs: list[Row] = []
        self._candidates: list[Row] = []  # whatever may become a kernel
        self._sources: dict[ir.Value, set[int]] = {}

    def record(self, phase: str, module: ir.Module) -> None:
        if phase == "lowering":
            self._read_cinn(functions.main_function(module.operation))
        elif phase == "scheduling":
            self._read_linalg(module.operation)
        elif phase == "generating code":
            kernels = [op.operation for op in module.body if abi.SYMBOL in op.attributes]
            self.symbols = {functions.symbol_name(each): abi.symbol_of(each) for each in kernels}

    def _read_cinn(self, main: ir.Operation) -> None:
        analysis, entry = Analysis().run(main), functions.body(main)
        for name, value in zip(functions.names(main, "arg"), entry.arguments, strict=True):
            sizes = zip(analysis[value].shape, self._input_shapes.get(name, ()), strict=False)
            self._sizes |= {size.atom: given for size, given in sizes if not isinstance(size, int)}
            self._inputs.append(Row("input", name, self._shapes(analysis, [value])))
        end = functions.terminator(entry)
        returned = zip(functions.names(main, "res"), end.operands, strict=True)
        self._outputs = [Row("output", name, self._shapes(analysis, [v])) for name, v in returned]
        names = ir.AsmState(main)
        for operation in functions.nested_operations(main):
            inner = functions.nested_operations(operation)
            is_alone = operation in analysis.ops and operation.parent.name != "cinn.fusion"
            is_for_host = operation.name.startswith("pd.")
            if operation.name == "cinn.fusion" or (is_alone and not is_for_host):
                node = _kernel([analysis.ops[each] for each in inner if each in analysis.ops])
                made = {value for each in inner for value in each.results}
                used = dict.fromkeys(v for each in inner for v in each.operands if v not in made)
                node.operands = self._shapes(analysis, used)
                node.results = self._shapes(analysis, operation.results)
                operation.print(names, file=(text := io.StringIO()))
                node.cinn = text.getvalue()
                mark = ir.Location.name(str(len(self._candidates)))
                operation.location = ir.Location.callsite(operation.location, [mark])
                self._candidates.append(node)

    def _shapes(self, analysis: Analysis, values: Iterable[ir.Value]) -> list[Shape]:
        return [
            Shape(
                x.dtype.mnemonic,
                [str(size) for size in x.shape],
                [str(symbolic.substitute(size, self._sizes)) for size in x.shape],
            )
            for value in values
            if isinstance(x := analysis[value], Tensor)
        ]

    def _read_linalg(self, module: ir.Operation) -> None:
        for function in functions.defined_in(module):
            text = function.get_asm(use_local_scope=True, assume_verified=True)
            self.linalg[functions.symbol_name(function)] = text
        entry = functions.body(functions.main_function(module))
        for node, value in zip(self._inputs, entry.arguments, strict=True):
            self._add(node, [], [value])
        for node, value in zip(self._outputs, self._read_block(entry, 0), strict=True):
            self._add(node, [value], [])
        self._sources.clear()  # the values will not outlive the compiler's next phase

    def _read_block(self, block: ir.Block, depth: int) -> list[ir.Value]:
        """Gives the operands of the terminator."""
        *operations, end = (view.operation for view in block.operations)
        for operation in operations:
            if operation.name == "func.call":
                node = self._candidates[int(operation.location.caller.name_str)]
                node.name = operation.attributes["callee"].value
                node.layers, node.depth = layer_names(operation.location), depth
                self._add(node, operation.operands, operation.results)
            elif operation.regions:
                self._read_control(operation, depth)
            else:
                sources = self._sources_of(operation.operands)
                self._sources.update(dict.fromkeys(operation.results, sources))
        return list(end.operands)

    def _read_control(self, operation: ir.Operation, depth: int) -> None:
        blocks = [block for region in operation.regions for block in region.blocks]
        carried = [value for block in blocks for value in block.arguments]
        node = Row("control", operation.name, layers=layer_names(operation.location), depth=depth)
        self._add(node, operation.operands, [*carried, *operation.results])
        for block in blocks:
            leaving = self._read_block(block, depth + 1)
            # A loop's condition comes first, so results match from the end.
            for result, value in zip(reversed(operation.results), reversed(leaving), strict=False):
                self._sources[result] = self._sources_of([result, value])

    def _add(self, node: Row, operands: Iterable[ir.Value], results: Iterable[ir.Value]) -> None:
        node.sources = sorted(self._sources_of(operands))
        self._sources.update({value: {len(self.nodes)} for value in results})
        self.nodes.append(node)

    def _sources_of(self, values: Iterable[ir.Value]) -> set[int]:
        """Sizes make no edges: nearly every kernel would get one from the inputs."""
        data = (value for value in values if not isinstance(value.type, ir.IndexType))
        return {source for value in data for source in self._sources.get(value, ())}


def _kernel(ops: Sequence[Op]) -> Row:
    if any(op.definition.schema.dialect == "dist" for op in ops):
        return Row("collective", "", is_kernel=True)
    kind = max(map(kind_of, ops), key=lambda kind: kind.value, default=Kind.VIEW)
    computing = [op for op in ops if kind_of(op) is not Kind.VIEW] or ops
    return Row(
        kind.name.lower(),
        "",
        primitives=[op.definition.schema.name for op in computing],
        is_kernel=True,
        reads_a_part=any(op.definition in (cinn.gather, cinn.slice) for op in ops),
        other_arithmetic=_other_arithmetic(ops),
    )


def _other_arithmetic(ops: Sequence[Op]) -> str:
    if any(op.definition is cinn.winograd_filter for op in ops):
        return "Winograd's forms"
    if any(op.definition is cinn.dequantize for op in ops):
        return "quantised numbers"
    tensors = [x for op in ops for x in (*op.tensors, *op.results) if isinstance(x, Tensor)]
    floats = {x.dtype.name for x in tensors if x.dtype.is_float}
    return " and ".join(sorted(floats - {"float32"}))
