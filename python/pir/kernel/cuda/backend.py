"""The targets whose names start with `cuda`."""

import platform
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
from mlir import ir

from pir.contract import backends
from pir.contract.backends import GPU, Backend, DeviceCode
from pir.contract.targets import TARGETS, target_named
from pir.errors import Error, check
from pir.ir import functions
from pir.ir.locations import layer_names
from pir.ir.passes import run_pipeline
from pir.kernel.cuda import toolchain
from pir.kernel.cuda.gpu_module import describe_kernels
from pir.kernel.cuda.toolchain import ARCHITECTURES
from pir.runtime.artifact import PTX, Gpu, OnCpu

_USUAL = "sm_80,sm_90"


@dataclass(frozen=True)
class CudaBackend(Backend):
    name = GPU
    can_shard = False
    architectures: tuple[str, ...]  # none under emulation
    tf32: bool  # whether products of float32 may round their operands to 10 bits

    @classmethod
    def named(cls, target: str) -> "CudaBackend":
        stem = target.removesuffix("+tf32")
        if stem == "cuda:emulate":
            return cls(target_named("native"), (), stem != target)
        listed = _USUAL if stem == "cuda" else stem.removeprefix("cuda:")
        names = {name.strip() for name in listed.split(",")}
        if not names <= ARCHITECTURES.keys():
            known = ", ".join(f"cuda:{name}" for name in ("emulate", *ARCHITECTURES))
            raise Error(
                f"unknown target '{target}'; for GPUs there are cuda, {known} "
                f"and lists such as cuda:{_USUAL}, each also with +tf32"
            )
        # The GPU is often in another machine, whose CPU has little to do.
        cpu = [each for each in TARGETS if each.machine == platform.machine()][-1]
        return cls(cpu, tuple(name for name in ARCHITECTURES if name in names), stem != target)

    def take_kernels(self, module: ir.Module) -> DeviceCode:
        if backends.USES_GPU not in module.operation.attributes:
            run_pipeline(module, f"cuda-schedule{{tf32={int(self.tf32)}}}")
        _check_lowered_for(module.operation, is_emulator=not self.architectures)
        run_pipeline(module, "host-place-copies")
        kernels = describe_kernels(module.operation)
        on_cpu = tuple(dict.fromkeys(_left_to_cpu(module.operation)))
        if not self.architectures:
            run_pipeline(module, "cuda-emulate")
            return DeviceCode(Gpu(kernels, (), on_cpu))
        run_pipeline(module, "cuda-to-ptx-pipeline")  # one PTX serves all, so tests cover all
        gpu = Gpu(kernels, (*self.architectures, PTX), on_cpu)
        return DeviceCode(gpu, partial(_images, toolchain.take_ptx(module.operation), gpu))


def _check_lowered_for(module: ir.Operation, is_emulator: bool) -> None:
    """A module that was saved part of the way to one kind of target cannot turn to the other."""
    outer = [view.operation for view in functions.body(module).operations]
    inner = [view for op in outer if op.name == "gpu.module" for view in functions.body(op)]
    names = {op.name for op in outer}
    if is_emulator:
        is_native = "gpu.binary" in names or any(op.operation.name == "llvm.func" for op in inner)
        check(not is_native, "the kernels have been lowered for a real GPU, not for the emulator")
    else:
        is_emulated = names.isdisjoint(["gpu.module", "gpu.binary"])
        check(not is_emulated, "the kernels have been lowered for the target cuda:emulate")


def _images(ptx: bytes, gpu: Gpu) -> list[np.ndarray]:
    def image(name: str) -> np.ndarray:
        return np.frombuffer(ptx if name == PTX else toolchain.assemble(ptx, name), np.uint8)

    with ThreadPoolExecutor() as pool:
        return list(pool.map(image, gpu.images))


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
