import pytest

from .random_generics import check


@pytest.mark.parametrize("seed", range(12))
def test_a_random_generic_gives_what_its_loops_do(seed, tmp_path):
    check(seed, tmp_path)
