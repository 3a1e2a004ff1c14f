"""Python's branches, loops and lists, as Paddle exports them."""

import numpy as np
import paddle
import pytest

import pir

SPECS = ([None, 3], "float32", "x"), ([], "int64", "n")


def inputs(rows, trips):
    x = np.random.default_rng(rows).normal(size=(rows, 3))
    return x.astype(np.float32), np.array(trips, np.int64)


def branches_differ_in_size(x, n):
    return paddle.concat([x, x]) if n > 1 else x[:1] - 3


def returns_early(x, n):
    if n > 2:
        return x * 2
    for i in range(x.shape[0]):
        row = x[i]
        if row.sum() > 0:
            break
    return x + row


def swaps(x, n):
    a, b = x * 2, x * 3
    for _ in range(n):
        a, b = b, a + b
    return a, b


def grows(x, n):
    y = x[:0]
    for i in range(n):
        y = paddle.concat([y, x + i])
    return y


def nests(x, n):
    y, z = x + 1, x - 1
    for i in range(n):
        for j in range(i):
            y = paddle.concat([y, z]) if j == 1 else y * 0.5
        z = paddle.tanh(z)
    return y, z


def assigns_to_slices(x, n):
    y = paddle.zeros([4])
    for i in range(n):
        y[i] = x.sum()
        if i > 1:
            y[0] = 1.0
    return y


def mutates_what_it_captures(x, n):
    y, z = x * 2, x * 3
    for i in range(n):
        paddle.assign(y + x, y)
        z = z + y
        if i == 1:
            paddle.assign(y * y, y)
    return y + 1, z


def edits_a_list(x, n):
    items = [x]
    for i in range(n):
        items.append(items[-1] * 2 + items[i])
        if i == 1:
            items.pop()
            items.append(x)
    items[0] = x + 1
    return paddle.concat(items, 1), items[1], paddle.stack(items[1:], 1), len(items)


def fills_a_ragged_list(x, n):
    items = []
    for i in range(n):
        items.append(paddle.tile(x, [i + 1, 1]))
    return paddle.concat(items)


def starts_from_a_scalar(x, n):
    total = paddle.zeros([])
    for _ in range(n):
        total = total + x
    return total


def contracts(x, n):
    for i in range(n):
        x = paddle.einsum("ij,kj,kl->il", x, x, x).tanh()
        if i > 1:
            x = paddle.einsum("ij,ij->ij", x, x)
    return x


def asserts(x, n):
    for i in range(n):
        assert i < 3
        x = x + 1
    return x


@pytest.mark.parametrize(
    "function",
    [branches_differ_in_size, returns_early, swaps, grows, nests, mutates_what_it_captures],
)
def test_any_number_of_trips(real_paddle, function):
    path = real_paddle.export(function, *SPECS)
    real_paddle.check(path, inputs(2, 0), inputs(1, 1), inputs(5, 4))


@pytest.mark.parametrize(
    "function", [assigns_to_slices, edits_a_list, starts_from_a_scalar, contracts]
)
def test_at_least_one_trip(real_paddle, function):
    real_paddle.check(real_paddle.export(function, *SPECS), inputs(1, 1), inputs(5, 4))


def test_a_failure_ends_the_loop(real_paddle):
    model = pir.compile(pir.load(real_paddle.export(asserts, *SPECS)))
    with pytest.raises(pir.Error, match="an assertion fails"):
        model(*inputs(2, 100_000))
    x, n = inputs(2, 3)
    np.testing.assert_allclose(model(x, n)[0], x + 3, atol=1e-6)


def test_a_list_may_be_ragged_but_not_empty(real_paddle):
    model = pir.compile(pir.load(real_paddle.export(fills_a_ragged_list, *SPECS)))
    x, n = inputs(2, 3)
    np.testing.assert_array_equal(model(x, n)[0], np.tile(x, [1 + 2 + 3, 1]))
    with pytest.raises(pir.Error, match="array_to_tensor"):
        model(*inputs(2, 0))


def test_loops_survive_mlir_text(real_paddle, tmp_path):
    program = pir.load(real_paddle.export(nests, *SPECS))
    program.save(tmp_path / "model.mlir")
    assert str(pir.load(tmp_path / "model.mlir")) == str(program)


def chooses(x, n):
    a, b = x * 2, paddle.concat([x, x])
    for i in range(n):
        a = a + 1 if i > 0 else a
    return a if n > 1 else b


@pytest.mark.parametrize("function", [chooses, returns_early, swaps])
def test_after_upstreams_canonicalization(real_paddle, function):
    path = real_paddle.export(function, *SPECS)
    real_paddle.check(path, inputs(2, 0), inputs(3, 2), inputs(5, 4), passes="canonicalize")
