from hypothesis import given, settings
from hypothesis import strategies as st

from pir import symbolic
from pir.graph.dist.blocks import block_size


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.integers(0, 40), min_size=3, max_size=3), st.integers(1, 9))
def test_blocks_cover_their_axis(numbers, ranks):
    a, b = symbolic.Symbol("a"), symbolic.Symbol("b")
    values = {a: numbers[0], b: numbers[1]}
    for size in (numbers[2], a.expr * b.expr * numbers[2], a.expr // 2 + 1, (a.expr + 1) * b.expr):
        block, whole = (symbolic.substitute(s, values) for s in (block_size(size, ranks), size))
        assert whole <= block * ranks
        assert block <= whole
