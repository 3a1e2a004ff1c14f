"""Saving and loading programs as MLIR, and running passes on them."""

import json
import os

import numpy as np
import pytest
from mlir import ir

import pir
from pir.ir import dtypes

SOURCE = """
func.func @main(%x: tensor<?x3xf32> {pir.name = "x"}) -> tensor<?x3xf32> {
  %w = pd.parameter "权重 \\"w\\"" : tensor<3xf32>
  %copy = pd.assign %x : tensor<?x3xf32> -> tensor<?x3xf32>
  %y = pd.add %copy, %w : tensor<?x3xf32>, tensor<3xf32> -> tensor<?x3xf32> loc("Net/add")
  return %y : tensor<?x3xf32>
}
"""


@pytest.fixture
def program(tmp_path):
    (path := tmp_path / "source.mlir").write_text(SOURCE, "utf-8")
    loaded = pir.load(path)
    path.unlink()
    return pir.Program(
        loaded.module, {'权重 "w"': np.arange(6, dtype="f")[::2]}, {"inference.yml": "é"}
    )


@pytest.mark.parametrize("name", ["model.mlir", "model.mlirbc", "new/folder/inference.json"])
def test_round_trip(program, tmp_path, name):
    program.save(tmp_path / name)
    loaded = pir.load(str(tmp_path / name))
    assert loaded.metadata == program.metadata
    assert 'loc("Net/' in loaded.module.operation.get_asm(enable_debug_info=True)
    loaded.save(tmp_path / name)  # over the file that its weights map
    np.testing.assert_array_equal(pir.compile(loaded)(np.ones((1, 3), "f"))[0], [[1, 3, 5]])


@pytest.mark.parametrize("suffix", [".mlir", ".json"])
@pytest.mark.parametrize("shape", [(), (0, 2), (3, 130)])
def test_weights_of_every_dtype(tmp_path, suffix, shape):
    rng = np.random.default_rng(0)
    weights = {d.name: rng.integers(0, 100, shape).astype(d.numpy) for d in dtypes.ALL}
    types = {d.name: f"tensor<{''.join(f'{s}x' for s in shape)}{d.mnemonic}>" for d in dtypes.ALL}
    lines = "\n".join(f'%{name} = pd.parameter "{name}" : {t}' for name, t in types.items())
    results, values = ", ".join(types.values()), ", ".join(f"%{name}" for name in types)
    source = tmp_path / "source.mlir"
    source.write_text(f"func.func @main() -> ({results}) {{ {lines} return {values} : {results} }}")
    pir.Program(pir.load(source).module, weights).save(path := tmp_path / f"model{suffix}")
    for name, weight in pir.load(path).weights.items():
        np.testing.assert_array_equal(weight, weights.pop(name), strict=True)
    assert not weights


@pytest.mark.parametrize("name", ["model.mlir", "model.json", "model.onnx"])
def test_a_refused_save_writes_nothing(program, tmp_path, name):
    program.weights.clear()
    with pytest.raises(pir.Error, match=r"does not have|must end in"):
        program.save(tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["model.mlir", "inference.json"])
def test_a_save_leaves_nothing_of_the_model_that_it_replaces(program, tmp_path, name):
    program.save(tmp_path / name)
    pir.trace(lambda x: -x, x=pir.Input([3])).save(tmp_path / name)
    loaded = pir.load(tmp_path / name)
    assert (loaded.weights, loaded.metadata) == ({}, {})
    assert not list(tmp_path.glob("*.pdiparams"))


@pytest.mark.parametrize("metadata", [{}, {"inference.yml": "other labels"}])
def test_models_in_one_folder_must_agree_on_their_configuration(program, tmp_path, metadata):
    program.save(tmp_path / "first.json")
    with pytest.raises(pir.Error, match=r"inference\.yml: belongs to first\.json"):
        pir.Program(program.module, program.weights, metadata).save(tmp_path / "second.json")
    assert not list(tmp_path.glob("second.*"))
    assert pir.load(tmp_path).metadata == program.metadata


@pytest.mark.parametrize("kept", [3, 20, -1])
def test_cut_weights(program, tmp_path, kept):
    program.save(tmp_path / "model.mlir")
    weights = tmp_path / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:kept])
    with pytest.raises(pir.Error, match=r"model\.safetensors: is cut short"):
        pir.load(tmp_path / "model.mlir")


