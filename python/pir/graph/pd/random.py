"""Ops that draw random numbers. They have Paddle's distributions, but not its sequences."""

import math
from collections.abc import Callable

from pir.errors import check
from pir.graph.core.ops import Op, cinn, pd
from pir.graph.core.requirements import require_at_least, require_same_shape
from pir.graph.core.tensor import Ints, Number, Tensor, as_tensor
from pir.graph.pd.cases import case, f32, f64, i64
from pir.graph.pd.common import along, broadcast_to, choose, existing_axis, filled
from pir.graph.pd.common_indexing import pick
from pir.graph.pd.common_random import Draws
from pir.graph.pd.rules import define, define_widened
from pir.ir import dtypes
from pir.ir.dtypes import DType
from pir.symbolic import Size, Sizes, maximum, replaced

# A decomposition has no loops, so rejection sampling makes all its tries at once. The counts leave
# a chance below 1e-12 that none is accepted.
_GAMMA_TRIES, _COUNT_TRIES = 10, 24
_SMALL_MEAN = 10  # below which Hörmann's method does not hold, and a table of counts is short
_SMALL_COUNTS = 48  # in that table; larger ones have a chance below 1e-17

_UNIT = f32[3, 9].within(0, 1)
_POSITIVE = f32[3, 9].within(0.1, 30)


@define(case([3, 9]), case(i64[2].of(2, 5), "float64", f64[1].of(-3), f64[1].of(2), 7))
def uniform(shape: Sizes, dtype: DType, min: Number, max: Number, seed: int) -> Tensor:
    low, high = (as_tensor(bound, dtype.widened).astype(dtype.widened) for bound in (min, max))
    out = (low + Draws(seed).uniform(shape, dtype.widened) * (high - low)).astype(dtype)
    return choose(out == high.astype(dtype), low.astype(dtype), out)  # rounding can reach the end


