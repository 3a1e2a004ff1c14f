"""From `cinn` to upstream dialects: a function for each kernel, and a host that calls them."""

from collections.abc import Sequence
from typing import Any

from mlir import ir
from mlir.dialects import tensor

from pir.contract.host import APPEND, RETYPE, WEIGHT_PREFIX
from pir.contract.signature import KERNEL
from pir.contract.targets import stated_target
from pir.contract.weights import GLOBAL, LOAD, sign_note
from pir.errors import Error, check
from pir.graph.cinn.complex import RETYPING
from pir.graph.cinn.state import resizes_state
from pir.graph.core.builder import Builder
from pir.graph.core.evaluator import infer
from pir.graph.core.ops import Op, cinn, definition_of
from pir.graph.core.requirements import Requirement, require
from pir.graph.core.rewriting import Rewriter
from pir.graph.core.tensor import Dimension, Element, Tensor
from pir.graph.lowering.collectives import Collectives
from pir.graph.lowering.host_arithmetic import HostArithmetic
from pir.graph.lowering.outlining import Outliner
from pir.graph.passes.parameters import name_of
from pir.graph.passes.regions import inline_regions
from pir.ir import attributes, dtypes, functions, scalar
from pir.ir.locations import errors_at, with_place
from pir.ir.passes import module_pass
from pir.ir.scalar import Scalar, create
from pir.symbolic import Call, Size, Symbol, delinearize


@module_pass
def cinn_to_linalg(module: ir.Operation) -> None:
    """Lowers each fusion, and each primitive outside one, to a kernel function in linalg."""
    inline_regions(module, ["cinn.group"])
    outliner = Outliner(module)
    for function in functions.defined_in(module):
        if KERNEL not in function.attributes:
            _Lowering(module, outliner, function).run(function)
            _drop_signs(function)


class _HostBuilder(Builder):
    """Materialises sizes, constants and checks in `arith`, `tensor` and `cf`."""

    def materialize_constant(self, known: Tensor) -> ir.Value:
        assert known.data is not None
        if known.constant is not None:
            return create("arith.constant", known.type, value=attributes.elements(known.data))
        sizes = [self.scalar(size).astype(known.dtype).value for size in known.data.flat]
        return create("tensor.from_elements", known.type, sizes)

    def materialize_size(self, size: Size) -> ir.Value:
        atom = None if isinstance(size, int) else size.atom
        if isinstance(atom, Call):
            return scalar.compute_call(atom, self.scalar).value
        if not isinstance(atom, Symbol):
            return scalar.compute_size(size, lambda a: self.scalar(a.expr), dtypes.index).value
        match atom.origin:
            case Dimension(source, axis):
                operands = [self.value(source), self.value(axis)]
                return create("tensor.dim", ir.IndexType.get(), operands)
            case Element(source, position):
                index = map(self.value, delinearize(position, source.shape))
                element = create("tensor.extract", source.dtype.type, [self.value(source), *index])
                return Scalar.of(element).astype(dtypes.index).value
        return atom.origin

    def scalar(self, size: Size) -> Scalar:
        return Scalar(self.value(size), dtypes.index)

    def check_at_call(self, requirement: Requirement, message: str) -> None:
        def build() -> None:
            left, right = self.scalar(requirement.left), self.scalar(requirement.right)
            holds = left >= right if requirement.relation == "at_least" else left.equals(right)
            if requirement.relation == "broadcasts_to":
                holds |= left.equals(1)
            text = ir.StringAttr.get(with_place(ir.Location.current, message))
            ir.Operation.create("cf.assert", [], [holds.value], {"msg": text})

        self.once_in_block(requirement, [requirement.left, requirement.right], build)


