"""Running LLVM's tools, and other programs that compiling needs."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import llvm

from pir.errors import Error

LLVM_TOOLS = Path(llvm.__path__[0]) / "bin"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder. A `TemporaryDirectory` would be removed when a forked child exits."""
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
    """Runs a program, and captures its output.

    It uses no pipe, since a child that another thread forks meanwhile would hold that open. The
    streams are files in memory. With a whole path and `close_fds=False`, Python starts the tool by
    `posix_spawn`, which needs no pipe either.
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
