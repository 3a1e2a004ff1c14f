"""Arithmetic on sizes launches no kernel."""

import numpy as np
import pytest

import pir
from pir.driver.compiler import build_artifact
from pir.graph.passes.cinn_simplify import ELEMENTWISE
from pir.runtime import Model

SCALED = """
func.func @main(%x: tensor<?x?xf32>) -> (tensor<2xi32>, tensor<i1>) {
  %shape = pd.shape64 %x : tensor<?x?xf32> -> tensor<2xi64>
  %floats = pd.cast %shape {dtype = f32} : tensor<2xi64> -> tensor<2xf32>
  %factor = pd.full {shape = [1], value = 1.5} : tensor<1xf32>
  %scaled = pd.scale %floats, %factor : tensor<2xf32>, tensor<1xf32> -> tensor<2xf32>
  %sizes = pd.cast %scaled {dtype = i32} : tensor<2xf32> -> tensor<2xi32>
  %limit = pd.full {shape = [], value = 4.0, dtype = i64} : tensor<i64>
  %small = pd.less_than %shape, %limit : tensor<2xi64>, tensor<i64> -> tensor<2xi1>
  %all = pd.all %small : tensor<2xi1> -> tensor<i1>
  return %sizes, %all : tensor<2xi32>, tensor<i1>
}
"""
SHAPES = [(0, 3), (1, 7), (5, 2), (3, 3)]


def on_host(program):
    artifact = build_artifact(program)
    assert artifact.launches == ()
    return Model(artifact)


def test_what_the_analysis_cannot_follow(parse):
    model = on_host(parse(SCALED))
    for shape in SHAPES:
        sizes, is_small = model(np.zeros(shape, np.float32))
        assert (sizes.tolist(), is_small) == ([int(1.5 * n) for n in shape], max(shape) < 4)


@pytest.mark.parametrize("type", ["i1", "i32", "i64", "f32", "f64"])
def test_every_elementwise_op_agrees_with_its_kernel(parse, type):
    tensor = f"tensor<2x{type}>"
    refused = "integer" if type.startswith("f") else "float"
    irregular = "cast", "select", "checked", "quantize", "threefry"
    ops = [op for op in ELEMENTWISE if op.schema.name not in irregular]
    ops = [op for op in ops if op.rules.accepts != refused]
    lines, types = [], []
    for number, op in enumerate(ops):
        operands = ["%a", "%b"][: len(op.schema.args)]
        is_test = op.schema.name in ("equal", "not_equal", "less_than", "less_equal")
        types.append("tensor<2xi1>" if is_test else tensor)
        signature = f"{', '.join([tensor] * len(operands))} -> {types[-1]}"
        lines.append(f"%r{number} = {op} {', '.join(operands)} : {signature}")
    program = parse(f"""
    func.func @main(%x: tensor<?x?xf32>, %y: tensor<?x?xf32>) -> ({", ".join(types)}) {{
      %s = pd.shape64 %x : tensor<?x?xf32> -> tensor<2xi64>
      %t = pd.shape64 %y : tensor<?x?xf32> -> tensor<2xi64>
      %a = cinn.cast %s {{dtype = {type}}} : tensor<2xi64> -> {tensor}
      %b = cinn.cast %t {{dtype = {type}}} : tensor<2xi64> -> {tensor}
      {chr(10).join(lines)}
      return {", ".join(f"%r{n}" for n in range(len(ops)))} : {", ".join(types)}
    }}""")
    tuned, plain = pir.compile(program), pir.compile(program, optimize=False)
    assert type == "i1" or not build_artifact(program).launches
    for shape in SHAPES:
        inputs = np.zeros(shape, np.float32), np.zeros((2, 3), np.float32)
        for op, found, expected in zip(ops, tuned(*inputs), plain(*inputs), strict=True):
            np.testing.assert_allclose(found, expected, rtol=1e-6, err_msg=str(op), strict=True)


def test_a_division_by_zero_fails_the_call(parse):
    model = on_host(
        parse("""
        func.func @main(%x: tensor<?xf32>) -> tensor<1xi64> {
          %n = pd.shape64 %x : tensor<?xf32> -> tensor<1xi64>
          %r = cinn.divide %n, %n : tensor<1xi64>, tensor<1xi64> -> tensor<1xi64>
          return %r : tensor<1xi64>
        }""")
    )
    assert model(np.zeros(3, np.float32))[0].tolist() == [1]
    with pytest.raises(pir.Error, match="divided by zero"):
        model(np.zeros(0, np.float32))
