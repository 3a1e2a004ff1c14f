"""What only files in the older format hold. `pd/test_legacy_ops.py` has the ops of today."""

import warnings
from functools import partial

import numpy as np
import paddle
import pytest
from paddle import nn
from paddle.base.layer_helper import LayerHelper

import pir

from .old_programs import OldProgram, assert_same, run_in_paddle

rng = np.random.default_rng(0)


def normal(*shape):
    return rng.standard_normal(shape, "float32")


def run(path, *inputs):
    return pir.compile(pir.load(path), optimize=False)(*inputs)


def check(program, folder, expected=None):
    """Against Paddle, or against NumPy for what Paddle has dropped or changed."""
    path, inputs = program.save(folder), program.inputs.values()
    assert_same(run(path, *inputs), expected or run_in_paddle(path, *inputs))


def test_the_axis_of_elementwise_ops(tmp_path):
    p = OldProgram(x=normal(2, 3, 3, 4), c=normal(3), nc=normal(2, 3), w=normal(4))
    p.op("elementwise_add", {"X": "x", "Y": "c"}, "a", axis=1)
    p.op("elementwise_sub", {"X": "c", "Y": "x"}, "b", axis=2)
    p.op("elementwise_mul", {"X": "x", "Y": "nc"}, "d", axis=0)
    p.op("elementwise_max", {"X": "x", "Y": "w"}, "e")
    p.op("elementwise_div", {"X": "x", "Y": "x"}, "f", axis=0)
    check(p.fetch("a b d e f"), tmp_path)


def test_first_versions_that_paddle_still_runs(tmp_path):
    p = OldProgram(x=normal(2, 3, 4, 5), ids=rng.integers(0, 20, (2, 3, 1)))
    p.weight("w", normal(20, 6)), p.weight("bias", normal(6))
    p.op("mul", {"X": "x", "Y": "w"}, "a", x_num_col_dims=2)
    p.op("matmul", {"X": "x", "Y": "x"}, "b", transpose_Y=True, alpha=0.25)
    p.op("flatten2", {"X": "x"}, {"Out": "c", "XShape": "unused"}, axis=3)
    p.op("lookup_table", {"Ids": "ids", "W": "w"}, "d")
    p.op("top_k", {"X": "x"}, {"Out": "e", "Indices": "f"}, k=2)
    p.op("expand", {"X": "x"}, "g", expand_times=[1, 2, 1, 3])
    p.op("nearest_interp", {"X": "x"}, "h", scale=2.0, interp_method="nearest", align_corners=False)
    p.op("bilinear_interp", {"X": "x"}, "i", out_h=7, out_w=3, align_mode=0, align_corners=False)
    p.op("bilinear_interp", {"X": "x"}, "j", scale=1.5)
    p.op("dropout", {"X": "x"}, {"Out": "k", "Mask": "mask"}, is_test=True, dropout_prob=0.25)
    p.op("reduce_max", {"X": "x"}, "l", dim=[1], reduce_all=True, keep_dim=True)
    p.op(
        "fc",
        {"Input": "x", "W": "w", "Bias": "bias"},
        "m",
        in_num_col_dims=2,
        activation_type="relu",
    )
    p.op("transpose", {"X": "x"}, "n", axis=[3, 1, 0, 2])
    p.op("crop", {"X": "x"}, "o", shape=[1, 2, 2, 3], offsets=[1, 0, 1, 2])
    check(p.fetch("a b c d e f g h i j k l m n o"), tmp_path)


@pytest.mark.parametrize("threshold", [0.5, 2.0], ids=["some", "none"])
def test_the_first_multiclass_nms(tmp_path, threshold):
    corners = rng.uniform(0, 8, (2, 9, 2))
    boxes = np.concatenate([corners, corners + 5], -1).astype("float32")
    p = OldProgram(boxes=boxes, scores=rng.random((2, 3, 9), "float32"))
    limits = {"score_threshold": threshold, "nms_top_k": 6, "keep_top_k": 4}
    p.op("multiclass_nms", {"BBoxes": "boxes", "Scores": "scores"}, "out", **limits)
    check(p.fetch("out"), tmp_path)


