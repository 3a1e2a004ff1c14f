"""LLVM's tools and the system's linker."""

import os
import platform
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import llvm

from pir.errors import Error
from pir.runtime.host import usable_cores

_TOOLS = Path(llvm.__path__[0]) / "bin"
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
        return run_tool([_TOOLS / "opt", *flags, f"-passes={passes}"], module).stdout

    def compile_part(part: Path, passes: str = _PASSES) -> str:
        optimized, object_file = opt(passes, part.read_bytes()), f"{part}.o"
        run_tool([_TOOLS / "llc", *flags, *_TO_OBJECT, "-o", object_file], optimized)
        return object_file

    with scratch_folder() as folder:
        count = min(2 * usable_cores(), 1 + len(llvm_ir) // _BYTES_PER_PART)
        if count == 1:
            (folder / "whole").write_bytes(llvm_ir.encode())
            objects = [compile_part(folder / "whole", f"{_INLINE},{_PASSES}")]
        else:
            whole, prefix = opt(_INLINE, llvm_ir.encode()), folder / "part"
            run_tool([_TOOLS / "llvm-split", f"-j={count}", "--round-robin", "-o", prefix], whole)
            with ThreadPoolExecutor(usable_cores()) as pool:
                objects = list(pool.map(compile_part, sorted(folder.glob("part*"))))
        library = folder / "model.so"
        run_tool([*_linker(machine), "-shared", "-Wl,-z,defs", *objects, "-lm", "-o", library])
        return library.read_bytes()


def disassemble(library: bytes) -> dict[str, str]:
    """The assembly of each function, by name."""
    style = "--no-leading-addr", "--no-show-raw-insn", "--x86-asm-syntax=intel"
    command = _TOOLS / "llvm-objdump", "--disassemble", "--symbolize-operands", *style, "-"
    listing = re.sub(r"(?m)^\s+\t", "  ", run_tool(command, library).stdout.decode())
    _, *parts = re.split(r"(?m)^<(?!L\d+>)(.+)>:\n", listing)  # <L0> and so on are labels
    return {name: text.expandtabs(16) for name, text in zip(parts[::2], parts[1::2], strict=True)}


def probe(machine: str, cpu: str) -> str | None:
    """Assembly that shows the CPU's widest integer vectors, or None if LLVM does not know it."""
    if not re.fullmatch(r"[\w.+-]+", cpu, re.ASCII):
        return None
    source = b"define <64 x i8> @f(<64 x i8> %x) { %y = add <64 x i8> %x, %x\n ret <64 x i8> %y }"
    done = run_tool([_TOOLS / "llc", f"-mtriple={machine}", f"-mcpu={cpu}"], source, check=False)
    return None if done.returncode or done.stderr else done.stdout.decode()


def _linker(machine: str) -> list[str]:
    if machine == platform.machine():
        return shlex.split(os.environ.get("CC") or "cc")
    return [f"{machine}-linux-gnu-gcc"]


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Not a `TemporaryDirectory`, which a child forked meanwhile would remove as it exits."""
    try:
        folder = tempfile.mkdtemp(prefix="pir-")
        try:
            yield Path(folder)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
    except OSError as error:
        raise Error(
            f"compiling needs room in a temporary folder, which TMPDIR may name: {error.strerror}"
        ) from None


def run_tool(
    command: Sequence[str | Path], input: bytes = b"", check: bool = True
) -> subprocess.CompletedProcess[bytes]:
    """Uses no pipe, since a child that another thread forks meanwhile would hold it open.

    The streams are files in memory. With a whole path and `close_fds=False`, Python starts the
    tool by `posix_spawn`, which needs no pipe either.
    """
    tool, program = Path(command[0]).name, shutil.which(command[0]) or command[0]
    try:
        with _memory_file() as stdin, _memory_file() as stdout, _memory_file() as stderr:
            stdin.write(input)
            stdin.seek(0)
            done = subprocess.run(
                [program, *command[1:]], stdin=stdin, stdout=stdout, stderr=stderr, close_fds=False
            )
            stdout.seek(0)
            stderr.seek(0)
            done.stdout, done.stderr = stdout.read(), stderr.read()
    except OSError as error:
        raise Error(f"compiling needs '{tool}', which cannot be run: {error.strerror}") from None
    if check and done.returncode:
        raise Error(f"{tool} failed: {done.stderr.decode(errors='replace')[:2000]}")
    return done


def _memory_file() -> BinaryIO:
    return open(os.memfd_create("pir-tool"), "w+b")
