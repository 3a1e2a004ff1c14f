"""Wide programs are cut into kernels of bounded width, many of which are equal."""

import functools
import operator

import numpy as np

import pir
from pir import ops
from pir.driver.compiler import build_artifact
from pir.runtime import Model

rng = np.random.default_rng(0)


def compiled(function, arrays, spec):
    inputs = {f"x{i}": spec for i in range(len(arrays))}
    artifact = build_artifact(pir.trace(lambda **xs: function([*xs.values()]), **inputs))
    return Model(artifact)(*arrays)[0], {launch.kernel for launch in artifact.launches}


def test_a_sum_of_many_inputs_that_may_broadcast():
    arrays = [rng.normal(size=rng.choice([1, 5], 2)).astype("float32") for _ in range(30)]
    total = functools.partial(functools.reduce, operator.add)
    out, kernels = compiled(total, arrays, pir.Input([None, None]))
    np.testing.assert_allclose(out, total(arrays), atol=1e-5)
    assert 1 < len(kernels) <= 3


def test_a_concat_of_many_parts_is_a_tree():
    arrays = [rng.normal(size=(3, 5)).astype("float32") for _ in range(70)]
    out, kernels = compiled(lambda xs: ops.concat(xs, 1), arrays, pir.Input(["rows", 5]))
    np.testing.assert_array_equal(out, np.concatenate(arrays, 1))
    assert len(kernels) == 2  # four groups of 16 share one, and the rest join the root
