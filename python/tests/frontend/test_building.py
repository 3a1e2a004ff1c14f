"""Programs built in Python, against NumPy."""

import inspect
import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import pir
from pir import ops
from pir.graph.core.ops import pd

from ..interpreter import interpreted

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
MATRIX = pir.Input(["n", 4])


def evaluated(function, **arrays):
    """With every size open."""
    inputs = {name: pir.Input([None] * x.ndim, x.dtype) for name, x in arrays.items()}
    return interpreted(pir.trace(function, **inputs))(*arrays.values())


def test_a_program_has_named_sizes_weights_and_outputs(tmp_path):
    w = np.arange(12, dtype=np.float32).reshape(4, 3)

    def layer(x, y):
        hidden = ops.relu(x @ pir.parameter("w", w) - 20)
        assert str(hidden) == "float32[n, 3]"
        return {"hidden": hidden, "mean": (x + y).sum(0) / x.shape[0], "table": np.eye(9) * x[0, 0]}

    pir.trace(layer, x=MATRIX, y=MATRIX).save(tmp_path / "layer.mlir")
    program = pir.load(tmp_path / "layer.mlir")
    assert list(program.main.outputs) == ["hidden", "mean", "table"]
    model = pir.compile(program)
    for rows in (1, 5):
        x = np.linspace(1, 3, 4 * rows, dtype=np.float32).reshape(rows, 4)
        expected = np.maximum(x @ w - 20, 0), 3 * x.mean(0), np.eye(9)
        for have, want in zip(model(x=x, y=2 * x), expected, strict=True):
            np.testing.assert_allclose(have, want, 1e-6, strict=True)
    with pytest.raises(pir.Error, match="like axis 0 of 'x'"):
        model(x=x, y=x[1:])


DTYPES = st.sampled_from(
    ["bool", "uint8", "int8", "int32", "int64", "float16", "float32", "float64"]
)
OPERATORS = [
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "lt",
    "le",
    "gt",
    "ge",
    "eq",
    "ne",
]


@seeded
@given(
    st.sampled_from(OPERATORS), DTYPES, st.one_of(DTYPES, st.sampled_from([2, 1.5])), st.booleans()
)
def test_operators_promote_as_numpys(name, dtype, other, swaps):
    def apply(x, y=other):
        return getattr(operator, name)(*((y, x) if swaps else (x, y)))

    arrays = {"x": np.array([[1, 2, 3]], dtype)}
    if isinstance(other, str):
        arrays["y"] = np.array([[3], [1]], other)
    if np.result_type(*arrays.values(), *[other] * (len(arrays) < 2)) != np.dtype(bool):
        (have,), want = evaluated(apply, **arrays), apply(**arrays)
        assert have.dtype == want.dtype
        np.testing.assert_allclose(have.astype(float), want.astype(float), 2e-3)


def test_a_number_beyond_the_dtype_compares_exactly():
    (less,) = evaluated(lambda x: x < 300, x=np.uint8([200]))
    assert less.tolist() == [True]
    with pytest.raises(pir.Error, match="300 is out of range for uint8"):
        evaluated(lambda x: x + 300, x=np.uint8([200]))


CUBE = np.arange(60, dtype=np.float32).reshape(3, 4, 5)


@seeded
@given(hnp.basic_indices(CUBE.shape, allow_newaxis=True))
def test_basic_indexing_is_numpys(key):
    np.testing.assert_array_equal(evaluated(lambda x: x[key], x=CUBE)[0], CUBE[key], strict=True)


@pytest.mark.parametrize(
    "pick",
    [
        lambda x, i: x[i],
        lambda x, i: x[:, i, 1:],
        lambda x, i: x[i, :, [0, -1]],
        lambda x, i: x[1, None, :, i],
        lambda x, i: x[..., i[0], i[:, :1]],
        lambda x, i: x[i[0, 0]],
        lambda x, i: x[:, i[0, 0] : i[0, 1] + 4],
        lambda x, i: x[:, : x.shape[0] - 1].mT.reshape(x.shape[0], -1).T,
        lambda x, i: x[x % 7 == 0],
        lambda x, i: x[:, x[0, :, 0] > 4, -1],
    ],
)
def test_advanced_indexing_is_numpys(pick):
    i = np.array([[2, -1], [0, 1]])
    np.testing.assert_array_equal(evaluated(pick, x=CUBE, i=i)[0], pick(CUBE, i), strict=True)


