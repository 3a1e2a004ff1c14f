"""Special functions against identities, over far more of their range than a table of cases."""

import math

import numpy as np
import pytest

import pir
from pir import ops


def evaluate(function, *arrays):
    specs = {f"x{i}": pir.Input([None], x.dtype.name) for i, x in enumerate(arrays)}
    program = pir.trace(lambda **tensors: function(*tensors.values()), **specs)
    return pir.compile(program)(*arrays)


def test_bessel_functions_are_their_integrals():
    """The trapezoidal rule is exact to rounding for a smooth periodic function."""
    x, cosines = np.linspace(0.05, 300, 2000), np.cos(np.linspace(0, 2 * np.pi, 512, False))
    found = evaluate(lambda x: [ops.i0e(x), ops.i1e(x)], x)
    for order, have in enumerate(found):
        want = (np.exp(x[:, None] * (cosines - 1)) * cosines**order).mean(1)
        np.testing.assert_allclose(have, want, 1e-12)


def test_gammaincc_of_whole_and_half_orders():
    rng = np.random.default_rng(0)
    counts = rng.integers(1, 150, 500)
    y = np.concatenate([counts[:250] * rng.uniform(0.5, 2, 250), 10 ** rng.uniform(-6, 2.5, 250)])
    poisson = [
        sum(math.exp(k * math.log(mean) - mean - math.lgamma(k + 1)) for k in range(count))
        for count, mean in zip(counts, y, strict=True)
    ]
    (have,) = evaluate(ops.gammaincc, np.append(counts, np.full(500, 0.5)), np.tile(y, 2))
    np.testing.assert_allclose(have, [*poisson, *map(math.erfc, np.sqrt(y))], 1e-10)


@pytest.mark.parametrize("n", [1, 2, 7, 20])
def test_polygamma_steps_by_a_power(n):
    x = np.random.default_rng(n).uniform(-6, 30, 500)
    here, following = evaluate(lambda x: [ops.polygamma(x, n), ops.polygamma(x + 1, n)], x)
    step = (-1) ** n * math.factorial(n) / x ** (n + 1)
    assert (abs(following - here - step) <= 1e-11 * (abs(here) + abs(following))).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_nextafter_at_every_exponent(dtype):
    info = np.finfo(dtype)
    powers = np.ldexp(dtype(1), np.arange(info.minexp + 2, info.maxexp))
    sizes = np.concatenate(
        [powers, np.nextafter(powers, dtype(0)), powers * 1.37, [0, info.max, np.inf]]
    )
    x = np.tile(np.concatenate([sizes, -sizes]), 2).astype(dtype)
    y = np.repeat([np.inf, -np.inf], x.size // 2).astype(dtype)
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(evaluate(ops.nextafter, x, y)[0], np.nextafter(x, y))
