"""Each op answers as it does in ONNX Runtime, with the sizes of its input left open."""

import re
from random import Random

import numpy as np
import pytest

import pir
from pir.formats.onnx.converters import CONVERTERS

from .cases import CASES
from .models import Fixed, assert_same, check, floats, load, model_of, runner
from .random_cases import GENERATORS

DRAWS = {  # with the mean and the variance of each
    "RandomNormal<shape=[4000], mean=2.0, scale=3.0>()": (2, 9),
    "RandomNormalLike(x)": (0, 1),
    "RandomUniform<shape=[4000], low=1.0, high=4.0>()": (2.5, 0.75),
    "RandomUniformLike(x)": (0.5, 1 / 12),
    "Bernoulli(x)": (0.25, 3 / 16),
    "Dropout(x, half, yes)": (0.25, 1 / 16),
    "Multinomial<sample_size=4000>(logits)": (0.75, 3 / 16),
}
FUNCTIONS = {"Expm1": np.expm1, "Log1p": np.log1p}  # which are newer than ONNX Runtime


def op_types(text):
    return re.findall(r"= (\w+)", text)


@pytest.mark.parametrize(("text", "values"), CASES, ids=[op_types(text)[0] for text, _ in CASES])
def test_case(text, values):
    check(text, **values)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("generate", GENERATORS)
def test_random_case(generate, seed):
    text, values = generate(Random(seed))
    check(text, is_open=seed % 2, **values)


def test_every_converter_has_a_test():
    elsewhere = {"If", "Loop", "Scan", "SequenceConstruct", "SequenceMap"}  # in test_control_flow
    texts = [*(text for text, _ in CASES), *(f"= {draw}" for draw in DRAWS)]
    assert CONVERTERS.keys() - {*op_types(" ".join(texts)), *FUNCTIONS, *elsewhere} == set()


@pytest.mark.parametrize("op_type", FUNCTIONS)
def test_the_newest_opset(op_type):
    x = np.float32([1e-8, 0.5])
    (found,) = runner(load(model_of(f"y = {op_type}(x)", 29, x=x)))(x)
    np.testing.assert_allclose(found, FUNCTIONS[op_type](x), rtol=1e-6)


def test_an_opset_before_the_seventh_is_converted():
    x, y = floats(2, 3, 4), floats(4)
    model = model_of("z = Add<broadcast=1>(x, y)", 6, x=x, y=y)
    model.graph.output[0].type.CopyFrom(model.graph.input[0].type)
    assert_same(runner(load(model))(x, y), [x + y])


def test_softmax_gives_what_is_masked_no_weight_at_all():
    x = np.float32([[0, -np.inf, -80]])
    (found,) = pir.compile(load(model_of("y = Softmax(x)", x=x)))(x)
    np.testing.assert_allclose(found, [[1, 0, np.exp(-80)]], rtol=1e-5)


@pytest.mark.parametrize("draw", DRAWS)
def test_random_ops_have_their_distributions(draw):
    x, logits = np.full(4000, 0.25, "float32"), np.log([[1, 3]]).tolist()
    model = model_of(f"y = {draw}", x=x, half=0.5, yes=True, logits=logits)
    (found,) = pir.compile(load(model), optimize=False, seed=0)(x)
    mean, variance = DRAWS[draw]
    assert found.mean() == pytest.approx(mean, abs=4 * np.sqrt(variance / found.size))
    assert found.var() == pytest.approx(variance, rel=0.1)


@pytest.mark.parametrize("dtype", ["int8", "int4"])
def test_quantised_weights_stay_integers(dtype):
    levels, x = np.arange(-8, 8).reshape(4, 4), floats(2, 4)
    text = "w = DequantizeLinear(levels, step)\ny = MatMul(x, w)"
    program = load(model_of(text, x=x, levels=Fixed(levels.astype(dtype)), step=0.25))
    np.testing.assert_array_equal(program.weights["levels"], levels.astype("int8"), strict=True)
    assert_same(runner(program)(x), [x @ (levels * 0.25).astype("float32")])
