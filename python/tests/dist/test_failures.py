"""What goes wrong on one rank reaches the others, and nothing hangs."""

import os
import sys

import numpy as np
import pytest

import pir
from pir.dist import ProcessMesh, Shard

START = """
import sys, numpy as np, pir.runtime
from mpi4py import MPI
model, rank, ids = pir.runtime.load(sys.argv[1]), MPI.COMM_WORLD.rank, np.arange(4)
"""


@pytest.fixture(scope="module")
def program():
    table = np.ones((5, 2), np.float32)
    lookup = pir.trace(
        lambda ids: pir.ops.embedding(ids, pir.parameter("table", table)),
        ids=pir.Input(["n"], "int64"),
    )
    return pir.dist.shard(lookup, ProcessMesh([0, 1]), {"ids": [Shard(0)]})


@pytest.fixture(scope="module")
def run(program, each_cluster, tmp_path_factory):
    pir.dist.export(program, path := tmp_path_factory.mktemp("lookup") / "model.pirx")
    return lambda code, ranks=2: each_cluster.python(ranks, "-c", START + code, path)


def test_bad_inputs_and_early_exits_raise_on_the_other_rank(run):
    done = run("""
for given in [ids * 0.5 if rank else ids, ids[rank:], ids] + [ids] * (1 - rank):
    try:
        said = model(given)[0].sum()
    except pir.Error as error:
        said = error
    if rank == 0:
        print(said)
""")
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == [
        "rank 1: input 'ids' has dtype float64, but the model takes int64",
        "every rank needs inputs of the same shapes, but rank 0 has [[4]] and rank 1 has [[3]]",
        "8.0",
        "rank 1 has exited, so the model cannot run",
    ]


@pytest.mark.parametrize(
    "code, message",
    [
        ("model(np.array([0, 1, 2, 5]))", "pir: rank 1: an index is out of range"),
        ("assert rank == 0, 'out of luck'; MPI.COMM_WORLD.recv()", "AssertionError: out of luck"),
    ],
)
def test_a_failure_on_one_rank_ends_the_job(run, code, message):
    done = run(code)
    assert done.returncode != 0
    assert message in done.stderr


def test_a_binding_that_leaves_cores_idle_gets_a_warning(program, each_cluster, tmp_path):
    if len(cores := os.sched_getaffinity(0)) == 1:
        pytest.skip("needs two cores")
    pir.dist.export(program, path := tmp_path / "model.pirx")
    bind = f"import os; os.sched_setaffinity(0, [{min(cores)}])"
    done = each_cluster.python(2, "-c", bind + START + "assert model.threads == 1", path)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count(f"bound to 1 of its {len(cores)} cores") == 1


def test_the_job_must_have_the_size_of_the_mesh(run):
    assert (
        "sharded over 2 ranks, but this job has 1: run it with `mpiexec -n 2`" in run("", 1).stderr
    )


def test_without_mpi_the_error_says_what_to_install(program, monkeypatch):
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    with pytest.raises(pir.Error, match=r"needs MPI .* `pip install mpi4py mpich`"):
        pir.compile(program)


def test_gpus_are_refused(program):
    with pytest.raises(pir.Error, match="only be compiled for the CPU"):
        pir.compile(program, "cuda:emulate")
