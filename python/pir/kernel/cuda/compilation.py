"""Compiles a module's GPU kernels into the GPU's part of an artifact."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from mlir import ir

from pir.contract import backends
from pir.contract.gpu_targets import Target
from pir.ir import functions
from pir.ir.locations import layer_names
from pir.ir.passes import run_pipeline
from pir.kernel.cuda import toolchain
from pir.kernel.cuda.gpu_module import describe_kernels
from pir.runtime.artifact import PTX, Gpu, OnCpu


@dataclass(frozen=True)
class Kernels:
    gpu: Gpu
    ptx: bytes

    def images(self) -> list[np.ndarray]:
        """In the order of `gpu.images`."""

        def image(name: str) -> np.ndarray:
            code = self.ptx if name == PTX else toolchain.assemble(self.ptx, name)
            return np.frombuffer(code, np.uint8)

        with ThreadPoolExecutor() as pool:
            return list(pool.map(image, self.gpu.images))


def take_kernels(module: ir.Module, target: Target) -> Kernels:
    """Compiles the kernels for the GPU, and leaves a module for the CPU's passes."""
    run_pipeline(module, f"cuda-schedule{{tf32={int(target.tf32)}}}", "host-place-copies")
    kernels = describe_kernels(module.operation)
    on_cpu = tuple(dict.fromkeys(_left_to_cpu(module.operation)))
    if not target.architectures:
        run_pipeline(module, "cuda-emulate")
        return Kernels(Gpu(kernels, (), on_cpu), b"")
    run_pipeline(module, f"cuda-to-ptx-pipeline{{chip={target.architectures[0]}}}")
    gpu = Gpu(kernels, (*target.architectures, PTX), on_cpu)
    return Kernels(gpu, toolchain.take_ptx(module.operation))


def _left_to_cpu(module: ir.Operation) -> list[OnCpu]:
    """The ops that kernel selection kept there, and the kernels that found no schedule."""
    main, symbols = functions.main_function(module), ir.SymbolTable(module)
    entries = ([item.value for item in each] for each in main.attributes.get(backends.ON_CPU, ()))
    found = [OnCpu(op, tuple(layers), reason) for op, reason, *layers in entries]
    for call in functions.nested_operations(main):
        name = call.attributes["callee"].value if call.name == "func.call" else None
        if name and (reason := symbols[name].attributes.get(backends.REASON)) is not None:
            op = f"cinn.{name.rpartition('_')[0]}"  # the kernel's name, less its number
            found.append(OnCpu(op, tuple(layer_names(call.location)), reason.value))
    return found
