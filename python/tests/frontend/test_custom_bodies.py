"""Users' ops whose meaning is a function in linalg."""

import numpy as np
import pytest

import pir
from pir import ops

X = np.float32([[1, 2, 3], [0, -1, 4]])
Y = np.float32([[2, 0], [1, -3], [5, 1]])

PRODUCT = """
!m = tensor<?x?xf32>
func.func @body(%x: !m, %y: !m, %start: tensor<f32>) -> !m {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %x, %c0 : !m
  %columns = tensor.dim %y, %c1 : !m
  %empty = tensor.empty(%rows, %columns) : !m
  %filled = linalg.broadcast ins(%start : tensor<f32>) outs(%empty : !m) dimensions = [0, 1]
  %out = linalg.matmul ins(%x, %y : !m, !m) outs(%filled : !m) -> !m
  return %out : !m
}
"""
# Horner's rule along each row. No primitive reduces in this order.
POLYNOMIAL = """
func.func @body(%x: tensor<?x3xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %two = arith.constant 2.0 : f32
  %rows = tensor.dim %x, %c0 : tensor<?x3xf32>
  %empty = tensor.empty(%rows) : tensor<?xf32>
  %start = linalg.fill ins(%zero : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  %out = linalg.reduce ins(%x : tensor<?x3xf32>) outs(%start : tensor<?xf32>) dimensions = [1]
    (%digit: f32, %total: f32) {
      %shifted = arith.mulf %total, %two : f32
      %next = arith.addf %shifted, %digit : f32
      linalg.yield %next : f32
    }
  return %out : tensor<?xf32>
}
"""
POWERS = np.float32([4, 2, 1])


@pytest.fixture
def product():
    @pir.custom_op(body=PRODUCT)
    def product_from(x, y, start=0.0): ...

    return product_from


def test_it_has_symbolic_shapes_and_fuses(product):
    def function(x):
        out = product(x, pir.parameter("y", Y), 1.5)
        assert out.shape == (x.shape[0], 2)
        return ops.relu(out)

    program = pir.trace(function, x=pir.Input(["n", 3]))
    assert "custom_op.product_from" in str(program)
    model = pir.compile(program)
    np.testing.assert_array_equal(model(X)[0], np.maximum(X @ Y + 1.5, 0))
    assert len(model.profile(X).launches) == 1


def test_its_gradient_follows_from_the_body(product):
    square = X @ Y
    program = pir.trace(lambda x, y: product(x, y).sum() + product(y, y).sum(), x=square, y=square)
    _, by_x, by_y = pir.compile(pir.grad(program), optimize=False)(square, square + 1)
    ones = np.ones((2, 2), np.float32)
    np.testing.assert_array_equal(by_x, ones @ (square + 1).T)
    np.testing.assert_array_equal(by_y, (2 * square + 1).T @ ones + ones @ (square + 1).T)


def test_it_is_saved_for_paddle(product, real_paddle, tmp_path):
    pir.trace(product, x=X, y=Y).save(path := tmp_path / "inference.json")
    np.testing.assert_array_equal(real_paddle.run(path, X, Y)[0], X @ Y)


def test_what_cannot_be_raised_runs_and_needs_a_gradient(caplog):
    def horner(x): ...

    plain = pir.custom_op(body=POLYNOMIAL)(horner)
    assert "takes the slow, plain path" in caplog.text
    program = pir.trace(lambda x: (plain(x) + plain(x * 2)).sum(), x=pir.Input([None, 3]))
    assert pir.compile(program)(X)[0] == 3 * (X @ POWERS).sum()
    with pytest.raises(pir.Error, match=r"'custom_op\.horner' op has no gradient"):
        pir.grad(program)
    with_own = pir.custom_op(body=POLYNOMIAL, gradient=lambda grad: grad[:, None] * POWERS)(horner)
    gradient = pir.grad(pir.trace(lambda x: with_own(x).sum(), x=X))
    np.testing.assert_array_equal(pir.compile(gradient)(X)[1], [POWERS, POWERS])


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (X, "has 3 steps by operand 0, and 2"),
        (Y[0], "input 'y' must be float32"),
        (Y > 0, "not bool"),
    ],
)
def test_a_wrong_operand_is_refused_at_its_line(product, y, message):
    with pytest.raises(pir.Error, match=rf"test_custom_bodies\.py:\d+.*{message}"):
        pir.trace(lambda x, y: product(x, y), x=X, y=y)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (PRODUCT, r"must take a tensor for each of \(x\)"),
        ("func.func @f(%x: f32) -> f32 { return %x : f32 }", "needs ranked tensors, not f32"),
        ("func.func @f(%x: tensor<f32>) { return }", r"must give 1 result\(s\)"),
        ("func.func @f(", "expected"),
        (b"", "must be MLIR text"),
    ],
)
def test_a_wrong_body_is_refused(body, message):
    def unary(x): ...

    with pytest.raises(pir.Error, match=rf"the body of custom_op\.unary: .*{message}"):
        pir.custom_op(body=body)(unary)
