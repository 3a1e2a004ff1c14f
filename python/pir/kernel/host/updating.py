"""The end of a call: writes results into the inputs that they update."""

from collections.abc import Sequence
from dataclasses import dataclass

from mlir import ir

from pir.kernel.core import abi, llvm_ops
from pir.kernel.host.values import HostBuffer


@dataclass(frozen=True)
class Update:
    name: str  # of the input
    old: HostBuffer
    new: HostBuffer

    def require_same_sizes(self, services: abi.Services) -> None:
        for axis, (own, size) in enumerate(zip(self.old.shape, self.new.shape, strict=True)):
            text = f"axis {axis} of '{self.name}' has the size {{0}}, but its update has {{1}}"
            services.require(own.equals(size), ir.StringAttr.get(text), own, size)


def write_back(services: abi.Services, updates: Sequence[Update]) -> None:
    """A result that kernels have written in place is there already, and costs nothing.

    One input's result may lie in another input, as when two swap. All such are set aside first.
    """
    sources = [
        services.invoke(
            "set_aside", x.old.pointer, x.new.pointer, x.new.bytes, returns=llvm_ops.pointer_type()
        )
        for x in updates
    ]
    for update, source in zip(updates, sources, strict=True):
        services.invoke("copy", update.old.pointer, 0, source, update.new.bytes)
