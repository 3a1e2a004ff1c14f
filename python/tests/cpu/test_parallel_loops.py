"""Opaque kernels at sizes that reach their vectors and threads, against NumPy."""

import numpy as np
import pytest

import pir
from pir.driver.compiler import build_artifact
from pir.graph.core.ops import as_list, cinn

from ..random_graphs import guarded


def traced(function, *examples):
    """Every size is open, but for the four sides of a box."""
    inputs = {
        f"x{i}": pir.Input([4 if n == 4 else None for n in x.shape], x.dtype.name)
        for i, x in enumerate(examples)
    }
    return pir.trace(lambda **xs: as_list(function(*xs.values())), **inputs)


class Checked:
    """Runs on real threads, and as if on five with each buffer against an unmapped page."""

    def __init__(self, function, *examples):
        self.artifact = build_artifact(traced(function, *examples))
        self.model = pir.runtime.Model(self.artifact)

    def __call__(self, *inputs):
        found = self.model(*inputs)
        assert_equal(guarded.run(self.artifact, inputs, threads=5, at_end=True), found)
        return found


def assert_equal(found, expected):
    for have, want in zip(found, expected, strict=True):
        np.testing.assert_array_equal(have, want, strict=True)


def keys(rng, shape, dtype):
    """With many ties, with few, or in order, which is the worst case of a selection."""
    if dtype == "bool":
        return rng.random(shape) < rng.random()
    if "float" in dtype:
        x = (rng.standard_normal(shape) * 10).round(rng.choice([0, 9])).astype(dtype)
        x[rng.random(shape) < 0.03] = rng.choice([np.nan, np.inf, -np.inf, -0.0])
    else:
        limits = np.iinfo(dtype)
        x = rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
        if rng.random() < 0.4:
            x = rng.choice(np.array([limits.min, 0, 1, limits.max], dtype), shape)
    return np.sort(x) if rng.random() < 0.3 else x


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "bool", "uint8", "int64"])
def test_the_first_of_sorted_rows(dtype):
    def sorts(x, count):
        return [cinn.argsort(x, count.elements_as_sizes(), down) for down in (False, True)]

    rng = np.random.default_rng(0)
    model = Checked(sorts, np.empty((1, 1, 1), dtype), np.array(1))
    for length in (1, 17, 40, 41, 300, 421, 3001):
        for count in {1, min(40, length), min(41, length), rng.integers(length), length}:
            x = keys(rng, (rng.integers(1, 3), rng.integers(1, 8), length), dtype)
            up = np.argsort(x, stable=True)
            down = length - 1 - np.argsort(x[..., ::-1], stable=True)[..., ::-1]
            assert_equal(model(x, np.array(count)), [up[..., :count], down[..., :count]])


def test_lexsort_of_many_rows():
    rows = np.random.default_rng(0).integers(-2, 2, (500, 3)) * 2**40
    assert_equal(Checked(cinn.lexsort, rows)(rows), [np.lexsort(rows.T[::-1])])


SHAPES = [(3, 37, 531), (531, 3, 19), (2, 300, 1), (5, 0, 3), (1, 1, 1)]


def test_scans_along_each_axis():
    rng = np.random.default_rng(0)
    examples = [rng.standard_normal(shape, np.float32) for shape in SHAPES]
    model = Checked(lambda x: [cinn.scan(x, axis, "sum") for axis in range(3)], examples[0])
    for x in examples:
        assert_equal(model(x), [x.cumsum(axis, float).astype(x.dtype) for axis in range(3)])


@pytest.mark.parametrize("axes", [[0], [1], [2], [2, 0], [0, 1, 2]], ids=str)
def test_scatters_add_in_order(axes):
    def scatter(x, updates, *indices):
        return cinn.scatter(x, updates, indices, axes, "sum")

    rng, model = np.random.default_rng(0), None
    for shape in SHAPES:
        x, updates = rng.standard_normal((2, *shape), np.float32)
        index, expected = list(np.indices(shape)), x.copy()
        for axis in axes:
            index[axis] = rng.integers(0, min(shape[axis], 3) or 1, shape)
        np.add.at(expected, tuple(index), updates)
        inputs = x, updates, *(index[axis] for axis in axes)
        model = model or Checked(scatter, *inputs)
        assert_equal(model(*inputs), [expected])


