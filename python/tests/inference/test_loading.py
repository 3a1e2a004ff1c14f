"""Where a predictor's model comes from: files, memory, or a `.pirx` file beside them."""

import dataclasses
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import paddle
import pytest
from paddle import nn

import pir
from pir import inference
from pir.driver import compiler
from pir.formats.paddle.parameters import write_parameters
from pir.inference import defaults, loading
from pir.runtime import pirx

DECLARED, WIDER, OTHER = (
    np.random.default_rng(0).random(shape, "f4")
    for shape in [(1, 3, 8, 10), (1, 3, 8, 14), (2, 3, 12, 9)]
)
EXPORT_LEGACY = """
import sys, paddle
paddle.seed(0)
layer = paddle.nn.Sequential(paddle.nn.Conv2D(3, 4, 3), paddle.nn.ReLU())
paddle.jit.save(layer, sys.argv[1], [paddle.static.InputSpec([1, 3, 8, 10], "float32", "x")])
"""


@pytest.fixture(scope="module")
def programs(real_paddle, tmp_path_factory):
    """One in each format. Their input is declared as 1x3x8x10."""
    paddle.seed(0)
    layer = nn.Sequential(nn.Conv2D(3, 4, 3), nn.ReLU())
    prefix = tmp_path_factory.mktemp("legacy") / "inference"
    command = [sys.executable, "-c", EXPORT_LEGACY, prefix]
    subprocess.run(command, env=os.environ | {"FLAGS_enable_pir_api": "0"}, check=True)
    return {
        ".json": real_paddle.export(layer, (DECLARED.shape, "float32", "x")),
        ".pdmodel": prefix.with_suffix(".pdmodel"),
    }


@pytest.fixture
def program(request, programs, tmp_path):
    """A copy, which a test may change."""
    original = programs[getattr(request, "param", ".json")]
    return shutil.copytree(original.parent, tmp_path / "model") / original.name


in_both_formats = pytest.mark.parametrize("program", [".json", ".pdmodel"], indirect=True)


@pytest.fixture
def compilations(monkeypatch):
    """The shape of the input of each program that is compiled or taken from the cache."""
    shapes, build = [], compiler.build_artifact

    def recording(*arguments, **options):
        artifact = build(*arguments, **options)
        shapes.append([n if isinstance(n, int) else None for n in artifact.inputs[0].shape])
        return artifact

    monkeypatch.setattr(compiler, "build_artifact", recording)
    return shapes


@pytest.fixture
def remove_compiler(monkeypatch):
    return lambda: monkeypatch.setattr(loading, "_has_compiler", lambda: False)


def weights_of(program):
    return program.with_suffix(".pdiparams")


def create(*paths):
    return inference.create_predictor(inference.Config(*paths))


def assert_answers_as_paddle(predictor, program, *images):
    config = paddle.inference.Config(str(program), str(weights_of(program)))
    config.disable_mkldnn()
    theirs = paddle.inference.create_predictor(config)
    for image in images:
        theirs.get_input_handle("x").copy_from_cpu(image)
        theirs.run()
        expected = theirs.get_output_handle(*theirs.get_output_names()).copy_to_cpu()
        np.testing.assert_allclose(predictor.run([image])[0], expected, atol=1e-5, strict=True)


def compile_beside(program):
    pir.compile(pir.load(program)).save(program.with_suffix(".pirx"))


def retrain(program):
    change_last_number(weights_of(program))


def change_last_number(path):
    """The file keeps its length and its time."""
    before = path.stat()
    path.write_bytes(path.read_bytes()[:-4] + np.float32(9).tobytes())
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_other_sizes_than_the_declared_open_only_their_axes(program, compilations):
    assert_answers_as_paddle(create(program), program, DECLARED, WIDER, OTHER, WIDER, DECLARED)
    assert compilations == [[1, 3, 8, 10], [1, 3, 8, None], [None, 3, None, None]]


def test_a_size_that_an_op_must_know_is_fixed_anew(real_paddle, compilations):
    class Shift(nn.Linear):
        def forward(self, x):
            return super().forward(nn.functional.temporal_shift(x, 2))

    program = real_paddle.export(Shift(1, 2), ([2, 4, 1, 1], "float32", "x"))
    assert_answers_as_paddle(
        create(program), program, np.arange(16, dtype="f4").reshape(2, 8, 1, 1)
    )
    assert compilations == [[2, 4, 1, 1], [2, 8, 1, 1]]


def test_clones_compile_once_for_other_sizes(program, compilations):
    pool = inference.PredictorPool(inference.Config(program), 4)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda index: pool.retrieve(index).run([WIDER]), range(4)))
    assert len(compilations) == 2


@pytest.mark.parametrize("shape", [(1, 4, 8, 10), (3, 8, 10)])
def test_sizes_that_cannot_work_are_refused_without_compiling(program, compilations, shape):
    predictor = create(program)
    with pytest.raises(pir.Error, match=rf"'x' has shape \[{shape[0]}, .*not 1x3x8x10"):
        predictor.run([np.zeros(shape, "f4")])
    assert_answers_as_paddle(predictor, program, DECLARED)
    assert len(compilations) == 1


def test_files_that_changed_meanwhile_are_not_compiled(program):
    predictor = create(program)
    retrain(program)
    with pytest.raises(pir.Error, match="have changed since the predictor was made"):
        predictor.run([WIDER])


def test_a_relative_path_outlives_a_change_of_folder(program, monkeypatch):
    monkeypatch.chdir(program.parent)
    predictor = create(program.name, weights_of(program).name)
    monkeypatch.chdir("..")
    assert_answers_as_paddle(predictor, program, WIDER)


@in_both_formats
def test_a_folder_and_a_prefix(program):
    assert_answers_as_paddle(create(program.parent, "inference"), program, DECLARED, OTHER)


