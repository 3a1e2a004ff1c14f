"""Every GPU schedule under emulation, at sizes that leave partial vectors, warps and tiles."""

import re

import pytest

from pir.driver.compiler import build_artifact

from .checking import check, program_of
from .generator import random_graph
from .graph import Graph, Unnamed
from .test_directed import NHWC, conv
from .test_targets import maps

CASES = []
ROWS = (5, 1, 70)


def uses(*schedules):
    def register(build):
        CASES.append(pytest.param(build, set(schedules), id=build.__name__))
        return build

    return register


@uses("rows")
def rows_in_registers(g):
    return [
        g.softmax(g.input((ROWS, 12)), 1),
        g.softmax(g.input((ROWS, 133)), 1),
        g.layer_norm(g.input((3, 1100)), None, None, 0.125, 1),
        g.max(g.input((3, 300), "int64"), [1], False),
        g.any(
            g.less_than(g.input((7, 500), "int32", 0, 900), g.input((500,), "int32")), [1], False
        ),
        g.mean(g.input((2, 200), "float64"), [1], False),
    ]


@uses("rows")
def rows_of_any_length(g):
    return [g.softmax(g.input(((3, 2, 9), (2500, 2051, 36))), 1)]


@uses("rows", "columns")
def long_reductions_in_parts(g):
    return [
        g.mean(g.input(((9001, 1, 20000),)), [0], False),
        g.max(g.input(((700, 1, 30), 12)), [0], False),
    ]


@uses("columns")
def columns(g):
    return [
        g.mean(g.input((2, 130, 3)), [1], False),
        g.matmul(g.input((2, 150)), g.weight((150, 72))),
    ]


@uses("map")
def a_padded_reduction_is_not_computed_for_the_padding(g):
    return [g.pad(g.max(g.input((70, 24)), [0], False), [0, 9], 0)]


@uses("transpose")
def transposes(g):
    x = g.transpose(g.input((2, (33, 7, 64), 45)), [0, 2, 1])
    return [g.relu(x), g.transpose(g.input((40, 9), "uint8"), [1, 0])]


@uses("product")
def operands_in_each_layout(g):
    return [
        g.gelu(g.matmul(g.input((ROWS, 52)), g.weight((52, 68)))),
        g.matmul(g.input((2, 21, 36)), g.input((2, 70, 21)), True, True),
        g.matmul(g.input((9, 20)), g.input((18, 20)), False, True),
        g.matmul(g.input((7, 18), "float64"), g.weight((18, 19), "float64")),
    ]


@uses("product")
def halves_in_each_layout(g):
    def half(*shape):
        return g.input(shape, "float16", -1, 1)

    return [
        g.matmul(half(ROWS, 136), g.weight((136, 72), "float16")),
        g.matmul(half(24, 40), half(20, 24), True, True),
        g.matmul(half(9, 21), half(21, 35)),
    ]


@uses("product", "map")
def convolutions(g):
    x = g.input((2, (5, 1, 9), (9, 6, 2), 8))
    dense = g.relu(conv(g, g.transpose(x, [0, 3, 1, 2]), (20, 8, 3, 3), 1))
    grouped = conv(g, conv(g, dense, (20, 1, 3, 3), 1, 20), (12, 10, 2, 2), 1, 2)
    return [g.transpose(grouped, NHWC)]


def attend(g, q, k, v, mask=None):
    scores = g.scale(g.matmul(q, k, False, True), 0.25, 0.0)
    return g.matmul(g.softmax(scores if mask is None else g.add(scores, mask), -1), v)


@uses("attention")
def attention(g):
    queries, keys = (70, 1, 9), (45, 8, 100)
    q, k, v = g.input((2, queries, 20)), g.input((2, keys, 20)), g.input((2, keys, 36))
    return [attend(g, q, k, v, g.input((queries, keys)))]


@uses("attention")
def attention_of_halves(g):
    q, k, v = (g.input((2, (70, 5, 130), 24), "float16", -1, 1) for _ in range(3))
    return [attend(g, q, k, v)]


@uses("product", "rows")
def attention_too_deep_for_one_kernel(g):
    return [attend(g, *(g.input((1, 12, 132), low=-1, high=1) for _ in range(3)))]


@uses("map")
def sizes_that_may_broadcast(g):
    return [g.add(g.input((3, Unnamed((8, 1, 7)))), g.input((3, Unnamed((8, 4, 7)))))]


@pytest.mark.parametrize("build, schedules", CASES)
def test_schedule(build, schedules, tmp_path, monkeypatch):
    monkeypatch.setenv("PIR_CACHE_DIR", str(tmp_path))
    monkeypatch.delenv("PIR_CACHE_MB", raising=False)
    graph = Graph()
    check([graph.returns(*build(graph))], ["cuda"])
    kernels = build_artifact(program_of([graph]), "cuda:emulate").gpu.kernels
    assert {re.match("[a-z]+", kernel.name)[0] for kernel in kernels} == schedules


def test_views_and_dtypes():
    check([maps()], ["cuda"])


@pytest.mark.parametrize("first", [0, 4])
def test_random_graphs(first):
    check([random_graph(seed) for seed in range(first, first + 4)], ["cuda"])
