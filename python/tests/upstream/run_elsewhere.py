"""Runs a module of one float32 input and output, in a process that never imports pir.

    python run_elsewhere.py execution_engine|iree MODEL.mlir ARRAYS.npz

Each array of the file is replaced by the result for it.
"""

import ctypes
import sys
from pathlib import Path

import numpy as np

TO_LLVM = (
    "one-shot-bufferize{bufferize-function-boundaries"
    " function-boundary-type-conversion=identity-layout-map}",
    "convert-linalg-to-loops",
    "expand-strided-metadata",
    "lower-affine",
    "arith-expand",
    "func.func(llvm-request-c-wrappers)",
    "convert-math-to-libm",
    "convert-scf-to-cf",
    "convert-to-llvm",
    "reconcile-unrealized-casts",
)


def execution_engine(text, inputs):
    import mlir
    from mlir import ir, runtime
    from mlir.execution_engine import ExecutionEngine
    from mlir.passmanager import PassManager

    with ir.Context():
        module = ir.Module.parse(text)
        rank = module.body.operations[0].type.results[0].rank
        PassManager.parse(f"builtin.module({','.join(TO_LLVM)})").run(module.operation)
        library = Path(mlir.__path__[0], "lib", "libmlir_c_runner_utils.so")
        engine = ExecutionEngine(module, opt_level=0, shared_libs=[str(library)])
    for x in inputs:
        result = runtime.make_nd_memref_descriptor(rank, ctypes.c_float)()
        descriptors = result, runtime.get_ranked_memref_descriptor(x)
        engine.invoke("main", *(ctypes.pointer(ctypes.pointer(each)) for each in descriptors))
        yield runtime.ranked_memref_to_numpy(ctypes.pointer(result))


def iree(text, inputs):
    from iree import compiler, runtime

    flags = ["--iree-llvmcpu-target-cpu=generic", "--mlir-disable-threading"]
    binary = compiler.compile_str(text, target_backends=["llvm-cpu"], extra_args=flags)
    module = runtime.load_vm_flatbuffer(binary, driver="local-sync")
    for x in inputs:
        yield np.array(module.main(x).to_host())


if __name__ == "__main__":
    engine, model, arrays = sys.argv[1:]
    run = {"execution_engine": execution_engine, "iree": iree}[engine]
    np.savez(arrays, *run(Path(model).read_text(), list(np.load(arrays).values())))
    assert "pir" not in sys.modules
