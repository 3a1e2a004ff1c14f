import gc
import pickle
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

import pir


def pytest_collection_finish():
    gc.freeze()  # or every full collection walks all that Paddle has imported


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """What an earlier run compiled must not stand in for compiling in this one."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PIR_CACHE_DIR", str(tmp_path_factory.mktemp("compile-cache")))
        patch.delenv("PIR_CACHE_MB", raising=False)
        yield


class RealPaddle:
    """Exports models with Paddle, and runs files in it."""

    def __init__(self, scratch):
        self.scratch = scratch

    def export(self, layer, *specs):
        import paddle

        prefix = self.scratch.mktemp("model") / "inference"
        specs = [paddle.static.InputSpec(*spec) for spec in specs]
        with warnings.catch_warnings(action="ignore"):
            traced = paddle.jit.to_static(layer, input_spec=specs, full_graph=True)
            paddle.jit.save(traced, str(prefix))
        return prefix.with_suffix(".json")

    def run(self, path, *inputs):
        import paddle

        paddle.enable_static()
        try:
            executor = paddle.static.Executor(paddle.CPUPlace())
            with paddle.static.scope_guard(paddle.static.Scope()):
                prefix = str(path.with_suffix(""))
                program, names, outputs = paddle.static.load_inference_model(prefix, executor)
                feed = {name: x.copy() for name, x in zip(names, inputs, strict=True)}
                found = executor.run(program, feed, outputs, return_numpy=False)  # may have LoD
                return list(map(np.array, found))
        finally:
            paddle.disable_static()

    def check(self, path, *runs, passes="symbol-dce"):
        """The compiled model, and Paddle on what we write back, answer as Paddle on the file."""
        program = pir.load(path)
        program.run_passes(passes)
        model = pir.compile(program)
        program.run_passes("pd-simplify,cse")
        program.save(written := self.scratch.mktemp("written") / "inference.json")
        for inputs in runs:
            expected = self.run(path, *inputs)
            for found in (model(*inputs), self.run(written, *inputs)):
                for have, want in zip(found, expected, strict=True):
                    np.testing.assert_allclose(have, want, rtol=1e-5, atol=1e-5, strict=True)


@pytest.fixture(scope="session")
def real_paddle(tmp_path_factory):
    return RealPaddle(tmp_path_factory)


@pytest.fixture(scope="session")
def small_model(real_paddle):
    """The path of its .json. It takes float32[n, 3, h, w]."""
    import paddle
    from paddle import nn

    paddle.seed(0)
    with paddle.utils.unique_name.guard():
        layers = nn.Conv2D(3, 4, 3), nn.BatchNorm2D(4), nn.ReLU(), nn.AdaptiveAvgPool2D(1)
        network = nn.Sequential(*layers, nn.Flatten(), nn.Dropout(), nn.Linear(4, 200))
    network.eval()
    return real_paddle.export(network, ([None, 3, None, None], "float32", "image"))


class Cluster:
    """Runs things under the real `mpiexec`."""

    def __init__(self, scratch, *mpiexec):
        self.scratch, self.mpiexec = scratch, mpiexec

    def python(self, ranks, *arguments):
        command = [*self.mpiexec, "-n", str(ranks), sys.executable, *arguments]
        return subprocess.run(command, capture_output=True, text=True, timeout=600)

    def run(self, ranks, *jobs, **options):
        """A job is a program, and a function from a rank to the inputs of each call.

        Gives outputs[job][rank][call]. Each program is compiled once, here.
        """
        folder = self.scratch.mktemp("job")
        for number, (program, _) in enumerate(jobs):
            pir.dist.export(program, folder / f"{number}.pirx", **options)
        for rank in range(ranks):
            (folder / f"inputs.{rank}").write_bytes(pickle.dumps([f(rank) for _, f in jobs]))
        done = self.python(ranks, Path(__file__).with_name("dist") / "run_saved.py", folder)
        assert done.returncode == 0, done.stderr
        by_rank = (pickle.loads((folder / f"outputs.{r}").read_bytes()) for r in range(ranks))
        return list(zip(*by_rank, strict=True))


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """MPICH, from its wheel."""
    return Cluster(tmp_path_factory, Path(sys.executable).with_name("mpiexec"))


@pytest.fixture(scope="session", params=["mpich", "openmpi"])
def each_cluster(request, cluster, tmp_path_factory):
    """That, and the system's Open MPI."""
    if request.param == "mpich":
        return cluster
    if not (mpiexec := shutil.which("mpiexec.openmpi")):
        pytest.skip("needs Open MPI, as in Debian's openmpi-bin")
    options = "--allow-run-as-root", "--oversubscribe", "-x", "MPI4PY_LIBMPI=libmpi.so.40"
    only_here = "--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"
    return Cluster(tmp_path_factory, mpiexec, *options, *only_here)


def pytest_addoption(parser):
    parser.addoption("--exhaustive", action="store_true", help="run every op case in every form")