@pytest.mark.parametrize("limit", [-1, 21])
def test_suppression_among_many_survivors(limit):
    rng = np.random.default_rng(0)
    starts, sides = rng.integers(0, 30, (7, 150, 2)), rng.integers(1, 12, (7, 150, 2))
    boxes = np.concatenate([starts, starts + sides], -1).astype("float32")
    candidates = rng.random((7, 150)) < 0.9
    expected = np.zeros_like(candidates)
    for row, i in np.argwhere(candidates):
        box, kept = boxes[row, i], boxes[row, expected[row]]
        shared = (np.minimum(kept[:, 2:], box[2:]) - np.maximum(kept[:, :2], box[:2])).clip(0)
        total = sides[row, i].prod() + sides[row, expected[row]].prod(1)
        expected[row, i] = len(kept) != limit and all(5 * shared.prod(1) <= total)
    model = Checked(lambda *xs: cinn.nms(*xs, 0.25, limit=limit), boxes, candidates)
    assert_equal(model(boxes, candidates), [expected])


def test_a_recurrent_step_reads_only_the_state_before_it():
    """Small integers keep every sum exact."""
    rng, hidden = np.random.default_rng(0), 150
    shapes = (3, 5, hidden), (hidden, hidden), (hidden,), (1, 5, hidden)
    x, weight, bias, state = (rng.integers(-1, 2, shape).astype("float32") for shape in shapes)
    lengths, out, final = np.array([3, 0, 2, 9, 1]), np.zeros_like(x), state.copy()
    for row, time in np.argwhere(np.arange(3) < lengths[:, None]):
        out[time, row] = final[0, row] = (x[time, row] + final[0, row] @ weight + bias).clip(0)
    inputs = x, weight, bias, state, lengths
    assert_equal(Checked(lambda *xs: cinn.recur(*xs, "RNN_RELU"), *inputs)(*inputs), [out, final])


ROWS = np.random.default_rng(0).standard_normal((8, 50_000), np.float32)


def sort_rows(x):
    return cinn.argsort(x, x.shape[1:])


@pytest.mark.parametrize("optimize", [False, True])
def test_only_optimized_code_has_tasks(optimize):
    program = traced(sort_rows, ROWS)
    passes = (
        f"{name}-pipeline{{optimize={int(optimize)}}}" for name in ("linalg", "linalg-to-llvm")
    )
    program.run_passes(",".join(passes))
    assert (".launch.0" in str(program)) == optimize


def test_a_bad_index_on_any_thread_fails_the_call():
    index = np.zeros(ROWS.shape, "int32")
    model = pir.compile(traced(lambda x, i: cinn.scatter(x, x, [i], [1], "max"), ROWS, index))
    for row in range(len(ROWS)):
        index[row, -1] = ROWS.shape[1]
        with pytest.raises(pir.Error, match="out of range"):
            model(ROWS, index)
        index[row, -1] = 0
    assert_equal([model(ROWS, index)[0][:, 0]], [ROWS.max(1)])


def test_scratch_memory_counts_against_the_limit():
    """One row's sort needs 1.2 MB and its result 0.4 MB, however many threads stay idle."""
    artifact = build_artifact(traced(sort_rows, ROWS))
    for rows in (ROWS[:1], ROWS[:2]):
        with pytest.raises(pir.Error, match="memory limit"):
            pir.runtime.Model(artifact, memory_limit=1_000_000)(rows)
    found = pir.runtime.Model(artifact, memory_limit=2_000_000)(ROWS[:1])
    assert_equal(found, [np.argsort(ROWS[:1], stable=True)])