def write_safetensors(path, name, code, shape):
    """The program's weight as three zeros, and four bytes of another tensor."""
    header = {
        "__metadata__": None,
        '权重 "w"': {"dtype": "F32", "shape": [3], "data_offsets": [0, 12]},
        name: {"dtype": code, "shape": shape, "data_offsets": [12, 16]},
    }
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + bytes(16))


@pytest.mark.parametrize("code, size", [("U32", 1), ("F8_E4M3", 4), ("F4", 8)])
def test_a_tensor_of_a_foreign_dtype_matters_only_if_it_is_used(tmp_path, code, size):
    (path := tmp_path / "model.mlir").write_text(SOURCE, "utf-8")
    write_safetensors(tmp_path / "model.safetensors", "other", code, [size])
    loaded = pir.load(path)
    assert (loaded.weights['权重 "w"'].tolist(), loaded.metadata) == ([0, 0, 0], {})
    path.write_text(SOURCE.replace('权重 \\"w\\"', "other"))
    with pytest.raises(pir.Error, match=f"safetensors: has the weight 'other' in {code}"):
        pir.load(path)


@pytest.mark.parametrize("name", ["model.mlir", "model.mlirbc", "inference.json"])
def test_a_folder_whose_name_is_not_utf8(program, tmp_path, name):
    program.save(path := tmp_path / os.fsdecode("模型".encode("gbk") + b"\xff") / name)
    assert pir.load(path).weights['权重 "w"'].tolist() == [0, 2, 4]
    path.write_text("nonsense")
    with pytest.raises(pir.Error, match=name):
        pir.load(path)


def test_deep_text(tmp_path):
    (path := tmp_path / "deep.mlir").write_text("module attributes {a.b = " + "[" * 500_000)
    with pytest.raises(pir.Error, match=r"deep\.mlir: nests brackets"):
        pir.load(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_text_with_a_byte_order_mark(tmp_path, encoding):
    (path := tmp_path / "model.mlir").write_text(SOURCE, encoding)
    with pytest.raises(pir.Error, match=r"model\.mlir: starts with a byte order mark"):
        pir.load(path)


def test_finding_the_model(program, tmp_path):
    with pytest.raises(pir.Error, match="holds no Paddle program"):
        pir.load(tmp_path)
    program.save(tmp_path / "net.json")
    (tmp_path / "config.json").write_text("{}")
    assert str(pir.load(tmp_path)) == str(pir.load(tmp_path / "net"))
    program.save(tmp_path / "other.json")
    with pytest.raises(pir.Error, match=r"name one of net\.json, other\.json"):
        pir.load(tmp_path)


@pytest.mark.parametrize("path", [None, "a\0b", "missing.json", "x" * 5000])
def test_not_a_path(path):
    with pytest.raises(pir.Error):
        pir.load(path)


def test_run_passes(program):
    with pytest.raises(pir.Error, match="no-such-pass"):
        program.run_passes("pd-simplify,no-such-pass")
    assert "pd.assign" in str(program)
    program.run_passes("pd-simplify")
    assert "pd.assign" not in str(program)


@pytest.mark.parametrize("passes", ["pd-to-cinn,cinn-hoist-weights", "cinn-pipeline"])
def test_a_saved_stage_compiles(real_paddle, small_model, tmp_path, passes):
    program = pir.load(small_model)
    program.run_passes(passes)
    program.save(tmp_path / "stage.mlir")
    image = np.random.default_rng(0).standard_normal((2, 3, 5, 9), np.float32)
    (scores,) = pir.compile(pir.load(tmp_path / "stage.mlir"))(image)
    np.testing.assert_allclose(scores, real_paddle.run(small_model, image)[0], atol=1e-5)


def test_a_module_of_another_context_keeps_its_attributes(program):
    with ir.Context():
        module = ir.Module.parse(f"module @net attributes {{my.note = 7}} {{ {SOURCE} }}")
    program.module = module
    program.run_passes("pd-simplify")
    assert "module @net attributes {my.note = 7 : i64}" in str(program)
