"""The opaque primitives against mathematics: compiled, folded, and turned back into `pd`."""

import itertools
import math
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import pir
from pir.graph.core.evaluator import Evaluator
from pir.graph.core.ops import as_list, cinn, evaluating_with, pd
from pir.graph.core.tensor import known
from pir.ir import dtypes

seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)
sizes = st.integers(0, 7)
awkward = st.sampled_from([0.0, -0.0, 1.0, -1.0, 2.5, 2.0**-100, math.inf, -math.inf, math.nan])


@pytest.fixture(scope="module", params=["compiled", "through pd"])
def build(request):
    return partial(compiled, through_pd=request.param == "through pd")


def compiled(function, *types, through_pd=False):
    inputs = {}
    for *sizes, dtype in (type.split("x") for type in types):
        inputs[f"x{len(inputs)}"] = pir.Input([None if s == "?" else int(s) for s in sizes], dtype)
    program = pir.trace(lambda **tensors: as_list(function(*tensors.values())), **inputs)
    if through_pd:
        program.run_passes("cinn-to-pd")
        assert "cinn." not in str(program)
    return pir.compile(program, threads=1)


def folded(function, *inputs):
    with evaluating_with(Evaluator()):
        results = function(*(known(x, dtypes.as_dtype(x.dtype)) for x in inputs))
    return [result.constant for result in as_list(results)]


def assert_all_close(found, expected):
    for have, want in zip(found, expected, strict=True):
        np.testing.assert_allclose(have, want, rtol=1e-6, atol=1e-9, strict=True)


