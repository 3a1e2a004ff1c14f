"""The gradients of branches and loops as Paddle exports them, with values saved on stacks."""

import json

import paddle
import paddle.nn.functional as F
import pytest

import pir

from .test_control_flow import SPECS, inputs


@pytest.fixture(scope="module")
def export(real_paddle):
    """Exports a function's result and its gradient. Paddle keeps the stacks only on request."""

    def run(function):
        def with_gradient(x, n):
            y = function(x, n)
            return y, paddle.grad([paddle.sin(y).sum()], [x])[0]

        with paddle.base.framework.flag_guard("FLAGS_save_cf_stack_op", True):
            path = real_paddle.export(with_gradient, *SPECS)
        assert '"2.tuple_pop"' in path.read_text()
        return path

    return run


def branches(x, n):
    return paddle.tanh(x) * x if n > 1 else paddle.concat([x * x, x]).sum(0) * x


def saves_masks_and_positions(x, n):
    y = x * 2
    if n > 0:
        kept = paddle.where(y > 0, y * y, y)
        y = paddle.take_along_axis(kept, paddle.argsort(y, 1), 1)
    return y


def saves_what_only_training_reads(x, n):
    y = x * 2
    if n > 0:
        y = F.layer_norm(y * y, 3)
    return y


def differentiates_integers(x, n):
    y, rows = x * 2, paddle.expand(n, [2, 3])
    rows.stop_gradient = False
    if n > 0:
        rows = paddle.concat([rows, rows], 1)
    if n > 1:
        rows, y = (rows + 1)[:, :2], y * paddle.cos(y)
    return y + rows.astype("float32").sum()


def loops(x, n):
    y = x * 2
    for _ in range(n):
        y = paddle.sin(y) * x
    return y


def grows(x, n):
    y = x * 2
    for _ in range(n):
        y = paddle.concat([paddle.sin(y), x * x])
    return y


def branches_in_a_loop(x, n):
    y = x * 2
    for i in range(n):
        factor = paddle.cos(x * x) if i % 2 == 1 else paddle.tanh(x) * x
        y = y * factor
    return y


@pytest.mark.parametrize(
    "function",
    [
        *(branches, saves_masks_and_positions, saves_what_only_training_reads),
        *(differentiates_integers, grows, branches_in_a_loop),
    ],
)
def test_against_paddle(real_paddle, export, function):
    real_paddle.check(export(function), inputs(2, 0), inputs(1, 1), inputs(5, 4))


def test_empty_tensors(export):
    results = pir.compile(pir.load(export(loops)), optimize=False)(*inputs(0, 2))
    assert [result.shape for result in results] == [(0, 3), (0, 3)]


def ops_named(name, value):
    if isinstance(value, dict) and value.get("#") == name:
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from ops_named(name, item)


@pytest.mark.parametrize(
    ("name", "key", "kept", "message"),
    [
        ("2.stack_create", "O", slice(2), "must give a stack, its inlet and its outlet"),
        ("2.tuple_push", "I", slice(2), "gets 1 values but gives"),
        ("2.tuple_push", "I", slice(1, None), "needs the matching result of a cf.stack_create"),
        ("2.has_elements", "I", slice(0), "needs the matching result of a cf.stack_create"),
    ],
)
def test_damaged_files(export, name, key, kept, message):
    path = export(loops)
    program = json.loads(path.read_text())
    op = next(ops_named(name, program))
    op[key] = op[key][kept]
    path.write_text(json.dumps(program))
    with pytest.raises(pir.Error, match=message):
        pir.load(path)
