"""Users' module passes, passes that use weights, patterns by name, and gradients of users' ops."""

import subprocess
import sys

import numpy as np
import pytest

import pir
from pir import ops

W = np.float32([[0.5, -127], [127, 3.25], [-1, 0]])
X = np.float32([[1, 2, 3], [0, -1, 4]])

QUANTIZER = """
import numpy as np
import pir

patterns = pir.Patterns()


@patterns.on("pd.matmul")
def round_weights(op, y):
    if (weight := pir.weight_of(y)) is not None:
        return op.again(y=pir.parameter("w.int8", np.rint(weight).astype("int8")).astype(y.dtype))


@pir.module_pass
def round_to_int8(module):
    for function in module.functions.values():
        function.rewrite(patterns)
"""
CALLS = """
func.func private @helper(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = pd.exp %x : tensor<2xf32> -> tensor<2xf32>
  return %y : tensor<2xf32>
}
func.func private @unused() { return }
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = call @helper(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}
"""


def linear():
    return pir.trace(lambda x: x @ pir.parameter("w", W), x=pir.Input(["n", 3]))


def run(program, *inputs):
    return pir.compile(program, optimize=False)(*inputs)


@pytest.fixture
def with_calls(tmp_path):
    (path := tmp_path / "calls.mlir").write_text(CALLS)
    return pir.load(path)


def test_a_pass_reads_and_adds_weights():
    exec(QUANTIZER, names := {"__name__": "quantizer"})
    pir.PassManager(names["round_to_int8"]).run(program := linear())
    assert list(program.main.parameters) == ["w.int8"]
    np.testing.assert_array_equal(run(program, X)[0], X @ np.rint(W))


def test_pir_opt_saves_the_weights_that_its_output_names(tmp_path):
    linear().save(tmp_path / "in.mlir")
    (tmp_path / "quantizer.py").write_text(QUANTIZER)
    opt = [sys.executable, "-c", "from pir.cli.opt import main; main()", "--load", "quantizer.py"]
    options = [
        "--round-to-int8",
        "--linalg-pipeline",
        "--weights",
        "in.safetensors",
        "-o",
        "out.mlir",
    ]
    subprocess.run([*opt, "in.mlir", *options], cwd=tmp_path, check=True)
    ((name, weight),) = pir.load(tmp_path / "out.mlir").weights.items()
    assert name == "w.int8"
    np.testing.assert_array_equal(weight, np.rint(W).astype(np.int8), strict=True)


def test_weight_of_tells_weights_and_constants_from_the_rest():
    def function(x):
        w = pir.parameter("w", W)
        assert pir.weight_of(x) is None and pir.weight_of(w + w) is None
        assert pir.weight_of(ops.full([2], 3.0)).tolist() == [3, 3]
        with pytest.raises(ValueError, match="read-only"):
            pir.weight_of(w)[0] = 0
        return x

    pir.trace(function, x=X)


def test_a_weight_that_is_made_while_compiling_cannot_be_read():
    @pir.function_pass
    def read_all_weights(function):
        list(map(pir.weight_of, function.parameters.values()))

    program = pir.trace(lambda x: x @ ops.exp(pir.parameter("w", W)), x=X)
    with pytest.raises(pir.Error, match="run this pass before cinn-hoist-weights"):
        pir.PassManager("pd-to-cinn", "cinn-hoist-weights", read_all_weights).run(program)


def test_a_module_pass_sees_every_function_and_erases_unused_ones(with_calls):
    kept = []

    @pir.module_pass
    def erase_function(module, *, name=""):
        kept.append(module)
        assert module.main.ops("func.call")
        module.erase(module.functions[name])

    pir.PassManager().add(erase_function, name="unused").run(with_calls)
    assert "@unused" not in str(with_calls) and "@helper" in str(with_calls)
    with pytest.raises(pir.Error, match=r"cannot erase @helper, which 'func\.call' refers to"):
        pir.PassManager().add(erase_function, name="helper").run(with_calls)
    with pytest.raises(pir.Error, match="after the pass has ended"):
        kept[0].main  # noqa: B018
    with pytest.raises(pir.Error, match=r"cannot run on 'func\.func'"):
        with_calls.run_passes("func.func(erase-function)")


@pytest.mark.parametrize("before", ["pd-to-cinn", "cinn-pipeline"])
def test_a_pattern_names_a_primitive(before):
    patterns = pir.Patterns()
    patterns.on("cinn.sin")(lambda x: ops.cos(x))
    pir.PassManager(before, patterns).run(program := pir.trace(ops.sin, x=X))
    np.testing.assert_allclose(pir.compile(program)(X)[0], np.cos(X), atol=1e-6)


@pytest.mark.parametrize("name", ["cinn.sine", "sin", "arith.addf"])
def test_a_pattern_needs_a_known_name(name):
    with pytest.raises(pir.Error, match=f"'{name}' is no op that a pattern can match; the near"):
        pir.Patterns().on(name)


def test_an_ops_own_gradient_replaces_that_of_its_decomposition():
    @pir.custom_op(gradient=lambda grad, x, limit: ops.where(abs(x) <= limit, grad * x, 0.0))
    def rounded(x, limit=2.0):
        return ops.round(x)

    gradient = pir.grad(pir.trace(lambda x: (rounded(x) * 3).sum(), x=pir.Input([None, 3])))
    np.testing.assert_array_equal(run(gradient, X)[1], np.where(abs(X) <= 2, 3 * X, 0))
    second = pir.grad(pir.trace(lambda x: gradient(x)[1].sum(), x=X))
    np.testing.assert_array_equal(run(second, X)[1], np.where(abs(X) <= 2, 3, 0))


def test_a_gradient_for_each_argument_of_an_op_inside_another():
    def backward(grads, parts):
        return [grads[0] * (i + 1) for i in range(len(parts))], None, grads[1]

    @pir.custom_op(gradient=backward)
    def pair(
        parts: list[pir.Tensor], absent: pir.Tensor | None, y
    ) -> tuple[pir.Tensor, pir.Tensor]:
        return ops.floor(parts[0]), ops.floor(y)

    @pir.custom_op
    def outer(a, b, c):
        first, second = pair([a, b], None, c)
        return first + 5 * second

    gradient = pir.grad(pir.trace(lambda a, b, c: outer(a, b, c).sum(), a=X, b=X, c=X))
    assert [np.unique(each).tolist() for each in run(gradient, X, X, X)[1:]] == [[1], [2], [5]]


@pytest.mark.parametrize(
    ("gradient", "message"),
    [
        (lambda grad: (grad, grad), r"needs a gradient for each of \(x\)"),
        (lambda grad: grad[0], "'x' and its gradient differ in rank"),
        (lambda grad: "grad", "needs a tensor or None as the gradient of 'x'"),
        (lambda dy: dy, "takes 'dy', but there are x, grad, grads, op, out"),
        (3, "must be a function"),
    ],
)
def test_a_wrong_gradient_is_named(gradient, message):
    def doubled(x):
        return x * 2

    with pytest.raises(pir.Error, match=message):
        op = pir.custom_op(gradient=gradient)(doubled)
        pir.grad(pir.trace(lambda x: op(x).sum(), x=X))
