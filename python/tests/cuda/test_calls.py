"""Calls of a model for a GPU, under emulation."""

import copy
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pir
from pir.runtime import Model
from pir.runtime.gpu import dlpack

LOOKUP = """
!x = tensor<?x4xf32>
!i = tensor<?xi64>
func.func @main(%x: !x, %rows: !i) -> (!x, !x, !x) {
  %picked = pd.index_select %x, %rows {axis = 0} : !x, !i -> !x loc("lookup")
  %r = pd.exp %picked : !x -> !x
  return %r, %r, %x : !x, !x, !x
}"""
# The host sees no data here, since no input is an output.
REPEATABLE = """
!x = tensor<?x4xf32>
!i = tensor<?xi64>
func.func @main(%x: !x, %rows: !i) -> (!x, !x, tensor<2xi64>) {
  %picked = pd.index_select %x, %rows {axis = 0} : !x, !i -> !x loc("lookup")
  %r = pd.exp %picked : !x -> !x
  %shape = pd.shape64 %x : !x -> tensor<2xi64>
  return %r, %r, %shape : !x, !x, tensor<2xi64>
}"""
MIXED = """
!m = tensor<?x2x2xf32>
!v = tensor<?xf32>
func.func @main(%x: !m, %y: !v) -> !v {
  %e = cinn.exp %x : !m -> !m
  %d = pd.det %e : !m -> !v loc("volume")
  %own = cinn.det %x : !m -> !v loc("primitive")
  %r = pd.multiply %d, %y : !v, !v -> !v
  %s = pd.add %r, %own : !v, !v -> !v
  return %s : !v
}"""
LOOP = """
!v = tensor<?xf32>
!s = tensor<f32>
func.func @main(%x: !v, %limit: !s) -> !v {
  %r = scf.while (%a = %x) : (!v) -> !v {
    %top = cinn.reduce_max %a : !v -> !s
    %is_small = pd.less_than %top, %limit : !s, !s -> tensor<i1>
    %goes_on = tensor.extract %is_small[] : tensor<i1>
    scf.condition(%goes_on) %a : !v
  } do {
  ^body(%b: !v):
    %next = pd.add %b, %x : !v, !v -> !v
    scf.yield %next : !v
  }
  return %r : !v
}"""
X = np.arange(12, dtype="f4").reshape(3, 4) / 10


@pytest.fixture(scope="module")
def lookup(parse):
    return pir.compile(parse(LOOKUP), "cuda:emulate")


@pytest.fixture(scope="module")
def repeatable(parse):
    """Gives a model that has made no call yet."""
    return partial(Model, pir.compile(parse(REPEATABLE), "cuda:emulate")._artifact)


@pytest.fixture(scope="module")
def loop(parse):
    return pir.compile(parse(LOOP), "cuda:emulate")


class Lent:
    """Passes a NumPy array off as one on the emulated GPU."""

    def __init__(self, array, device=dlpack.EMULATED):
        self.array, self.device = array, device

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, **_):
        return self.array.__dlpack__()


def test_a_kernels_failure_names_its_layer_and_leaves_no_trace(repeatable):
    model = repeatable()
    for _ in range(3):
        with pytest.raises(pir.Error, match=r"^an index is out of range \(in lookup\)$"):
            model(X, [0, 3])
        np.testing.assert_allclose(model(X, [2, 0])[0], np.exp(X[[2, 0]]), 1e-6)
    assert model._gpu.state().replays == 2


def test_work_without_a_gpu_kernel_is_explained(parse, tmp_path):
    pir.compile(parse(MIXED), "cuda:emulate").save(tmp_path / "mixed.pirx")
    model = pir.runtime.load(tmp_path / "mixed.pirx")
    assert [(each.op, *each.layers, each.reason[:20]) for each in model.on_cpu] == [
        ("pd.det", "volume", "the kernel 'determin"),
        ("cinn.det", "primitive", "its steps depend on "),
    ]
    for x, y in ((X, X[:, 1]), (-X, X[:, 2])):
        x = x.reshape(3, 2, 2) ** 3
        expected = np.linalg.det(np.exp(x)) * y + np.linalg.det(x)
        np.testing.assert_allclose(model(x, y)[0], expected, 1e-5)
        np.testing.assert_allclose(model(*model.to_device(x, y))[0].numpy(), expected, 1e-5)


def test_a_call_whose_sizes_repeat_is_one_graph(repeatable):
    model = repeatable()
    model(X, [0, 1])
    launches = model._gpu.state().launches
    np.testing.assert_allclose(model(-X, [2, 1])[0], np.exp(-X[[2, 1]]), 1e-6)
    assert (model._gpu.state().launches, model._gpu.state().replays) == (launches, 1)


