"""Compiles for real GPUs, and runs the PTX that the artifact holds."""

import dataclasses
import re
import subprocess
import tempfile
from pathlib import Path

import pir
from pir.driver.compiler import build_artifact
from pir.kernel.cuda.toolchain import ARCHITECTURES
from pir.runtime import Model

from ..random_graphs.checking import messages_of
from .translation import to_c

EMULATOR_H = next(Path(pir.__file__).parent.glob("runtime/native/**/emulator.h"))
# Unoptimised code is quick to make, and stays between the calls that set the rounding mode.
FLAGS = "-O0", "-frounding-math", "-ffp-contract=off", "-fwrapv", "-shared", "-fPIC", "-w"


def assembled(program, architectures=ARCHITECTURES, suffix="", **options):
    """The artifact, once `ptxas` has taken each kernel for each architecture without a spill."""
    target = f"cuda:{','.join(architectures)}{suffix}"
    with messages_of("pir.ptxas") as reports:
        artifact = build_artifact(program, target, reuse=False, **options)
    entry = r"entry function '(\w+)' for '(\w+)'.*?(\d+) bytes spill stores"
    found = re.findall(entry, "".join(reports), re.S)
    assert len(found) == len(artifact.gpu.kernels) * len(architectures)
    spills = [f"{name} spills {size} bytes on {chip}" for name, chip, size in found if int(size)]
    assert not spills, spills
    return artifact


def ptx_of(artifact):
    return artifact.weights[-1].tobytes().decode()


def emulated(artifact):
    """A model whose kernels are the artifact's PTX, translated to C.

    The emulator looks for kernels in the model's library. So they become one, which depends on
    the library that holds the host function.
    """
    with tempfile.TemporaryDirectory() as folder:
        host, source, kernels = (Path(folder, name) for name in ("host.so", "ptx.c", "ptx.so"))
        host.write_bytes(artifact.library)
        source.write_text(to_c(ptx_of(artifact)))
        includes = (f"-I{path.parent}" for path in (EMULATOR_H, Path(__file__)))
        libraries = "-Wl,--no-as-needed,--allow-shlib-undefined", host, "-lm"
        subprocess.run(["cc", *FLAGS, *includes, source, *libraries, "-o", kernels], check=True)
        changes = {
            "library": kernels.read_bytes(),
            "weights": artifact.weights[: -len(artifact.gpu.images)],
            "gpu": dataclasses.replace(artifact.gpu, images=()),
        }
        return Model(dataclasses.replace(artifact, **changes))
