"""What the optimising pipeline must achieve, however large or long a model is."""

import numpy as np
import paddle
import pytest
from paddle import nn

import pir
from pir import ops
from pir.graph.cinn.primitive import PACKED
from pir.graph.core.analysis import Analysis
from pir.graph.core.ops import cinn
from pir.graph.passes.parameters import is_parameter
from pir.ir import functions
from pir.ir.context import session

WIDE = 2100  # its square is more than the compiler would invent elements for


def work_on_weights_alone(program):
    """The ops that each call would repeat. Reading a weight through a view is no work."""
    program = program.clone()
    program.run_passes("cinn-pipeline")
    from_weights, found = set(), []
    with session():
        main = functions.main_function(program.module.operation)
        for operation, op in Analysis().run(main).ops.items():
            operands = [x.value for x in op.tensors if x.constant is None]
            if operands and all(is_parameter(v) or v in from_weights for v in operands):
                from_weights.update(operation.results)
                if op.definition not in (cinn.broadcast, *PACKED):
                    found.append(str(operation))
    return found


def network():
    return nn.Sequential(
        *(nn.Conv2D(3, 32, 3, 2), nn.BatchNorm2D(32), nn.PReLU(32)),
        *(nn.Conv2D(32, 32, 3, groups=32), nn.BatchNorm2D(32), nn.Conv2D(32, 32, 3, padding=1)),
        *(nn.Conv2DTranspose(32, 16, 2, 2), nn.BatchNorm2D(16), nn.AdaptiveAvgPool2D(4)),
        *(nn.Flatten(2), nn.TransformerEncoderLayer(16, 2, 32), nn.Flatten()),
        *(nn.Linear(256, WIDE), nn.ReLU(), nn.Linear(WIDE, WIDE), nn.BatchNorm1D(WIDE)),
    )


def test_no_kernel_of_a_network_reads_weights_alone(real_paddle):
    paddle.seed(0)
    (layers := network()).eval()
    path = real_paddle.export(layers, ([None, 3, None, None], "float32", "image"))
    assert not work_on_weights_alone(pir.load(path))


@pytest.mark.parametrize("shape", [(), (WIDE,)])
def test_a_large_weight_is_scaled_once(shape):
    random = np.random.default_rng(0)
    x, w, scale = (random.random(s, np.float32) for s in ((3, WIDE), (WIDE, WIDE), shape))
    program = pir.trace(
        lambda x: x @ pir.parameter("w", w) * pir.parameter("scale", np.asarray(scale)),
        x=pir.Input([None, WIDE]),
    )
    assert not work_on_weights_alone(program)
    np.testing.assert_allclose(pir.compile(program)(x)[0], x @ w.astype(float) * scale, 1e-5)


def test_a_long_chain_is_not_taken_for_a_cycle():
    def shuffled(x):
        for _ in range(50):
            x = ops.relu(ops.channel_shuffle(x, 2)) - 0.01
        return x

    x = np.random.default_rng(0).normal(size=(2, 8, 3, 4)).astype(np.float32)
    (found,) = pir.compile(pir.trace(shuffled, x=pir.Input([None, 8, None, None])))(x)
    for _ in range(50):
        x = np.maximum(x.reshape(2, 2, 4, 3, 4).swapaxes(1, 2).reshape(x.shape), 0) - 0.01
    np.testing.assert_allclose(found, x, atol=1e-6)
