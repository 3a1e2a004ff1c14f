"""One file for several CPUs: each variant's answers, and the choice among them."""

import os
import pickle
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import nlohmann_json
import numpy as np
import pytest

import pir
from pir.contract.targets import TARGETS
from pir.driver.compiler import build_artifact
from pir.runtime import pirx
from pir.runtime.host import cpu_features

from . import client

NATIVE = Path(pir.runtime.__file__).with_name("native")
TOOLS = Path(sys.executable).parent
EVERY_CPU = "cpu:x86-64,x86-64-v4,x86-64-v3,aarch64"
HERE = [
    target.public_name
    for target in TARGETS
    if target.machine == platform.machine() and set(target.features) <= cpu_features()
]
IMAGE = np.random.default_rng(0).normal(size=(2, 3, 9, 13)).astype(np.float32)


@pytest.fixture(scope="module")
def exported(real_paddle):
    """The float `%` needs the C library, and float16 a builtin where there is no F16C."""
    import paddle
    from paddle import nn

    class Network(nn.Layer):
        def __init__(self):
            super().__init__()
            self.conv, self.linear = nn.Conv2D(3, 70, 3), nn.Linear(70, 3001)

        def forward(self, x):
            scores = self.linear(nn.functional.relu(self.conv(x)).mean([2, 3]))
            return scores, (x % 0.3).astype("float16").astype("float32")

    paddle.seed(0)
    with paddle.utils.unique_name.guard():
        path = real_paddle.export(Network(), ([None, 3, None, None], "float32", "x"))
    return path, np.concatenate([each.ravel() for each in real_paddle.run(path, IMAGE)])


@pytest.fixture(scope="module")
def path(exported, tmp_path_factory):
    path = tmp_path_factory.mktemp("variants") / "model.pirx"
    pir.compile(pir.load(exported[0]), EVERY_CPU).save(path)
    return path


@pytest.fixture
def check(exported):
    def against_paddle(*outputs):
        found = np.concatenate([each.ravel() for each in outputs])
        np.testing.assert_allclose(found, exported[1], rtol=1e-5, atol=1e-5)

    return against_paddle


def test_loading_takes_the_best_that_runs_here(path):
    assert pir.runtime.load(path).cpu == HERE[0]


@pytest.mark.parametrize("map_weights", [False, True])
@pytest.mark.parametrize("cpu", HERE)
def test_each_variant_that_runs_here_is_right(path, check, cpu, map_weights):
    model = pir.runtime.load(path, cpu=cpu, map_weights=map_weights)
    assert model.cpu == cpu
    check(*model(IMAGE))
    check(*client.Model(path, cpu=cpu.encode(), map_weights=map_weights)(IMAGE))


def test_saving_and_pickling_keep_every_variant(path, check, tmp_path):
    model = pickle.loads(pickle.dumps(pir.runtime.load(path, cpu=HERE[-1])))
    check(*model(IMAGE))
    model.save(tmp_path / "again.pirx")
    assert model.cpu == HERE[-1] and (tmp_path / "again.pirx").read_bytes() == path.read_bytes()


def test_a_variant_that_cannot_be_had_is_named(path):
    with pytest.raises(
        pir.Error, match="no code for 'z80', only for x86-64-v4, x86-64-v3, x86-64, a"
    ):
        pir.runtime.load(path, cpu="z80")
    foreign = next(each for each in TARGETS if each.machine != platform.machine())
    with pytest.raises(pir.Error, match=f"compiled for {foreign.machine}, but this machine"):
        pir.runtime.load(path, cpu=foreign.public_name)


def test_four_cpus_store_the_weights_once(path, exported):
    alone = build_artifact(pir.load(exported[0]), "cpu:x86-64-v4")
    assert path.stat().st_size < 1.2 * sum(weight.nbytes for weight in alone.weights)


def test_names_of_one_family_share_a_variant(exported):
    artifact = build_artifact(pir.load(exported[0]), "cpu:haswell, x86-64-v3,x86-64-v4,cascadelake")
    assert [each.cpu for each in artifact.variants] == ["x86-64-v4", "x86-64-v3"]
    for target in "cpu:x86-64,", "cpu:x86-64,cuda":
        with pytest.raises(pir.Error, match="knows no"):
            build_artifact(pir.load(exported[0]), target)


