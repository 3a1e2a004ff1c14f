"""Small ONNX models from text, and ONNX Runtime's answers for them."""

import os
import re

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

import pir
from pir.formats import onnx as onnx_format
from pir.frontend.program import from_onnx

from ..interpreter import Uninterpretable, interpreted


class Fixed:
    """Marks an array as an initializer. Lists and numbers are initializers too."""

    def __init__(self, array):
        self.array = array


def floats(*shape, dtype="float32"):
    return np.random.default_rng([len(shape), *shape]).normal(size=shape).astype(dtype)


def integers(low, high, *shape, dtype="int64"):
    return np.random.default_rng([high - low, *shape]).integers(low, high, shape).astype(dtype)


def weight(*shape):
    return Fixed(floats(*shape) * 0.5)


def model_of(text, opset=21, is_open=False, **values):
    """The last node gives the outputs. With `is_open`, the first input declares no sizes."""
    outputs = re.findall(r"^ *([\w, ]+) = ", text, re.M)[0 if "{" in text else -1]
    graph = onnx.parser.parse_graph(f"g () => ({outputs}) {{ {text} }}")
    for name, value in values.items():
        if isinstance(value, np.ndarray):
            shape = [None] * value.ndim if is_open and not graph.input else value.shape
            code = helper.np_dtype_to_tensor_dtype(value.dtype)
            graph.input.append(helper.make_tensor_value_info(name, code, shape))
        else:
            graph.initializer.append(numpy_helper.from_array(_stored(value), name))
    opsets = [helper.make_opsetid("", opset)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def _stored(value):
    if isinstance(value, Fixed):
        return value.array
    array = np.asarray(value)
    return array.astype("float32" if array.size else "int64") if array.dtype == float else array


def feed_of(values):
    return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}


def load(model):
    return from_onnx(onnx_format.parse(model.SerializeToString()), None)


def runner(program):
    """Compiles only what NumPy cannot run, which keeps these tests quick."""
    try:
        return interpreted(program)
    except Uninterpretable:
        return pir.compile(program, threads=1, optimize=False)


def expected(model, feed):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feed)


def assert_same(found, wanted):
    for have, want in zip(found, wanted, strict=True):
        np.testing.assert_allclose(have, want, rtol=1e-4, atol=1e-5, strict=True)


def check(text, opset=21, is_open=True, **values):
    """pir answers as ONNX Runtime does. Gives the program."""
    model, feed = model_of(text, opset, is_open, **values), feed_of(values)
    program = load(model)
    assert_same(runner(program)(*feed.values()), expected(model, feed))
    return program
