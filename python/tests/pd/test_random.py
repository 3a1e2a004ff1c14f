"""Random ops: the generator, the distributions, and which draws must differ or repeat."""

import math
import pickle

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest

import pir
from pir import ops
from pir.graph.core.ops import cinn

from ..interpreter import interpreted

COUNT = 40_000
ANY = pir.Input([None])
# By the inequality of Dvoretzky, Kiefer and Wolfowitz, a true sample strays further from its
# distribution function with a chance below 1e-6.
MOST_STRAY = math.sqrt(math.log(2e6) / (2 * COUNT))

# Key, counter and hash, as pairs of words, from the known-answer tests of Random123.
THREEFRY_VECTORS = [
    [(0x00000000, 0x00000000), (0x00000000, 0x00000000), (0x6B200159, 0x99BA4EFE)],
    [(0xFFFFFFFF, 0xFFFFFFFF), (0xFFFFFFFF, 0xFFFFFFFF), (0x1CB996FC, 0xBB002BE7)],
    [(0x13198A2E, 0x03707344), (0x243F6A88, 0x85A308D3), (0xC4923A9C, 0x483DF7A0)],
]


def test_threefry_gives_the_published_answers(real_paddle, tmp_path):
    keys, counters, hashes = np.array(THREEFRY_VECTORS * 7, "<u4").view("<i8")[..., 0].T.copy()
    words = pir.Input(["n"], "int64")
    program = pir.trace(lambda x, y: cinn.threefry(x, y), x=words, y=words)
    program.save(path := tmp_path / "inference.json")
    for run in (
        interpreted(program),
        pir.compile(program),
        pir.compile(program, optimize=False),
        pir.compile(program, "cuda:emulate"),
        lambda *inputs: real_paddle.run(path, *inputs),
    ):
        np.testing.assert_array_equal(run(keys, counters)[0], hashes)


def normal_cdf(x):
    return (1 + math.erf(x / math.sqrt(2))) / 2


def gamma_cdf(shape):
    return lambda x: 1 - float(paddle.gammaincc(*paddle.to_tensor([shape, x], "float64")))


def from_log_chances(log_chance):
    return lambda x: sum(math.exp(log_chance(k)) for k in range(math.floor(x) + 1))


def poisson_cdf(mean):
    return from_log_chances(lambda k: k * math.log(mean) - mean - math.lgamma(k + 1))


def binomial_cdf(n, p):
    return from_log_chances(
        lambda k: math.log(math.comb(n, k)) + k * math.log(p) + (n - k) * math.log1p(-p)
    )


def weighted_cdf(weights):
    return lambda x: sum(weights[: int(x) + 1]) / sum(weights)


WEIGHTS = np.float32([1, 0, 5, 2, 0.5, 0])
LOGITS = np.float32([0, 1.5, -1, 0.3])
# A function that draws one number for each element of x, which is all ones, and its distribution.
DISTRIBUTIONS = {
    "uniform": (lambda x: ops.uniform(x.shape, min=-2, max=3), lambda x: (x + 2) / 5),
    "uniform float64": (lambda x: ops.uniform(x.shape, "float64"), lambda x: x),
    "uniform float16": (lambda x: ops.uniform(x.shape, "float16"), lambda x: x),
    "uniform in place": (ops.uniform_inplace, lambda x: (x + 1) / 2),
    "gaussian": (lambda x: ops.gaussian(x.shape, 1, 3), lambda x: normal_cdf((x - 1) / 3)),
    "gaussian float64": (lambda x: ops.gaussian_inplace(x.astype("float64")), normal_cdf),
    "randint": (lambda x: ops.randint(-3, 4, x.shape), lambda x: (x + 4) / 7),
    "randperm": (lambda x: ops.randperm(COUNT) % 8, lambda x: (x + 1) / 8),
    "bernoulli": (lambda x: ops.bernoulli(x * 0.3), weighted_cdf([7, 3])),
    "dropout": (lambda x: ops.dropout(x * 0.75, None, 0.25, False), weighted_cdf([1, 3])),
    "rrelu": (lambda x: -ops.rrelu(-x, 0.25, 0.75, False), lambda x: 2 * x - 0.5),
    "with replacement": (lambda x: ops.multinomial(WEIGHTS, x.size, True), weighted_cdf(WEIGHTS)),
    "without": (lambda x: ops.multinomial(x[:, None] * WEIGHTS, 2)[:, 0], weighted_cdf(WEIGHTS)),
    "gumbel_softmax": (
        lambda x: ops.gumbel_softmax(x[:, None] * LOGITS, 0.5, True) @ np.float32([0, 1, 2, 3]),
        weighted_cdf(np.exp(LOGITS)),
    ),
    "dirichlet": (lambda x: ops.dirichlet(x[:, None] * np.float32([3, 1]))[:, 0], lambda x: x**3),
}


