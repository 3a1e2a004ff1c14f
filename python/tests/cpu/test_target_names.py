import pytest

import pir
from pir.contract.targets import AVX2, AVX512, NEON, SSE2, target_named


@pytest.mark.parametrize(
    "name, family",
    [("sandybridge", SSE2), ("znver3", AVX2), ("skylake-avx512", AVX512), ("cortex-a72", NEON)],
)
def test_a_cpu_gets_its_family(name, family):
    assert target_named(name) is family


@pytest.mark.parametrize("name", ["", "help", "pentium9", "a b", "a\0b"])
def test_an_unknown_cpu_is_refused(name):
    with pytest.raises(pir.Error, match="knows no"):
        target_named(name)
