"""A static size that nothing proves is checked at the call, whichever pass meets it first."""

import numpy as np
import pytest

import pir

BODIES = {
    "pd": "%r = pd.abs %x : tensor<?xf32> -> tensor<4xf32>",
    "cinn": "%r = cinn.abs %x : tensor<?xf32> -> tensor<4xf32>",
    "cast": "%r = tensor.cast %x : tensor<?xf32> to tensor<4xf32>",
    "dropped": "%r = pd.assign %x : tensor<?xf32> -> tensor<4xf32>",
    "fused": """%r = cinn.fusion -> tensor<4xf32> {
        %a = cinn.abs %x : tensor<?xf32> -> tensor<4xf32>
        cinn.yield %a : tensor<4xf32>
      }""",
    "from data": """%zero = pd.full {shape = [], value = 0.0} : tensor<f32>
      %m = pd.greater_than %x, %zero : tensor<?xf32>, tensor<f32> -> tensor<?xi1>
      %r = pd.masked_select %x, %m : tensor<?xf32>, tensor<?xi1> -> tensor<4xf32>""",
}


def program_of(parse, body):
    return parse(f"""func.func @main(%x: tensor<?xf32>) -> tensor<4xf32> {{
      {BODIES[body]}
      return %r : tensor<4xf32>
    }}""")


@pytest.mark.parametrize("body", BODIES)
def test_the_call_checks_the_size(parse, body):
    model = pir.compile(program_of(parse, body))
    assert model(np.float32([1, 2, 3, 4]))[0].tolist() == [1, 2, 3, 4]
    message = r"model.mlir:\d+:\d+: declares the result type tensor<4xf32>, but .* the size 2"
    with pytest.raises(pir.Error, match=message):
        model(np.float32([1, 2]))


@pytest.mark.parametrize(
    "first", ["pd-simplify", "infer-shapes", "canonicalize", "cinn-simplify", "cinn-to-pd"]
)
def test_an_earlier_pass_keeps_the_check(parse, first):
    (program := program_of(parse, "dropped")).run_passes(first)
    model = pir.compile(program, optimize=False)
    assert model(np.float32([1, 2, 3, 4]))[0].tolist() == [1, 2, 3, 4]
    with pytest.raises(pir.Error, match=r"model\.mlir:2"):
        model(np.float32([1, 2]))


def test_a_fixed_input_refutes_it_while_compiling(parse):
    with pytest.raises(pir.Error, match="tensor<4xf32>, but axis 0 has the size 2"):
        pir.compile(program_of(parse, "pd"), shapes={"arg0": [2]})
