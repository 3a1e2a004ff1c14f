"""The examples, run as a reader would."""

import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import paddle
import pytest

import pir

from .c_api import client

EXAMPLES = Path(__file__).parents[2] / "examples"
DIGITS = EXAMPLES / "digits"
JNA = Path("/usr/share/java/jna.jar")


def test_digits_gives_paddles_answers():
    table = np.loadtxt(DIGITS / "held_out.csv", np.float32, delimiter=",")
    labels, images = table[:, 0], table[:, 1:].reshape(-1, 1, 8, 8) / 16
    with paddle.base.dygraph.guard():
        model = paddle.jit.load(str(DIGITS / "model" / "inference"))
        expected = model(paddle.to_tensor(images)).numpy()
    (found,) = pir.compile(pir.load(DIGITS / "model"))(images)
    np.testing.assert_allclose(found, expected, atol=1e-5)

    printed = subprocess.check_output([sys.executable, DIGITS / "classify.py"], text=True)
    right = np.sum(expected.argmax(1) == labels)
    assert right >= 190
    assert f"{right} of 200 held-out digits" in printed
    assert f"{expected[0].argmax()} ({expected[0].max():.1%})" in printed


@pytest.mark.skipif(not (shutil.which("javac") and JNA.exists()), reason="needs a JDK and JNA")
def test_java_reads_the_digits_as_python_does(tmp_path):
    table = np.loadtxt(DIGITS / "held_out.csv", np.float32, delimiter=",")
    model = pir.compile(pir.load(DIGITS / "model"))
    right = np.sum(model(table[:, 1:].reshape(-1, 1, 8, 8) / 16)[0].argmax(1) == table[:, 0])
    model.save(tmp_path / "digits.pirx")
    options = "-cp", JNA, f"-Djna.library.path={client.prefix()}/lib", "-XX:TieredStopAtLevel=1"
    arguments = EXAMPLES / "java/ReadDigits.java", tmp_path / "digits.pirx", DIGITS / "held_out.csv"
    printed = subprocess.check_output(["java", *options, *arguments], text=True)
    assert printed == f"{right} of 200 held-out digits are right\n"


def test_training_passes_95_percent():
    printed = subprocess.check_output([sys.executable, DIGITS / "train.py"], text=True)
    assert int(re.search(r"(\d+) of 200 held-out", printed)[1]) > 190


def test_the_transformer_block_is_paddles():
    example = runpy.run_path(str(EXAMPLES / "transformer_block.py"), run_name="__main__")
    layer = paddle.nn.TransformerEncoderLayer(64, 4, 256, 0, "gelu", normalize_before=True)
    attention = layer.self_attn
    linears = attention.q_proj, attention.k_proj, attention.v_proj, attention.out_proj
    names = "query", "key", "value", "mix", "up", "down"
    for linear, name in zip((*linears, layer.linear1, layer.linear2), names, strict=True):
        linear.weight.set_value(example["program"].weights[name])
    x = paddle.randn([2, 7, 64])
    expected = layer(x, paddle.triu(paddle.full([7, 7], -np.inf), 1)).numpy()
    np.testing.assert_allclose(example["model"](x.numpy())[0], expected, atol=1e-4)
