"""What Paddle's and ONNX Runtime's own quantisers write runs on the integer kernels."""

import os
import subprocess
import sys

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from onnxruntime import quantization

import pir

from ..onnx_format import models

POST_TRAINING = """
import sys, numpy as np, paddle
from paddle import nn, static
from paddle.static.quantization import PostTrainingQuantization

folder, x = sys.argv[1], np.load(sys.argv[1] + "/x.npy")
paddle.seed(0)
layers = nn.Conv2D(32, 32, 3, padding=1), nn.ReLU(), nn.Flatten(), nn.Linear(32 * 25, 24)
inputs = [static.InputSpec([None, 32, 5, 5], name="x")]
paddle.jit.save(nn.Sequential(*layers), folder + "/float/m", inputs)
paddle.enable_static()
executor = static.Executor(paddle.CPUPlace())
class Images(paddle.io.Dataset):
    __len__, __getitem__ = lambda _: len(x), lambda _, i: (x[i],)
feed = [static.data("x", [None, 32, 5, 5])]
loader = paddle.io.DataLoader(Images(), feed, paddle.CPUPlace(), return_list=False, batch_size=2)
for form in "pairs", "fake":
    quantizer = PostTrainingQuantization(
        executor, folder + "/float", model_filename="m.pdmodel", params_filename="m.pdiparams",
        data_loader=loader, algo="abs_max",
        onnx_format=form == "pairs",
    )
    quantizer.quantize()
    quantizer.save_quantized_model(f"{folder}/{form}", "m.pdmodel", "m.pdiparams")
    with static.scope_guard(static.Scope()):
        program, (name,), results = static.load_inference_model(f"{folder}/{form}/m", executor)
        np.save(f"{folder}/{form}.npy", executor.run(program, {name: x}, results)[0])
"""


def in_integers(program, precision="float32"):
    """How many products are, whether or not that is faster on this CPU."""
    quantize = f"cinn-quantize{{precision={precision} always=true}}"
    program.run_passes(f"pd-to-cinn,cse,cinn-propagate-layout,cinn-fold-scales,{quantize}")
    return str(program).count("accumulator = i32")


def assert_close(have, want):
    """A rounding error beside a half can move an activation by one level of its 255."""
    assert np.linalg.norm(have - want) < 2e-3 * np.linalg.norm(want)


def test_paddles_post_training_quantization(tmp_path):
    np.save(tmp_path / "x.npy", x := models.floats(4, 32, 5, 5))
    environment = os.environ | {"FLAGS_enable_pir_api": "0"}
    subprocess.run([sys.executable, "-c", POST_TRAINING, tmp_path], env=environment, check=True)
    for form, precision in ("pairs", "float32"), ("fake", "int8"):
        program, expected = pir.load(tmp_path / form), np.load(tmp_path / f"{form}.npy")
        assert_close(pir.compile(program)(x)[0], expected)
        assert in_integers(program, precision) == 2
        assert_close(pir.compile(program)(x)[0], expected)


@pytest.mark.parametrize("is_static", [True, False])
def test_onnx_runtimes_quantizers(is_static, tmp_path):
    x, path = models.floats(7, 64), tmp_path / "int8.onnx"
    weights = {"v": models.weight(64, 96), "w": models.weight(96, 80)}
    model = models.model_of(
        "y = MatMul(x, v)\n z = Tanh(y)\n out = MatMul(z, w)", 19, x=x, **weights
    )
    model = onnx.shape_inference.infer_shapes(model)
    if is_static:
        samples = iter([{"x": x}])

        class Reader(quantization.CalibrationDataReader):
            def get_next(self):
                return next(samples, None)

        quantization.quantize_static(model, path, Reader(), per_channel=True)
    else:
        quantization.quantize_dynamic(model, path, per_channel=True)
    program = pir.load(path)
    assert in_integers(program) == 2
    # ONNX Runtime's own sums saturate on CPUs without VNNI.
    (expected,) = ReferenceEvaluator(str(path)).run(None, {"x": x})
    assert_close(pir.compile(program)(x)[0], expected)
