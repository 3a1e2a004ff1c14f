"""Any primitive can be turned back, and means the same afterwards."""

import numpy as np
import pytest

import pir
from pir.driver.pipelines import cinn_pipeline
from pir.graph.core.ops import cinn

X = np.arange(1, 7, dtype=np.float32).reshape(2, 3)
PD_PROD = """
func.func @main(%x: tensor<2x3xf32>) -> {type} {{
  %axis = pd.full_int_array {{value = [1]}} : tensor<1xi64>
  %r = pd.prod %x, %axis {{reduce_all = {flag}}} : tensor<2x3xf32>, tensor<1xi64> -> {type}
  return %r : {type}
}}
"""
CINN_PROD = """
func.func @main(%x: tensor<2x3xf32>) -> {type} {{
  %r = cinn.reduce_prod %x {{axis = {axis}, reduce_all = {flag}}} : tensor<2x3xf32> -> {type}
  return %r : {type}
}}
"""


@pytest.mark.parametrize("op", list(cinn), ids=str)
def test_every_primitive_has_a_rule(op):
    assert callable(getattr(op.rules, "to_pd", None))


@pytest.mark.parametrize(
    "flag, type, expected", [("true", "tensor<f32>", 720), ("false", "tensor<2xf32>", [6, 120])]
)
def test_reduce_all_survives_the_round_trip(parse, flag, type, expected):
    program = parse(PD_PROD.format(flag=flag, type=type))
    program.run_passes("cinn-pipeline,cinn-to-pd")
    assert "cinn." not in str(program)
    assert pir.compile(program, optimize=False)(X)[0].tolist() == expected


@pytest.mark.parametrize("passes", ["symbol-dce", "cinn-to-pd"])
@pytest.mark.parametrize(
    "axis, flag, type, expected",
    [([1], "true", "tensor<2xf32>", [6, 120]), ([], "false", "tensor<f32>", 720)],
)
def test_reduce_all_plays_no_part_in_reduce_prod(parse, passes, axis, flag, type, expected):
    program = parse(CINN_PROD.format(axis=axis, flag=flag, type=type))
    program.run_passes(passes)
    assert pir.compile(program)(X)[0].tolist() == expected


def test_every_stage_before_linalg_saves_for_paddle(small_model, real_paddle, tmp_path):
    image = np.random.default_rng(0).normal(size=(2, 3, 9, 8)).astype(np.float32)
    (expected,) = real_paddle.run(small_model, image)
    program = pir.load(small_model)
    for number, step in enumerate([*cinn_pipeline(), "cinn-to-pd"]):
        before = str(program)
        program.run_passes(step)
        if str(program) != before:
            program.save(path := tmp_path / str(number) / "inference.json")
            (found,) = real_paddle.run(path, image)
            np.testing.assert_allclose(found, expected, atol=1e-5, err_msg=f"after {step}")
    assert "@prepare_weights" in str(program)


@pytest.mark.parametrize("more", ["", ",linalg-to-llvm-pipeline"])
def test_later_stages_are_refused_for_paddle(tmp_path, more):
    (program := pir.trace(pir.ops.exp, x=X)).run_passes(f"linalg-pipeline{more}")
    with pytest.raises(pir.Error, match="has kernels in linalg or below"):
        program.save(tmp_path / "inference.json")


def test_calls_and_deferred_squeezes_save_for_paddle(parse, real_paddle, tmp_path):
    program = parse("""
    func.func private @double(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {
      %y = pd.add %x, %x : tensor<?x3xf32>, tensor<?x3xf32> -> tensor<?x3xf32>
      return %y : tensor<?x3xf32>
    }
    func.func @main(%x: tensor<?x3xf32>) -> tensor<3xf32> {
      %y = call @double(%x) : (tensor<?x3xf32>) -> tensor<?x3xf32>
      %axis = pd.full_int_array {value = [0]} : tensor<1xi64>
      %s = pd.squeeze %y, %axis : tensor<?x3xf32>, tensor<1xi64> -> tensor<3xf32>
      return %s : tensor<3xf32>
    }""")
    program.run_passes("pd-defer-squeezes")
    program.save(path := tmp_path / "inference.json")
    assert real_paddle.run(path, X[:1])[0].tolist() == [2, 4, 6]