@define(case(f32[3, 9]), case(f32[4, 4], diag_num=4, diag_step=4))
def uniform_inplace(
    x: Tensor, min: float, max: float, seed: int, diag_num: int, diag_step: int, diag_val: float
) -> Tensor:
    out = uniform(x.shape, x.dtype, min, max, seed)
    if diag_num <= 0:
        return out
    check(diag_step >= 0, "needs a diag_step of 0 or more")
    places, step = cinn.reshape(cinn.iota([x.size], 0), x.shape), diag_step + 1
    return choose((places % step == 0) & (places // step < diag_num), diag_val, out)


@define(case(f32[2, 5], [3, -1, 4], 1, 1))
def uniform_random_batch_size_like(
    op: Op, input: Tensor, shape: Ints, dtype: DType, input_dim_idx: int, output_dim_idx: int
) -> Tensor:
    blank = pd.full_batch_size_like(input, shape, dtype, 0.0, input_dim_idx, output_dim_idx)
    return op.call(uniform_inplace, x=blank)


@define(case([3, 9]), case(i64[2].of(2, 5), -1.0, 3.0, 7, "float64"))
def gaussian(shape: Sizes, mean: float, std: float, seed: int, dtype: DType) -> Tensor:
    return (Draws(seed).normal(shape, dtype.widened) * std + mean).astype(dtype)


@define(case(f32[3, 9]))
def gaussian_inplace(op: Op, x: Tensor) -> Tensor:
    return op.call(gaussian, shape=x.shape, dtype=x.dtype)


@define(case(-2, 5, [3, 9]), case(0, 2, i64[2].of(2, 5), "int32"))
def randint(low: int, high: int, shape: Sizes, dtype: DType) -> Tensor:
    check(low < high, f"has no integers from {low} up to {high}")
    return (Draws().natural(shape) % (high - low) + low).astype(dtype)


@define(case(19))
def randperm(n: int, dtype: DType) -> Tensor:
    return cinn.argsort(Draws().natural([n]), [n]).astype(dtype)


@define_widened(case(_UNIT))
def bernoulli(x: Tensor) -> Tensor:
    x = cinn.checked((x >= 0) & (x <= 1), x, "a probability is not between 0 and 1")
    return (Draws().uniform(x.shape, x.dtype) < x).astype(x.dtype)


@define(case(_POSITIVE, 4), case(f64[5].within(0, 1), i64[1].of(9), True))
def multinomial(x: Tensor, num_samples: Size, replacement: bool) -> Tensor:
    check(x.rank, "needs an operand of rank 1 or more")
    require_at_least(num_samples, 1, "cannot draw {0} samples")
    weights = x.astype(dtypes.float64)
    is_valid = (weights >= 0) & (weights < math.inf)
    weights = cinn.checked(is_valid, weights, "a weight is negative or not finite")
    positive = broadcast_to((weights > 0).sum(-1, keepdims=True), (*x.shape[:-1], num_samples))
    if replacement:
        sums = cinn.scan(weights, x.rank - 1, "sum")
        shares = Draws().uniform(positive.shape, sums.dtype)
        drawn = cinn.search(sums, shares * sums.max(-1, keepdims=True), right=True)
        return cinn.checked(positive > 0, drawn, "a row has no positive weight")
    # Each position arrives after an exponential wait, at the rate of its weight. The first win.
    drawn = cinn.argsort(-_with_gumbel_noise(cinn.log(weights)), [num_samples])
    too_few = "a row has fewer positive weights than samples to draw"
    return cinn.checked(positive >= num_samples, drawn, too_few)


@define_widened(case(f32[3, 9]), case(f32[3, 9], 0.5, True, 0))
def gumbel_softmax(x: Tensor, temperature: float, hard: bool, axis: int) -> Tensor:
    check(temperature > 0, "needs a positive temperature")
    noisy = _with_gumbel_noise(x)
    soft = pd.softmax(noisy / temperature, axis)
    if not hard or not x.rank:
        return soft
    is_largest = cinn.iota(x.shape, x.axis(axis)) == pd.argmax(noisy, axis, True)
    return is_largest.astype(x.dtype) + (soft - pd.share_data(soft))


@define(case(_POSITIVE))
def standard_gamma(x: Tensor) -> Tensor:
    return cinn.exp(_log_of_gamma_draws(x)).astype(x.dtype)


@define(case(_POSITIVE))
def dirichlet(alpha: Tensor) -> Tensor:
    axis = existing_axis(alpha, -1)
    return pd.softmax(_log_of_gamma_draws(alpha), axis).astype(alpha.dtype)


@define(case(_POSITIVE))
def poisson(x: Tensor) -> Tensor:
    """A large mean takes the algorithm PTRS of Hörmann (1993)."""
    draws, mean = Draws(), _as_column(x)
    few = _by_inversion(draws, cinn.exp(-mean), lambda k: mean / k)
    b = 0.931 + 2.53 * cinn.sqrt(mean)
    many = _by_transformed_rejection(
        draws,
        (0.02483 * b - 0.059, b, mean + 0.43),
        1.1239 + 1.1328 / (b - 3.4),
        lambda k: k * cinn.log(mean) - mean - pd.lgamma(k + 1),
    )
    return cinn.reshape(choose(mean < _SMALL_MEAN, few, many), x.shape).astype(x.dtype)


@define(case(f32[4].of(0, 5, 40, 900), f32[4].within(0, 1)))
def binomial(count: Tensor, prob: Tensor) -> Tensor:
    """A large mean takes the algorithm BTRS of Hörmann (1993). Both count the rarer outcome."""
    shape = require_same_shape(count.shape, prob.shape, "the counts and the probabilities")
    draws, given = Draws(), pd.clip(_as_column(prob), 0, 1)
    n, p = cinn.floor(pd.relu(_as_column(count))), pd.minimum(given, 1 - given)
    odds, spread = p / (1 - p), cinn.sqrt(n * p * (1 - p))
    few = _by_inversion(draws, cinn.exp(n * cinn.log1p(-p)), lambda k: (n + 1 - k) / k * odds)

    def log_weight(k: Tensor) -> Tensor:
        return k * cinn.log(odds) - pd.lgamma(k + 1) - pd.lgamma(n - k + 1)

    b, at_mode = 1.15 + 2.53 * spread, log_weight(cinn.floor((n + 1) * p))
    many = _by_transformed_rejection(
        draws,
        (0.0248 * b + 0.01 * p - 0.0873, b, n * p + 0.5),
        (2.83 + 5.1 / b) * spread,
        lambda k: choose(k <= n, log_weight(k) - at_mode, -math.inf),
    )
    rare = pd.minimum(choose(n * p < _SMALL_MEAN, few, many), n)
    return cinn.reshape(choose(given > 0.5, n - rare, rare), shape).astype(dtypes.int64)


@define(case(i64[5].within(0, 9), 9, 7), case(i64[4].of(3, 0, 3, 5), 6, 2))
def class_center_sample(op: Op, label: Tensor, num_classes: int, num_samples: int) -> list[Tensor]:
    check(label.rank == 1 and op.nranks == 1, "needs a list of labels, and a single rank")
    check(0 < num_samples <= num_classes, f"cannot draw {num_samples} of {num_classes} classes")
    none, ones = filled([num_classes], 0, dtypes.int64), filled(label.shape, 1, dtypes.int64)
    is_present = cinn.scatter(none, ones, [label], [0])
    (present,) = is_present.sum().elements_as_sizes()
    keys = choose(is_present > 0, -1, Draws(op.seed * op.fix_seed).natural([num_classes]))
    classes = cinn.argsort(keys, [maximum(present, num_samples)])  # which keeps ties in order
    positions = pick(cinn.scan(is_present, 0, "sum") - 1, label)
    return [positions.astype(label.dtype), classes.astype(label.dtype)]


def exponential_like(x: Tensor, rate: float) -> Tensor:
    return (pd.log1p(-pd.uniform(x.shape, x.dtype.widened)) / -rate).astype(x.dtype)


def _with_gumbel_noise(x: Tensor) -> Tensor:
    return x - cinn.log(Draws().exponential(x.shape, x.dtype))


def _as_column(x: Tensor) -> Tensor:
    """Which broadcasts against a row of tries."""
    return cinn.reshape(x, (x.size, 1)).astype(dtypes.float64)


def _first_accepted(tries: Tensor, is_accepted: Tensor) -> Tensor:
    last = tries.shape[1] - 1
    places = choose(is_accepted, cinn.iota(tries.shape, 1), last)
    return pick(tries, places.min(1, keepdims=True))


def _log_of_gamma_draws(alpha: Tensor) -> Tensor:
    """Marsaglia and Tsang's method for alpha + 1, scaled back. As logs, none underflows."""
    draws, column = Draws(), _as_column(alpha)
    shape, d = replaced(column.shape, 1, _GAMMA_TRIES), column + 2 / 3
    normal = draws.normal(shape, d.dtype)
    cube = (1 + normal / cinn.sqrt(9 * d)) ** 3
    bound = normal * normal / 2 + d * (1 - cube + cinn.log(cube))  # NaN rejects a negative cube
    chosen = _first_accepted(cube, -draws.exponential(shape, d.dtype) < bound)
    logs = cinn.log(d * chosen) - draws.exponential(column.shape, d.dtype) / column
    return cinn.reshape(logs, alpha.shape)


def _by_inversion(draws: Draws, of_zero: Tensor, ratio: Callable[[Tensor], Tensor]) -> Tensor:
    """Draws counts. The probability of k is `ratio(k)` times that of k - 1."""
    shape = replaced(of_zero.shape, 1, _SMALL_COUNTS)
    counts = along(cinn.iota([_SMALL_COUNTS], 0, of_zero.dtype), 1, shape)
    chances = cinn.scan(choose(counts == 0, of_zero, ratio(counts)), 1, "prod")
    is_passed = cinn.scan(chances, 1, "sum") < draws.uniform(of_zero.shape, of_zero.dtype)
    return is_passed.astype(of_zero.dtype).sum(1, keepdims=True)


def _by_transformed_rejection(
    draws: Draws,
    hat: tuple[Tensor, Tensor, Tensor],
    height: Tensor,
    log_chance: Callable[[Tensor], Tensor],
) -> Tensor:
    """Draws counts from under a hat function. The names of its parameters are Hörmann's."""
    a, b, c = hat
    u, v = (draws.uniform(replaced(a.shape, 1, _COUNT_TRIES), a.dtype) for _ in range(2))
    margin = 0.5 - cinn.abs(u - 0.5)
    k = cinn.floor((2 * a / margin + b) * (u - 0.5) + c)
    is_under = cinn.log(v * height / (a / (margin * margin) + b)) <= log_chance(k)
    return _first_accepted(k, (k >= 0) & is_under)
