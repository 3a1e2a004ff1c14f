"""Arithmetic on bools means the same whether it is folded or compiled."""

import numpy as np
import pytest

import pir
from pir.graph.core.ops import cinn
from pir.graph.core.tensor import known
from pir.ir import dtypes

X, Y = np.random.default_rng(0).random((2, 7, 7)) < 0.3


def arithmetic(x, y):
    sums = [cinn.reduce_sum(x, [axis]) for axis in (0, 1)]
    return [cinn.add(x, y), cinn.subtract(x, y), cinn.matmul(x, y), *sums]


@pytest.mark.parametrize("optimize", [False, True])
def test_sums_do_not_wrap(optimize):
    def both(x, y):
        return arithmetic(x, y) + arithmetic(known(X, dtypes.bool_), known(Y, dtypes.bool_))

    program = pir.trace(both, x=pir.Input([7, 7], "bool"), y=pir.Input([7, 7], "bool"))
    expected = [X | Y, X ^ Y, X @ Y, X.any(0), X.any(1)]
    for have, want in zip(pir.compile(program, optimize=optimize)(X, Y), expected * 2, strict=True):
        np.testing.assert_array_equal(have, want, strict=True)
