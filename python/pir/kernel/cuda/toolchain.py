"""From a `gpu.module` to PTX by upstream's passes, and on to machine code by NVIDIA's `ptxas`."""

import importlib
import logging
from pathlib import Path

from mlir import ir

from pir.errors import Error
from pir.ir import functions
from pir.ir.passes import pipeline
from pir.ir.tools import run_tool, scratch_folder

# Each with a version of PTX that knows it. Older versions suit older drivers.
ARCHITECTURES = {"sm_80": 78, "sm_86": 78, "sm_89": 78, "sm_90": 78, "sm_100": 86, "sm_120": 87}

_log = logging.getLogger("pir.ptxas")


@pipeline
def cuda_to_ptx_pipeline(*, chip: str = "sm_80") -> list[str]:
    """From the `gpu.module` that `cuda-schedule` makes to a `gpu.binary` that holds PTX."""
    if chip not in ARCHITECTURES:
        raise Error(f"unknown chip '{chip}'; there are {', '.join(ARCHITECTURES)}")
    to_nvvm = (
        *("arith-expand", "convert-scf-to-cf", "convert-gpu-to-nvvm{index-bitwidth=32}"),
        "convert-math-to-llvm",  # for trunc, which the pass before leaves behind
        "reconcile-unrealized-casts",
    )
    return [
        f"gpu.module({','.join(to_nvvm)})",
        f"nvvm-attach-target{{chip={chip} features=+ptx{ARCHITECTURES[chip]} O=2}}",
        # This links libdevice. Without a toolkit, it would look for one in the environment.
        f'gpu-module-to-binary{{format=isa toolkit="{_toolkit()}"}}',
    ]


def take_ptx(module: ir.Operation) -> bytes:
    """Removes the `gpu.binary`."""
    from mlir.dialects import gpu  # slow to import

    (binary,) = (
        op for op in functions.body(module).operations if op.operation.name == "gpu.binary"
    )
    ptx = gpu.ObjectAttr(binary.attributes["objects"][0]).object
    binary.erase()
    return ptx.rstrip(b"\0")


def assemble(ptx: bytes, architecture: str) -> bytes:
    """A cubin. What `ptxas` says of each kernel's registers goes to the log."""
    with scratch_folder() as folder:
        source, cubin = Path(folder, "kernels.ptx"), Path(folder, "kernels.cubin")
        source.write_bytes(ptx)
        flags = f"--gpu-name={architecture}", "--verbose"
        report = run_tool([_toolkit() / "bin/ptxas", *flags, source, "-o", cubin]).stderr
        _log.debug("%s", report.decode())
        return cubin.read_bytes()


def _toolkit() -> Path:
    """The folder of NVIDIA's wheel."""
    try:
        return Path(importlib.import_module("nvidia.cuda_nvcc").__path__[0])
    except ImportError:
        raise Error("compiling for a GPU needs NVIDIA's ptxas: install the extra [cuda]") from None
