"""The opaque primitives on a GPU, at sizes that reach each of their algorithms."""

import numpy as np
import pytest

import pir
from pir import ops
from pir.graph.core.ops import cinn
from pir.kernel.cuda.toolchain import ARCHITECTURES

from ..cpu.test_parallel_loops import assert_equal, keys, traced
from ..ptx.shipped import assembled, emulated

UFUNCS = {"sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}


@pytest.fixture(params=["emulated", "shipped"])
def on_gpu(request):
    """Shipped PTX must not spill. With --exhaustive, that holds for every architecture."""
    architectures = [*ARCHITECTURES][: None if request.config.getoption("exhaustive") else 1]

    def compiled(function, *examples):
        program = traced(function, *examples)
        if request.param == "shipped":
            model = emulated(assembled(program, architectures))
        else:
            model = pir.compile(program, "cuda:emulate")
        assert all("only computes sizes" in each.reason for each in model.on_cpu), model.on_cpu
        return model

    return compiled


def assert_as_on_cpu(on_gpu, function, *calls, tolerance=0):
    """The CPU's kernels share no loops with the GPU's, and are checked against mathematics."""
    gpu, cpu = on_gpu(function, *calls[0]), pir.compile(traced(function, *calls[0]))
    for inputs in calls:
        for have, want in zip(gpu(*inputs), cpu(*inputs), strict=True):
            np.testing.assert_allclose(have, want, tolerance, tolerance, strict=True)


def test_scans_along_each_axis(on_gpu):
    """Short lines, many lines, one tile and several, and segments of several tiles."""
    rng = np.random.default_rng(0)
    model = on_gpu(lambda x: [cinn.scan(x, axis, "sum") for axis in (0, 1)], np.empty((1, 1), "q"))
    for shape in (5, 0), (1, 1), (33, 4100), (2, 1792), (1793, 3), (1, 460_000):
        x = rng.integers(-(2**40), 2**40, shape)
        assert_equal(model(x), [x.cumsum(0), x.cumsum(1)])


def test_scans_of_each_kind(on_gpu):
    x = np.random.default_rng(0).normal(1, 0.1, (3, 4000)).astype("f")
    x[1, :2], x[1, 3000], x[2, 0], x[2, 1:] = -np.inf, np.nan, 0, 3  # 0 * 3 * 3 * ... stays 0
    ufuncs = UFUNCS | {"logsumexp": np.logaddexp}
    found = on_gpu(lambda x: [cinn.scan(x, 1, kind) for kind in ufuncs], x)(x)
    with np.errstate(invalid="ignore"):
        expected = [ufunc.accumulate(x, 1, float) for ufunc in ufuncs.values()]
    expected[-1][1, :2] = np.finfo("f").min  # where Paddle starts
    for have, want in zip(found, expected, strict=True):
        np.testing.assert_allclose(have, want, 1e-5)


@pytest.mark.parametrize("dtype, descending", [("float32", True), ("int64", False)])
def test_the_first_of_sorted_rows(on_gpu, dtype, descending):
    def sort(x, count):
        return cinn.argsort(x, count.elements_as_sizes(), descending)

    rng, model = np.random.default_rng(0), on_gpu(sort, np.empty((1, 1), dtype), np.array(1))
    for length in (0, 1, 32, 33, 1024, 1025, 5001):
        for count in {0, min(1, length), rng.integers(length + 1), length}:
            x = keys(rng, (rng.integers(1, 3), length), dtype)
            order = np.argsort(x, stable=True)
            if descending:
                order = length - 1 - np.argsort(x[:, ::-1], stable=True)[:, ::-1]
            assert_equal(model(x, np.array(count)), [order[:, :count]])


def test_lexsort_and_search(on_gpu):
    rng = np.random.default_rng(0)
    rows, values = rng.integers(-2, 2, (1100, 3)) * 2**40, rng.integers(-50, 50, 300)
    row = np.sort(values[:70])
    model = on_gpu(lambda a, *b: [cinn.lexsort(a), cinn.search(*b)], rows, row, values)
    assert_equal(model(rows, row, values), [np.lexsort(rows.T[::-1]), row.searchsorted(values)])


@pytest.mark.parametrize(
    "kind, dtype, axes",
    [("assign", "f", [2, 0]), ("sum", "f", [1]), ("sum", "e", [0, 1, 2]), ("min", "q", [1])],
    ids=str,
)
def test_updates_of_one_place_keep_their_order(on_gpu, kind, dtype, axes):
    def scatter(x, updates, *indices):
        return cinn.scatter(x, updates, indices, axes, kind)

    rng, model = np.random.default_rng(0), None
    for shape in (3, 2, 5), (5, 0, 3), (2, 1100, 1), (37, 3, 9):
        x, updates = (rng.standard_normal((2, *shape)) * 30).astype(dtype)
        index, expected = list(np.indices(shape)), x.copy()
        for axis in axes:
            index[axis] = rng.integers(0, min(shape[axis], 3) or 1, shape)
        for *target, update in zip(*(each.flat for each in (*index, updates)), strict=True):
            old = expected[*target]
            expected[*target] = UFUNCS[kind](old, update) if kind in UFUNCS else update
        inputs = x, updates, *(index[axis] for axis in axes)
        model = model or on_gpu(scatter, *inputs)
        assert_equal(model(*inputs), [expected])
    index[axes[0]][-1, -1, -1] = 2**32
    with pytest.raises(pir.Error, match="out of range"):
        model(*inputs)


def random_boxes(rng, *shape):
    starts, sides = rng.integers(0, 25, (*shape, 2)), rng.integers(0, 12, (*shape, 2))
    return np.concatenate([starts, starts + sides], -1).astype("f"), rng.random(shape) < 0.9


def test_suppression_of_boxes(on_gpu):
    def kinds(*xs):
        return [cinn.nms(*xs, 0.25), cinn.nms(*xs, 0.9, 0.97, False, limit=70)]

    rng = np.random.default_rng(0)
    assert_as_on_cpu(
        on_gpu, kinds, *(random_boxes(rng, 3, length) for length in (200, 0, 1, 64, 65))
    )


def test_suppression_of_polygons(on_gpu):
    boxes, candidates = random_boxes(np.random.default_rng(0), 2, 70)
    corners = boxes[..., [0, 1, 2, 1, 2, 3, 0, 3]] + np.float32([0, 0, 1, 2, 0, 3, -2, 0])

    def suppress(corners, candidates):
        return cinn.nms(ops.reshape(corners, [*candidates.shape, 8]), candidates, 0.2)

    assert_as_on_cpu(on_gpu, suppress, (corners, candidates))


@pytest.mark.parametrize("cell, gates, states", [("LSTM", 4, 2), ("GRU", 3, 1)])
def test_recurrent_layers(on_gpu, cell, gates, states):
    rng = np.random.default_rng(0)

    def inputs(steps, hidden, lengths):
        wide, batch = gates * hidden, len(lengths)
        shapes = (steps, batch, wide), (hidden, wide), (wide,), (states, batch, hidden)
        return *(rng.normal(0, 0.3, shape).astype("f") for shape in shapes), np.array(lengths)

    calls = inputs(3, 21, [3, 0, 2, 2**32, 1]), inputs(0, 5, [1]), inputs(2, 1, [2, 1])
    assert_as_on_cpu(on_gpu, lambda *xs: cinn.recur(*xs, cell), *calls, tolerance=1e-5)


def test_paths(on_gpu):
    def paths(potentials, transitions, lengths, parents):
        return [*cinn.viterbi(potentials, transitions, lengths), cinn.backtrack(parents)]

    def inputs(tags):
        scores = rng.normal(size=(3, 6, tags)), rng.normal(size=(tags, tags))
        return *scores, np.array([2**32, -1, 3]), rng.integers(0, tags, (5, 2, tags))

    rng = np.random.default_rng(0)
    assert_as_on_cpu(on_gpu, paths, inputs(7), inputs(260))


def test_fourier_transforms_of_open_lengths(on_gpu):
    def transform(real, imag):
        return cinn.fft(ops.stack([real, imag], -1))

    rng, model = np.random.default_rng(0), on_gpu(transform, *np.empty((2, 1, 1)))
    for length in (0, 1, 64, 263):
        real, imag = rng.normal(size=(2, 3, length))
        expected = np.fft.fft(real + 1j * imag) if length else real
        np.testing.assert_allclose(model(real, imag)[0] @ [1, 1j], expected, atol=1e-11)


def test_an_encoder_like_bert_is_one_graph():
    """BERT numbers its positions by a running sum of ones. This one also samples a token."""
    rng = np.random.default_rng(0)

    def weight(name, *shape):
        return pir.parameter(name, rng.normal(0, 0.5, shape).astype("f"))

    def encode(ids):
        ones = ops.full_like(ids, 1)
        x = ops.embedding(ids, weight("words", 50, 8))
        x += ops.embedding(ops.cumsum(ones, 1) - ones, weight("positions", 64, 8))
        mask = ops.unsqueeze(ops.equal(ids, ones - 1).astype("float32") * -1e4, [1])
        q, k, v = (x @ weight(name, 8, 8) for name in "qkv")
        x = ops.layer_norm(x + ops.softmax(q @ k.mT + mask) @ v, None, None, 1e-5, 2)
        best, tokens = ops.topk(ops.softmax(x[:, 0] @ weight("head", 8, 50)), 5)
        return x, ops.take_along_axis(tokens, ops.multinomial(best), 1)

    program = pir.trace(encode, ids=pir.Input([None, None], "int64"))
    gpu, cpu = (pir.compile(program, target, seed=1) for target in ("cuda:emulate", "cpu"))
    for ids in rng.integers(0, 50, (4, 2, 40)):
        for have, want in zip(gpu(ids), cpu(ids), strict=True):
            np.testing.assert_allclose(have, want, atol=1e-5, strict=True)
    assert gpu._gpu.state().replays == 3
