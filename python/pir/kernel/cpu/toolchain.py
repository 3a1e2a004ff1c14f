"""The system's linker, and LLVM's disassembler."""

import os
import platform
import re
import shlex
from collections.abc import Sequence

from pir.ir.tools import LLVM_TOOLS, run_tool, scratch_folder


def link(object_files: Sequence[bytes], machine: str) -> bytes:
    """Makes a shared library."""
    with scratch_folder() as folder:
        paths = [folder / f"{number}.o" for number in range(len(object_files))]
        for path, object_file in zip(paths, object_files, strict=True):
            path.write_bytes(object_file)
        library = folder / "model.so"
        run_tool([*_linker(machine), "-shared", "-Wl,-z,defs", *paths, "-lm", "-o", library])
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
