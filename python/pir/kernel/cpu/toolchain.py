"""LLVM's tools and the system's linker."""

import os
import platform
import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pir.ir.tools import LLVM_TOOLS, run_tool, scratch_folder
from pir.runtime.host import usable_cores

# Kernels arrive tiled and vectorised, so LLVM's own loop passes would only cost time.
_UNROLL = (
    "loop-unroll<O1;no-partial;no-runtime;no-peeling;no-profile-peeling;no-upperbound;"
    "full-unroll-max=0>"
)
_INLINE = "always-inline,globaldce"
_CLEAN_UP = "instcombine<no-verify-fixpoint>,simplifycfg"
_PASSES = f"function(sroa,early-cse,{_CLEAN_UP},loop-mssa(licm,loop-rotate),{_UNROLL},{_CLEAN_UP})"
# Tiles come in the order that needs the fewest registers. LLVM's schedulers would make them spill.
_KEEP_ORDER = ("-enable-misched=false", "-pre-RA-sched=source")
_TO_OBJECT = ("-O2", *_KEEP_ORDER, "-relocation-model=pic", "-filetype=obj")
_BYTES_PER_PART = 200_000  # of LLVM IR; less is not worth another process


def build_library(llvm_ir: str, machine: str, cpu: str) -> bytes:
    flags = [f"-mtriple={machine}-unknown-linux-gnu", f"-mcpu={cpu}"]

    def opt(passes: str, module: bytes) -> bytes:
        return run_tool([LLVM_TOOLS / "opt", *flags, f"-passes={passes}"], module).stdout

    def compile_part(part: Path, passes: str = _PASSES) -> str:
        optimized, object_file = opt(passes, part.read_bytes()), f"{part}.o"
        run_tool([LLVM_TOOLS / "llc", *flags, *_TO_OBJECT, "-o", object_file], optimized)
        return object_file

    with scratch_folder() as folder:
        count = min(2 * usable_cores(), 1 + len(llvm_ir) // _BYTES_PER_PART)
        if count == 1:
            (folder / "whole").write_bytes(llvm_ir.encode())
            objects = [compile_part(folder / "whole", f"{_INLINE},{_PASSES}")]
        else:
            whole, prefix = opt(_INLINE, llvm_ir.encode()), folder / "part"
            run_tool(
                [LLVM_TOOLS / "llvm-split", f"-j={count}", "--round-robin", "-o", prefix], whole
            )
            with ThreadPoolExecutor(usable_cores()) as pool:
                objects = list(pool.map(compile_part, sorted(folder.glob("part*"))))
        library = folder / "model.so"
        run_tool([*_linker(machine), "-shared", "-Wl,-z,defs", *objects, "-lm", "-o", library])
        return library.read_bytes()


def disassemble(library: bytes) -> dict[str, str]:
    """The assembly of each function, by name."""
    style = "--no-leading-addr", "--no-show-raw-insn", "--x86-asm-syntax=intel"
    command = LLVM_TOOLS / "llvm-objdump", "--disassemble", "--symbolize-operands", *style, "-"
    listing = re.sub(r"(?m)^\s+\t", "  ", run_tool(command, library).stdout.decode())
    _, *parts = re.split(r"(?m)^<(?!L\d+>)(.+)>:\n", listing)  # <L0> and so on are labels
    return {name: text.expandtabs(16) for name, text in zip(parts[::2], parts[1::2], strict=True)}


def _linker(machine: str) -> list[str]:
    if machine == platform.machine():
        return shlex.split(os.environ.get("CC") or "cc")
    return [f"{machine}-linux-gnu-gcc"]
