"""`pir-translate`, alone and in a pipe with `pir-opt`."""

import subprocess
import sys

import numpy as np
import pytest

import pir


def run(tool, *arguments, input=b"", status=0):
    command = [sys.executable, "-c", f"from pir.cli.{tool} import main; main()", *arguments]
    done = subprocess.run(command, input=input, capture_output=True)
    assert done.returncode == status, done.stderr.decode()
    return done.stderr if status else done.stdout


def test_prints_parses_and_prints_the_same(small_model):
    text = run("translate", small_model.parent)
    assert run("opt", input=text).strip() == text.strip()
    assert run("translate", input=small_model.read_bytes()) == text


def test_locations_name_the_layer(small_model):
    text = run("translate", small_model, "--mlir-print-debuginfo")
    assert b'/conv2d_0"(' in text and b'loc("inference.json":' in text


def test_a_model_changed_by_pir_opt_runs_in_paddle(real_paddle, small_model, tmp_path):
    text = run("opt", "--pd-simplify", input=str(pir.load(small_model)).encode())
    assert b"pd.dropout" not in text
    written = tmp_path / "out" / "inference.json"
    assert b"does not have" in run("translate", "-o", written, input=text, status=1)
    run("translate", "--weights", small_model, "-o", written, input=text)
    assert run("translate", input=text).strip() == written.read_bytes()
    image = np.random.default_rng(0).normal(size=(2, 3, 9, 7)).astype(np.float32)
    expected = real_paddle.run(small_model, image)
    np.testing.assert_allclose(real_paddle.run(written, image), expected, atol=1e-5)


def test_an_op_that_paddle_lacks(tmp_path):
    source = b"""func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %y = math.exp %x : tensor<2xf32>
      return %y : tensor<2xf32>
    }"""
    message = run("translate", "-o", tmp_path / "model.json", input=source, status=1)
    assert b":2:12: 'math.exp' op has no counterpart in Paddle" in message
    assert not list(tmp_path.iterdir())


def test_paddle_reads_non_finite_attributes(real_paddle, tmp_path):
    source = b"""func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %c = pd.assign_value {shape = [2], dtype = f32,
          values = [0x7FF8000000000000 : f64, 0xFFF0000000000000 : f64]} : tensor<2xf32>
      %y = pd.add %x, %c : tensor<2xf32>, tensor<2xf32> -> tensor<2xf32>
      return %y : tensor<2xf32>
    }"""
    run("translate", "-o", path := tmp_path / "model.json", input=source)
    np.testing.assert_equal(real_paddle.run(path, np.ones(2, "f")), [[np.nan, -np.inf]])


@pytest.mark.parametrize("tool, option", [("translate", "-"), ("opt", "-"), ("run", "--help")])
def test_a_full_standard_output_is_an_error(tool, option, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    command = [sys.executable, "-c", f"from pir.cli.{tool} import main; main()", option]
    source = b"func.func @main(%x: tensor<f32>) -> tensor<f32> { return %x : tensor<f32> }"
    with open("/dev/full", "wb") as full:
        done = subprocess.run(command, input=source, stdout=full, stderr=subprocess.PIPE)
    message = f"pir-{tool}: error: cannot write to standard output: No space left on device\n"
    assert (done.returncode, done.stderr.decode()) == (1, message)
