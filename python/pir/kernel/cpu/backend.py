"""The targets whose names start with `cpu`."""

from dataclasses import dataclass

from mlir import ir

from pir.contract.backends import CPU, Backend, DeviceCode
from pir.contract.targets import extended_target


@dataclass(frozen=True)
class CpuBackend(Backend):
    name = CPU
    can_shard = True

    @classmethod
    def named(cls, target: str) -> "CpuBackend":
        _, colon, cpu = target.partition(":")
        return cls(extended_target(cpu if colon else "native"))

    def take_kernels(self, module: ir.Module) -> DeviceCode:
        """Every backend has kernels for the CPU, so the driver compiles those."""
        return DeviceCode()
