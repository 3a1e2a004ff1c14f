"""The vector functions against float64. With `-s`, this prints the errors in docs/accuracy.md."""

import math
import platform
import subprocess
from pathlib import Path

import numpy as np
import pytest
from mlir import ir

import pir.driver.pipelines  # noqa: F401
from pir.contract.targets import TARGETS
from pir.ir.context import session
from pir.ir.passes import run_pipeline
from pir.kernel.cpu import linking, machine_code
from pir.runtime.host import cpu_features

from ..random_graphs import guarded

# The reference, and the most error allowed, in units in the last place.
FUNCTIONS = {
    "exp": (np.exp, 3),
    "expm1": (np.expm1, 4),
    "log": (np.log, 2),
    "log1p": (np.log1p, 2),
    "tanh": (np.tanh, 7),
    "erf": (np.vectorize(math.erf), 7),
    "sin": (np.sin, 3),
    "cos": (np.cos, 3),
}
LANES = 16
SMALLEST = np.finfo(np.float32).smallest_normal
LARGEST = np.finfo(np.float32).max

KERNEL = """
llvm.func @apply_{name}(%in: !llvm.ptr, %out: !llvm.ptr, %count: i64) {{
  %first = arith.constant 0 : i64
  %step = arith.constant {lanes} : i64
  scf.for %i = %first to %count step %step : i64 {{
    %from = llvm.getelementptr %in[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f32
    %to = llvm.getelementptr %out[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f32
    %x = llvm.load %from {{alignment = 4}} : !llvm.ptr -> vector<{lanes}xf32>
    %y = math.{name} %x : vector<{lanes}xf32>
    llvm.store %y, %to {{alignment = 4}} : vector<{lanes}xf32>, !llvm.ptr
  }}
  llvm.return
}}
"""


def library(lanes, target):
    with session():
        module = ir.Module.parse("".join(KERNEL.format(name=n, lanes=lanes) for n in FUNCTIONS))
        lowering = "convert-scf-to-cf", "convert-vector-to-llvm", "convert-to-llvm"
        run_pipeline(module, "cpu-approximate-math", *lowering, verify=True)
        code = machine_code.emit_object(module.operation, target)
    return linking.link([code], target.machine)


@pytest.fixture(scope="module", params=TARGETS, ids=lambda target: target.cpu)
def apply(request, tmp_path_factory):
    target = request.param
    if not guarded.can_run(target.machine):
        pytest.skip(f"needs a cross compiler and qemu for {target.machine}")
    if target.machine == platform.machine() and not set(target.features) <= set(cpu_features()):
        pytest.skip(f"needs a {target.cpu} CPU")
    path = tmp_path_factory.mktemp("math") / "math.so"
    path.write_bytes(library(LANES, target))
    driver = guarded.driver(target.machine, Path(__file__).with_name("apply.c"))

    def run(name, values):
        x = np.zeros(len(values) + -len(values) % LANES, np.float32)
        x[: len(values)] = values
        command = [*driver, path, f"apply_{name}", str(len(x))]
        y = subprocess.check_output(command, input=x.tobytes())
        return np.frombuffer(y, np.float32, len(values))

    return run


@pytest.fixture(scope="module")
def samples():
    """Normal numbers of every magnitude, and many where the functions bend or cross zero."""
    random = np.random.default_rng(0)
    bits = random.integers(SMALLEST.view(np.int32), LARGEST.view(np.int32), 200_000, np.int32)
    ranges = [random.uniform(0, end, 100_000) for end in (1, 2, 4, 10, 90, 20_000)]
    x = np.concatenate([bits.view(np.float32), *ranges, np.arange(1, 20_000) * (np.pi / 2)])
    return np.concatenate([x, -x]).astype(np.float32)


def reference(name, x):
    with np.errstate(all="ignore"):
        exact = FUNCTIONS[name][0](np.asarray(x, np.float32).astype(np.float64))
        return exact, exact.astype(np.float32)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_error(apply, samples, name):
    y, (exact, rounded) = apply(name, samples), reference(name, samples)
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(y[~finite], rounded[~finite])
    flushed = (y == 0) & (np.abs(exact) < 1.5 * SMALLEST)
    y, exact, rounded = (each[finite & ~flushed] for each in (y, exact, rounded))
    worst = np.max(np.abs(y - exact) / np.spacing(np.abs(rounded)))
    print(f"{name}: {worst:.1f} ulp")
    assert worst <= FUNCTIONS[name][1]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_special_values_are_exact(apply, name):
    x = [0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan]
    x += [1.0, -1.0] if name == "log" else [-1.0, -2.0] if name == "log1p" else []
    y, (_, expected) = apply(name, x), reference(name, x)
    np.testing.assert_array_equal(y, expected)
    np.testing.assert_array_equal(np.signbit(y[y == 0]), np.signbit(expected[y == 0]))


@pytest.mark.parametrize(
    ("name", "start", "limit"),
    [
        ("exp", 88.72284, np.inf),
        ("exp", -87.4, 0),
        ("expm1", 88.72284, np.inf),
        ("expm1", -17.4, -1),
        ("tanh", 8.76, 1),
        ("tanh", -8.76, -1),
        ("erf", 3.91, 1),
        ("erf", -3.91, -1),
    ],
)
def test_saturates_exactly(apply, name, start, limit):
    x = np.geomspace(start, math.copysign(LARGEST, start), 50_000)
    assert np.all(apply(name, x) == limit)


@pytest.mark.parametrize("name", ["tanh", "erf", "sin", "cos"])
def test_stays_within_one(apply, samples, name):
    assert np.abs(apply(name, samples)).max() == 1


@pytest.mark.parametrize("name", ["sin", "cos"])
def test_a_large_angle_leaves_other_lanes_alone(apply, name):
    x = np.random.default_rng(0).uniform(-10, 10, 1000)
    mixed = np.where(np.arange(1000) % 2, x, 1e30)
    np.testing.assert_array_equal(apply(name, mixed)[1::2], apply(name, x)[1::2])


@pytest.mark.parametrize("lanes", [1, 2, 64])
def test_any_length_compiles(lanes):
    target = next(each for each in TARGETS if each.machine == platform.machine())
    assert b"expf" not in library(lanes, target)