def test_branches_and_loops():
    def collatz(n):
        def step(n, seen):
            following = pir.cond(n % 2 == 0, lambda: n // 2, lambda: 3 * n + 1)
            return following, ops.concat([seen, following[None]])

        return pir.while_loop(lambda n, seen: n != 1, step, [n, n[None]])[1]

    model = pir.compile(pir.trace(collatz, n=pir.Input([], "int64")))
    assert model(np.int64(6))[0].tolist() == [6, 3, 10, 5, 16, 8, 4, 2, 1]
    assert model(np.int64(1))[0].tolist() == [1]


def test_a_loop_keeps_the_sizes_that_do_not_change():
    def doubled(x):
        _, y = pir.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, y + y), [0, x])
        assert y.shape == x.shape
        return y

    assert evaluated(doubled, x=np.float32([1, 2]))[0].tolist() == [8, 16]


def test_a_program_can_be_part_of_another():
    inner = pir.trace(lambda a, b: a * b + pir.parameter("c", np.float32(1)), a=MATRIX, b=MATRIX)
    outer = pir.trace(
        lambda x, y: inner(inner(x, b=y)[0], x), x=pir.Input([None, None]), y=pir.Input([None, 4])
    )
    model, x = pir.compile(outer, optimize=False), np.full((2, 4), 3, np.float32)
    np.testing.assert_array_equal(model(x, x)[0], np.full((2, 4), 31))
    with pytest.raises(pir.Error, match="axis 0 of input 'b'"):
        model(x, x[:1])


def test_weights_are_copied_and_kept_apart():
    buffer, programs = np.zeros(1, np.float32), []
    for buffer[0] in (2, 5):
        programs.append(pir.trace(lambda x: x * pir.parameter("w", buffer), x=buffer))
    both = pir.trace(lambda x: [each(x)[0] for each in programs * 2], x=buffer)
    assert np.ravel(interpreted(both)(np.float32([1]))).tolist() == [2, 5, 2, 5]
    assert list(both.weights) == ["w", "w'"]


