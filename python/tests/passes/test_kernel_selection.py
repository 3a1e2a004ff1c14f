"""Kernel keys, and the dtype check that looks a kernel up by its own name."""

import numpy as np
import pytest

import pir
from pir.graph.core.ops import pd
from pir.graph.core.tensor import Tensor
from pir.graph.pd.builder import PdBuilder
from pir.ir import dtypes
from pir.ir.context import session

DET = """
func.func @main(%x: tensor<2x2xf32>) -> tensor<f32> {
  %r = pd.det %x : tensor<2x2xf32> -> tensor<f32>
  return %r : tensor<f32>
}
"""
FROM_A_GPU = """
!v = tensor<?xf32>
func.func @main(%x: !v) -> !v {
  %two = pd.full {shape = [1], value = 2.0, place = "gpu"} : tensor<1xf32>
  %twos = pd.full_like %x, %two {place = "gpu"} : !v, tensor<1xf32> -> !v
  %there = pd.memcpy %x {dst_place_type = 1} : !v -> !v
  %r = pd.multiply %there, %twos : !v, !v -> !v
  return %r : !v
}
"""
NO_KERNEL = "no kernel 'determinant' for int32; there is one for .*float32, float64"


def test_det_of_int32_is_refused_in_mlir(parse):
    with pytest.raises(pir.Error, match=f"model.mlir:3.*{NO_KERNEL}"):
        parse(DET.replace("f32", "i32"))


def test_det_of_int32_is_refused_in_python():
    with session(), PdBuilder(None).building(), pytest.raises(pir.Error, match=NO_KERNEL):
        pd.det(Tensor((2, 2), dtypes.int32))


@pytest.mark.parametrize("type, dtype", [("f32", np.float32), ("f64", np.float64)])
def test_det_of_floats_runs(parse, type, dtype):
    (found,) = pir.compile(parse(DET.replace("f32", type)))(np.array([[1, 2], [3, 4]], dtype))
    np.testing.assert_allclose(found, np.array(-2, dtype), rtol=1e-6, strict=True)


@pytest.mark.parametrize("optimize", [False, True])
@pytest.mark.parametrize("passes", ["symbol-dce", "pd-select-kernels{backend=gpu}"])
def test_a_program_for_a_gpu_runs_on_the_cpu(parse, passes, optimize):
    program, x = parse(FROM_A_GPU), np.float32([1, -2, 5])
    program.run_passes(passes)
    np.testing.assert_array_equal(pir.compile(program, optimize=optimize)(x)[0], 2 * x)


def test_primitives_for_a_gpu_run_on_the_cpu(parse):
    program = parse(FROM_A_GPU)
    program.run_passes("pd-select-kernels{backend=gpu},pd-to-cinn")
    np.testing.assert_array_equal(pir.compile(program)(np.float32([1, -2]))[0], [2, -4])


def test_an_unknown_backend_in_the_ir_is_refused(parse):
    with pytest.raises(pir.Error, match=r'model.mlir:3.*unknown backend "tpu"'):
        parse(DET.replace("pd.det %x", 'cinn.det %x {pir.backend = "tpu"}'))


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_a_stated_layout_keeps_the_answer(parse, layout):
    program = parse(f"""
    !image = tensor<2x3x4x5xf32>
    func.func @main(%x: !image, %c: tensor<3xf32>) -> !image {{
      %r = pd.affine_channel %x, %c, %c {{data_layout = "NCHW", pir.layout = "{layout}"}}
          : !image, tensor<3xf32>, tensor<3xf32> -> !image
      return %r : !image
    }}""")
    x, c = np.arange(120, dtype=np.float32).reshape(2, 3, 4, 5), np.float32([1, 2, 3])
    (found,) = pir.compile(program, optimize=False)(x, c)
    np.testing.assert_array_equal(found, (x + 1) * c[:, None, None])
