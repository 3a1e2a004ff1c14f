"""Finding, and refusing, files in the older format."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pir

from .old_programs import OldProgram, assert_same, run_in_paddle, stored

rng = np.random.default_rng(0)
X, W = rng.standard_normal((2, 3, 6, 8), "float32"), rng.standard_normal((4, 3, 3, 3), "float32")


@pytest.fixture
def program():
    p = OldProgram(x=X)
    p.weight("conv/w", W)
    p.op("conv2d", {"Input": "x", "Filter": "conv/w"}, {"Output": "y"})
    return p


def refusal(path, **options):
    with pytest.raises(pir.Error) as caught:
        pir.load(path, **options)
    assert str(path if path.is_dir() else path.parent) in str(caught.value)
    return str(caught.value)


def input_shape(program):
    return [size if isinstance(size, int) else None for size in program.main.inputs["x"].shape]


@pytest.mark.parametrize(
    ("name", "weights", "paths"),
    [
        ("net.pdmodel", "net.pdiparams", [".", "net", "net.pdmodel"]),
        ("__model__", "__params__", [".", "__model__"]),
        ("model", "params", [".", "model"]),
        ("__model__", None, [".", "__model__"]),
    ],
)
def test_names_of_files(program, tmp_path, name, weights, paths):
    program.fetch("y").save(tmp_path, name, weights)
    if not weights:
        (tmp_path / "conv").mkdir()
        (tmp_path / "conv" / "w").write_bytes(stored(program.weights))
    for path in paths:
        np.testing.assert_array_equal(pir.load(tmp_path / path).weights["conv/w"], W)


def test_a_program_of_any_name_is_known_by_its_content(program, tmp_path):
    path = program.fetch("y").save(tmp_path, "graph.bin", "values.bin")
    assert "pd.conv2d" in str(pir.load(path, weights=tmp_path / "values.bin"))
    command = [Path(sys.executable).with_name("pir-translate"), "--shape", "x=?x3x?x8"]
    text = subprocess.run(command, input=path.read_bytes(), capture_output=True, check=True).stdout
    assert b"tensor<?x3x?x8xf32>" in text


def test_stored_tensors_that_differ_from_their_declarations(program, tmp_path):
    program.weight("a_dropout_state", np.zeros(77, "uint8"), shape=[])
    program.weight("factor", np.float32(3)[...], shape=[1])
    program.op("elementwise_mul", {"X": "y", "Y": "factor"}, "z")
    path = program.fetch("z").save(tmp_path)
    assert pir.load(path).weights.keys() == {"conv/w", "factor"}
    assert_same(pir.compile(pir.load(path))(X), run_in_paddle(path, X))


def test_unchecked_sizes_open_as_far_as_the_program_allows(program, tmp_path):
    program.op("pool2d", {"X": "y"}, "row", ksize=[4, 1], strides=[4, 1], pooling_type="max")
    program.op("squeeze2", {"X": "row"}, "flat", axes=[2])
    program.op("softmax", {"X": "flat"}, "z")
    assert input_shape(pir.load(program.fetch("z").save(tmp_path))) == [2, 3, 6, 8]
    program.block.vars[2].need_check_feed = False
    loaded, wider = pir.load(path := program.save(tmp_path)), np.tile(X, [2, 1, 1, 3])
    assert input_shape(loaded) == [None, 3, 6, None]
    assert_same(pir.compile(loaded)(wider), run_in_paddle(path, wider))
    assert input_shape(pir.load(path, shapes={"x": [1, None, None, 9]})) == [1, 3, None, 9]


@pytest.mark.parametrize(
    ("shapes", "cause"),
    [
        ({"z": [1]}, "shapes names 'z', but the inputs are x"),
        ({"x": [1, "n", 2, 2]}, "a size is a number or None"),
        ({"x": [1, -3, 2, 2]}, "negative size"),
        ({"x": [1, 5, 8, 8]}, "conv2d"),
        ([1, 2], "must be a dict"),
    ],
)
def test_bad_shapes(program, tmp_path, shapes, cause):
    assert cause in refusal(program.fetch("y").save(tmp_path), shapes=shapes)


def test_every_cut_is_refused(program, tmp_path):
    data = (path := program.fetch("y").save(tmp_path)).read_bytes()
    for length in range(8, len(data), 7):
        path.write_bytes(data[:length])
        assert "is cut short" in refusal(path)


def test_damage_gives_an_error_or_a_program(program, tmp_path):
    data = (path := program.fetch("y").save(tmp_path)).read_bytes()
    for position, byte in zip(rng.integers(0, len(data), 300), rng.bytes(300), strict=True):
        path.write_bytes(data[:position] + bytes([byte]) + data[position + 1 :])
        try:
            assert pir.load(path).module.operation.verify()
        except pir.Error as error:
            assert "inference.pd" in str(error)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        (b"\x08\x07\x12\x07pytorch", "is not a Paddle program"),  # as ONNX files start
        (stored({"w": W}), "is not a Paddle program"),
    ],
    ids=["empty", "pointer", "onnx", "weights"],
)
def test_foreign_files(tmp_path, content, cause):
    (path := tmp_path / "inference.pdmodel").write_bytes(content)
    assert cause in refusal(path)


def unsupported_ops(p):
    p.op("sequence_pool", {"X": "y"}, "y"), p.op("sequence_pool", {"X": "y"}, "y")
    p.op("diag_v3", {"X": "y"}, "y")
    return "not supported: diag_v3, sequence_pool (2 uses)"


def unknown_operand(p):
    p.op("conv2d", {"Input": "x", "Filter": "conv/w", "ResidualData": "y"}, {"Output": "y"})
    return "op 3 (conv2d): has operands that are not supported: ResidualData"


def unassigned_variable(p):
    p.op("exp", {"X": "ghost"}, "y")
    return "reads the variable 'ghost', which has no value yet"


def state(p):
    p.op("exp", {"X": "conv/w"}, "conv/w")
    return "updates the weight 'conv/w'"


def block_inside_itself(p):
    p.nest(loop := p.op("while", {"Condition": "x"}, "y"))
    loop.attrs[0].block_idx = 0
    return "needs block 0"


def deep_nesting(p):
    for _ in range(40):
        p.nest(p.op("while", {"Condition": "x"}, "y"))
    return "more than 32 deep"


def other_weights(p):
    p.weights["conv/w"] = W[:2]
    return "is it another model's?"


@pytest.mark.parametrize(
    "damage",
    [
        *(unsupported_ops, unknown_operand, unassigned_variable, state),
        *(block_inside_itself, deep_nesting, other_weights),
    ],
)
def test_bad_programs(program, tmp_path, damage):
    assert damage(program) in refusal(program.fetch("y").save(tmp_path))


def test_a_weight_cannot_name_a_file_outside_the_folder(tmp_path):
    p = OldProgram(x=X)
    p.weight("../w", X)
    p.op("elementwise_add", {"X": "x", "Y": "../w"}, "y")
    (tmp_path / "w").write_bytes(stored(p.weights))
    (folder := tmp_path / "model").mkdir()
    assert "outside this folder" in refusal(p.fetch("y").save(folder, "__model__", None))
