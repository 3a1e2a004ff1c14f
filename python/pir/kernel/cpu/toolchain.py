"""LLVM's disassembler."""

import re

from pir.ir.tools import LLVM_TOOLS, run_tool


def disassemble(library: bytes) -> dict[str, str]:
    """The assembly of each function, by name."""
    style = "--no-leading-addr", "--no-show-raw-insn", "--x86-asm-syntax=intel"
    command = LLVM_TOOLS / "llvm-objdump", "--disassemble", "--symbolize-operands", *style, "-"
    listing = re.sub(r"(?m)^\s+\t", "  ", run_tool(command, library).stdout.decode())
    _, *parts = re.split(r"(?m)^<(?!L\d+>)(.+)>:\n", listing)  # <L0> and so on are labels
    return {name: text.expandtabs(16) for name, text in zip(parts[::2], parts[1::2], strict=True)}
