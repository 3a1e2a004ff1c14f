"""The linker, the functions that it adds, and what a linked model asks of the system."""

import ctypes
import os
import platform
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import pir
from pir import ops
from pir.contract.targets import NEON, SSE2
from pir.driver.compiler import build_artifact
from pir.ir.tools import LLVM_TOOLS, run_tool
from pir.kernel.cpu.linking import link

from ..random_graphs import guarded

each_machine = pytest.mark.parametrize("target", [SSE2, NEON], ids=lambda target: target.machine)

# Every kind of reference: to constants and variables of each width, to another object's symbols
# through the offset table, through a pointer in the data, and to the C library.
USER = """
@scale = external global float
@bytes = internal constant [2 x i8] [i8 1, i8 2]
@short = internal global i16 30
@long = internal global i64 400
@zeros = internal global <4 x float> zeroinitializer
@function = internal global ptr @llvm_fmod
declare float @llvm_fmod(float, float)
define void @apply(ptr %in, ptr %out, i64 %count) {
  %b = load volatile i8, ptr getelementptr (i8, ptr @bytes, i64 1)
  %s = load volatile i16, ptr @short
  %l = load volatile i64, ptr @long
  %z = load volatile <4 x float>, ptr @zeros
  %bf = sitofp i8 %b to float
  %sf = sitofp i16 %s to float
  %lf = sitofp i64 %l to float
  %x = load float, ptr %in
  %scale = load float, ptr @scale
  %f = load volatile ptr, ptr @function
  %r = call float %f(float %x, float %scale)
  %v0 = insertelement <4 x float> %z, float %bf, i32 0
  %v1 = insertelement <4 x float> %v0, float %sf, i32 1
  %v2 = insertelement <4 x float> %v1, float %lf, i32 2
  %v3 = insertelement <4 x float> %v2, float %r, i32 3
  %a = fadd <4 x float> %v3, <float 0.5, float 1.5, float 2.5, float 3.5>
  %y = fadd <4 x float> %a, %z
  store <4 x float> %y, ptr %out, align 4
  ret void
}
"""
PROVIDER = """
@padding = global [5000 x i8] zeroinitializer
@scale = global float 7.0
define float @llvm_fmod(float %x, float %y) { %r = frem float %x, %y  ret float %r }
"""
LOOP = """
define void @apply(ptr %in, ptr %out, i64 %count) {{
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %from = getelementptr {0}, ptr %in, i64 %i
  %to = getelementptr {1}, ptr %out, i64 %i
  %x = load {0}, ptr %from
  %y = {2}
  store {1} %y, ptr %to
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %count
  br i1 %more, label %loop, label %end
end:
  ret void
}}
"""


def linked(machine, *sources):
    options = f"-mtriple={machine}-linux-gnu", "-relocation-model=pic", "-filetype=obj"
    objects = [run_tool([LLVM_TOOLS / "llc", *options], text.encode()).stdout for text in sources]
    return link(objects, machine)


@each_machine
def test_references_reach_their_symbols(target, tmp_path):
    if not guarded.can_run(target.machine):
        pytest.skip(f"needs a cross compiler and qemu for {target.machine}")
    (path := tmp_path / "a.so").write_bytes(linked(target.machine, USER, PROVIDER))
    driver = guarded.driver(target.machine, Path(__file__).with_name("apply.c"))
    x = np.float32([25, 0, 0, 0]).tobytes()
    y = subprocess.check_output([*driver, path, "apply", "4"], input=x)
    assert np.frombuffer(y, np.float32).tolist() == [2.5, 31.5, 402.5, 25 % 7 + 3.5]


def test_an_unknown_function_is_named():
    with pytest.raises(pir.Error, match="calls llvm_fmod, scale, which the runtime does not offer"):
        linked("x86_64", USER)


def converted(x, source, result, operation, dtype, folder):
    text = LOOP.format(source, result, f"{operation} {source} %x to {result}")
    (path := folder / "a.so").write_bytes(linked(platform.machine(), text))
    y = np.empty(len(x), dtype)
    ctypes.CDLL(path).apply(*map(ctypes.c_int64, (x.ctypes.data, y.ctypes.data, len(x))))
    return y


def assert_same(found, expected):
    """But for the bits of NaNs."""
    found, expected = found.astype(np.float32), expected.astype(np.float32)
    np.testing.assert_array_equal(found, expected)
    assert (np.signbit(found) == np.signbit(expected))[~np.isnan(expected)].all()


@pytest.mark.filterwarnings("ignore:invalid value")
def test_every_float16_widens(tmp_path):
    x = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    assert_same(converted(x, "half", "float", "fpext", np.float32, tmp_path), x)


@pytest.mark.parametrize("wide, source", [(np.float32, "float"), (np.float64, "double")])
@pytest.mark.parametrize("narrow, result", [(np.float16, "half"), (ml_dtypes.bfloat16, "bfloat")])
def test_narrowing_rounds_once_to_the_nearest_even(wide, source, narrow, result, tmp_path):
    """At the middle between each two neighbours, and just beside it."""
    infinity = int(np.array(np.inf, narrow).view(np.uint16))
    bits = np.arange(infinity, dtype=np.uint16)
    below, above = bits.view(narrow), (bits + 1).view(narrow)
    step = np.diff(low := below.astype(np.float64))
    middle = (low + np.append(step, step[-1]) / 2).astype(wide)
    edges = np.array([np.finfo(wide).max, np.inf, np.nan], wide)
    x = np.concatenate([np.nextafter(middle, 0), middle, np.nextafter(middle, np.inf), edges])
    ties = np.where(bits % 2, above, below)
    expected = np.concatenate([below, ties, above, np.array([np.inf, np.inf, np.nan], narrow)])
    found = converted(np.append(x, -x), source, result, "fptrunc", narrow, tmp_path)
    assert_same(found, np.append(expected, -expected))


@each_machine
def test_a_model_imports_no_symbol(target):
    def compute(x, y):
        return x % y, ops.erf(x), ops.cast(x, "float16"), ops.round(x)

    program = pir.trace(compute, x=pir.Input([None], "float64"), y=pir.Input([None], "float64"))
    artifact = build_artifact(program, f"cpu:{target.cpu}")
    command = LLVM_TOOLS / "llvm-readelf", "--dynamic", "--dyn-syms", "--version-info", "-"
    done = run_tool(command, artifact.library)
    listing = done.stdout.decode()
    assert "pir_main" in listing and not done.stderr
    assert "NEEDED" not in listing and "GLIBC" not in listing and listing.count(" UND") == 1
    if guarded.can_run(target.machine):
        x, y = np.array([7.5, -2.5]), np.array([2.0, 2.0])
        expected = [1.5, 1.5], [1, -0.999593047982555], x, [8, -2]
        np.testing.assert_allclose(guarded.run(artifact, [x, y], 1, at_end=True), expected)


def test_compiling_needs_no_program_of_the_system():
    program = "pir.trace(lambda x: x % 4, x=pir.Input([], 'float64'))"
    script = f"import pir; print(*pir.compile({program})(7.0))"
    environment = os.environ | {"PATH": str(Path(sys.executable).parent), "PIR_CACHE_MB": "0"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == b"3.0\n"
