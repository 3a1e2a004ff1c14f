"""Models written in C against `abi.h`, which test the runtime apart from the compiler."""

import functools
import platform
import subprocess
from pathlib import Path

import pytest

import pir.runtime
from pir.runtime import host
from pir.runtime.artifact import Artifact, Input, Launch, Output

NATIVE = Path(__file__).parents[2] / "pir" / "runtime" / "native"


def vector(name, dtype="int64"):
    return Input(name, dtype, (f"{name}_size",))


# Each is a function of `models.c`.
SIGNATURES = {
    "add": ([Input(name, "float32", ("n", 3)) for name in "xy"], [Output("sum", "float32", 2)]),
    "echo": ([Input("x", "float32", ())], [Output("x", "float32", 0)]),
    "key": ([], [Output("key", "int64", 0)]),
    "aliases": ([vector("x")], [Output(name, "int64", 1) for name in "abcde"]),
    "cover": ([vector("plan")], [Output("visits", "int64", 1), Output("threads", "int64", 1)]),
    "script": ([Input("steps", "int64", ("n", 2))], [Output("addresses", "int64", 1)]),
    "fill": ([vector("shape"), vector("is_output")], [Output("y", "uint8", 1)]),
    "repeat": ([vector("times")], []),
    "linger": ([vector("plan")], []),
    "demand": ([vector("x")], [Output("y", "int64", 1)]),
    "weight_addresses": ([Input("count", "int64", ())], [Output("addresses", "int64", 1)]),
    "read_all": ([vector(f"i{n}", f"int{n}") for n in (8, 16, 32, 64)], [Output("y", "int64", 1)]),
}


@pytest.fixture(scope="session")
def artifact(tmp_path_factory):
    """`artifact(name, **fields)` is the model `name`, with `fields` in place of its own."""
    folder = tmp_path_factory.mktemp("models")
    source = Path(__file__).with_name("models.c")

    @functools.cache
    def library(name):
        command = [
            "cc",
            "-shared",
            "-fPIC",
            f"-I{NATIVE}",
            f"-D{name}=pir_main",
            source,
            "-o",
            name,
        ]
        subprocess.run(command, cwd=folder, check=True)
        return (folder / name).read_bytes()

    def make(name, **fields):
        inputs, outputs = SIGNATURES[name]
        defaults = {
            "library": library(name),
            "inputs": tuple(inputs),
            "outputs": tuple(outputs),
            "weights": (),
            "checks": ("{x} {0!r} %s: element {0} is {1}",),
            "launches": (Launch("first", ("a", "b")), Launch("second", ())),
            "machine": platform.machine(),
            "cpu_features": (),
            "metadata": {},
        }
        return Artifact(**defaults | fields)

    return make


@pytest.fixture(scope="session")
def model(artifact):
    """`model(name, **options)` gets all the threads that it asks for, however few the cores."""

    def make(name, threads=2, **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(host, "usable_cores", lambda: threads)
            return pir.runtime.Model(artifact(name), threads, **options)

    return make


@pytest.fixture
def resident_mb():
    def measure():
        status = Path("/proc/self/status").read_text()
        return int(status.split("RssAnon:")[1].split()[0]) / 1024

    return measure
