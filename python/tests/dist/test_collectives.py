"""The runtime's collectives by themselves, on each MPI."""

from pathlib import Path

import pytest


@pytest.mark.parametrize(
    "block_bytes, most_bytes", [(0, 1000), (400, 1 << 30), (100_004, 30_000)], ids=str
)
def test_each_is_as_defined_whole_or_in_pieces(each_cluster, block_bytes, most_bytes):
    script = Path(__file__).with_name("exchange.py")
    done = each_cluster.python(3, "-m", "mpi4py", script, str(block_bytes), str(most_bytes))
    assert done.returncode == 0, done.stderr