@in_both_formats
def test_a_model_in_memory(program):
    text, weights = program.read_bytes(), weights_of(program).read_bytes()
    config = inference.Config()
    config.set_model_buffer(text + b"more", len(text), weights, len(weights))
    assert config.model_from_memory()
    assert_answers_as_paddle(inference.create_predictor(config), program, DECLARED, WIDER)
    for sizes, place in [((len(text) // 2, len(weights)), "program"), ((len(text), 30), "weights")]:
        config.set_model_buffer(text, sizes[0], weights, sizes[1])
        with pytest.raises(pir.Error, match=f"the {place}: "):
            inference.create_predictor(config)


def test_only_a_real_compilation_is_announced(program, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("PIR_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("PIR_CACHE_MB", raising=False)
    for threshold in (0.3, 0.5):
        program.with_name("inference.yml").write_text(f"thresh: {threshold}")
        create(program).run([DECLARED])
    (record,) = caplog.records
    assert (record.name, record.levelname) == ("pir.inference", "WARNING")
    assert f"compiling {program}" in record.message


@in_both_formats
def test_the_pirx_beside_serves_without_a_compiler(program, tmp_path, remove_compiler):
    compile_beside(program)
    assert pir.runtime.load(program.with_suffix(".pirx")).metadata == {}
    program = program.parent.rename(tmp_path / "moved") / program.name
    remove_compiler()
    for paths in [(program, weights_of(program)), (program.parent,), (program.with_suffix(""),)]:
        assert_answers_as_paddle(create(*paths), program, DECLARED)


def test_the_pirx_beside_a_file_for_each_weight(programs, tmp_path, remove_compiler):
    program = Path(shutil.copy(programs[".pdmodel"], tmp_path / "__model__"))
    for name, weight in pir.load(programs[".pdmodel"]).weights.items():
        with open(tmp_path / name, "wb") as file:
            write_parameters(file, {name: weight})
    compile_beside(program)
    remove_compiler()
    (tmp_path / "README").write_text("Other files do not count.")
    assert_answers_as_paddle(create(tmp_path), programs[".pdmodel"], DECLARED)
    change_last_number(tmp_path / name)
    with pytest.raises(pir.Error, match="was not made from __model__"):
        create(tmp_path)


def edit_program(program):
    program.write_text(program.read_text().replace('"1.relu"', '"1.tanh"'))


def cut_pirx(program):
    os.truncate(program.with_suffix(".pirx"), 100)


def rewrite_pirx(**changes):
    def rewrite(program):
        path = program.with_suffix(".pirx")
        pirx.write(path, dataclasses.replace(pirx.read(path), **changes))

    return rewrite


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (retrain, "was not made from inference.json"),
        (edit_program, "was not made from inference.json"),
        (rewrite_pirx(source=""), "was not made from inference.json"),
        (rewrite_pirx(cpu_features=("avx1024",)), "avx1024"),
        (cut_pirx, "cut short"),
    ],
)
def test_a_pirx_that_cannot_serve_is_named(program, spoil, cause, caplog, remove_compiler):
    compile_beside(program)
    spoil(program)
    assert_answers_as_paddle(create(program), program, DECLARED)
    assert "inference.pirx: " in caplog.messages[0] and cause in caplog.messages[0]
    remove_compiler()
    with pytest.raises(pir.Error, match=f"inference.pirx: .*{cause}.*pir-compile"):
        create(program)


def test_the_pirx_beside_serves_neither_other_weights_nor_a_gpu(program, remove_compiler):
    compile_beside(program)
    remove_compiler()
    config = inference.Config(program)
    config.enable_use_gpu(100)
    with pytest.raises(pir.Error, match="is not for a GPU"):
        inference.create_predictor(config)
    other = Path(shutil.copy(weights_of(program), program.with_name("other.pdiparams")))
    retrain(other)
    with pytest.raises(pir.Error, match="was not made from"):
        create(program, other)


def test_a_pirx_with_fixed_sizes(program, remove_compiler):
    compile_beside(program)
    assert_answers_as_paddle(create(program), program, WIDER)
    with pytest.raises(pir.Error, match="axis 3 must be 10"):
        create(program.with_suffix(".pirx")).run([WIDER])
    remove_compiler()
    with pytest.raises(pir.Error, match=r"pir-compile --shape 'x=1x3x8x\?'"):
        create(program).run([WIDER])
    command = [Path(sys.executable).with_name("pir-compile"), program, "--shape", "x=1x3x8x?"]
    subprocess.run([*command, "-o", program.with_suffix(".pirx")], check=True)
    assert_answers_as_paddle(create(program), program, WIDER)


def test_without_a_compiler_or_a_pirx(program, remove_compiler):
    remove_compiler()
    with pytest.raises(pir.Error, match=r"is not compiled.*pir-compile"):
        create(program)


def test_install_and_the_config_choose_the_precision(programs, monkeypatch):
    asked, build = [], compiler.build_artifact

    def record(*arguments, **options):
        asked.append((options["precision"], options["weights"]))
        return build(*arguments, **options)

    monkeypatch.setattr(compiler, "build_artifact", record)
    monkeypatch.setattr(defaults, "narrowing", dict(defaults.narrowing))
    monkeypatch.setattr("pir.inference.paddle_module.install", lambda: None)
    with pytest.raises(pir.Error, match="unknown precision 'int3'"):
        inference.install(precision="int3")
    inference.install(precision="int8", weights="int4")
    config = inference.Config(str(next(iter(programs.values()))))
    inference.create_predictor(config)
    config.enable_mkldnn_bfloat16()
    inference.create_predictor(config)
    assert asked == [("int8", "int4"), ("bfloat16", "int4")]
