"""`pir-run` and `pir-compile`, each in a process of its own."""

import os
import pty
import re
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import pir
from pir.cli import arrays, measuring
from pir.runtime import pirx
from pir.runtime.model import LaunchTime, Profile

MODEL = """
func.func @main(%x: tensor<?x3xf32> {pir.name = "x"}, %y: tensor<3xf32> {pir.name = "y"})
    -> (tensor<?x3xf32> {pir.name = "sum"}, tensor<?x3xf32> {pir.name = "../product"}) {
  %sum = pd.add %x, %y : tensor<?x3xf32>, tensor<3xf32> -> tensor<?x3xf32> loc("adder")
  %product = pd.multiply %x, %y : tensor<?x3xf32>, tensor<3xf32> -> tensor<?x3xf32>
  return %sum, %product : tensor<?x3xf32>, tensor<?x3xf32>
}
"""
X, Y = np.arange(12, dtype=np.float32).reshape(4, 3), np.float32([1, 2, 4])
WITHOUT_MLIR = "sys.modules.update(mlir=None, llvm=None, yaml=None, ml_dtypes=None); "


def command(name, arguments, folder, prelude="", **streams):
    code = f"import sys; {prelude}from pir.cli.{name} import main; main()"
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    line = [sys.executable, "-c", code, *arguments.split()]
    return subprocess.run(line, cwd=folder, text=True, **streams)


