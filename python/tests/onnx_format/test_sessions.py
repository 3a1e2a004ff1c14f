"""`install("onnxruntime")`, with ONNX Runtime imported. The clients' tests run without it."""

import importlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

import pir
from pir.inference import onnx_options

from .models import onnxruntime

MODEL = """<ir_version: 10, opset_import: ["": 21], producer_name: "me", metadata_props: ["k": "v"]>
pair (float[n, 2] a, float[n, 2] b) => (float[n, 2] negated, float[m, 2] joined) {
    negated = Neg(a)
    joined = Concat<axis=0>(a, b)
}"""
DATA = onnx.parser.parse_model(MODEL).SerializeToString()
A = np.float32([[1, 2]])


@pytest.fixture
def session_class(monkeypatch):
    """A subclass takes the changes, so that other tests still get ONNX Runtime's own answers."""
    subclass = type("InferenceSession", (onnxruntime.InferenceSession,), {})
    monkeypatch.setattr(onnxruntime, "InferenceSession", subclass)
    return subclass


@pytest.fixture
def session(session_class):
    pir.inference.install("onnxruntime")
    return session_class(DATA, providers=[("CPUExecutionProvider", {})])


def test_a_session_describes_itself_as_onnx_runtimes_does(session_class, tmp_path):
    def described(session):
        about = session.get_modelmeta()
        args = [(a.name, a.type, a.shape) for a in session.get_inputs() + session.get_outputs()]
        fields = about.custom_metadata_map, about.producer_name, about.graph_name
        return args, fields, session.get_providers()

    theirs = session_class(DATA, providers=["CPUExecutionProvider"])
    for _ in range(2):
        pir.inference.install("onnxruntime")
    (path := tmp_path / "model.bin").write_bytes(DATA)
    (options := onnxruntime.SessionOptions()).intra_op_num_threads = 1
    ours = session_class(path, sess_options=options)
    assert described(ours) == described(theirs)
    assert ours.get_session_options() is options
    assert theirs.io_binding()
    with pytest.raises(pir.Error, match="runs on pir"):
        ours.io_binding()


def test_run_gives_the_named_outputs_and_takes_lists(session):
    joined, negated = session.run(["joined", "negated"], {"a": A, "b": [[3, 4]]})
    assert (joined.tolist(), negated.tolist()) == ([[1, 2], [3, 4]], [[-1, -2]])


def test_sizes_of_one_name_may_differ_in_any_thread(session):
    def rows(count):
        return len(session.run(None, {"a": A, "b": A.repeat(count, 0)})[1])

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(rows, range(1, 7))) == list(range(2, 8))


def test_an_input_without_a_rank_takes_any(session, session_class):
    model = onnx.parser.parse_model(MODEL)
    for each in model.graph.input:
        each.type.tensor_type.ClearField("shape")
    session = session_class(model.SerializeToString())
    for a in (A, A[0]):
        assert session.run(["negated"], {"a": a, "b": a})[0].tolist() == (-a).tolist()


@pytest.mark.parametrize(
    ("names", "feed", "message"),
    [
        (["sum"], {"a": A, "b": A}, "no output 'sum'"),
        (None, {"a": A}, "missing input 'b'"),
        (None, {"a": A, "b": A, "c": A}, "no input 'c'"),
        (None, {"a": A, "b": A.T}, "axis 1 must be 2"),
        (None, [A, A], "in a dict"),
    ],
)
def test_a_bad_call(session, names, feed, message):
    with pytest.raises(pir.Error, match=message):
        session.run(names, feed)


@pytest.mark.parametrize("name", ["SessionOptions", "RunOptions"])
def test_our_options_have_onnx_runtimes_settings(name):
    def settings(module):
        options = getattr(importlib.import_module(module), name)()
        members = {each: getattr(options, each) for each in dir(options) if each[0] != "_"}
        return {key: getattr(v, "value", v) for key, v in members.items() if not callable(v)}

    assert settings(onnx_options.__name__) == settings("onnxruntime")
