"""`install(lazy_softmax=True)`. The expected probabilities come from the formula, in float64."""

import copy
import pickle

import numpy as np
import onnx
import pytest

import pir
from pir import inference, ops
from pir.inference import defaults, endings
from pir.inference.lazy_softmax import LazySoftmax
from pir.inference.onnx_session import InferenceSession

RANDOM = np.random.default_rng(0)
W, B = RANDOM.standard_normal((8, 1031), "f4"), RANDOM.standard_normal(1031, "f4")
X = RANDOM.standard_normal((2, 19, 8), "f4")


def softmax(x):
    logits = x.astype("f8") @ W + B
    powers = np.exp(logits - logits.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def assert_close(got, expected):
    np.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-12)


@pytest.fixture(scope="module", autouse=True)
def installed():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(defaults, "lazy_softmax", False)
        patch.setattr("pir.inference.paddle_module.install", lambda: None)
        inference.install(lazy_softmax=True)
        yield


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    def network(x):
        return {"negated": -x, "probabilities": ops.softmax(x @ W + B, -1)}

    path = tmp_path_factory.mktemp("lazy") / "model.json"
    pir.trace(network, x=pir.Input([None, None, 8])).save(path)
    return path


@pytest.fixture(scope="module")
def predictor(installed, path):
    return inference.create_predictor(inference.Config(path))


def test_the_best_classes_need_no_probabilities(predictor):
    negated, lazy = predictor.run([X])
    expected = softmax(X)
    np.testing.assert_array_equal(negated, -X, strict=True)
    assert (lazy.shape, lazy.ndim, lazy.dtype, len(lazy)) == (expected.shape, 3, np.float32, 2)
    for _ in range(2):
        for places in lazy.argmax(axis=2), np.argmax(lazy, -1):
            np.testing.assert_array_equal(places, expected.argmax(2), strict=True)
            places[...] = 0
        for best in lazy.max(axis=2), np.max(lazy, -1):
            assert_close(best, expected.max(2))
            best[...] = 0
    assert lazy._array is None
    assert len(lazy._ending.best.profile(X).launches) <= 2  # the product, and all the reductions


USES = {
    "array": np.array,
    "as float64": lambda p: np.asarray(p, "f8"),
    "index": lambda p: p[1, ::2],
    "iterate": list,
    "arithmetic": lambda p: 1 + p * p,
    "ufunc": np.sqrt,
    "function": lambda p: np.concatenate([p, p]),
    "method": lambda p: p.reshape(-1, 1031).T,
    "other axis": lambda p: p.argmax(axis=1),
    "all axes": lambda p: p.max(),
    "keepdims": lambda p: p.max(-1, keepdims=True),
    "initial": lambda p: p.max(-1, initial=0.5),
    "pickle": lambda p: pickle.loads(pickle.dumps(p)),
    "deep copy": copy.deepcopy,
}


@pytest.mark.parametrize("use", USES)
def test_any_other_use_sees_the_whole_array(predictor, use):
    lazy = predictor.run([X])[1]
    assert isinstance(lazy, LazySoftmax)
    got, expected = USES[use](lazy), USES[use](softmax(X))
    assert np.shape(got) == np.shape(expected)
    assert_close(got, expected)


def test_it_keeps_what_is_written_into_it_and_nothing_else(predictor):
    predictor.get_input_handle("x").share_external_data(shared := X.copy())
    predictor.run()
    handle = predictor.get_output_handle(predictor.get_output_names()[1])
    first, second, third = (handle.copy_to_cpu() for _ in range(3))
    assert handle.shape() == [2, 19, 1031]
    shared[...] = 0
    predictor.run()
    predictor.try_shrink_memory()
    first.argmax(2)
    first[..., 7] = 2
    assert (first.argmax(2) == 7).all()
    np.multiply(second, 3, out=second)
    assert_close(second.max(2), 3 * softmax(X).max(2))
    np.array(third)[...] = 0
    copy.copy(third)[...] = 0
    assert_close(third, softmax(X))


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_rows_that_are_not_numbers_get_numpys_answers(predictor, value):
    (x := X.copy())[0, 3, 0] = value
    lazy = predictor.run([x])[1]
    whole = np.array(lazy)
    np.testing.assert_array_equal(lazy.argmax(2), whole.argmax(2))
    np.testing.assert_array_equal(lazy.max(2), whole.max(2))


def test_an_empty_batch(predictor):
    assert predictor.run([X[:0]])[1].argmax(2).shape == (0, 19)


def test_a_session_has_it_too_and_the_first_of_equal_classes_wins():
    model = onnx.parser.parse_model("""<ir_version: 10, opset_import: ["": 21]>
        head (float[n, 8] x) => (float[n, 1031] y) {
            logits = MatMul(x, w)
            y = Softmax(logits)
        }""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(W, "w"))
    (lazy,) = InferenceSession(model.SerializeToString()).run(None, {"x": np.zeros((3, 8), "f4")})
    assert isinstance(lazy, LazySoftmax)
    assert lazy.argmax(1).tolist() == [0, 0, 0]
    assert_close(lazy.max(1), [1 / 1031] * 3)


@pytest.mark.parametrize(
    "network",
    [
        lambda x: ops.softmax(x @ W, 1),
        lambda x: ops.softmax(x @ W[:, :10], -1),
        lambda x: ops.softmax(x @ W + x[..., :1], -1),
        lambda x: ops.softmax(x @ W, -1) * -1,
        lambda x: ops.log_softmax(x @ W, -1),
    ],
)
def test_other_endings_stay(network):
    assert endings.compile_apart(pir.trace(network, x=X), pytest.fail, 1) is None


def test_it_can_be_switched_off(path, monkeypatch):
    monkeypatch.setattr(defaults, "lazy_softmax", True)
    with pytest.raises(pir.Error, match="must be True or False"):
        inference.install(lazy_softmax="no")
    inference.install(lazy_softmax=False)
    assert type(inference.create_predictor(inference.Config(path)).run([X])[1]) is np.ndarray
