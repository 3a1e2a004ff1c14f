"""From the LLVM dialect to an object file, through LLVM's C API.

LLVM runs in this process because starting `opt` and `llc` takes longer than compiling a kernel.
"""

import ctypes
from contextlib import ExitStack
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

from mlir import _mlir_libs, ir

from pir.contract.targets import Target
from pir.errors import Error
from pir.ir import native

# Kernels arrive tiled and vectorised, so LLVM's own loop passes would only cost time.
_UNROLL = (
    "loop-unroll<O1;no-partial;no-runtime;no-peeling;no-profile-peeling;no-upperbound;"
    "full-unroll-max=0>"
)
_CLEAN_UP = "instcombine<no-verify-fixpoint>,simplifycfg"
_PASSES = (
    "always-inline,globaldce,"
    f"function(sroa,early-cse,{_CLEAN_UP},loop-mssa(licm,loop-rotate),{_UNROLL},{_CLEAN_UP})"
)
# Tiles come in the order that needs the fewest registers. LLVM's schedulers would make them spill,
# and so would its reassociation of sums of integers.
_KEEP_ORDER = b"-enable-misched=false", b"-pre-RA-sched=source", b"-x86-machine-combiner=false"
_LLVM_BACKENDS = {"x86_64": "X86", "aarch64": "AArch64"}

# Enumerators of llvm-c/TargetMachine.h.
_O2, _POSITION_INDEPENDENT, _DEFAULT_CODE_MODEL, _OBJECT_FILE = 2, 2, 0, 1

# Symbols are looked up in MLIR's library and in the LLVM that it links.
_library = ctypes.PyDLL(str(Path(_mlir_libs.__file__).with_name("libMLIRPythonCAPI.so")))


def emit_object(module: ir.Operation, target: Target) -> bytes:
    """Call it in a session: one thread at a time may use a target machine."""
    machine = target.machine
    target_machine = _target_machine(machine, target.cpu, target.llvm_features)
    with ExitStack() as owned:
        context = _call("LLVMContextCreate")
        owned.callback(_call, "LLVMContextDispose", context)  # and the module with it
        _call("LLVMContextSetDiscardValueNames", context, 1)
        code = _call("mlirTranslateModuleToLLVMIR", c_void_p(native.address_of(module)), context)
        if not code:
            raise Error("the module cannot be translated to LLVM IR")
        layout = _call("LLVMCreateTargetDataLayout", target_machine)
        owned.callback(_call, "LLVMDisposeTargetData", layout)
        _call("LLVMSetTarget", code, _triple(machine))
        _call("LLVMSetModuleDataLayout", code, layout)

        options = _call("LLVMCreatePassBuilderOptions")
        owned.callback(_call, "LLVMDisposePassBuilderOptions", options)
        if error := _call("LLVMRunPasses", code, _PASSES.encode(), target_machine, options):
            raise _failure(ctypes.string_at(_call("LLVMGetErrorMessage", error)))

        message, buffer = c_char_p(), c_void_p()
        arguments = target_machine, code, _OBJECT_FILE, byref(message), byref(buffer)
        if _call("LLVMTargetMachineEmitToMemoryBuffer", *arguments, returns=c_int):
            raise _failure(message.value)
        owned.callback(_call, "LLVMDisposeMemoryBuffer", buffer)
        size = _call("LLVMGetBufferSize", buffer, returns=c_size_t)
        return ctypes.string_at(_call("LLVMGetBufferStart", buffer), size)


@cache
def _target_machine(machine: str, cpu: str, features: str) -> c_void_p:
    _keep_instruction_order()
    for part in ("TargetInfo", "Target", "TargetMC", "AsmPrinter"):
        _call(f"LLVMInitialize{_LLVM_BACKENDS[machine]}{part}")
    triple, target, message = _triple(machine), c_void_p(), c_char_p()
    if _call("LLVMGetTargetFromTriple", triple, byref(target), byref(message), returns=c_int):
        raise _failure(message.value)
    settings = _O2, _POSITION_INDEPENDENT, _DEFAULT_CODE_MODEL
    return _call(
        "LLVMCreateTargetMachine", target, triple, cpu.encode(), features.encode(), *settings
    )


@cache
def _keep_instruction_order() -> None:
    """LLVM has these settings only as options of the whole process."""
    arguments = b"pir", *_KEEP_ORDER
    _call(
        "LLVMParseCommandLineOptions", len(arguments), (c_char_p * len(arguments))(*arguments), b""
    )


def _triple(machine: str) -> bytes:
    return f"{machine}-unknown-linux-gnu".encode()


def _failure(message: bytes | None) -> Error:
    return Error(f"LLVM failed: {(message or b'').decode(errors='replace')}")


class _Handle(c_void_p):
    """ctypes would turn a plain `c_void_p` result into an int, and pass that on as 32 bits."""


def _call(name: str, *arguments: object, returns: type = _Handle) -> Any:
    function = getattr(_library, name)
    function.restype = returns
    return function(*arguments)
