"""Upstream's passes may run between ours. The answers stay right, and the kernels stay tuned."""

import random

import numpy as np
import pytest
from mlir import ir

from pir.driver.compiler import build_artifact
from pir.ir.passes import run_pipeline
from pir.runtime import Model

from .checking import compare, messages_of, program_of
from .generator import random_graph
from .graph import RUNS, Graph

PASSES = (
    "canonicalize",
    "cse",
    "linalg-fuse-elementwise-ops",
    "linalg-specialize-generic-ops",
    "linalg-generalize-named-ops",
    "linalg-fold-unit-extent-dims",
    "linalg-fold-unit-extent-dims{use-rank-reducing-slices}",
    "linalg-inline-scalar-operands",
    "loop-invariant-code-motion",
    "resolve-shaped-type-result-dims",
)


def warnings_after(passes, graphs):
    """Checks the answers, with the passes between the lowering to linalg and the scheduler."""

    def interpose(phase, module):
        if phase == "scheduling":
            try:
                run_pipeline(module, *passes, verify=True)
            except ir.MLIRError as error:
                pytest.skip(f"upstream's own result is invalid: {error}")

    with messages_of("pir.schedule") as warnings:
        model = Model(build_artifact(program_of(graphs), on_phase=interpose, reuse=False))
    inputs = [v for graph in graphs for v in graph.values if v.op == "input"]
    results = [v for graph in graphs for v in graph.results]
    for run in range(RUNS):
        for have, value in zip(model(*(x.array(run) for x in inputs)), results, strict=True):
            compare(np.asarray(have), value, run, f"after {passes}")
    return warnings


@pytest.mark.parametrize("seed", range(100, 110))
def test_random_passes_on_random_graphs(seed):
    rng = random.Random(seed)
    passes = rng.choices(PASSES, k=rng.randint(1, 4))
    warnings_after(passes, [random_graph(2 * seed), random_graph(2 * seed + 1)])


def perceptron():
    g = Graph()
    hidden = g.add(g.matmul(g.input(((5, 1, 19), 24)), g.weight((24, 40))), g.weight((40,)))
    return g.returns(g.softmax(g.matmul(g.relu(hidden), g.weight((40, 10))), 1))


def separable_convolution():
    g = Graph()
    x = g.input((1, 16, (5, 9, 12), (7, 3, 20)))
    x = g.relu(g.conv2d(x, g.weight((16, 1, 3, 3)), [1, 1], [1] * 4, "EXPLICIT", [1, 1], 16))
    return g.returns(
        g.relu(g.conv2d(x, g.weight((24, 16, 1, 1)), [1, 1], [0] * 4, "EXPLICIT", [1, 1], 1))
    )


@pytest.mark.parametrize("name", [name for name in PASSES if name.startswith("linalg")])
def test_common_kernels_stay_tuned(name):
    assert not warnings_after([name, "canonicalize"], [perceptron(), separable_convolution()])
