"""The targets whose names start with `cpu`."""

from dataclasses import dataclass

from mlir import ir

from pir.contract.backends import CPU, Backend, DeviceCode


@dataclass(frozen=True)
class CpuBackend(Backend):
    name = CPU
    can_shard = True

    def take_kernels(self, module: ir.Module) -> DeviceCode:
        """Every backend has kernels for the CPU, so the driver compiles those."""
        return DeviceCode()