def test_first_versions_that_paddle_has_dropped(tmp_path):
    x, ids = normal(2, 3, 4, 5), np.array([[2], [0], [7]])
    p = OldProgram(x=x, ids=ids, like=normal(2, 6, 4, 10), c3=(c3 := normal(3)))
    p.op("one_hot", {"X": "ids"}, "a", depth=4, allow_out_of_range=True)
    p.op("pad2d", {"X": "x"}, "b", paddings=[1, 0, 2, 3], mode="edge")
    p.op("expand_as", {"X": "x", "target_tensor": "like"}, "c")
    p.op("isfinite", {"X": "x"}, "d")
    p.op("flatten", {"X": "x"}, "e", axis=0)
    p.op("hard_swish", {"X": "x"}, "f", threshold=2.0, scale=4.0, offset=1.0)
    p.op("relu6", {"X": "x"}, "g", threshold=0.5)
    p.op("swish", {"X": "x"}, "h", beta=3.0)
    p.op("assign_value", {}, "i", shape=[2], dtype=2, fp32_values=[], int32_values=[4, 5])
    p.op("flip", {"X": "x"}, "j", dims=[1])
    p.op("less_than", {"X": "x", "Y": "c3"}, "k", axis=1)
    p.op("elementwise_add", {"X": "b", "Y": "a"}, "dead", axis=9)
    expected = [
        (ids == np.arange(4)).astype("float32"),
        np.pad(x, [(0, 0), (0, 0), (1, 0), (2, 3)], "edge"),
        np.tile(x, [1, 2, 1, 2]),
        np.array([True]),
        x.reshape(1, -1),
        x * np.clip(x + 1, 0, 2) / 4,
        np.clip(x, 0, 0.5),
        x / (1 + np.exp(-3 * x)),
        np.int32([4, 5]),
        x[:, ::-1],
        x < c3[:, None, None],
    ]
    check(p.fetch("a b c d e f g h i j k"), tmp_path, expected)


def test_scalars_keep_the_declared_shape_of_one(tmp_path):
    p = OldProgram(x=(x := normal(3, 4)))
    p.declare("rows", [1], "int32"), p.declare("total", [1])
    p.op("shape", {"Input": "x"}, "shape")
    p.op("slice", {"Input": "shape"}, "rows", axes=[0], starts=[0], ends=[1], decrease_axis=[0])
    p.op("concat", {"X": "rows shape"}, "sizes")
    p.op("reduce_sum", {"X": "x"}, "total", reduce_all=True)
    check(p.fetch("sizes total"), tmp_path, [np.int32([3, 3, 4]), x.sum().reshape(1)])


@pytest.mark.parametrize("release", [2_006_002, 3_003_001])
def test_a_backward_slice_to_minus_one(tmp_path, release):
    p = OldProgram(x=(x := normal(2, 6)))
    p.message.version.version = release
    bounds = {"axes": [1], "starts": [4], "ends": [-1]}
    p.op("strided_slice", {"Input": "x"}, "a", **bounds, strides=[-2])
    p.op("set_value", {"Input": "x"}, "b", **bounds, steps=[-2], shape=[1], fp32_values=[7.0])
    chosen = np.s_[:, 4 : None if release < 3_000_000 else -1 : -2]
    (filled := x.copy())[chosen] = 7
    check(p.fetch("a b"), tmp_path, [x[chosen], filled])


def test_range_counts_in_float32(tmp_path):
    p = OldProgram(start=np.float32([0]), end=np.float32([1.2]), step=np.float32([0.2]))
    p.op("range", {"Start": "start", "End": "end", "Step": "step"}, "out")
    check(p.fetch("out"), tmp_path)


def test_variables_are_reassigned(tmp_path):
    p = OldProgram(x=normal(3))
    p.op("scale", {"X": "x"}, "y", scale=2.0)
    p.op("assign", {"X": "y"}, "old")
    p.op("exp", {"X": "y"}, "y")
    p.op("elementwise_add", {"X": "y", "Y": "old"}, "x")
    check(p.fetch("x y old"), tmp_path)


@pytest.mark.parametrize("taken", [True, False])
def test_a_branch_with_one_side(tmp_path, taken):
    x = normal(2, 3)
    p = OldProgram(x=x, flag=np.array([taken]))
    p.op("assign", {"X": "x"}, "y")
    p.nest(p.op("conditional_block", {"Cond": "flag"}, "y z", is_scalar_condition=True))
    p.op("concat", {"X": "y x"}, "y")
    p.op("exp", {"X": "x"}, "z")
    p.block = p.message.blocks[0]
    p.op("tanh", {"X": "x"}, "other")
    p.op("cast", {"X": "flag"}, "mask", out_dtype=2)
    p.op("select_input", {"X": "other z", "Mask": "mask"}, "chosen")
    expected = [np.concatenate([x, x]), np.exp(x)] if taken else [x, np.tanh(x)]
    check(p.fetch("y chosen"), tmp_path, expected)