def check_distribution(sample, cdf, name):
    assert sample.shape == (COUNT,), name
    for point in np.unique(np.quantile(sample, np.linspace(0, 1, 41), method="lower")):
        stray = (sample <= point).mean() - cdf(float(point))
        assert abs(stray) < MOST_STRAY, f"{name} at {point}"


def test_distributions():
    program = pir.trace(lambda x: [draw(x) for draw, _ in DISTRIBUTIONS.values()], x=ANY)
    samples = dict(
        zip(DISTRIBUTIONS, pir.compile(program, seed=0)(np.ones(COUNT, "f")), strict=True)
    )
    for name, (_, cdf) in DISTRIBUTIONS.items():
        check_distribution(samples[name], cdf, name)
    assert 0 <= samples["uniform float16"].min() < samples["uniform float16"].max() < 1
    assert {*samples["with replacement"]} == {*samples["without"]} == {0, 2, 3, 4}
    # No op depends on another, and no element on its neighbour.
    rows = [*samples.values(), *(np.roll(sample, 1) for sample in samples.values())]
    correlations = np.corrcoef(np.array(rows, float)) - np.eye(len(rows))
    assert abs(correlations).max() < 5 / math.sqrt(COUNT)


@pytest.mark.parametrize(
    ("op", "cdf", "parameters"),
    [
        (ops.standard_gamma, gamma_cdf, [[0.05], [1], [2.5], [400]]),
        (ops.poisson, poisson_cdf, [[0.2], [9.9], [10], [700]]),
        (ops.binomial, binomial_cdf, [[5, 0.4], [900, 0.01], [20, 0.5], [300, 0.9], [40, 0.95]]),
    ],
    ids=["gamma", "poisson", "binomial"],
)
def test_distributions_on_both_sides_of_each_method(op, cdf, parameters):
    specs = {f"x{i}": pir.Input([None], "float64") for i in range(len(parameters[0]))}
    model = pir.compile(pir.trace(lambda **inputs: op(*inputs.values()), **specs), seed=0)
    for each in parameters:
        (sample,) = model(*(np.full(COUNT, value, float) for value in each))
        check_distribution(sample, cdf(*each), each)
    if op is ops.binomial:
        assert model(np.float64([0, 7, 70, 70]), np.float64([0.5, 1, 1, 0]))[0].tolist() == [
            0,
            7,
            70,
            0,
        ]


def test_multinomial_draws_again_from_the_rest_and_checks_its_weights():
    model = pir.compile(pir.trace(lambda x: ops.multinomial(x, 2), x=pir.Input([None, 3])), seed=0)
    first, second = model(np.tile(np.float32([1, 2, 5]), (COUNT, 1)))[0].T
    assert (first != second).all()
    chances = [
        0,
        1 / 8 * 2 / 7,
        1 / 8 * 5 / 7,
        2 / 8 / 6,
        0,
        2 / 8 * 5 / 6,
        5 / 8 / 3,
        5 / 8 * 2 / 3,
    ]
    check_distribution(first * 3 + second, weighted_cdf(chances), "pairs")
    for weights, message in (([1, -1, 1], "negative"), ([0, 0, 1], "fewer positive weights")):
        with pytest.raises(pir.Error, match=message):
            model(np.float32([weights]))


@pytest.mark.parametrize("target", ["cpu", "cuda:emulate"])
def test_a_probability_out_of_range_fails_the_call(target):
    model = pir.compile(pir.trace(ops.bernoulli, x=pir.Input([None])), target)
    for wrong in -0.1, 1.1, np.nan:
        with pytest.raises(pir.Error, match="not between 0 and 1"):
            model(np.float32([0.5] * 40 + [wrong]))
    assert model(np.float32([0, 1]))[0].tolist() == [0, 1]


def test_class_centers_start_with_the_labels():
    labels = np.int64([7, 2, 7, 4])
    model = pir.compile(pir.trace(lambda x: ops.class_center_sample(x, 9, 5), x=labels), seed=0)
    others = []
    for _ in range(99):
        positions, classes = model(labels)
        assert (positions.tolist(), classes[:3].tolist()) == ([2, 0, 2, 1], [2, 4, 7])
        others.append(set(classes[3:]))
    assert set(map(len, others)) == {2}
    assert set().union(*others) == {0, 1, 3, 5, 6, 8}


def draws_everywhere(x):
    """Equal ops side by side, in both branches, and in nested loops: 2 + 1 + 2 * 3 + 2 draws."""

    def draw():
        return ops.uniform([1, x.shape[0]], "float64")

    def repeat(trips, rows, more):
        def trip(i, rows):
            return i + 1, ops.concat([rows, more(rows)], 0)

        return pir.while_loop(lambda i, rows: i < trips, trip, [0, rows])[1]

    rows = ops.concat([draw(), draw(), pir.cond(x.sum() > 0, draw, draw)], 0)
    return repeat(2, rows, lambda _: repeat(3, draw(), lambda _: draw()))


