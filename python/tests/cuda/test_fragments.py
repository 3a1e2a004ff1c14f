"""The emulator's matrix instructions, against layouts that are not ours.

Upstream's `convert-vector-to-gpu` lays a product out for real tensor cores. Its code must give the
right answer here too, so a misreading of the ISA cannot hide in both the emulator and a schedule.
"""

import ctypes
import operator
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from mlir import ir

import pir.runtime
from pir.ir.context import session
from pir.ir.passes import run_pipeline

LOAD, LOAD_TRANSPOSED, MMA_F16, MMA_BF16, MMA_TF32 = range(1, 6)
SHIM = """#include "gpu/warp.cpp"
extern "C" void run(int op, uint32_t (*all)[10]) {
  uint32_t *registers[32];
  for (int lane = 0; lane < 32; ++lane) registers[lane] = all[lane];
  pir::run_collective(PirCollectiveOp(op), registers);
}"""
PRODUCT = """
!a = memref<16x{k}x{t}, #gpu.address_space<workgroup>>
!b = memref<{b}x{t}, #gpu.address_space<workgroup>>
!c = memref<16x8xf32, #gpu.address_space<workgroup>>
func.func @product(%a: !a, %b: !b, %c: !c) {{
  %0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : {t}
  %zeros = arith.constant dense<0.0> : vector<16x8xf32>
  %x = vector.transfer_read %a[%0, %0], %zero {{in_bounds = [true, true]}} : !a, vector<16x{k}x{t}>
  %y = vector.transfer_read %b[%0, %0], %zero
      {{in_bounds = [true, true], permutation_map = affine_map<(i, j) -> ({order})>}}
      : !b, vector<8x{k}x{t}>
  %r = vector.contract {{
      indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
                       affine_map<(m, n, k) -> (m, n)>],
      iterator_types = ["parallel", "parallel", "reduction"]}} %x, %y, %zeros
      : vector<16x{k}x{t}>, vector<8x{k}x{t}> into vector<16x8xf32>
  vector.transfer_write %r, %c[%0, %0] {{in_bounds = [true, true]}} : vector<16x8xf32>, !c
  return
}}
"""
AFFINE = {
    ir.AffineAddExpr: operator.add,
    ir.AffineMulExpr: operator.mul,
    ir.AffineModExpr: operator.mod,
    ir.AffineFloorDivExpr: operator.floordiv,
}


@pytest.fixture(scope="module")
def collective(tmp_path_factory):
    library = tmp_path_factory.mktemp("warp") / "warp.so"
    native = Path(pir.runtime.__file__).with_name("native")
    command = ["c++", "-std=c++17", "-shared", "-fPIC", f"-I{native}", "-xc++", "-", "-o", library]
    subprocess.run(command, input=SHIM.encode(), check=True)

    def run(op, *operands):
        given = np.hstack([np.ascontiguousarray(each).view(np.uint32) for each in operands])
        registers = np.pad(given, [(0, 0), (0, 10 - given.shape[1])])
        ctypes.CDLL(library).run(op, ctypes.c_void_p(registers.ctypes.data))
        return registers[:, :4]

    return run


def affine(expr, lanes):
    for kind, function in AFFINE.items():
        if isinstance(expr, kind):
            return function(affine(expr.lhs, lanes), affine(expr.rhs, lanes))
    return expr.value if isinstance(expr, ir.AffineConstantExpr) else lanes


def run_warp(function, arrays, mma, collective):
    """Each value is an array with a row for each thread."""
    values = dict(zip(function.arguments, arrays, strict=True))
    for op in function.entry_block.operations:
        given, result = [values[operand] for operand in op.operands], None
        match op.operation.name:
            case "gpu.lane_id":
                result = np.arange(32)
            case "arith.constant":
                result = np.zeros((32, 4), np.float32)
            case "affine.apply":
                result = affine(op.map.value.results[0], given[0])
            case "memref.load":
                result = given[0][given[1], given[2]]
            case "vector.from_elements":
                result = np.stack(given, 1)
            case "nvgpu.ldmatrix":
                array, *index = given
                starts = np.ravel_multi_index(index, array.shape, mode="wrap")
                rows = array.ravel()[starts[:, None] + np.arange(16 // array.itemsize)]
                load = LOAD_TRANSPOSED if op.transpose.value else LOAD
                result = collective(load, rows)[:, : op.numTiles.value]
            case "nvgpu.mma.sync":
                result = collective(mma, *given).view(np.float32)
            case "vector.extract":
                result = given[0].reshape(32, 2, 2)[:, op.static_position[0]]
            case "vector.store":
                pairs, array, rows, columns = given
                array[rows[:, None], columns[:, None] + [0, 1]] = pairs
        values.update(dict.fromkeys(op.results, result))


@pytest.mark.parametrize("is_transposed", [False, True])
@pytest.mark.parametrize(
    "dtype, mma", [(np.float16, MMA_F16), (ml_dtypes.bfloat16, MMA_BF16), (np.float32, MMA_TF32)]
)
def test_upstreams_layouts_multiply(dtype, mma, is_transposed, collective):
    depth, type = (8, "f32") if mma == MMA_TF32 else (16, "f16")
    rng = np.random.default_rng(0)
    a, b = rng.integers(-9, 9, (16, depth)), rng.integers(-9, 9, (depth, 8))
    stored, c = np.ascontiguousarray(b.T if is_transposed else b), np.zeros((16, 8), np.float32)
    shape, order = "x".join(map(str, stored.shape)), "i, j" if is_transposed else "j, i"
    with session():
        module = ir.Module.parse(PRODUCT.format(k=depth, t=type, b=shape, order=order))
        run_pipeline(module, "convert-vector-to-gpu{use-nvgpu}", "canonicalize")
        run_warp(
            module.body.operations[0], [a.astype(dtype), stored.astype(dtype), c], mma, collective
        )
    np.testing.assert_array_equal(c, a @ b)