def test_the_rank_of_an_output_follows_a_final_squeeze(tmp_path):
    p = OldProgram(x=normal(2, 3, 1))
    p.block.vars[2].need_check_feed = False
    p.op("squeeze2", {"X": "x"}, {"Out": "y", "XShape": "unused"}, axes=[0, 2])
    p.op("scale", {"X": "y"}, "z", scale=2.0)
    path = p.fetch("z").save(tmp_path)
    pir.compile(pir.load(path, shapes={"x": [None, 3, None]})).save(tmp_path / "model.pirx")
    model = pir.runtime.load(tmp_path / "model.pirx")
    for x in normal(2, 3, 1), normal(1, 3, 1), normal(1, 3, 4), normal(2, 3, 4):
        assert_same(model(x), run_in_paddle(path, x))


# Programs that Paddle's own exporter writes.


def old_logical_op(type, *operands):
    helper = LayerHelper(type)
    out = helper.create_variable_for_type_inference("bool")
    helper.append_op(
        type=type, inputs=dict(zip("XY", operands, strict=False)), outputs={"Out": out}
    )
    return out


def branches(x):
    if x.mean() > 0:
        y, z = x * 2, x.mean(0)
        if x[0, 0] > 0.25:
            y = y + 1
    else:
        y, z = x - 1, x[0]
    return y, z


def early_return(x):
    if x.mean() > 0:
        return x + 1
    return paddle.concat([x, x])


def loops(x):
    rows, total = [], paddle.zeros([3])
    for i in range(paddle.shape(x)[0]):
        row = x[i]
        while row.mean() < 1.5:
            row = row + 1
        if row[0] > 3:
            break
        total += row
        rows.append(total)
    return paddle.stack(rows), paddle.concat(rows), rows[0], total


def defined_in_a_loop(x):
    for i in range(paddle.shape(x)[0]):
        last = x[i] * 2
        x[i] = last
    return last, x


@pytest.mark.parametrize("model", [branches, early_return, loops, defined_in_a_loop])
def test_exports(tmp_path, monkeypatch, model):
    for name in ("logical_not", "logical_and"):  # Paddle 3.3's Python builds these only as PIR
        monkeypatch.setattr(paddle, name, partial(old_logical_op, name))
    with paddle.pir_utils.DygraphOldIrGuard(), warnings.catch_warnings(action="ignore"):
        spec = [paddle.static.InputSpec([None, 3], "float32", "x")]
        traced = paddle.jit.to_static(model, input_spec=spec, full_graph=True)
        paddle.jit.save(traced, str(tmp_path / "inference"))
    program, path = pir.load(tmp_path), tmp_path / "inference.pdmodel"
    if model is branches:  # the two blocks and the choices of each `if` are one op
        assert str(program).count("scf.if") == 2
    compiled = pir.compile(program)
    x = np.float32([[0.5, 1, 0.25], [1, 0, 2], [9, 1, 1], [0, 0, 0]])
    for given in x, -x, x[:1]:
        assert_same(compiled(given), run_in_paddle(path, given))


def test_an_export_of_recurrent_layers(tmp_path):
    with paddle.pir_utils.OldIrGuard(), warnings.catch_warnings(action="ignore"):
        main, startup = paddle.static.Program(), paddle.static.Program()
        with paddle.static.program_guard(main, startup):
            x = paddle.static.data("x", [None, None, 3])
            outputs = nn.GRU(8, 5)(nn.LSTM(3, 4, 2, "bidirect")(x)[0])
        executor, prefix = paddle.static.Executor(paddle.CPUPlace()), str(tmp_path / "inference")
        with paddle.static.scope_guard(paddle.static.Scope()):
            executor.run(startup)
            paddle.static.save_inference_model(prefix, x, list(outputs), executor, program=main)
    path, x = tmp_path / "inference.pdmodel", normal(2, 6, 3)
    assert_same(run(path, x), run_in_paddle(path, x))