def test_sizes_and_arrays_mix_with_tensors():
    def mixed(x):
        assert x.dtype == "float32" and x.dtype == np.float32 and x.dtype != "int32"
        n, ones = x.shape[0], np.ones(1, np.float32)
        return [n // x, n % x, n - x, ones - x, np.float32(2) < x, x[: n // np.int64(2)]]

    x = np.float32([1, 2, 3, 4, 6])
    for have, want in zip(evaluated(mixed, x=x), mixed(x), strict=True):
        np.testing.assert_array_equal(have, want, strict=True)


def test_sums_are_numpys():
    x = np.uint8([[200, 100]])
    for have, want in zip(evaluated(lambda x: [x.sum(), x.sum(())], x=x), [300, x], strict=True):
        np.testing.assert_array_equal(have, want)


def test_a_trace_can_go_on_after_a_failed_loop_or_branch():
    def stubborn(x):
        with pytest.raises(pir.Error, match="do not agree"):
            pir.while_loop(lambda y: y.sum() > 0, lambda y: y[0], [x])
        with pytest.raises(pir.Error, match="do not agree"):
            pir.cond(x.sum() > 0, lambda: x, lambda: x[0])
        return x + 1

    assert evaluated(stubborn, x=np.float32([1]))[0].tolist() == [2]


def leaks(x):
    inside = []
    pir.cond(x.sum() > 0, lambda: inside.append(x + 1) or x, lambda: x)
    return inside[0] * 2


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x @ x.reshape(-1, 2, 2), "'pd.matmul' op cannot multiply 4 columns by 2 rows"),
        (lambda x: ops.softmax(x, "last"), "needs a 64-bit integer as its 'axis', not 'last'"),
        (lambda x: ops.relu([x]), "needs a tensor as its 'x'"),
        (lambda x: ops.det(x.astype("int32")), "no kernel 'determinant' for int32"),
        (lambda x: x[0, 0, 0], "too many indices"),
        (lambda x: x[0, 4], "has no element"),
        (lambda x: x + "1", "cannot compute with a str"),
        (lambda x: pir.cond(x[0, 0] > 0, lambda: x, lambda: x[0]), "do not agree"),
        (lambda x: pir.while_loop(lambda y: y[0] > 0, lambda y: y, [x]), "one element"),
        (lambda x: pir.trace(lambda y: x + y, y=MATRIX), "of another program"),
        (
            lambda x: pir.parameter("w", np.ones(2)) + pir.parameter("w", np.zeros(2)),
            "two different",
        ),
        (lambda x: pir.cond(x.shape[0] == 3, lambda: x, lambda: -x), "not a bool"),
        (lambda x: x * x.shape[0] ** -0.5, "the size n is not known until the run"),
        (lambda x: x if x.sum() > 0 else -x, "see pir.cond"),
        (lambda x: x == [1, 2, 3, 4], "cannot compute with a list"),
        (lambda x: x.sum("a"), "is no axis"),
        (lambda x: x.reshape(2.5, -1), "2.5 is no size"),
        (lambda x: x.reshape(None, 4), "None is no size"),
        (lambda x: x.astype("index"), "use int64"),
        (lambda x: x.astype("int64") < 2**63, "out of range for int64"),
        (lambda x: -(x > 0), "cannot negate"),
        (lambda x: x[[1, 2] :], "is no bound"),
        (lambda x: np.exp(x), "use pir.ops"),
        (lambda x: np.mean(x), "use pir.ops"),
        (lambda x: float(x.sum()), "use pir.ops"),
        (lambda x: x / len(x), "must be known at compile time"),
        (lambda x: x + np.zeros(x.shape), "the size n is not known until the run"),
        (lambda x: pir.cond(x > 0, lambda: x, lambda: -x), "pir.ops.where"),
        (lambda x: pir.cond(x.sum() > 0, x, -x), "a branch must be a function"),
        (lambda x: pir.while_loop(lambda i: i < 3, max, [0, x]), "condition cannot be called"),
        (lambda x: pir.trace(lambda a: a, b=MATRIX), r"cannot be called with \(b\)"),
        (lambda x: pir.trace(ops.abs, x=pir.Input([2**64])), "does not fit in 64 bits"),
        (leaks, "of a trace or branch that has ended"),
    ],
)
def test_a_mistake_is_reported_at_its_line(function, message):
    lines, first = inspect.getsourcelines(function)
    with pytest.raises(pir.Error, match=message) as caught:
        pir.trace(function, x=MATRIX)
    assert str(caught.value).startswith(f"{__file__}:{first + len(lines) - 1}:")
    assert type(caught.value) is pir.Error


def test_ops_are_located_at_their_lines():
    line = inspect.currentframe().f_lineno + 1
    (op,) = pir.trace(lambda x: ops.tanh(x), x=MATRIX).main.ops(ops.tanh)
    assert (op.operation.location.filename, op.operation.location.start_line) == (__file__, line)


def test_ops_need_a_trace():
    kept = []
    pir.trace(lambda x: kept.append(x) or x, x=MATRIX)
    with pytest.raises(pir.Error, match=r"pir\.trace"):
        ops.relu(kept[0])
    with pytest.raises(pir.Error, match=r"pir\.cond needs pir\.trace"):
        pir.cond(kept[0], lambda: 1, lambda: 2)
    with pytest.raises(pir.Error, match="has ended"):
        pir.trace(lambda x: x + kept[0], x=MATRIX)


def test_every_op_has_a_typed_function():
    for definition in pd:
        name, args = definition.schema.name, definition.schema.args
        function = getattr(ops, name, None) or getattr(ops, f"{name}_")
        parameters = inspect.signature(function).parameters.values()
        assert [p.name.removesuffix("_") for p in parameters] == [a.name for a in args]
        assert all(p.annotation is not p.empty for p in parameters)
        assert function.__doc__ == definition.schema.doc
    assert inspect.signature(ops.conv2d).parameters["strides"].default == (1, 1)