def test_int8_keeps_a_variant_for_each_extension():
    w, x = np.random.default_rng(0).choice(np.float32([-1, 1]), (2, 256, 256))
    program = pir.trace(lambda x: x @ pir.parameter("w", w), x=pir.Input([256, 256]))
    cpus = ["x86-64-v4+avx512_vnni", "x86-64-v4", "x86-64-v3", "aarch64+asimddp", "aarch64"]
    target = f"cpu:{','.join(sorted(cpus, key=lambda cpu: (cpu[0] == 'a', cpu)))}"
    artifact = build_artifact(program, target, precision="int8")
    assert [each.cpu for each in artifact.variants] == cpus
    for each in artifact.variants:
        if each.machine == platform.machine() and set(each.cpu_features) <= cpu_features():
            alone = pir.compile(program, f"cpu:{each.cpu}", precision="int8")
            np.testing.assert_array_equal(pir.runtime.Model(artifact, cpu=each.cpu)(x), alone(x))


def test_the_command_says_what_a_file_holds(path):
    printed = subprocess.check_output([TOOLS / "pir-compile", path], text=True).splitlines()
    assert printed[0].startswith("input x: float32[") and printed[3].startswith("weights: 8")
    names = [line.split()[2] for line in printed[4:]]
    assert names == ["x86-64-v4:", "x86-64-v3:", "x86-64:", "aarch64:"]
    assert "needs x86_64 with avx avx2 " in printed[5] and "; repacks 8" in printed[5]


def built_runner(compiler, prefix, folder):
    """As pkg-config describes the library under that prefix."""
    environment = os.environ | {"PKG_CONFIG_PATH": str(prefix / "lib/pkgconfig")}
    script = '"$1" -std=c99 -Wall -Werror "$2" $(pkg-config --cflags --libs pir) "$3" -o run'
    arguments = compiler, Path(__file__).with_name("run.c"), f"-Wl,-rpath,{prefix}/lib"
    subprocess.run(["sh", "-c", script, "sh", *arguments], cwd=folder, env=environment, check=True)
    return folder / "run"


def emulated(command, path):
    shape = map(str, IMAGE.shape)
    done = subprocess.run([*command, path, *shape], input=IMAGE.tobytes(), capture_output=True)
    assert not done.returncode, done.stderr
    cpu, _, elements = done.stdout.partition(b"\n")
    return cpu.decode(), np.frombuffer(elements, np.float32)


def needs(*programs):
    can_run = platform.machine() == "x86_64" and all(map(shutil.which, programs))
    return pytest.mark.skipif(not can_run, reason=f"needs x86-64, {' and '.join(programs)}")


@needs("qemu-x86_64", "pkg-config")
def test_older_x86_cpus_take_their_own_variants(path, exported, check, tmp_path):
    runner = built_runner("cc", client.prefix(), tmp_path)
    # The last has AVX2, but its system does not save those registers.
    for model, expected in [
        ("qemu64", "x86-64"),
        ("Haswell", "x86-64-v3"),
        ("Haswell,-xsave", "x86-64"),
    ]:
        cpu, outputs = emulated(["qemu-x86_64", "-cpu", model, runner], path)
        assert cpu == expected
        check(outputs)
    pirx.write(
        path := tmp_path / "new.pirx",
        build_artifact(pir.load(exported[0]), "cpu:x86-64-v4,x86-64-v3"),
    )
    with pytest.raises(
        AssertionError, match=r"this CPU lacks \(avx2, bmi1, bmi2, f16c, fma, movbe\)"
    ):
        emulated(["qemu-x86_64", "-cpu", "SandyBridge", runner], path)


@needs("qemu-aarch64", "aarch64-linux-gnu-g++", "pkg-config")
def test_the_library_builds_alone_for_aarch64_and_takes_that_variant(path, check, tmp_path):
    settings = {
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_C_COMPILER": "aarch64-linux-gnu-gcc",
        "CMAKE_CXX_COMPILER": "aarch64-linux-gnu-g++",
        "CMAKE_MAKE_PROGRAM": TOOLS / "ninja",
        "PIR_JSON_INCLUDE_DIR": Path(nlohmann_json.__path__[0], "include"),
        "PIR_OPTIMIZATION": "-O0",  # which halves the time
    }
    configure = ["-S", NATIVE, "-B", ".", "-GNinja", *(f"-D{k}={v}" for k, v in settings.items())]
    for step in configure, ["--build", "."], ["--install", ".", "--prefix", tmp_path / "prefix"]:
        subprocess.run([TOOLS / "cmake", *step], cwd=tmp_path, check=True)
    runner = built_runner(settings["CMAKE_C_COMPILER"], tmp_path / "prefix", tmp_path)
    cpu, outputs = emulated(["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", runner], path)
    assert cpu == "aarch64"
    check(outputs)