def test_what_depends_on_data_is_never_replayed(loop):
    for limit in (9, 9, 30, 0):
        expected = np.float32([1, 2]) * max(-(-limit // 2), 1)
        np.testing.assert_array_equal(loop(np.float32([1, 2]), np.float32(limit))[0], expected)
    assert loop._gpu.state().replays == 0


def test_an_endless_loop_meets_the_timeout(loop):
    with pytest.raises(pir.Error, match="timeout"):
        Model(loop._artifact, timeout=0.05)(np.float32([0]), np.float32(1))


def test_the_memory_limit_holds_on_the_gpu(lookup):
    with pytest.raises(pir.Error, match=r"memory limit of 9,000 bytes.*on the GPU"):
        Model(lookup._artifact, memory_limit=9000)(X, np.zeros(500, int))


def test_memory_from_an_earlier_call_makes_way():
    doubled = pir.compile(pir.trace(lambda x: x * 2, x=pir.Input([None])), "cuda:emulate")
    model = Model(doubled._artifact, memory_limit=6_000_000)
    for size in (600_000, 600_001, 740_000):
        assert model(np.ones(size, np.float32))[0].sum() == 2 * size


def test_indices_that_outgrow_32_bits_are_refused(parse):
    text = """func.func @main(%x: tensor<?xf32>) -> tensor<f32> {
      %0 = arith.constant 0 : index
      %n = tensor.dim %x, %0 : tensor<?xf32>
      %all = cinn.broadcast %x shape [%n, %n] {axes = [0]} : tensor<?xf32> -> tensor<?x?xf32>
      %r = cinn.reduce_sum %all : tensor<?x?xf32> -> tensor<f32>
      return %r : tensor<f32>
    }"""
    with pytest.raises(pir.Error, match=r"may have 2146435072 elements, but .* 2500000000"):
        pir.compile(parse(text), "cuda:emulate")(np.ones(50_000, "f4"))


def test_results_on_the_gpu_are_the_callers_own(lookup):
    x, rows = X.copy(), np.array([1, 2])
    kept = []
    for step in range(6):
        x += 1
        outputs = lookup(Lent(x), Lent(rows))
        kept += [(outputs, x.copy())] * (step % 2)
    for outputs, x in kept:
        assert len({each._address for each in outputs}) == 3
        for found, expected in zip(outputs, [np.exp(x[rows])] * 2 + [x], strict=True):
            np.testing.assert_allclose(found.numpy(), expected, 1e-6)


def test_numpy_reads_our_capsules(lookup):
    (result, *_) = lookup(Lent(X.copy()), [0, 1])
    result._device = 1, 0
    shared = np.from_dlpack(result)
    del result
    lookup(Lent(-X), [0, 1])
    np.testing.assert_allclose(shared, np.exp(X[:2]), 1e-6, strict=True)


def test_numpy_copies_a_device_array(lookup):
    x, _ = lookup.to_device(X, [0])
    np.testing.assert_array_equal(np.asarray(x), X, strict=True)
    np.testing.assert_array_equal(np.array([x, x], "f8"), np.float64([X, X]), strict=True)
    with pytest.raises(ValueError, match="only have a copy"):
        np.asarray(x, copy=False)
    with pytest.raises(TypeError, match="cannot be copied"):
        copy.copy(x)
    with pytest.raises(pir.Error, match="'arg1' has dtype float32, but the model takes int64"):
        lookup(x, x)


def test_inputs_by_dlpack(lookup):
    unaligned = np.arange(13, dtype="f4")[1:].reshape(3, 4)
    np.testing.assert_allclose(
        lookup(Lent(unaligned), [1])[0].numpy(), np.exp(unaligned[1:2]), 1e-6
    )
    for value, cause in (
        (Lent(X[::2]), "must be contiguous"),
        (Lent(X.astype("f2")), "has dtype float16, but the model takes float32"),
        (Lent(X.ravel()), "its rank must be 2"),
        (Lent(X, (2, 1)), r"is on the DLPack device \(2, 1\)"),
    ):
        with pytest.raises(pir.Error, match=f"input 'arg0'.*{cause}"):
            lookup(value, [1])


def test_a_tensor_on_the_host_is_read_as_an_array(lookup):
    class OnHost(Lent):
        def __array__(self, dtype=None, copy=None):
            return self.array

    for device in ((1, 0), (1, None), (3, None)):  # PyTorch's, Paddle's, and its pinned memory
        np.testing.assert_array_equal(lookup(OnHost(X, device), [1])[2], X, strict=True)


def test_a_profile_times_each_launch(lookup):
    lookup(X, [1])
    assert {launch.count for launch in lookup.profile(X, [1]).launches} == {1}


def test_fusions_can_be_checked_against_the_plain_path(parse):
    (found, *_) = pir.compile(parse(LOOKUP), "cuda:emulate", check_accuracy=True)(X, [1])
    np.testing.assert_allclose(found, np.exp(X[1:2]), 1e-6)


CALLS = st.tuples(
    st.sampled_from([0, 3, 70, 140_000]),  # the rows of x, which may outgrow the arena
    st.sampled_from(["host", "gpu", "kept on the gpu", "release"]),
)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(CALLS, min_size=4, max_size=12))
def test_no_order_of_calls_mixes_up_their_memory(repeatable, calls):
    model, kept, generator = repeatable(), [], np.random.default_rng(0)
    for size, kind in calls:
        if kind == "release":
            model.release_memory()
        x, rows = generator.random((size, 4), "f4"), generator.permutation(size)[:50]
        outputs = model(*(model.to_device(x, rows) if "gpu" in kind else (x, rows)))
        kept.append((outputs, [np.exp(x[rows])] * 2 + [np.array(x.shape)]))
        for found, expected in (pair for each in kept for pair in zip(*each, strict=True)):
            assert np.shape(found) == expected.shape and np.allclose(found, expected, 1e-6)
        if kind != "kept on the gpu":
            del kept[-1], outputs, found
