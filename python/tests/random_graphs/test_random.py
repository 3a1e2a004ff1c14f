"""The quick set of random graphs, and proof that the checks notice faults."""

import pytest

from pir.ir.scalar import Scalar
from pir.kernel.core.code import Code

from .checking import MAIN_PATHS, check
from .generator import random_graph
from .graph import Graph
from .shrinking import shrink

_BATCH = 4


def batch(first):
    return [random_graph(seed) for seed in range(first, first + _BATCH)]


@pytest.mark.parametrize("first", range(0, 16, _BATCH))
def test_all_paths_agree_with_numpy(first):
    check(batch(first), MAIN_PATHS)


@pytest.mark.parametrize("first", range(16, 44, _BATCH))
def test_fused_path_agrees_with_numpy(first):
    check(batch(first), ["fused"])


def test_guards_catch_a_missing_mask(monkeypatch):
    monkeypatch.setenv("PIR_CACHE_MB", "0")
    g = Graph()
    g.returns(g.relu(g.input((13,))))
    monkeypatch.setattr(Code, "mask_for", lambda *_: None)
    with pytest.raises(AssertionError, match="the guarded run ended with -11"):
        check([g], ["fused"])


def test_comparison_catches_a_wrong_instruction(monkeypatch):
    monkeypatch.setenv("PIR_CACHE_MB", "0")
    g = Graph()
    g.returns(g.matmul(g.input((3, 13)), g.weight((13, 5))))
    monkeypatch.setattr(Scalar, "__add__", Scalar.__sub__)
    with pytest.raises(AssertionError, match="is wrong in"):
        check([g], ["plain"])


def test_shrinking_leaves_the_step_at_fault():
    g = Graph()
    x = g.tanh(g.matmul(g.input(((2, 3, 4), 5)), g.weight((5, 7))))
    g.returns(g.relu(g.softmax(x, 1)), x)
    small = shrink(g, lambda graph: any(value.op == "softmax" for value in graph.values))
    assert [(value.op, value.shape) for value in small.values] == [
        ("input", (2, 7)),
        ("softmax", (2, 7)),
    ]