class _Lowering(Rewriter):
    def __init__(self, module: ir.Operation, outliner: Outliner, function: ir.Operation) -> None:
        builder = _HostBuilder(functions.body(function))
        super().__init__(builder, self._lower_op)
        self._module, self._outliner = module, outliner
        with errors_at(function):
            self._target = stated_target(function)
        self._arithmetic = HostArithmetic(builder.scalar)
        self._collectives = Collectives(module, outliner.symbols)

    def visit_other(self, operation: ir.Operation) -> None:
        with ir.InsertionPoint(operation), operation.location:
            if operation.name == "cinn.fusion":
                return self.replace(operation, self._lower_fusion(operation))
            if operation.name == "pd.parameter":
                return self.replace(operation, [self._load_weight(operation)])
            for position, value in enumerate(operation.operands):
                if isinstance(value, ir.OpResult) and definition_of(value.owner.name):
                    operation.operands[position] = self.builder.value(self[value])  # it is a size
        super().visit_other(operation)

    def _lower_op(self, op: Op) -> list[Any]:
        infer(op, self.builder)
        if op.definition is cinn.require:
            left, right = op.sizes
            require(op.relation, left, right, op.message)
        elif op.definition is cinn.copy:
            return [op.x]  # `host-place-copies` makes those that the kernels turn out to need
        elif op.definition.schema.dialect == "dist":
            check(hasattr(op.definition.rules, "describe"), "is left; run dist-pipeline first")
            self._collectives.lower(op, self.builder)
        elif all(not isinstance(r, Tensor) or r.data is not None for r in op.results):
            pass  # the host materialises these itself
        elif op.definition.schema.dialect != "cinn":
            self._arithmetic.lower(op)
        elif op.definition is cinn.reshape:
            op.out.value = self._reshape(op.x, op.out)
        elif op.definition in RETYPING:
            op.out.value = create(RETYPE, op.out.type, [self.builder.value(op.x)])
        elif self._target and resizes_state(op):  # the plain path has no target, and only copies
            op.out.value = self._resize(op)
        else:
            self._call([op], op.results, op.results)
        return op.results

    def _lower_fusion(self, fusion: ir.Operation) -> list[Tensor]:
        *inner, end = (view.operation for view in functions.body(fusion).operations)
        ops = []
        for operation in inner:
            definition = definition_of(operation.name)
            with errors_at(operation), operation.location:
                if not definition or not hasattr(definition.rules, "lower"):
                    raise Error("cannot be part of a fusion")
                ops.append(self.read(operation, definition))
                infer(ops[-1], self.builder)
                self.bind(operation.results, ops[-1].results)
        outputs = [self[value] for value in end.operands]
        if not all(isinstance(x, Tensor) for x in outputs):
            raise Error("must yield only tensors to become a kernel")
        results = [Tensor(x.shape, x.dtype) for x in outputs]
        self._call(ops, outputs, results)
        for operation in inner:  # a value that is made later may get the same address
            for value in operation.results:
                del self.facts[value]
        return results

    def _call(self, ops: list[Op], outputs: Sequence[Tensor], results: Sequence[Tensor]) -> None:
        """Outlines the ops. `results` get the values that the call gives for their `outputs`."""
        call = self._outliner.outline(ops, outputs, self._target)
        operands = [self.builder.value(each) for each in (*call.tensors, *call.sizes)]
        callee = {"callee": ir.FlatSymbolRefAttr.get(call.kernel)}
        made = ir.Operation.create("func.call", [x.type for x in outputs], operands, callee)
        for result, value in zip(results, made.results, strict=True):
            result.value = value

    def _reshape(self, x: Tensor, out: Tensor) -> ir.Value:
        """It needs no kernel, since the host only gives the buffer another shape."""
        source = self.builder.value(x)
        if not x.rank or not out.rank:
            source = create("tensor.cast", Tensor((1,) * x.rank, x.dtype).type, [source])
        if not out.rank:
            return create(
                "tensor.collapse_shape", out.type, [source], reassociation=ir.ArrayAttr.get([])
            )
        vector = ir.RankedTensorType.get([out.rank], ir.IndexType.get())
        shape = create("tensor.from_elements", vector, list(map(self.builder.value, out.shape)))
        return create("tensor.reshape", out.type, [source, shape])

    def _resize(self, op: Op) -> ir.Value:
        parts = list(map(self.builder.value, op.tensors))
        if op.definition is cinn.concat:
            return create(APPEND, op.out.type, parts, dim=attributes.integer(op.axis))
        sizes = [self.builder.value(size) for size in op.out.shape if not isinstance(size, int)]
        starts, steps = [0] * op.out.rank, [1] * op.out.rank
        return tensor.extract_slice(
            op.out.type, parts[0], [], sizes, [], starts, op.out.type.shape, steps
        )

    def _load_weight(self, parameter: ir.Operation) -> Tensor:
        name = WEIGHT_PREFIX + name_of(parameter)
        weight = Tensor.opaque(parameter.result)
        if name not in self._outliner.symbols:
            stored = ir.RankedTensorType.get(weight.shape, weight.dtype.signless_type)
            notes = {key: value for key, value in parameter.attributes.items() if "." in key}
            declaration = {
                **notes,
                **sign_note(weight.dtype),
                "sym_name": ir.StringAttr.get(name),
                "type": ir.TypeAttr.get(stored),
                "sym_visibility": ir.StringAttr.get("private"),
                "value": ir.Attribute.parse(f"#ml_program.extern : {stored}"),
            }
            top = ir.InsertionPoint.at_block_begin(functions.body(self._module))
            made = ir.Operation.create(GLOBAL, attributes=declaration, ip=top)
            self._outliner.symbols.insert(made)
        reference = {"global": ir.FlatSymbolRefAttr.get(name)}
        weight.value = create(LOAD, weight.type, **reference)
        return weight


def _drop_signs(function: ir.Operation) -> None:
    """Upstream's integers have no sign, so the signature notes where uint8 was."""
    unsigned, signless = dtypes.uint8.type, dtypes.uint8.signless_type

    def is_unsigned(value: ir.Value) -> bool:
        return isinstance(value.type, ir.RankedTensorType) and value.type.element_type == unsigned

    entry = functions.body(function)
    for of, values in (("arg", entry.arguments), ("res", functions.terminator(entry).operands)):
        note = {functions.DTYPE: ir.StringAttr.get("uint8")}
        each = zip(functions.annotations(function, of), values, strict=True)
        functions.annotate(function, of, [old | note if is_unsigned(v) else old for old, v in each])
    for op in functions.nested_operations(function):
        arguments = [a for region in op.regions for block in region for a in block.arguments]
        for value in filter(is_unsigned, [*op.results, *arguments]):
            value.set_type(ir.RankedTensorType.get(value.type.shape, signless))
            if op.name == "arith.constant":
                stored = attributes.read_elements(op.attributes["value"])
                op.attributes["value"] = attributes.elements(stored, signless)
    functions.update_type(function)