@pytest.fixture(scope="module")
def program():
    return pir.trace(draws_everywhere, x=ANY)


def calls(model, size=5000):
    return np.stack([model(np.full(size, sign, "f"))[0] for sign in (1, 1, -1)])


def assert_all_differ(draws):
    assert draws.shape[:2] == (3, 11)
    assert np.unique(draws).size == draws.size


def test_no_two_draws_are_equal(program):
    program = program.clone()
    program.run_passes("cse,canonicalize,pd-simplify,cse")
    model = pir.compile(program)
    assert [spec.name for spec in model.inputs] == ["x"]
    assert_all_differ(draws := calls(model))
    assert not np.isin(calls(pickle.loads(pickle.dumps(model))), draws).any()


def test_a_seed_repeats_the_calls_however_they_are_run(program, tmp_path):
    model = pir.compile(program, threads=1, seed=7)
    assert_all_differ(expected := calls(model))
    model.save(path := tmp_path / "model.pirx")
    program.save(text := tmp_path / "model.mlir")
    for other in (
        pir.runtime.load(path, threads=3, seed=7),
        pickle.loads(pickle.dumps(model)),
        pir.compile(pir.load(text), optimize=False, seed=7),
        pir.compile(program, "cuda:emulate", seed=7),
    ):
        np.testing.assert_array_equal(calls(other), expected)
    assert not np.isin(calls(pir.runtime.load(path, seed=8)), expected).any()
    with pytest.raises(pir.Error, match="seed must be an integer of 0 or more, not -1"):
        pir.runtime.load(path, seed=-1)


def test_a_recorded_call_on_the_gpu_gets_a_new_key():
    model = pir.compile(pir.trace(lambda x: x + ops.gaussian(x.shape), x=ANY), "cuda:emulate")
    assert "pd.gaussian" not in [each.op for each in model.on_cpu]
    assert len({model(np.zeros(9, "f"))[0].tobytes() for _ in range(4)}) == 4


def test_an_ops_own_seed_gives_the_same_numbers_at_every_call():
    model = pir.compile(pir.trace(lambda x: [ops.uniform(x.shape, seed=s) for s in (1, 2)], x=ANY))
    first, second = model(np.ones(9, "f"))
    np.testing.assert_array_equal(model(np.ones(9, "f")), [first, second])
    assert (first != second).all()


@pytest.mark.parametrize("passes", ["symbol-dce", "cinn-pipeline"])
def test_paddle_draws_from_what_we_write(program, passes, real_paddle, tmp_path):
    program = program.clone()
    program.run_passes(passes)
    program.save(path := tmp_path / "inference.json")
    assert_all_differ(draws := calls(lambda x: real_paddle.run(path, x), 1300))
    check_distribution(draws.ravel()[:COUNT], lambda x: x, passes)


def test_ops_as_paddle_exports_them(real_paddle):
    def function(x):
        waits = x * 2
        waits.exponential_(4)
        return waits, paddle.normal(x * 2, x * 3), F.dropout(x, 0.25), paddle.randint_like(x, 0, 4)

    model = pir.compile(pir.load(real_paddle.export(function, ([None], "float32", "x"))), seed=0)
    cdfs = (
        lambda x: 1 - math.exp(-4 * x),
        lambda x: normal_cdf((x - 2) / 3),
        weighted_cdf([1, 3]),
        weighted_cdf([1] * 4),
    )
    for number, (sample, cdf) in enumerate(zip(model(np.ones(COUNT, "f")), cdfs, strict=True)):
        check_distribution(sample, cdf, number)


def test_a_gradient_sees_the_draws_of_its_forward_pass():
    """The loss is linear in x, so it is the product of x and its gradient."""

    def loss(x):
        def trip(i, y):
            return i + 1, ops.dropout(y, None, 0.2, False) * ops.uniform(x.shape, "float64")

        return pir.while_loop(lambda i, y: i < 3, trip, [0, trip(0, x)[1]])[1].sum()

    model = pir.compile(pir.grad(pir.trace(loss, x=pir.Input([None], "float64"))), optimize=False)
    x = np.linspace(1, 2, 99)
    (value, gradient), (other, _) = model(x), model(x)
    assert value != other
    np.testing.assert_allclose(x @ gradient, value, 1e-12)


def test_all_ranks_draw_what_one_process_would(cluster):
    def function(x):
        return x + ops.uniform(x.shape), ops.randint(0, 2**30, [5])

    program = pir.dist.shard(
        pir.trace(function, x=ANY), pir.dist.ProcessMesh([0, 1]), {"x": [pir.dist.Shard(0)]}
    )
    (((first,), (second,)),) = cluster.run(2, (program, lambda rank: [[np.zeros(8, "f")]]))
    for mine, theirs in zip(first, second, strict=True):
        np.testing.assert_array_equal(mine, theirs)
        assert np.unique(mine).size == mine.size
