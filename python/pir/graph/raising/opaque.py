"""An op that cannot be raised becomes a kernel of its own, which takes the plain path."""

from collections.abc import Sequence

from mlir import ir
from mlir.passmanager import PassManager

from pir import symbolic
from pir.contract import signature as kernel_signature
from pir.contract.backends import PLAIN, set_backend
from pir.contract.boundaries import create_copy
from pir.contract.signature import SizeArgument
from pir.graph.core.kernel_calls import keep_outlined
from pir.graph.core.tensor import Tensor
from pir.graph.raising.guards import guard
from pir.graph.raising.values import Unraisable, Values, dtype_of, is_constant, is_tensor
from pir.ir import cloning, dtypes, functions
from pir.ir.scalar import Scalar, create
from pir.ir.types import TensorSpec, tensor_type
from pir.symbolic import Size, Sizes

# These leave only ops that the plain path can bufferize and convert.
_PREPARATION = (
    "convert-elementwise-to-linalg",
    "lower-affine",
    "convert-complex-to-standard",
    "math-expand-ops{ops=asinh,acosh,atanh,clampf}",
    "math-extend-to-supported-types",
)
_DIALECTS = ("affine", "arith", "complex", "index", "linalg", "math", "scf", "tensor", "ub")
_WITHOUT_LOWERING = (
    *("math.cbrt", "math.erfc", "math.ipowi", "math.isinf", "math.isnormal"),
    *("tensor.bitcast", "tensor.gather", "tensor.scatter", "linalg.softmax"),
    *("linalg.pack", "linalg.unpack"),
)
_ON_ELEMENTS = ("tensor.insert", "arith.constant", "scf.for", "scf.if")


def obstacle(operation: ir.Operation) -> str | None:
    """What keeps the op from being a kernel, if anything does."""
    for inner in functions.nested_operations(operation):
        is_upstream = inner.name.partition(".")[0] in _DIALECTS or inner.name == "cf.assert"
        if inner.name == "func.call":
            return "calls no functions; run --inline first"
        if not is_upstream or inner.name in _WITHOUT_LOWERING or "winograd" in inner.name:
            return f"has no lowering for {inner.name}"
    for value in (*_inputs(operation), *operation.results):
        try:
            is_plain = dtype_of(value.type) not in (
                dtypes.uint8,
                dtypes.complex64,
                dtypes.complex128,
            )
        except Unraisable:
            is_plain = False
        if not is_plain:
            return f"cannot pass a {value.type} between kernels"
    *inside, _ = functions.nested_operations(operation)
    makers = [inner.name for inner in inside if any(map(is_tensor, inner.results))]
    if unchecked := [name for name in makers if name not in _ON_ELEMENTS]:
        return f"cannot run {unchecked[0]} inside {operation.name}"
    if makers and not _bufferizes_in_place(operation):
        return "cannot update its tensors in place"
    return None


def _bufferizes_in_place(loop: ir.Operation) -> bool:
    """Whether a loop needs no temporary that outlives its block. The runtime would free that."""
    module, operands = ir.Module.create(), functions.outer_operands(loop)
    with ir.InsertionPoint(module.body):
        function = functions.create_function("trial", [value.type for value in operands])
    with ir.InsertionPoint(entry := functions.body(function)):
        copy = cloning.clone(loop, dict(zip(operands, entry.arguments, strict=True)))
        ir.Operation.create("func.return", [], list(copy.results))
    functions.update_type(function)
    try:
        PassManager.parse("builtin.module(one-shot-bufferize)").run(module.operation)
    except ir.MLIRError:
        return False
    allocations = (op for op in functions.nested_operations(function) if op.name == "memref.alloc")
    return all(op.parent == function for op in allocations)


def call_as_kernel(
    operation: ir.Operation, shapes: Sequence[Sizes], values: Values, module: ir.Operation
) -> list[ir.Value]:
    """Builds the kernel and its call, whose results have these shapes. A scalar has rank 0."""
    operands = _inputs(operation)
    inputs = list(map(values.tensor, operands))
    outputs = [Tensor(s, dtype_of(v.type)) for s, v in zip(shapes, operation.results, strict=True)]
    sizes = list(
        dict.fromkeys(s for x in inputs + outputs for s in x.shape if not isinstance(s, int))
    )
    local: dict[Size, Size] = {size: symbolic.placeholder(i) for i, size in enumerate(sizes)}
    taken, given = (
        [TensorSpec(tuple(local.get(size, size) for size in x.shape), x.dtype) for x in xs]
        for xs in (inputs, outputs)
    )
    types = [x.type for x in inputs] + [ir.IndexType.get()] * len(sizes)
    symbols = ir.SymbolTable(module)
    with ir.InsertionPoint(functions.body(module)):
        kernel = functions.create_function(operation.name.partition(".")[2], types, private=True)
    name = symbols.insert(kernel).value  # which renames it if the name is taken
    with ir.InsertionPoint(entry := functions.body(kernel)):
        copies = {
            value: converted(argument, values.declared.get(value, value.type))
            for value, argument in zip(operands, entry.arguments, strict=False)
        }
        for value in functions.outer_operands(operation):
            if value not in copies:
                cloning.clone(value.owner.operation, copies)
        copy = cloning.clone(operation, copies)
        if copy.name.startswith("linalg."):
            _keep_initial_values(copy)
        results = zip(copy.results, outputs, strict=True)
        ir.Operation.create("func.return", [], [converted(v, x.type) for v, x in results])
    kernel_signature.write(kernel, taken, [SizeArgument(False, None)] * len(sizes), given, 0, {})
    set_backend(kernel, PLAIN)
    keep_outlined(kernel)
    PassManager.parse(f"func.func({','.join(_PREPARATION)})").run(kernel)
    for inner in functions.nested_operations(kernel):
        guard(inner)
    arguments = [converted(values.builder.value(x), x.type) for x in inputs]
    arguments += map(values.builder.value, sizes)
    callee = {"callee": ir.FlatSymbolRefAttr.get(name)}
    return list(
        ir.Operation.create("func.call", [x.type for x in outputs], arguments, callee).results
    )


def _keep_initial_values(structured: ir.Operation) -> None:
    """Bufferization drops an output that the body never reads, though the loops may miss parts."""
    with ir.InsertionPoint(structured):
        for position in range(len(structured.operands))[-len(structured.results) :]:
            structured.operands[position] = create_copy(structured.operands[position])


def _inputs(operation: ir.Operation) -> list[ir.Value]:
    """Scalar constants are left out, since the kernel gets copies of them."""
    used = functions.outer_operands(operation)
    return [value for value in used if is_tensor(value) or not is_constant(value)]


def converted(value: ir.Value, type: ir.Type) -> ir.Value:
    """Between a type of upstream's and the tensor that carries it across a kernel's boundary."""
    if not is_tensor(value):
        element = Scalar.of(value).astype(dtype_of(value.type))
        return create("tensor.from_elements", tensor_type((), element.dtype.type), [element.value])
    if not isinstance(type, ir.RankedTensorType):
        element = Scalar.of(create("tensor.extract", value.type.element_type, [value]))
        return element.astype(dtypes.as_dtype(type)).value
    if value.type.element_type != type.element_type:
        recast = ir.RankedTensorType.get(value.type.shape, type.element_type)
        value = create("arith.index_cast", recast, [value])
    return value if value.type == type else create("tensor.cast", type, [value])
