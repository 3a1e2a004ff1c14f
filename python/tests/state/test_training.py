"""Nests, auxiliary outputs, training mode and live layers. Expected values come from Paddle."""

import numpy as np
import paddle
import pytest

import pir

X = np.random.default_rng(0).standard_normal((6, 3), np.float32)


def test_nests_are_named_by_their_paths():
    def step(state, x):
        (w, b), scale = state["layer"], state["scale"]
        return {"y": x @ w, "next": {"layer": [w * scale, b + 1], "scale": scale}}

    state = {"layer": [X.T.copy(), X[0].copy()], "scale": np.array(2, np.float32)}
    program = pir.trace(step, state=state, x=X)
    assert list(program.main.inputs) == ["state.layer.0", "state.layer.1", "state.scale", "x"]
    model = pir.compile(program, updates={"state": "next"})
    (y,) = model(state=state, x=X)
    np.testing.assert_allclose(y, X @ X.T, atol=1e-6)
    np.testing.assert_array_equal(state["layer"][0], 2 * X.T)
    np.testing.assert_array_equal(state["layer"][1], X[0] + 1)
    with pytest.raises(pir.Error, match=r"missing input 'state\.scale'"):
        model(state={"layer": state["layer"]}, x=X)
    with pytest.raises(pir.Error, match=r"'a\.0' is given twice"):
        pir.trace(lambda **_: 0, **{"a": [X], "a.0": X})


def test_auxiliary_outputs_follow_the_gradients():
    program = pir.trace(lambda p: {"loss": (p[0] * p[1]).sum(), "top": p[0].max()}, p=[X, X])
    gradient = pir.grad(program, wrt="p", auxiliary=True)
    assert list(gradient.main.outputs) == ["loss", "p.0_grad", "p.1_grad", "top"]
    _, first, second, top = pir.compile(gradient)(p=[X, 2 * X])
    np.testing.assert_array_equal([first, second], [2 * X, X])
    assert top == X.max()


def test_a_live_layer_trains_as_in_paddle():
    paddle.seed(0)
    layer = paddle.nn.Sequential(paddle.nn.Linear(3, 4), paddle.nn.BatchNorm1D(4, momentum=0.8))
    program = pir.trace(layer, x=pir.Input(["n", 3]))
    assert layer.training and program.weights.keys() == layer.state_dict().keys()
    training = program.for_training()
    model = pir.compile(training)
    found = dict(zip(training.main.outputs, model(x=X), strict=True))
    np.testing.assert_allclose(found["out0"], layer(paddle.to_tensor(X)).numpy(), atol=1e-5)
    for name in ("1._mean", "1._variance"):
        np.testing.assert_allclose(found[f"running.{name}"], layer.state_dict()[name], atol=1e-6)
    with pytest.raises(pir.Error, match="Paddle cannot export"):
        pir.trace(layer, x=X, y=X)


def test_the_gradient_of_dropout_has_the_mask_of_its_output():
    ones = np.ones(256, np.float32)
    layer = pir.trace(paddle.nn.Dropout(0.5), x=ones).for_training()
    program = pir.trace(lambda x: [(y := layer(x)[0]).sum(), y], x=ones)
    _, by_x, y = pir.compile(pir.grad(program, auxiliary=True), seed=0)(ones)
    np.testing.assert_array_equal(by_x, y)
    assert set(y) == {0, 2}


def test_a_function_that_is_written_with_paddle():
    layer = paddle.nn.Linear(3, 2)

    def function(x, pair):
        return paddle.tanh(layer(x)) * pair[0].unsqueeze(0) - pair[1]

    pair = [X[0, :2], X[1, :2]]
    program = pir.trace(function, pair=pair, x=pir.Input(["n", 3]))
    assert program.weights.keys() == {"weight", "bias"}
    expected = function(paddle.to_tensor(X), list(map(paddle.to_tensor, pair))).numpy()
    np.testing.assert_allclose(pir.compile(program)(x=X, pair=pair)[0], expected, atol=1e-6)
    # One that only borrows weights is traced as ever.
    assert not pir.trace(lambda x: x @ layer.weight.numpy(), x=X).weights
