"""Keeps elementary functions on vectors from becoming a call of the C library for each lane."""

from collections.abc import Callable

from mlir import ir

from pir.ir import functions
from pir.ir.passes import module_pass
from pir.ir.scalar import Scalar
from pir.kernel.core import llvm_ops
from pir.kernel.cpu.elements import lower_bound
from pir.kernel.cpu.vector_math import FUNCTIONS, LEAST_EXPONENT, floored_exp


@module_pass
def cpu_approximate_math(module: ir.Operation) -> None:
    """Replaces `exp`, `log`, `tanh` and the like on float32 vectors by inlined approximations."""
    kernels = [op.operation for op in functions.body(module).operations]
    defined = set()
    for kernel in kernels:
        for op in functions.nested_operations(kernel) if kernel.name == "llvm.func" else ():
            if op.name in FUNCTIONS and _is_float32_vector(type := op.result.type):
                function = _approximation(op)
                name = f"pir.math.{function.__name__}.v{type.shape[0]}f32"
                if name not in defined and name not in ir.SymbolTable(module):
                    with ir.InsertionPoint(kernel):
                        _define(name, function, type)
                defined.add(name)
                with ir.InsertionPoint(op), op.location:
                    result = llvm_ops.call(name, op.operands[0], returns=type)
                op.result.replace_all_uses_with(result)
                op.erase()


def _approximation(op: ir.Operation) -> Callable[[Scalar], Scalar]:
    is_floored = op.name == "math.exp" and lower_bound(op.operands[0]) >= LEAST_EXPONENT
    return floored_exp if is_floored else FUNCTIONS[op.name]


def _is_float32_vector(type: ir.Type) -> bool:
    return (
        isinstance(type, ir.VectorType)
        and isinstance(type.element_type, ir.F32Type)
        and type.rank == 1
        and not type.scalable
    )


def _define(name: str, compute: Callable[[Scalar], Scalar], type: ir.Type) -> None:
    """Built once and inlined by LLVM, which is far quicker than building it at every use."""
    with llvm_ops.native_function(name, [type], returns=str(type), exported=True) as function:
        function.attributes["always_inline"] = ir.UnitAttr.get()
        function.attributes["linkage"] = ir.Attribute.parse("#llvm.linkage<internal>")
        result = compute(Scalar.of(functions.body(function).arguments[0]))
        ir.Operation.create("llvm.return", [], [result.value])
