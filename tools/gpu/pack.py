"""Packs compiled cases, the runtime and `run_pack.py` for a machine that has a GPU but no MLIR.

    python tools/gpu/pack.py -o pack.tar.gz CASE...

A case is a folder with a Paddle model and files run*.npz, whose arrays are called "in:<name>" and
"out:<position>". One that is too large gets repeating weights, which compress, and its expected
outputs then come from pir's CPU target.
"""

import argparse
import io
import sys
import tarfile
import tempfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from workloads import WORKLOADS, Workload

import pir
from pir.driver.compiler import build_artifact
from pir.runtime import pirx
from pir.runtime.files import atomic_write

LIMIT = 60_000_000
_MOST_WEIGHT_BYTES, _MOST_RUN_BYTES = 20_000_000, 1_000_000  # of a case, and of its later runs
_PERIOD = 2039  # elements; a prime, and short enough for gzip's window

Files = dict[str, bytes]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", nargs="*", type=Path)
    parser.add_argument("-o", "--output", required=True, metavar="PACK.tar.gz")
    parser.add_argument("--target", default="cuda")
    parser.add_argument("--workloads", nargs="*", choices=WORKLOADS, default=list(WORKLOADS))
    options = parser.parse_args()
    files, left_out = _runtime(), []
    for name in options.workloads:
        files[f"workloads/{name}.pirx"] = _compiled(_export(WORKLOADS[name]), options.target)
    size = _packed_size(files)
    for folder in options.cases:
        case = _case(folder, options.target)
        if size + (more := _packed_size(case)) > LIMIT:
            left_out.append(str(folder))
        else:
            files, size = files | case, size + more
    with atomic_write(options.output) as file, tarfile.open(fileobj=file, mode="w:gz") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(f"pack/{name}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    print(f"{options.output}: {Path(options.output).stat().st_size / 1e6:.1f} MB")
    if left_out:
        sys.exit(f"no room under {LIMIT / 1e6:.0f} MB for: {' '.join(left_out)}")


def _runtime() -> Files:
    """Of the package's modules, which are small, `pir.runtime` imports only those that it needs."""
    files = {
        f"pir/{path.relative_to(folder)}": path.read_bytes()
        for folder in pir.__path__
        for pattern in ("*.py", "*.h", "libpir.so.*")
        for path in Path(folder).rglob(pattern)
    }
    scripts = "run_pack.py", "workloads.py"
    return files | {name: Path(__file__).with_name(name).read_bytes() for name in scripts}


def _export(workload: Workload) -> pir.Program:
    import paddle

    specs = [paddle.static.InputSpec([*shape], workload.dtype) for shape in workload.shapes]

    def call(inputs: list[Any]) -> Any:
        return workload.function(paddle, *inputs)

    traced = paddle.jit.to_static(call, input_spec=[specs], full_graph=True)
    with tempfile.TemporaryDirectory() as folder:
        paddle.jit.save(traced, f"{folder}/inference")
        return pir.load(folder)


def _case(folder: Path, target: str) -> Files:
    program, name = pir.load(folder), "/".join(folder.resolve().parts[-2:])
    paths = sorted(folder.glob("run*.npz"), key=lambda path: path.stat().st_size)
    if not paths:
        raise pir.Error(f"{folder} has no run*.npz")
    paths[1:] = [path for path in paths[1:] if path.stat().st_size <= _MOST_RUN_BYTES]
    runs = {path.name: dict(np.load(path)) for path in paths}
    if sum(weight.nbytes for weight in program.weights.values()) > _MOST_WEIGHT_BYTES:
        for key, weight in program.weights.items():
            program.weights[key] = np.resize(weight.reshape(-1)[:_PERIOD], weight.shape)
        on_cpu = pir.compile(program)
        for run in runs.values():
            outputs = on_cpu(**{spec.name: run[f"in:{spec.name}"] for spec in on_cpu.inputs})
            run.update((f"out:{position}", array) for position, array in enumerate(outputs))
    files = {f"cases/{name}/model.pirx": _compiled(program, target)}
    for key, run in runs.items():
        np.savez(buffer := io.BytesIO(), **run)
        files[f"cases/{name}/{key}"] = buffer.getvalue()
    return files


def _compiled(program: pir.Program, target: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        pirx.write(path := Path(folder, "model.pirx"), build_artifact(program, target))
        return path.read_bytes()


def _packed_size(files: Files) -> int:
    return sum(len(zlib.compress(data)) + tarfile.BLOCKSIZE for data in files.values())


if __name__ == "__main__":
    try:
        main()
    except pir.Error as error:
        sys.exit(f"error: {error}")
