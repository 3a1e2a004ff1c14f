"""Contractions on more threads than a test machine has, whose tasks run one after the other."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import pir
from pir import ops
from pir.driver.compiler import build_artifact

from ..random_graphs import guarded

SCALING = runpy.run_path(str(Path(__file__).parents[3] / "tools" / "benchmark" / "scaling.py"))


def integers(*shape):
    """Small ones, whose sums are exact in any order."""
    return np.random.default_rng(shape).integers(-2, 3, shape).astype("float32")


def compiled(function, *shape):
    return build_artifact(pir.trace(function, x=pir.Input(shape, "float32")))


def shares(artifact, x, threads):
    """Of the loop that has the most."""
    launches = SCALING["Simulator"](artifact).run([x], threads)
    return max(len(loop) for launch in launches for loop in launch.loops)


@pytest.mark.parametrize(("depth", "columns"), [(700, 530), (2100, 130)])
def test_products_split_rows_and_columns(depth, columns):
    weights = integers(depth, columns)
    artifact = compiled(lambda x: x @ weights, None, depth)
    rng = np.random.default_rng(0)
    for rows, threads in [(0, 64), (1, 16), *rng.integers([2, 3], [300, 70], (8, 2))]:
        x = integers(rows, depth)
        (found,) = guarded.run(artifact, [x], threads, at_end=True)
        np.testing.assert_array_equal(found, x @ weights)
    assert shares(artifact, integers(90, depth), 16) == 16


def test_winograd_gives_the_same_on_any_number_of_threads():
    weights = integers(80, 64, 3, 3)
    artifact = compiled(lambda x: ops.conv2d(x, weights, paddings=[1, 1]), 1, 64, None, None)
    rng = np.random.default_rng(0)
    for height, width, threads in rng.integers([1, 1, 3], [40, 40, 70], (8, 3)):
        x = integers(1, 64, height, width)
        alone, shared = (guarded.run(artifact, [x], n, at_end=True) for n in (1, threads))
        np.testing.assert_array_equal(shared, alone)


def test_a_loop_counts_as_its_longest_share_and_a_barrier():
    launch = SCALING["Launch"](0, serial=1e-6, loops=[np.array([2e-6, 5e-6, 1e-6, 1e-6])])
    assert launch.seconds() == pytest.approx(1e-6 + 5e-6 + 2 * 0.5e-6)
