"""`check_accuracy` finds a planted miscompilation, and nothing in a healthy program."""

import math
import re
import subprocess
import sys

import numpy as np
import pytest

import pir
from pir.kernel.cpu.vector_math import FUNCTIONS

# The inverses keep the layers in fusions of their own.
LAYERS = """
!m = tensor<32x32xf32>
func.func @main(%x: !m {pir.name = "x"}) -> !m {
  %a = pd.tanh %x : !m -> !m loc("squash"("net.py":3:1))
  %b = pd.inverse %a : !m -> !m
  %c = pd.sin %b : !m -> !m loc("wave"("net.py":5:1))
  %d = pd.inverse %c : !m -> !m
  %e = pd.sin %d : !m -> !m loc("later"("net.py":7:1))
  return %e : !m
}
"""
X = np.random.default_rng(0).normal(size=(32, 32)).astype(np.float32)


def plant(monkeypatch, name, fault):
    """Only vector code takes its functions from this table."""
    healthy = FUNCTIONS[name]
    monkeypatch.setitem(FUNCTIONS, name, lambda x: fault(healthy(x)))


def test_names_the_first_fusion_that_differs(parse, monkeypatch):
    plant(monkeypatch, "math.sin", lambda y: y * 1.01)
    with pytest.raises(
        pir.Error, match=r"^net.py:5:1 \(wave\): .* fusion of wave differs"
    ) as error:
        pir.compile(parse(LAYERS), check_accuracy=True)(X)
    parts = int(re.search(r"by (\d+) parts in 10\^6", str(error.value))[1])
    assert parts == pytest.approx(1e6 * 0.01 / 1.01, abs=2)


def test_notices_a_nan(parse, monkeypatch):
    plant(monkeypatch, "math.tanh", lambda y: (y > 0.99).select(math.nan, y))
    with pytest.raises(pir.Error, match=r"net.py:3:1 \(squash\).* a NaN or an infinity"):
        pir.compile(parse(LAYERS), check_accuracy=True)(X)


def test_the_command_reports_it(tmp_path):
    (tmp_path / "model.mlir").write_text(LAYERS)
    code = (
        "import os; os.environ['PIR_CACHE_MB'] = '0';"
        "from pir.kernel.cpu.vector_math import FUNCTIONS;"
        "FUNCTIONS['math.sin'] = FUNCTIONS['math.cos']; from pir.cli.run import main; main()"
    )
    line = [sys.executable, "-c", code, "model.mlir", "x=32x32xf32", "--check-accuracy"]
    done = subprocess.run(line, cwd=tmp_path, text=True, capture_output=True)
    assert done.returncode == 1
    assert done.stderr.startswith("pir-run: error: net.py:5:1 (wave): accuracy check")


def test_a_healthy_model_passes_and_keeps_its_answers(small_model):
    program = pir.load(small_model)
    checked, usual = pir.compile(program, check_accuracy=True), pir.compile(program)
    for shape in [(1, 3, 5, 9), (2, 3, 17, 8)]:
        image = np.random.default_rng(0).normal(size=shape).astype(np.float32)
        np.testing.assert_array_equal(checked(image)[0], usual(image)[0])


def test_the_plain_path_has_nothing_to_check(parse):
    with pytest.raises(pir.Error, match="no fusions"):
        pir.compile(parse(LAYERS), optimize=False, check_accuracy=True)


NAN, INF = math.nan, math.inf
FLOATS = [
    ([], [], 0),
    ([0, -0.0], [0, 0], 0),
    ([NAN, INF, -INF, 1], [NAN, INF, -INF, 1], 0),
    ([INF, 8, 1], [INF, 8, 3], 250),
    ([2**-30], [0], 1000),
    ([NAN, 1], [1, 1], -1),
    ([1], [INF], -1),
    ([INF], [-INF], -1),
    ([INF], [NAN], -1),
]


@pytest.mark.parametrize("passes", ["symbol-dce", "cinn-to-pd"])
@pytest.mark.parametrize(
    "type, dtype, cases",
    [("f32", np.float32, FLOATS), ("i64", np.int64, [([], [], 0), ([1, 2, 3], [0, 2, 9], 2)])],
)
def test_difference(parse, passes, type, dtype, cases):
    program = parse(f"""
    !v = tensor<?x{type}>
    func.func @main(%x: !v, %y: !v) -> tensor<i64> {{
      %r = cinn.difference %x, %y {{digits = 3}} : !v, !v -> tensor<i64>
      return %r : tensor<i64>
    }}""")
    program.run_passes(passes)
    model = pir.compile(program)
    for x, y, expected in cases:
        assert model(np.array(x, dtype), np.array(y, dtype))[0] == expected, (x, y)


@pytest.mark.parametrize("optimize", [False, True])
def test_an_error_in_a_kernel_names_its_layer(parse, optimize):
    program = parse("""
    func.func @main(%x: tensor<4xf32>, %i: tensor<?xi64>) -> tensor<?xf32> {
      %g = cinn.gather %x, (%i) {axes = [0]} : tensor<4xf32>, tensor<?xi64> -> tensor<?xf32>
          loc("lookup")
      %r = cinn.exp %g : tensor<?xf32> -> tensor<?xf32> loc("activation")
      return %r : tensor<?xf32>
    }""")
    with pytest.raises(pir.Error, match=r"an index is out of range \(in lookup"):
        pir.compile(program, optimize=optimize)(np.zeros(4, np.float32), np.int64([1, 4]))
