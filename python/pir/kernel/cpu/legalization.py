"""Rewrites what upstream's lowering to LLVM refuses, or gets wrong."""

from mlir import ir
from mlir.dialects import vector

from pir.ir import functions
from pir.ir.passes import module_pass
from pir.ir.scalar import create
from pir.kernel.core import llvm_ops

# Upstream has no lowering for erf, and writes the others as exp(x) - 1 and log(1 + x).
_FROM_LIBM = ("math.erf", "math.expm1", "math.log1p")


@module_pass
def cpu_legalize(module: ir.Operation) -> None:
    """Moves single bools as vectors, and calls the C library where LLVM has no intrinsic."""
    bit = ir.IntegerType.get_signless(1)
    for op in functions.nested_operations(module):
        if op.name == "memref.load" and op.result.type == bit:
            # The lowering of memref in our build of MLIR asserts on anything below a byte.
            with ir.InsertionPoint(op), op.location:
                loaded = create("vector.load", ir.VectorType.get([1], bit), list(op.operands))
                op.result.replace_all_uses_with(vector.extract(loaded, [], [0]))
            op.erase()
        elif op.name == "memref.store" and op.operands[0].type == bit:
            with ir.InsertionPoint(op), op.location:
                value, *place = op.operands
                lane = create("vector.broadcast", ir.VectorType.get([1], bit), [value])
                ir.Operation.create("vector.store", [], [lane, *place])
            op.erase()
        elif op.name in _FROM_LIBM:
            with ir.InsertionPoint(op), op.location:
                name = op.name.removeprefix("math.")
                op.result.replace_all_uses_with(_call_libm(module, name, op.operands[0]))
            op.erase()


def _call_libm(module: ir.Operation, name: str, x: ir.Value) -> ir.Value:
    if isinstance(x.type, ir.VectorType):
        lanes = [vector.extract(x, [], [i]) for i in range(x.type.shape[0])]
        return create("vector.from_elements", x.type, [_call_libm(module, name, e) for e in lanes])
    symbol = name + "f" * isinstance(x.type, ir.F32Type)
    if symbol not in ir.SymbolTable(module):
        with ir.InsertionPoint.at_block_begin(functions.body(module)):
            llvm_ops.declare_function(symbol, [x.type], str(x.type))
    return llvm_ops.call(symbol, x, returns=x.type)
