"""Runs a compiled model under `guarded.c`, where touching memory outside a tensor is fatal."""

import io
import platform
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

import pir.runtime

_FOLDER = tempfile.TemporaryDirectory(prefix="pir-guarded-")
_SOURCE = Path(__file__).with_name("guarded.c")


def _tools(machine):
    """The C compiler, and what goes before a program to run it."""
    if machine == platform.machine():
        return "cc", []
    return f"{machine}-linux-gnu-gcc", [f"qemu-{machine}", "-L", f"/usr/{machine}-linux-gnu"]


def can_run(machine):
    compiler, emulator = _tools(machine)
    return all(map(shutil.which, [compiler, *emulator[:1]]))


@cache
def driver(machine, source=_SOURCE):
    """The command that runs a C program on that kind of machine."""
    (compiler, emulator), program = _tools(machine), Path(_FOLDER.name, f"{source.stem}-{machine}")
    headers = Path(pir.runtime.__file__).with_name("native")
    sources = f"-I{headers}", source, headers / "imports.c"
    subprocess.run([compiler, "-O1", *sources, "-o", program, "-ldl", "-lm"], check=True)
    return [*emulator, program]


def run(artifact, inputs, threads, at_end):
    """The guard is right after each tensor if `at_end`, and otherwise right before it."""
    message = [np.int64([len(inputs), len(artifact.weights)])]
    for x in (*inputs, *artifact.weights):
        message += [np.int64([x.itemsize, x.ndim, *x.shape]), x]
    with tempfile.NamedTemporaryFile(dir=_FOLDER.name) as library:
        Path(library.name).write_bytes(artifact.library)
        done = subprocess.run(
            [*driver(artifact.machine), library.name, str(threads), str(int(at_end))],
            input=b"".join(part.tobytes() for part in message),
            capture_output=True,
        )
    assert not done.returncode, f"the guarded run ended with {done.returncode} {done.stderr}"
    reply, outputs = io.BytesIO(done.stdout), [None] * len(artifact.outputs)

    def take(count, dtype=np.int64):
        return np.frombuffer(reply.read(count * np.dtype(dtype).itemsize), dtype)

    for _ in artifact.outputs:
        index, _, rank = take(3)
        shape = take(rank)
        outputs[index] = take(shape.prod(), artifact.outputs[index].dtype).reshape(shape)
    return outputs