def test_scans(build):
    ufuncs = {"sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}
    ufuncs["logsumexp"] = np.logaddexp

    def scans(x):
        return [cinn.scan(x, axis, kind) for kind in ufuncs for axis in (0, 1)]

    model = build(scans, "?x?xf64")

    @seeded
    @given(arrays("float64", st.tuples(sizes, sizes), elements=st.floats(-900, 900)))
    def check(x):
        expected = [ufunc.accumulate(x, axis) for ufunc in ufuncs.values() for axis in (0, 1)]
        assert_all_close(model(x), expected)
        assert_all_close(folded(scans, x), expected)

    check()


def test_a_long_running_sum_does_not_drift():
    x = np.full(1_000_000, 0.1, "float32")
    (sums,) = compiled(lambda x: cinn.scan(x, 0, "sum"), "?xf32")(x)
    np.testing.assert_allclose(sums, np.arange(1, x.size + 1) * float(x[0]), rtol=1e-7)


def test_scatters(build):
    kinds = {"assign": lambda _, new: new, "sum": np.add, "prod": np.multiply}
    kinds |= {"max": max, "min": min}

    def scatters(x, updates, index):
        return [cinn.scatter(x, updates, [index], [1], kind) for kind in kinds]

    model = build(scatters, "3x4xi64", "2x?xi64", "2x?xi32")

    @seeded
    @given(st.data(), sizes)
    def check(data, count):
        x, updates = (
            data.draw(arrays("int64", shape, elements=st.integers(-9, 9)))
            for shape in ((3, 4), (2, count))
        )
        index = data.draw(arrays("int32", (2, count), elements=st.integers(0, 3)))
        expected = [x.copy() for _ in kinds]
        for out, combine in zip(expected, kinds.values(), strict=True):
            for (row, _), at, new in zip(
                np.ndindex(2, count), index.flat, updates.flat, strict=True
            ):
                out[row, at] = combine(out[row, at], new)
        assert_all_close(model(x, updates, index), expected)
        assert_all_close(folded(scatters, x, updates, index), expected)

    check()


def test_lexsort_orders_rows_as_python_does(build):
    model = build(cinn.lexsort, "?x?xi32")

    @seeded
    @given(arrays("int32", st.tuples(sizes, sizes), elements=st.integers(-1, 1)))
    def check(rows):
        assert model(rows)[0].tolist() == sorted(range(len(rows)), key=rows.tolist().__getitem__)

    check()


def test_argsort_is_stable_and_puts_nan_last(build):
    def sorts(x, count):
        return [cinn.argsort(x, count.elements_as_sizes(), down) for down in (False, True)]

    model = build(sorts, "2x?xf32", "i64")

    def order(row, descending):
        keys = [(math.isnan(e), 0 if math.isnan(e) else e) for e in row]
        return sorted(range(len(row)), key=keys.__getitem__, reverse=descending)

    @seeded
    @given(
        arrays("float32", st.tuples(st.just(2), st.integers(0, 30)), elements=awkward), st.data()
    )
    def check(x, data):
        count = np.array(data.draw(st.integers(0, x.shape[1])))
        expected = [np.array([order(r, down)[:count] for r in x], int) for down in (False, True)]
        assert_all_close(model(x, count), expected)
        assert_all_close(folded(sorts, x, count), expected)

    check()


def test_top_few_of_many():
    x = np.random.default_rng(0).standard_normal(100_000).astype("float32")
    values, positions = compiled(lambda x: pd.topk(x, 300), "?xf32")(x)
    np.testing.assert_array_equal(positions, np.argsort(-x, kind="stable")[:300])
    np.testing.assert_array_equal(values, x[positions])


def test_search(build):
    model = build(
        lambda *xs: [cinn.search(*xs, right) for right in (False, True)], "?xf32", "?xf32"
    )
    vectors = arrays("float32", sizes, elements=awkward.filter(lambda e: e == e))

    @seeded
    @given(vectors.map(np.sort), vectors)
    def check(row, values):
        expected = [np.searchsorted(row, values, side) for side in ("left", "right")]
        assert_all_close(model(row, values), expected)

    check()


def test_nms_keeps_what_no_earlier_survivor_overlaps(build):
    model = build(lambda boxes, candidates: cinn.nms(boxes, candidates, 0.25), "?x4xf64", "?xi1")
    sides = st.tuples(st.integers(0, 4), st.integers(1, 4))

    @seeded
    @given(st.lists(st.tuples(sides, sides, st.booleans()), max_size=12))
    def check(items):
        boxes = np.array([(x, y, x + w, y + h) for (x, w), (y, h), _ in items], float).reshape(
            -1, 4
        )
        candidates = np.array([item[2] for item in items], bool)
        survivors, expected = [], candidates.copy()
        for i, ((x, w), (y, h), _) in enumerate(items):
            cells = {(x + across, y + down) for across, down in np.ndindex(w, h)}
            expected[i] &= all(4 * len(cells & other) <= len(cells | other) for other in survivors)
            survivors += [cells] * int(expected[i])
        np.testing.assert_array_equal(model(boxes, candidates)[0], expected)

    check()


def test_nms_of_polygons(build):
    """Staircases on a grid, which are concave and share sides, and whose cells can be counted."""
    model = build(lambda *xs: cinn.nms(*xs, 0.2871), "?x2x16xf64", "?x2xbool")
    rng, polygons, expected = np.random.default_rng(0), [], []
    for _ in range(200):
        regions = []
        for x, y in rng.integers(0, 3, (2, 2)):
            a, b, c = heights = rng.integers(1, 5, 3)
            corners = [(0, 0), (3, 0), (3, c), (2, c), (2, b), (1, b), (1, a), (0, a)]
            polygons.append(np.add(corners, (x, y))[:: rng.choice([1, -1])])
            regions.append({(x + i, y + j) for i, h in enumerate(heights) for j in range(h)})
        one, other = regions
        expected.append([True, len(one & other) <= 0.2871 * len(one | other)])
    for angle in (0, 0.7):  # turning them all changes no overlap
        turned = polygons @ np.array(
            [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
        )
        assert model(turned.reshape(-1, 2, 16), np.ones((200, 2), bool))[0].tolist() == expected


def test_viterbi_finds_the_best_of_all_paths(build):
    model = build(cinn.viterbi, "?x?x?xf64", "?x?xf64", "?xi64")
    rng = np.random.default_rng(0)
    for steps, tags in itertools.product((1, 2, 5), (1, 3)):
        potentials, transitions = rng.normal(size=(4, steps, tags)), rng.normal(size=(tags, tags))
        lengths = rng.integers(1, steps + 1, 4)
        scores, paths = model(potentials, transitions, lengths)
        for row, length in enumerate(lengths):
            every = np.array([*itertools.product(range(tags), repeat=length)])
            totals = potentials[row, range(length), every].sum(1)
            totals += transitions[every[:, :-1], every[:, 1:]].sum(1)
            assert scores[row] == pytest.approx(totals.max())
            assert paths[row].tolist() == [*every[totals.argmax()], *[0] * (steps - length)]


def test_backtrack(build):
    model = build(cinn.backtrack, "?x?x?xi32")
    for steps in (0, 1, 6):
        parents = np.random.default_rng(steps).integers(0, 4, (steps, 3, 4), np.int32)
        (beams,) = model(parents)
        assert beams.shape == parents.shape
        assert (beams[-1:] == np.arange(4)).all()
        assert (beams[:-1] == np.take_along_axis(parents, beams, 2)[1:]).all()


@pytest.mark.parametrize("size", [0, 1, 2, 23])
def test_det_and_solve(build, size):
    model = build(lambda x, y: [cinn.det(x), cinn.solve(x, y)], "?x?x?xf64", "?x?x?xf64")
    x, y = (np.random.default_rng(n).standard_normal((3, size, n)) for n in (size, 2))
    assert_all_close(model(x, y), [np.linalg.det(x), np.linalg.solve(x, y)])


def test_cholesky(build):
    model = build(lambda x: [cinn.cholesky(x)], "?x?x?xf64")
    for size in (0, 1, 23):
        root = np.random.default_rng(size).standard_normal((3, size, 2 * size))
        x = root @ root.transpose(0, 2, 1)
        assert_all_close(model(np.tril(x)), [np.linalg.cholesky(x)])
    with pytest.raises(pir.Error, match="not positive definite"):
        model(np.array([[[1.0, 2], [2, 1]]]))


def test_singular_values(build):
    """Of tall, wide and empty matrices, and of those whose rank is low."""
    model = build(lambda x: [cinn.singular_values(x)], "?x?x?xf64")
    rng = np.random.default_rng(0)
    for height, rank, width in [(0, 1, 3), (4, 0, 4), *rng.integers(1, 40, (20, 3))]:
        x = rng.normal(size=(2, height, rank)) @ rng.normal(size=(2, rank, width))
        found = -np.sort(-model(x)[0])
        np.testing.assert_allclose(found, np.linalg.svd(x, compute_uv=False), atol=1e-11)


def test_recur_stops_at_each_length(build):
    hidden = 70  # more than one panel of the weight
    shapes = (4, 3, hidden), (hidden, hidden), (hidden,), (1, 3, hidden)
    x, weight, bias, state = (np.random.default_rng(0).normal(0, 0.2, shape) for shape in shapes)
    lengths = np.array([4, 0, 2])
    types = ["x".join([*map(str, shape), "f64"]) for shape in shapes]
    model = build(lambda *operands: cinn.recur(*operands, "RNN_TANH"), *types, "3xi64")
    out, final = np.zeros_like(x), state.copy()
    for row, length in enumerate(lengths):
        for time in range(length):
            out[time, row] = final[0, row] = np.tanh(x[time, row] + final[0, row] @ weight + bias)
    assert_all_close(model(x, weight, bias, state, lengths), [out, final])


def floats(*shape):
    return np.ones(shape, "float32")


def ints(*elements):
    return np.array(elements, "int64")


def set_row(x, row):
    return pd.set_value(x, row, row + 1, [1], [0], [0], [], [1], [0.0])


@pytest.mark.parametrize(
    ("function", "inputs", "message"),
    [
        (pd.scatter, [floats(3), ints(1, 3), floats(2)], "out of range"),
        (pd.scatter, [floats(3), ints(-(2**62)), floats(1)], "out of range"),
        (pd.scatter, [floats(0), ints(0), floats(1)], "empty"),
        (pd.gather, [floats(3), ints(-4)], "out of range"),
        (pd.gather_tree, [ints([[0]], [[1]])] * 2, "out of range"),
        (
            pd.viterbi_decode,
            [floats(1, 2, 3), floats(3, 3), ints(4)],
            "2 steps, but a sequence of 4",
        ),
        (pd.send_u_recv, [floats(2), ints(0), ints(2)], "out of range"),
        (partial(pd.one_hot, num_classes=3), [ints(0, 3)], "out of range"),
        (pd.bincount, [ints(2, -1)], "out of range"),
        (pd.topk, [floats(3), np.array(4)], "cannot take 4 elements of 3"),
        (pd.topk, [floats(3), np.array(-1)], "cannot take -1"),
        (partial(pd.argmax, axis=0), [floats(0)], "empty axis"),
        (partial(pd.repeat_interleave_with_tensor_index, axis=0), [floats(2), ints(3, -1)], "-1"),
        (set_row, [floats(3), np.array(3)], "position 3"),
        (pd.det, [floats(2, 3)], "square"),
        (pd.inverse, [floats(2, 2)], "singular"),
    ],
    ids=lambda item: item if isinstance(item, str) else "",
)
def test_bad_data_fails_the_call(function, inputs, message):
    types = ["?x" * x.ndim + dtypes.as_dtype(x.dtype).mnemonic for x in inputs]
    model = compiled(function, *types)
    with pytest.raises(pir.Error, match=message):
        model(*inputs)
