"""Any primitive can be turned back, and means the same afterwards."""

import numpy as np
import pytest

import pir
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
