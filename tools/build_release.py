"""Builds what a release ships into `dist/`, and checks each with auditwheel or by running it.

    .venv/bin/pip install auditwheel patchelf ziglang
    .venv/bin/python tools/build_release.py runtime musl compiler

runtime   pir-runtime for x86-64 and AArch64, as wheels for glibc 2.28 and later
musl      the C library for musl on both machines, as archives
compiler  pir-compiler for this machine. It links with MLIR's wheels, so it takes GCC, and the
          wheel needs a glibc as new as that compiler's. CC and CXX may name another.
"""

import argparse
import os
import platform
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from collections.abc import Mapping
from importlib import resources
from pathlib import Path

ROOT = Path(__file__).parents[1]
DIST = ROOT / "dist"
NATIVE = ROOT / "python/pir/runtime/native"
MACHINES = "x86_64", "aarch64"
GLIBC = "2.28"  # as MLIR's wheels and NumPy's need
MOST_RUNTIME_BYTES = 1_000_000
IN_MLIRS_WHEELS = "libMLIRPythonCAPI.so", "libLLVM.so"


def run(*command: str | Path, environment: Mapping[str, str] = {}) -> None:
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    subprocess.run(command, env={**os.environ, "PATH": path, **environment}, check=True)


def zig(target: str, folder: Path) -> dict[str, str]:
    """Zig's Clang brings the headers and libraries of any target."""
    program = str(resources.files("ziglang") / "zig")
    for name in "cc", "c++":
        command = shlex.join([program, name, "-target", target, "-s"])
        (folder / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (folder / name).chmod(0o755)
    return {"CC": str(folder / "cc"), "CXX": str(folder / "c++")}


def check_imports(library: Path) -> None:
    """Any use of Zig's support library brings all of it, with a slower `memcpy` and `exp`."""
    nm = str(resources.files("llvm") / "bin" / "llvm-nm")
    if b"memcpy" not in subprocess.check_output([nm, "--dynamic", "--undefined-only", library]):
        sys.exit(f"{library.name} has its own copies of the C library's functions")


def cross_settings(machine: str) -> list[str]:
    return [
        "-DCMAKE_SYSTEM_NAME=Linux",
        f"-DCMAKE_SYSTEM_PROCESSOR={machine}",
        "-DCMAKE_LINK_DEPENDS_USE_LINKER=OFF",  # which Zig's linker lacks
    ]


def wheel_of(source: Path, build: Path, folder: Path, environment: Mapping[str, str]) -> Path:
    pip = sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--no-build-isolation"
    run(*pip, f"--config-settings=build-dir={build}", "-w", folder, source, environment=environment)
    (wheel,) = folder.glob("*.whl")
    return wheel


def build_runtime(machine: str, folder: Path) -> None:
    environment = zig(f"{machine}-linux-gnu.{GLIBC}", folder) | {
        "CMAKE_ARGS": " ".join(cross_settings(machine)),
        "_PYTHON_HOST_PLATFORM": f"linux-{machine}",
        "SKBUILD_INSTALL_STRIP": "false",  # Zig has done it, and `strip` knows one machine
    }
    wheel = wheel_of(ROOT / "packaging/runtime", folder / "build", folder, environment)
    with zipfile.ZipFile(wheel) as archive:
        if sum(file.file_size for file in archive.filelist) > MOST_RUNTIME_BYTES:
            sys.exit(f"{wheel.name} unpacks to more than {MOST_RUNTIME_BYTES:,} bytes")
        check_imports(Path(archive.extract("pir/_built/lib/libpir.so.1", folder)))
    run("auditwheel", "repair", "-w", DIST, wheel)


def build_musl(machine: str, folder: Path) -> None:
    build, prefix = folder / "build", folder / f"libpir-{machine}-musl"
    compilers = zig(f"{machine}-linux-musl", folder)
    json = f"-DPIR_JSON_INCLUDE_DIR={resources.files('nlohmann_json') / 'include'}"
    run("cmake", "-S", NATIVE, "-B", build, *cross_settings(machine), json, environment=compilers)
    run("cmake", "--build", build)
    run("cmake", "--install", build, "--prefix", prefix)
    check_imports(prefix / "lib/libpir.so")
    if machine == platform.machine():
        check_musl(prefix, folder / "run")
    shutil.make_archive(str(DIST / prefix.name), "gztar", folder, prefix.name)


def check_musl(prefix: Path, program: Path) -> None:
    """Runs the stored models, but for those of version 1, which were linked with glibc."""
    if not shutil.which("musl-gcc"):
        print("there is no musl-gcc, so the library has not been run")
        return
    library = f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lpir"
    run("musl-gcc", Path(__file__).with_name("run_stored.c"), *library, "-o", program)
    for model in sorted(ROOT.glob(f"python/tests/stored/[!1]/*{platform.machine()}*.pirx")):
        run(program, model)


def build_compiler(_: str, folder: Path) -> None:
    """The dialects take minutes, so their build stays. Delete it to change the C++ compiler."""
    wheel = wheel_of(ROOT, ROOT / "build/release", folder, {})
    run("auditwheel", "repair", *(f"--exclude={x}" for x in IN_MLIRS_WHEELS), "-w", DIST, wheel)


PRODUCTS = {
    "runtime": (build_runtime, MACHINES),
    "musl": (build_musl, MACHINES),
    "compiler": (build_compiler, (platform.machine(),)),
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("products", nargs="+", choices=PRODUCTS)
    for product in parser.parse_args().products:
        build, machines = PRODUCTS[product]
        for machine in machines:
            with tempfile.TemporaryDirectory() as folder:
                build(machine, Path(folder))


if __name__ == "__main__":
    main()
