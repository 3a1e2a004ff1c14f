"""The runtime on the real `cuda-bindings`, under which a mock stands in for the driver."""

import gc
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import pir
from pir.driver.compiler import build_artifact
from pir.runtime import Model, pirx
from pir.runtime.gpu.dlpack import DeviceArray

from .mock_driver import NO_DEVICE, SIGNATURES, Mock, install

PROGRAM = """
!x = tensor<?x80xf32>
!i = tensor<?xi64>
func.func @main(%x: !x, %rows: !i) -> (!x, tensor<2xi64>) {
  %w = pd.parameter "w" : tensor<80x80xf32>
  %picked = pd.index_select %x, %rows {axis = 0} : !x, !i -> !x
  %p = pd.matmul %picked, %w : !x, tensor<80x80xf32> -> !x
  %r = pd.softmax %p : !x -> !x
  %shape = pd.shape64 %r : !x -> tensor<2xi64>
  return %r, %shape : !x, tensor<2xi64>
}"""
W = np.random.default_rng(0).normal(size=(80, 80)).astype("f4")


@pytest.fixture(scope="module")
def built(parse, tmp_path_factory):
    """The model for a GPU, through a file, and its twin for the emulator."""
    install(folder := tmp_path_factory.mktemp("driver"))
    program = parse(PROGRAM, w=W)
    pirx.write(folder / "model.pirx", build_artifact(program, "cuda"))
    return folder / "model.pirx", pir.compile(program, "cuda:emulate")


@pytest.fixture
def driver(built):
    path, twin = built
    Mock.active = mock = Mock(twin._gpu._driver, pirx.read(path).weights[-1].tobytes().decode())
    mock.load = lambda: pir.runtime.load(path)
    yield mock
    gc.collect()
    assert not mock.complaints


def check(model, rows=5, seed=0):
    x = np.random.default_rng(seed).normal(size=(7, 80)).astype("f4")
    picked = np.arange(rows) % 7
    found, shape = model(x, picked)
    powers = np.exp(x[picked].astype(float) @ W)
    np.testing.assert_allclose(found, powers / powers.sum(1, keepdims=True), 1e-3, 1e-6)
    assert shape.tolist() == [rows, 80]


def test_repeated_sizes_replay_a_graph_and_everything_is_freed(driver):
    model = driver.load()
    for seed, rows in enumerate((5, 70, 5, 0)):
        check(model, rows, seed)
    driver.calls.clear()
    check(model, 5, seed=9)
    work = [name for name in driver.calls if not re.search("Ctx|Synchronize|DtoH", name)]
    assert work == ["cuMemcpyHtoDAsync", "cuMemcpyHtoDAsync", "cuGraphLaunch"]  # and no weight
    del model
    assert not driver.objects and not driver.memory


def test_any_thread_may_call(driver):
    model = driver.load()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda seed: check(model, 3 + seed % 2, seed), range(9)))


def test_results_stay_on_the_gpu_if_the_inputs_are_there(driver):
    model, x = driver.load(), np.ones((2, 80), "f4")
    inputs, (expected, _) = model.to_device(x, [1, 0]), model(x, [1, 0])
    for _ in range(3):
        driver.calls.clear()
        found, shape = (each.numpy() for each in model(*inputs))
        np.testing.assert_array_equal(found, expected)
        assert shape.tolist() == [2, 80] and inputs[0].__dlpack_device__() == (2, 0)
    assert "cuGraphLaunch" in driver.calls and "cuMemcpyHtoDAsync" not in driver.calls


@pytest.mark.parametrize(
    "capability, image", [((8, 6), "sm_80"), ((9, 0), "sm_90"), ((12, 0), "}")]
)
def test_each_gpu_gets_its_machine_code_or_else_ptx(capability, image, driver):
    driver.capability = capability
    driver.load()
    assert driver.image == image


def test_an_old_gpu_is_refused(driver):
    driver.capability = 7, 5
    with pytest.raises(pir.Error, match="needs a GPU of sm_80 or later, but this is sm_75"):
        driver.load()


def test_no_gpu(driver):
    driver.failing, driver.failure = "cuInit", NO_DEVICE
    with pytest.raises(pir.Error, match=r"model\.pirx: the NVIDIA driver finds no GPU"):
        driver.load()


def test_no_memory_leaves_the_model_usable(driver):
    driver.room = 3 << 20
    model = driver.load()
    with pytest.raises(pir.Error, match=r"the GPU has no room for [\d,]+ more bytes"):
        check(model, 20_000)
    check(model)


def test_a_tensor_that_the_caller_keeps_holds_only_its_own_memory(driver):
    model, x = driver.load(), np.ones((500, 80), "f4")
    at_rest = len(driver.memory)
    kept = model.to_device(x, np.arange(500))
    for _ in range(2):
        model(*kept)
    model.release_memory()
    assert len(driver.memory) == at_rest + 2
    model(*kept)
    del model
    assert len(driver.memory) == 2
    np.testing.assert_array_equal(kept[0].numpy(), x)


def test_the_arena_makes_way_for_a_copy_to_the_gpu(driver):
    driver.room = 3 << 20
    check(model := driver.load())
    model.to_device(np.ones((5000, 80), "f4"), [0])


def test_much_shared_memory_is_asked_for(driver, built):
    artifact = pirx.read(built[0])
    object.__setattr__(artifact.gpu.kernels[0], "shared_bytes", 70_000)
    model = Model(artifact)
    assert driver.function_of(int(model._gpu._driver._functions[0]))["shared"] == 70_000


def shifted(array):
    """A view that is not aligned, and so has to be copied."""
    return DeviceArray(array._driver, array._address + 4, array.shape, array.dtype, lambda _: None)


CLEAN_UP = r"Release|Destroy|Unload|Free|Pop"


@pytest.mark.parametrize("name", [n for n in SIGNATURES if not re.search(CLEAN_UP, n)])
def test_every_failure_is_reported(name, driver, monkeypatch):
    monkeypatch.setattr("pir.runtime.gpu.cuda._DEFAULT_SHARED_BYTES", 0)
    driver.failing = name
    with pytest.raises(
        pir.Error, match=f"{name.removesuffix('WithFlags')} failed with CUDA_ERROR_UNK"
    ):
        model = driver.load()
        inputs = model.to_device(np.ones((2, 80), "f4"), [1, 0])
        model(shifted(inputs[0]), inputs[1])
        for _ in range(2):
            model(*inputs)[0].__dlpack__()
            check(model)
    driver.queues.clear()  # as after a real fault


def test_without_a_driver_or_the_bindings(built):
    script = """
import sys, pir
for _ in range(2):
    try:
        pir.runtime.load(sys.argv[1])
    except pir.Error as error:
        print(error)
    sys.modules["cuda.bindings"] = None
assert "mlir" not in sys.modules"""
    command = [sys.executable, "-c", script, built[0]]
    *without_driver, without_bindings = subprocess.check_output(command, text=True).splitlines()
    assert without_bindings.endswith("`pip install cuda-bindings`")
    if not Path("/dev/nvidiactl").exists():
        assert re.search("found no NVIDIA driver|finds no GPU", without_driver[0])
