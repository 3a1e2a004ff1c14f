"""Files from earlier releases of Paddle."""

import json
import shutil

import numpy as np
import paddle
import pytest
from paddle.static import nn

import pir


def legacy_op(type, x, dtype):
    """Paddle 3.3's Python no longer builds every op in a legacy program."""
    helper = paddle.base.layer_helper.LayerHelper(type)
    out = helper.create_variable_for_type_inference(dtype)
    helper.append_op(type=type, inputs={"X": x}, outputs={"Out": out})
    return out


def legacy_network(x):
    y = nn.batch_norm(nn.conv2d(x, 4, 3), is_test=True, act="relu")
    y = paddle.reshape(paddle.nn.functional.max_pool2d(y, 2), [paddle.shape(x)[0], 36])
    y = nn.fc(paddle.flatten(paddle.unsqueeze(y, 1), 1), 5)
    is_dark = paddle.less_than(paddle.mean(x), paddle.zeros([]))
    y = nn.cond(is_dark, lambda: paddle.scale(y, 2.0), lambda: paddle.scale(y, 3.0))
    _, y = nn.while_loop(
        lambda i, y: paddle.less_than(i, paddle.full([1], 3, "int64")),
        lambda i, y: [paddle.increment(i), paddle.scale(y, 0.5, 1.0)],
        [paddle.full([1], 0, "int64"), y],
    )
    return y


@pytest.mark.filterwarnings("ignore")
def test_translated_from_a_legacy_model(tmp_path, monkeypatch):
    monkeypatch.setattr(paddle, "logical_not", lambda x: legacy_op("logical_not", x, "bool"))
    images = np.random.default_rng(0).normal(size=(2, 3, 8, 8)).astype(np.float32)
    prefix = str(tmp_path / "inference")
    paddle.enable_static()
    try:
        with paddle.pir_utils.OldIrGuard(), paddle.static.scope_guard(paddle.static.Scope()):
            main, startup = paddle.static.Program(), paddle.static.Program()
            with paddle.static.program_guard(main, startup):
                y = legacy_network(x := paddle.static.data("x", [None, 3, 8, 8]))
            executor = paddle.static.Executor(paddle.CPUPlace())
            executor.run(startup)
            expected = [executor.run(main, {"x": images + shift}, [y]) for shift in (-1, 1)]
            paddle.static.save_inference_model(prefix, [x], [y], executor, program=main)
            legacy, _, _ = paddle.static.load_inference_model(prefix, executor)
            translated = paddle.pir.translate_to_pir(legacy.desc)
        paddle.base.core.serialize_pir_program(translated, f"{prefix}.json")
    finally:
        paddle.disable_static()
    model = pir.compile(pir.load(tmp_path))
    np.testing.assert_allclose([model(x=images + shift) for shift in (-1, 1)], expected, atol=1e-5)


@pytest.mark.parametrize("version", range(4))
def test_narrower_attributes_and_extra_results(small_model, tmp_path, version):
    path = shutil.copytree(small_model.parent, tmp_path / "model") / small_model.name
    text = path.read_text().replace("0.a_i64", "0.a_i32").replace("data_format", "data_layout")
    document = json.loads(text)
    document["base_code"]["version"] = version
    for op in document["program"]["regions"][0]["blocks"][0]["ops"]:
        if op["#"] == "1.flatten":
            op["O"].append({"%": 999, "TT": op["O"][0]["TT"]})  # xshape
    path.write_text(json.dumps(document))
    assert str(pir.load(path)) == str(pir.load(small_model))


def test_sync_batch_norm(small_model, real_paddle, tmp_path):
    """Paddle's CPU build can neither export nor run it. It has the signature of batch_norm_."""
    path = shutil.copytree(small_model.parent, tmp_path / "model") / small_model.name
    assert '"1.batch_norm_"' in path.read_text()
    path.write_text(path.read_text().replace('"1.batch_norm_"', '"1.sync_batch_norm_"'))
    images = np.random.default_rng(0).normal(size=(2, 3, 6, 7)).astype(np.float32)
    expected = real_paddle.run(small_model, images)
    np.testing.assert_allclose(pir.compile(pir.load(path))(images), expected, atol=1e-5)


def test_rms_norm_before_paddle_3_3(tmp_path):
    def value(id, shape):
        return {"%": id, "TT": {"#": "0.t_dtensor", "D": [{"#": "0.t_f32"}, shape, "NCHW", [], 0]}}

    def op(name, operands, results, /, **attributes):
        tags = {str: "0.a_str", int: "0.a_i32", float: "0.a_f32"}
        named = [{"N": k, "AT": {"#": tags[type(v)], "D": v}} for k, v in attributes.items()]
        return {"#": f"1.{name}", "I": [{"%": id} for id in operands], "O": results, "A": named}

    shapes = {"x": [3, 8], "bias": [8], "residual": [3, 8], "weight": [8], "shift": [8]}
    ops = [op("data", [], [value(i, shapes[name])], name=name) for i, name in enumerate(shapes, 1)]
    results = [value(6, [3, 8]), value(7, [3, 8]), value(8, [3])]
    ops += [op("rms_norm", range(1, 6), results, epsilon=0.5, begin_norm_axis=1, quant_scale=-1.0)]
    ops += [op("fetch", [6 + i], [value(9 + i, [3, 8])], name=f"y{i}", col=i) for i in range(2)]
    program = {"regions": [{"blocks": [{"args": [], "ops": ops}]}]}
    document = {"base_code": {"magic": "pir", "version": 3}, "program": program}
    (tmp_path / "inference.json").write_text(json.dumps(document))
    rng = np.random.default_rng(0)
    inputs = [rng.normal(size=shape).astype(np.float32) for shape in shapes.values()]
    x, bias, residual, weight, shift = inputs
    total = x + bias + residual
    expected = total / np.sqrt((total**2).mean(1, keepdims=True) + 0.5) * weight + shift, total
    np.testing.assert_allclose(pir.compile(pir.load(tmp_path))(*inputs), expected, atol=1e-5)
