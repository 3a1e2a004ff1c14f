"""The language model of `examples/chat`, against its formulas in NumPy."""

import numpy as np
import pytest

from tests.state import tiny_llama
from tests.state.tiny_llama import CONFIG, WEIGHTS, Llama


@pytest.fixture(scope="module")
def model():
    return Llama(CONFIG, WEIGHTS, context=16, seed=0)


def test_greedy_tokens(model):
    tiny_llama.check_greedy(model)
    assert len(list(model.generate([1] * 14))) == 3


def test_samples_follow_the_softmax_of_the_nucleus(model):
    chances = np.exp(tiny_llama.logits_after([7, 8]) / 0.7)
    order = np.argsort(-(chances := chances / chances.sum()))
    chances[order[chances[order].cumsum() - chances[order] > 0.8]] = 0
    drawn = [next(model.generate([7, 8], temperature=0.7, top_p=0.8)) for _ in range(2000)]
    shares = np.bincount(drawn, minlength=len(chances)) / len(drawn)
    np.testing.assert_array_equal(shares > 0, chances > 0)
    np.testing.assert_allclose(shares, chances / chances.sum(), atol=0.04)


def test_tensor_parallel_with_a_cache_on_each_rank(cluster):
    done = cluster.python(2, tiny_llama.__file__)
    assert done.returncode == 0, done.stderr
