"""The functions that LLVM calls where a CPU has no instruction, and expects from libgcc.

Each is exact while the CPU takes denormal float32 numbers as zero, as it does in kernels.
"""

from collections.abc import Callable
from functools import cache

from mlir import ir

from pir.contract.targets import TARGETS
from pir.ir import functions
from pir.ir.context import session
from pir.ir.dtypes import DType, bfloat16, float16, float32, float64, int16, int32
from pir.ir.passes import run_pipeline
from pir.ir.scalar import Scalar
from pir.kernel.core import llvm_ops
from pir.kernel.cpu.machine_code import emit_object

_EXTRA_BITS = 13  # of float32's mantissa, over float16's
_EXTRA_BIAS = 127 - 15 << 23  # of float32's exponent, over float16's
_INFINITY, _HALF_INFINITY, _HALF_NAN = 0x7F80_0000, 0x7C00, 0x7E00
_LEAST_NORMAL_HALF, _HALF_STEP = 2.0**-14, 2.0**-24


def _from_float16(x: Scalar) -> Scalar:
    bits = x.convert("bitcast", int16).astype(int32)
    magnitude = bits & 0x7FFF
    shifted = magnitude << _EXTRA_BITS
    normal = (magnitude >= _HALF_INFINITY).select(shifted | _INFINITY, shifted + _EXTRA_BIAS)
    denormal = _bits(magnitude.astype(float32) * _HALF_STEP)
    wide = (magnitude < 1 << 10).select(denormal, normal)
    return (wide | bits >> 15 << 31).convert("bitcast", float32)


def _to_float16(x: Scalar) -> Scalar:
    magnitude = x.apply("math.absf")
    bits = _bits(magnitude)
    below_half, is_odd = (1 << _EXTRA_BITS - 1) - 1, bits >> _EXTRA_BITS & 1
    normal = (bits - _EXTRA_BIAS + below_half + is_odd >> _EXTRA_BITS).minimum(_HALF_INFINITY)
    # From 0.5 up, float32 has the step of float16's denormals, so the addition does the rounding.
    denormal = _bits(magnitude + 0.5) - _bits(x.like(0.5))
    narrow = (magnitude < _LEAST_NORMAL_HALF).select(denormal, normal)
    narrow = x.differs(x).select(_HALF_NAN, narrow) | _bits(x) >> 16 & 0x8000
    return narrow.astype(int16).convert("bitcast", float16)


def _rounded_to_odd(x: Scalar) -> Scalar:
    """A float32 that rounds to any narrower type as the float64 itself would."""
    near = x.astype(float32)
    back = near.astype(float64)
    is_too_far = back.apply("math.absf") > x.apply("math.absf")
    odd = _bits(near) - is_too_far.astype(int32) | 1
    return back.equals(x).select(near, odd.convert("bitcast", float32))


def _integer_power(x: Scalar, exponent: Scalar) -> Scalar:
    return x.astype(float64).apply("math.powf", exponent.astype(float64)).astype(x.dtype)


def _bits(x: Scalar) -> Scalar:
    return x.convert("bitcast", int32)


# The types of the arguments and of the result, and the body.
_BUILTINS: dict[str, tuple[tuple[DType, ...], DType, Callable[..., Scalar]]] = {
    "__extendhfsf2": ((float16,), float32, _from_float16),
    "__truncsfhf2": ((float32,), float16, _to_float16),
    "__truncdfhf2": ((float64,), float16, lambda x: _to_float16(_rounded_to_odd(x))),
    "__truncsfbf2": ((float32,), bfloat16, lambda x: x.astype(bfloat16)),
    "__truncdfbf2": ((float64,), bfloat16, lambda x: _rounded_to_odd(x).astype(bfloat16)),
    "__powisf2": ((float32, int32), float32, _integer_power),
    "__powidf2": ((float64, int32), float64, _integer_power),
}
NAMES = frozenset(_BUILTINS)


@cache
def object_file(machine: str) -> bytes:
    """All of them, in instructions that every CPU of the machine has."""
    *_, baseline = (target for target in TARGETS if target.machine == machine)
    with session():
        module = ir.Module.create()
        for name, (arguments, result, compute) in _BUILTINS.items():
            types = [dtype.signless_type for dtype in arguments]
            with (
                ir.InsertionPoint(module.body),
                llvm_ops.native_function(name, types, str(result.type)) as function,
            ):
                value = compute(*map(Scalar.of, functions.body(function).arguments)).value
                ir.Operation.create("llvm.return", [], [value])
        run_pipeline(module, "arith-expand{include-bf16=true}", "convert-to-llvm")
        return emit_object(module.operation, baseline)
