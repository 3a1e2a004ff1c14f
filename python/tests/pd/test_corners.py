"""What a table of cases cannot show: calls that must fail, and values below any tolerance."""

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest

import pir
from pir import ops


def compiled(function, *shape, dtype="float32", **options):
    return pir.compile(pir.trace(function, x=pir.Input(shape, dtype)), **options)


@pytest.mark.parametrize("optimize", [False, True])
def test_softmax_has_paddles_floor(optimize):
    x = np.float32([[0, 1, -1e4], [-np.inf, 70, 2], [0, np.nan, 2]])
    (found,) = compiled(lambda x: ops.softmax(x), None, 3, optimize=optimize)(x)
    np.testing.assert_allclose(found, F.softmax(paddle.to_tensor(x)).numpy(), rtol=1e-5)


@pytest.mark.parametrize(("axis", "fits", "misfits"), [([], 2, 1), ([0], 1, 2)])
def test_squeeze_fails_where_an_open_size_would_change_the_rank(axis, fits, misfits):
    def expected(x):
        return paddle.squeeze(paddle.to_tensor(x), axis or None).argmax(0).numpy()

    program = pir.trace(lambda x: ops.argmax(ops.squeeze(x, axis), 0), x=pir.Input([None, 3]))
    model, x = pir.compile(program), np.float32([[1, 5, 2], [3, 4, 0]])
    np.testing.assert_array_equal(model(x[:fits])[0], expected(x[:fits]), strict=True)
    with pytest.raises(pir.Error, match=f"axis 0 has the size {misfits}, but squeeze"):
        model(x[:misfits])
    (found,) = pir.compile(program, shapes={"x": [misfits, 3]})(x[:misfits])
    np.testing.assert_array_equal(found, expected(x[:misfits]), strict=True)


def test_axes_that_the_run_gives():
    def build(x, axes):
        wide = ops.unsqueeze(x, axes)
        return wide, ops.squeeze(wide, axes[1:])

    model = pir.compile(pir.trace(build, x=pir.Input([None, 3]), axes=pir.Input([2], "int64")))
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    for first in range(-3, 3):
        for second in range(-4, 4):
            narrow = np.expand_dims(x, first)
            for have, want in zip(
                model(x, np.int64([first, second])),
                (np.expand_dims(narrow, second), narrow),
                strict=True,
            ):
                np.testing.assert_array_equal(have, want, strict=True)
    with pytest.raises(pir.Error, match="axis 3 is out of range"):
        model(x, np.int64([3, 0]))


@pytest.mark.parametrize("divide", [ops.floor_divide, ops.remainder, ops.divide])
@pytest.mark.parametrize(
    "operands",
    [
        lambda x: (ops.full([], 7, "int64"), ops.full([], 0, "int64")),
        lambda x: (ops.shape64(x), ops.full([1], 0, "int64")),
        lambda x: (ops.shape64(x), ops.shape64(x) - 3),
        lambda x: [pir.parameter("w", np.arange(99))] * 2,
    ],
    ids=["constants", "of a size", "by a size", "weights"],
)
def test_folding_does_not_hide_a_division_by_zero(divide, operands):
    model = compiled(lambda x: divide(*operands(x)), None)
    with pytest.raises(pir.Error, match="divided by zero"):
        model(np.zeros(3, np.float32))