def succeed(*arguments, **options):
    done = command(*arguments, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    (folder / "model.mlir").write_text(MODEL)
    (folder / "broken.mlir").write_text(MODEL.replace("pd.add", "pd.ad"))
    np.save(folder / "x.npy", X)
    np.save(folder / "y.npy", Y)
    np.save(folder / "objects.npy", np.array([None]))
    (folder / "cut.npy").write_bytes((folder / "x.npy").read_bytes()[:-4])
    (folder / "empty.npy").touch()
    succeed("compile", "model.mlir -o model.pirx", folder)
    return folder


@pytest.mark.parametrize("model", ["model.mlir", "model.mlir --plain", "model.pirx --threads 1"])
def test_outputs_are_summarised_and_written(folder, tmp_path, model):
    printed = succeed("run", f"{model} y=y.npy x=x.npy -o {tmp_path}/out.npy", folder)
    assert printed.splitlines()[0] == "sum: 4x3xf32  [1 3 6 4 6 9 ...]  min 1  mean 7.8333  max 15"
    assert sorted(os.listdir(tmp_path)) == ["out.0.npy", "out.1.npy"]
    np.testing.assert_array_equal(np.load(tmp_path / "out.0.npy"), X + Y)
    np.testing.assert_array_equal(np.load(tmp_path / "out.1.npy"), X * Y)


def test_a_pirx_file_needs_no_mlir_but_for_a_report(folder):
    arguments = "model.pirx x=0x3xf32 y=3xf32"
    assert "sum: 0x3xf32  []" in succeed("run", arguments, folder, WITHOUT_MLIR)
    done = command("run", f"{arguments} --report out.html", folder, WITHOUT_MLIR)
    assert done.returncode == 1 and "--report needs all of pir" in done.stderr


def test_random_inputs_depend_on_the_seed_and_not_on_their_order(folder):
    first, swapped, reseeded = (
        succeed("run", f"model.pirx {inputs}", folder)
        for inputs in ("x=5x3xf32 y=3xf32", "y=3xf32 x=5x3xf32", "x=5x3xf32 y=3xf32 --seed 1")
    )
    assert first == swapped != reseeded


@pytest.mark.parametrize("sizes", ["", "0x", "2x5x"])
@pytest.mark.parametrize(
    ("mnemonic", "dtype"),
    [
        ("f16", "float16"),
        ("bf16", "bfloat16"),
        ("f64", "float64"),
        ("i1", "bool"),
        ("ui8", "uint8"),
    ],
)
def test_a_random_array_has_the_type_asked_for(sizes, mnemonic, dtype):
    array = arrays.obtain("x", sizes + mnemonic, 0)
    assert array.dtype == ("uint16" if dtype == "bfloat16" else dtype)
    assert arrays.summary(array, dtype).startswith(f"{sizes}{mnemonic}  [")


def test_benchmark_and_profile(folder):
    arguments = "model.pirx y=y.npy x=x.npy --benchmark --profile --threads 1"
    printed = succeed("run", arguments, folder, WITHOUT_MLIR)
    cpu = re.escape(pir.runtime.load(folder / "model.pirx").cpu)
    assert re.search(rf"inputs: x=4x3xf32 y=3xf32\ncode: \S+ \({cpu}\) on .*, 1 thread\n", printed)
    assert "peaks: not measured" in printed
    assert re.search(r"median [\d.]+ ms.*threads: 1", printed)
    assert re.search(r"% +1 +[\d.]+ +[\d.]+  \w+ +adder", printed)


def test_ranks_make_as_many_calls_whatever_their_clocks_say(monkeypatch):
    sharded = SimpleNamespace(ranks=2)
    unhurried = measuring._repeat(sharded, int)
    monkeypatch.setattr(measuring, "_MEASURING_SECONDS", 0)
    assert measuring._repeat(sharded, int) == unhurried


def test_the_profile_takes_medians_and_omits_kernels_that_never_ran():
    def profile(slowdown):
        launches = [("add", (), 1e-3, 2), ("idle", (), 0, 0), ("conv", tuple("abcdef"), 6e-3, 1)]
        times = [
            LaunchTime(
                kernel, layers, seconds * slowdown, count, 60_000_000 * count, 3_000_000 * count
            )
            for kernel, layers, seconds, count in launches
        ]
        return Profile(10e-3 * slowdown, tuple(times))

    assert measuring.profile_table([profile(1), profile(50), profile(1)]).splitlines() == [
        "    ms   share  runs  GFLOP/s  GB/s  kernel           layers",
        " 6.000   60.0%     1     10.0   0.5  conv             a, b, c, d and 2 more",
        " 1.000   10.0%     2    120.0   6.0  add",
        " 3.000   30.0%                       between kernels",
        "10.000  100.0%     3     18.0   0.9  total",
    ]


def test_a_profile_ends_with_the_machines_peaks(folder):
    printed = succeed("run", "model.pirx x=x.npy y=y.npy --profile --threads 1", folder)
    assert re.search(r"peaks: \d+ GFLOP/s .* \d+ GB/s", printed)


def test_compiles_fixed_sizes_for_another_cpu(folder, tmp_path):
    path = tmp_path / "fixed.pirx"
    cpu = {"x86_64": "skylake-avx512", "aarch64": "neoverse-n1"}[os.uname().machine]
    succeed("compile", f"model.mlir --shape x=4x? --target cpu:{cpu} -o {path}", folder)
    artifact = pirx.read(path)
    assert artifact.inputs[0].shape == (4, 3)
    assert {"avx512f", "asimd"} & set(artifact.cpu_features)


def test_compiles_a_file_for_each_rank_without_mpi(folder, tmp_path):
    mesh, placements = pir.dist.ProcessMesh([0, 1]), {"x": [pir.dist.Shard(0)]}
    pir.dist.shard(pir.load(folder / "model.mlir"), mesh, placements).save(tmp_path / "m.mlir")
    succeed("compile", "m.mlir -o m.pirx", tmp_path, prelude="sys.modules['mpi4py'] = None; ")
    artifacts = [pirx.read(tmp_path / name) for name in ("m.pirx", "m.pirx.1")]
    assert [(each.rank, each.ranks) for each in artifacts] == [(0, 2), (1, 2)]


def test_progress_shows_on_a_terminal_and_is_erased(folder, tmp_path):
    reader, terminal = pty.openpty()
    done = command("compile", f"model.mlir -o {tmp_path}/m.pirx", folder, stderr=terminal)
    shown = os.read(reader, 1 << 16)
    os.close(reader)
    os.close(terminal)
    assert done.returncode == 0
    assert b"compiling [" in shown and shown.endswith(b"\x1b[K")


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("run", "", "required: model"),
        ("run", "absent.pirx", "absent.pirx"),
        ("run", "absent.mlir", "absent.mlir"),
        ("run", "broken.mlir", "broken.mlir:4:"),
        ("run", "model.pirx x=x.npy", "missing input 'y'"),
        ("run", "model.pirx x=x.npy x=x.npy", "given twice"),
        ("run", "model.pirx x.npy", "expected something like x=image.npy"),
        ("run", "model.pirx x=4x3 y=y.npy", "not '4x3'"),
        ("run", "model.pirx x=4x2xf32 y=y.npy", "axis 1 must be 3"),
        ("run", "model.pirx x=4x3xi64 y=y.npy", "has dtype int64"),
        ("run", "model.pirx x=9999999999x9999999999xf32", "cannot be made"),
        ("run", "model.pirx x=absent.npy", "cannot read absent.npy"),
        ("run", "model.pirx x=cut.npy", "cannot read cut.npy"),
        ("run", "model.pirx x=empty.npy", "cannot read empty.npy"),
        ("run", "model.pirx x=objects.npy", "cannot read objects.npy"),
        ("run", "model.pirx --threads 0", "threads must be a positive"),
        ("run", "model.pirx --seed -1", "seed"),
        ("run", "model.pirx --plain", "compiled already"),
        ("run", "model.pirx --no-winograd", "--no-winograd needs the program"),
        ("run", "model.mlir --report model.mlir", "must be an .html file"),
        ("run", "model.pirx -o model.pirx", "must be a .npy file"),
        ("run", "model.pirx x=x.npy y=y.npy -o absent/out.npy", "cannot write absent/out.0.npy"),
        ("compile", "model.mlir -o model.mlir", "must be a .pirx file"),
        ("compile", "model.mlir -o new.pirx --target tpu", "unknown target 'tpu'"),
        ("compile", "model.mlir -o new.pirx --shape x=four", "not 'four'"),
        ("compile", "model.mlir -o new.pirx --shape z=4", "shapes names 'z'"),
    ],
)
def test_a_mistake_is_one_line(folder, name, arguments, message):
    before = sorted(os.listdir(folder))
    done = command(name, arguments, folder)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert line.startswith(f"pir-{name}: error: ") and message in line
    assert sorted(os.listdir(folder)) == before
