"""The runtime's calls of NVIDIA's driver, for which a mock stands in."""

import gc
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import pir
from pir.driver.compiler import build_artifact
from pir.runtime import Model, pirx

from ..c_api import client
from . import mock_driver
from .mock_driver import SIGNATURES, Mock, install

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
    Mock.active = mock = Mock(twin, pirx.read(path).weights[-1].tobytes().decode())
    mock.path, mock.load = path, lambda: pir.runtime.load(path)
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


@pytest.mark.parametrize("load", [pir.runtime.load, client.Model], ids=["Python", "C"])
def test_any_thread_may_call(load, driver):
    model = load(driver.path)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(partial(check, model), [3, 4] * 5, range(10)))
    assert "cuGraphLaunch" in driver.calls
    del model
    assert not driver.objects and not driver.memory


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


def test_machine_code_that_the_driver_refuses_gives_way_to_ptx(driver):
    driver.capability, driver.takes_cubins = (8, 7), False
    check(driver.load())
    assert driver.image == "}" and driver.calls.count("cuModuleLoadData") == 2


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"capability": (7, 5)}, "the model needs a GPU of sm_80 or later, but this is sm_75"),
        (
            {"version": 11080, "lacking": "cuGraphAddKernelNode"},
            "the NVIDIA driver is too old: it is for CUDA 11.8, but the model needs 12.0 or later",
        ),
        ({"lacking": "cuMemFree"}, "the NVIDIA driver lacks cuMemFree_v2"),
        ({"lacking": "cuGetErrorName"}, "the NVIDIA driver lacks cuGetErrorName"),
        ({"failing": "cuInit", "failure": mock_driver.NO_DEVICE}, "the NVIDIA driver finds no GPU"),
        (
            {"failing": "cuDriverGetVersion", "failure": mock_driver.STUB_LIBRARY},
            "found no NVIDIA driver: libcuda.so.1 is the toolkit's stub",
        ),
        (
            {"failing": "cuModuleLoadData", "failure": mock_driver.UNSUPPORTED_PTX},
            "the NVIDIA driver is too old to compile the model's PTX",
        ),
    ],
)
def test_a_machine_that_cannot_run_the_model_is_told_why(changes, message, driver):
    vars(driver).update(changes)
    with pytest.raises(pir.Error, match=rf"model\.pirx: {message}$"):
        driver.load()
    with pytest.raises(client.Failure, match=message) as caught:
        client.Model(driver.path)
    assert caught.value.kind == client.UNSUPPORTED and not driver.objects


def test_c_can_tell_a_failure_of_the_driver_from_others(driver):
    model = client.Model(driver.path)
    with pytest.raises(client.Failure, match="index is out of range") as wrong_index:
        model(W, np.array([80]))
    driver.failing, driver.failure = "cuLaunchKernel", 700
    with pytest.raises(client.Failure, match="cuLaunchKernel failed with error 700") as fault:
        check(model)
    assert (wrong_index.value.kind, fault.value.kind) == (client.RUN, client.GPU)


def test_the_arena_stops_growing(driver):
    model = driver.load()
    for turn in range(3):
        driver.calls.clear()
        for rows in (6000, 10, 20_000, 9000):
            model(np.zeros((rows + turn, 80), "f4"), [0])
    assert "cuLaunchKernel" in driver.calls and "cuMemAlloc" not in driver.calls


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


def with_much_shared_memory(driver):
    artifact = pirx.read(driver.path)
    object.__setattr__(first := artifact.gpu.kernels[0], "shared_bytes", 70_000)
    driver.kernels[first.name] = first
    return Model(artifact)


def test_much_shared_memory_is_asked_for(driver):
    check(with_much_shared_memory(driver))
    assert driver.calls.count("cuFuncSetAttribute") == 1


def shifted(array):
    """Moves it to where it is not aligned, and so has to be copied."""
    array._address += 4
    return array


CLEAN_UP = r"Release|Destroy|Unload|Free|Pop|ErrorName"


@pytest.mark.parametrize("name", [n for n in SIGNATURES if not re.search(CLEAN_UP, n)])
def test_every_failure_is_reported(name, driver):
    driver.failing = name
    with pytest.raises(pir.Error, match=f"{name} failed with CUDA_ERROR_UNKNOWN"):
        model = with_much_shared_memory(driver)
        x, rows = np.ones((2, 80), "f4"), [1, 0]
        model(shifted(model.to_device(x, rows)[0]), rows)
        inputs = model.to_device(x, rows)
        for _ in range(2):
            model(*inputs)[0].__dlpack__()
            check(model)
    driver.queues.clear()  # as after a real fault


@pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="this machine has a driver")
def test_without_a_driver(built):
    script = """
import sys, pir
try:
    pir.runtime.load(sys.argv[1])
except pir.Error as error:
    print(error)
assert "mlir" not in sys.modules"""
    printed = subprocess.check_output([sys.executable, "-c", script, built[0]], text=True)
    assert re.search("found no NVIDIA driver|finds no GPU", printed)
