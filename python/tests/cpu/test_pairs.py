"""Winograd's inner product against NumPy in float64. Any CPU can run it."""

import platform
import random

import numpy as np
import pytest

import pir
from pir import ops
from pir.contract.targets import ADDERS, BROADCASTS, extended_target, target_named
from pir.driver.compiler import build_artifact

from ..random_graphs import guarded
from ..random_graphs.reference import conv2d
from .test_low_precision import normal

NATIVE = target_named("native").cpu
FAMILIES = sorted({NATIVE, "x86-64"} if platform.machine() == "x86_64" else {NATIVE})
NARROW, WIDE = ADDERS, f"{ADDERS}+{BROADCASTS}"  # tiles of one vector, and of two


def paired(function, *shapes, family=NATIVE, units=WIDE):
    inputs = {f"x{i}": pir.Input(shape, "float32") for i, shape in enumerate(shapes)}
    program, cpu = pir.trace(lambda **xs: function(*xs.values()), **inputs), f"{family}+{units}"
    packed = program.clone()
    packed.run_passes(f"cinn-pipeline{{cpu={cpu}}}")
    assert "cinn.paired_weights" in str(packed)
    return pir.compile(program, f"cpu:{cpu}")


def product(x, weights):
    return paired(lambda x: x @ weights, [1, "n", len(weights)])(x[None])[0][0]


def assert_accurate(actual, x, weights):
    """Within the bound that holds for any order of summing a few dozen terms."""
    x, weights = x.astype(float), weights.astype(float)
    assert np.all(abs(actual - x @ weights) <= 2e-6 * (abs(x) @ abs(weights)))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("seed", "units"), [(0, NARROW), (0, WIDE), (1, NARROW), (2, WIDE)])
def test_products_of_any_size(seed, units, family):
    rng = random.Random(seed)
    depth, columns = rng.randint(150, 250) * (1 + 3 * (seed == 0)), rng.randint(150, 400)
    weights, bias = normal(depth, columns), normal(columns)
    model = paired(
        lambda x, skip: ops.relu(x @ weights + bias + skip),
        ["b", "n", depth],
        ["b", "n", columns],
        family=family,
        units=units,
    )
    for batch, rows in (1, 0), (1, 1), (1, 2), (2, 7), (1, 16), (3, 111):
        x, skip = normal(batch, rows, depth), normal(batch, rows, columns)
        expected = np.maximum(x.astype(float) @ weights + bias + skip, 0)
        np.testing.assert_allclose(model(x, skip)[0], expected, atol=1e-5 * depth**0.5)


@pytest.mark.skipif(not guarded.can_run(platform.machine()), reason="needs a C compiler")
@pytest.mark.parametrize(("threads", "units"), [(1, NARROW), (5, NARROW), (5, WIDE)])
def test_nothing_beyond_a_buffer_is_touched(threads, units):
    weights = normal(304, 421)
    program = pir.trace(lambda x: x @ weights, x=pir.Input([1, "n", 304], "float32"))
    artifact = build_artifact(program, f"cpu:{NATIVE}+{units}")
    for rows in 1, 19, 530:
        x = normal(1, rows, 304)
        (actual,) = guarded.run(artifact, [x], threads, at_end=True)
        np.testing.assert_allclose(actual, x.astype(float) @ weights, atol=2e-4)


def test_a_padded_window_over_a_concat():
    weights = normal(170, 45, 3, 2)
    model = paired(
        lambda a, b: ops.conv2d(ops.concat([a, b], 1), weights, [2, 2], [1, 1]),
        ["b", 21, "h", "w"],
        ["b", 24, "h", "w"],
    )
    a, b = normal(2, 21, 9, 14), normal(2, 24, 9, 14)
    expected = conv2d(
        np.concatenate([a, b], 1).astype(float), weights, [2, 2], [1] * 4, "EXPLICIT", [1, 1], 1
    )
    np.testing.assert_allclose(model(a, b)[0], expected, atol=2e-4)


def test_rows_steps_and_columns_of_any_scale():
    rows, steps, columns = (10 ** (4 * normal(*shape)) for shape in ([40, 1], [200], [160]))
    x, weights = normal(40, 200) * rows * steps, normal(200, 160) / steps[:, None] * columns
    assert_accurate(product(x, weights), x, weights)


def test_long_sums_of_positive_terms():
    x, weights = abs(normal(20, 3000)) + 5, abs(normal(3000, 160)) + 5
    np.testing.assert_allclose(product(x, weights), x.astype(float) @ weights, 1e-5)


def test_a_weight_of_zero_keeps_a_huge_input_out():
    x, weights = normal(20, 200), normal(200, 160)
    x[:, 7], weights[7, 33], weights[:, 50] = -1e9, 0, 0
    x[:, 9], weights[9] = 1e30, 0
    actual = product(x, weights)
    assert_accurate(actual[:, [33, 50]], x, weights[:, [33, 50]])
    np.testing.assert_allclose(actual, x.astype(float) @ weights, atol=1e9 * 1e-5)


def test_small_integers_and_selections_stay_exact():
    x, weights = np.rint(5 * normal(20, 200)), np.floor(3 * normal(200, 160)) + 0.5
    np.testing.assert_array_equal(product(x, weights), x @ weights)
    x = normal(20, 200)
    np.testing.assert_array_equal(product(x, np.eye(200, dtype="f4")), x)


def test_zeros_infinities_and_nan_act_as_in_a_direct_sum():
    x, weights = normal(70, 200), normal(200, 160)
    x[0], x[20, 0], x[40, 2], x[50, 4] = 0, np.inf, -np.inf, np.nan
    weights[3, 20], weights[5, 60], weights[7, 100] = np.inf, -np.inf, np.nan
    with np.errstate(invalid="ignore"):
        expected = (x[:, :, None].astype(float) * weights).sum(1)
    actual = product(x, weights)
    np.testing.assert_allclose(actual, expected, atol=1e-4)
    assert not np.nan_to_num(actual[0]).any()


def test_only_amd_gets_pairs_and_its_files_need_no_more_for_them():
    named = ["znver3", "znver4", "znver5", "icelake-server", "x86-64-v4"]
    for unit, expected in (ADDERS, ["znver4", "znver5"]), (BROADCASTS, ["znver5"]):
        assert [cpu for cpu in named if unit in extended_target(cpu).extensions] == expected
    x = pir.Input([64, 200], "float32")
    program = pir.trace(lambda x: x @ normal(200, 160), x=x)
    assert {ADDERS, BROADCASTS}.isdisjoint(
        build_artifact(program, f"cpu:{NATIVE}+{WIDE}").cpu_features
    )
