"""What `pir-translate --to-upstream` writes runs without us, and gives what Paddle gives."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pir
from pir.driver.export import to_upstream

RUNNER = Path(__file__).with_name("run_elsewhere.py")


def convolutional():
    from paddle import nn

    network = nn.Sequential(
        *(nn.Conv2D(3, 8, 3, padding=1), nn.BatchNorm2D(8), nn.ReLU(), nn.MaxPool2D(2)),
        *(nn.Conv2D(8, 8, 3, stride=2, groups=8), nn.Hardswish(), nn.Conv2D(8, 6, 1, groups=2)),
        *(nn.AdaptiveAvgPool2D(1), nn.Flatten(), nn.Linear(6, 5), nn.Softmax()),
    )
    return network, [None, 3, None, None], [(2, 3, 12, 10), (1, 3, 9, 17)]


def transformer():
    import paddle

    class CausalBlock(paddle.nn.TransformerEncoderLayer):
        def forward(self, x):
            positions = paddle.arange(x.shape[1])
            is_later = positions[:, None] < positions
            return super().forward(x, is_later.astype("float32") * -1e4)

    block = CausalBlock(16, 2, 8, dropout=0, activation="gelu")
    return block, [None, None, 16], [(2, 5, 16), (3, 1, 16)]


@pytest.fixture(scope="module", params=[convolutional, transformer])
def exported(request, real_paddle, tmp_path_factory):
    """The file, and Paddle's result for inputs of two shapes."""
    import paddle

    paddle.seed(0)
    network, spec, shapes = request.param()
    network.eval()
    model = real_paddle.export(network, (spec, "float32", "x"))
    path = tmp_path_factory.mktemp("exported") / "model.mlir"
    command = [sys.executable, "-c", "from pir.cli.translate import main; main()"]
    subprocess.run([*command, model, "--to-upstream", "-o", path], check=True)
    assert list(path.parent.iterdir()) == [path]
    inputs = [np.random.default_rng(0).standard_normal(shape, np.float32) for shape in shapes]
    return path, inputs, [real_paddle.run(model, x)[0] for x in inputs]


@pytest.mark.parametrize("engine", ["execution_engine", "iree"])
def test_runs_elsewhere(exported, engine, tmp_path):
    path, inputs, expected = exported
    np.savez(arrays := tmp_path / "arrays.npz", *inputs)
    subprocess.run([sys.executable, RUNNER, engine, path, arrays], check=True)
    for have, want in zip(np.load(arrays).values(), expected, strict=True):
        np.testing.assert_allclose(have, want, rtol=1e-5, atol=1e-5, strict=True)


def test_comes_back(exported, caplog):
    path, inputs, expected = exported
    program = pir.load(path)
    model = pir.compile(program)
    for x, want in zip(inputs, expected, strict=True):
        np.testing.assert_allclose(model(x)[0], want, rtol=1e-5, atol=1e-5, strict=True)
    program.run_passes("upstream-to-cinn")
    assert not caplog.records and "cinn.gather" not in str(program)


def test_sizes_of_one_name_are_checked():
    program = pir.trace(lambda x, y: x + y, x=pir.Input(["n"]), y=pir.Input(["n"]))
    text = str(to_upstream(program))
    assert "the sizes called n differ" in text and "pir." not in text


def test_a_scheduled_program_is_refused():
    program = pir.trace(lambda x: x + 1, x=pir.Input([4]))
    program.run_passes("linalg-pipeline,cpu-schedule")
    with pytest.raises(pir.Error, match="has been scheduled"):
        to_upstream(program)
