"""A module from after any pass can be saved, loaded and compiled."""

import ml_dtypes
import numpy as np
import pytest

import pir
from pir import ops
from pir.dist import Shard
from pir.driver import pipelines
from pir.driver.compiler import build_artifact
from pir.runtime.artifact import Input

random = np.random.default_rng(0)
X = random.integers(0, 256, (5, 2, 4), np.uint8)
W = random.integers(0, 256, (8, 3), np.uint8)
SCALE = random.normal(size=3).astype(ml_dtypes.bfloat16)
EXPECTED = np.sort(X.reshape(5, 8) @ W.astype(np.float32) * SCALE.astype(np.float32), 1)

CPU = [*pipelines.linalg_pipeline(), *pipelines.linalg_to_llvm_pipeline()]
FIRST_IN_LINALG = CPU.index("cinn-to-linalg") + 1


def network(x):
    """It has weights to pack, dtypes that linalg lacks, a scheduled kernel and a plain one."""
    product = x.reshape(-1, 8).astype("float32") @ pir.parameter("w", W).astype("float32")
    return ops.argsort(product * pir.parameter("scale", SCALE).astype("float32"), 1)[0]


def traced():
    return pir.trace(network, x=pir.Input(["rows", 2, 4], "uint8"))


def reloaded(program, folder):
    program.save(folder / "stage.mlir")
    return pir.load(folder / "stage.mlir")


def after(passes, folder):
    (program := traced()).run_passes(",".join(passes))
    return reloaded(program, folder)


def check(model):
    assert model.inputs == (Input("x", "uint8", ("rows", 2, 4)),)
    np.testing.assert_allclose(model(x=X)[0], EXPECTED, rtol=1e-6)


def test_after_each_pass(tmp_path, subtests):
    program, seen = traced(), set()
    for name in CPU:
        program.run_passes(name)
        if (text := str(program)) not in seen:  # some passes find nothing to do
            seen.add(text)
            with subtests.test(name):
                check(pir.compile(reloaded(program, tmp_path)))


@pytest.mark.parametrize("upstream", ["canonicalize,cse", "inline"])
def test_after_upstream_passes_on_our_linalg(upstream, tmp_path):
    program = pir.trace(
        lambda x: x.reshape(-1, 8) @ pir.parameter("w", W / 2), x=pir.Input([None, 2, 4], "float64")
    )
    program.run_passes(f"linalg-pipeline,{upstream}")
    np.testing.assert_array_equal(pir.compile(program)(X / 2)[0], X.reshape(5, 8) / 2 @ (W / 2))


@pytest.mark.parametrize(
    "passes",
    ["", "cuda-schedule", "cuda-schedule,host-place-copies,cuda-emulate,linalg-to-llvm-pipeline"],
)
def test_on_the_way_to_a_gpu(passes, tmp_path):
    program = after(["linalg-pipeline{backend=gpu}", *filter(None, [passes])], tmp_path)
    model = pir.compile(program, "cuda:emulate")
    check(model)
    with pytest.raises(pir.Error, match=r"gpu|GPU"):
        pir.compile(program)


def test_a_sharded_program_in_llvm(tmp_path, cluster):
    program = pir.trace(lambda x: x @ pir.parameter("w", W / 2), x=pir.Input([None, 8], "float64"))
    program = pir.dist.shard(program, pir.dist.ProcessMesh([0, 1], ["m"]), {"w": [Shard(0)]})
    program.run_passes("dist-pipeline,linalg-pipeline,linalg-to-llvm-pipeline")
    x = X.reshape(5, 8) / 2
    (ranks,) = cluster.run(2, (reloaded(program, tmp_path), lambda rank: [[x]]))
    for ((y,),) in ranks:
        np.testing.assert_array_equal(y, x @ (W / 2))


def test_no_kernel_is_added_or_lost(tmp_path):
    def launches(passes):
        artifact = build_artifact(after(passes, tmp_path))
        return [launch.kernel.rpartition("_")[0] for launch in artifact.launches], len(
            artifact.weights
        )

    assert launches(["cse"]) == launches(CPU[:FIRST_IN_LINALG])


def test_an_edit_to_a_kernel_counts(parse):
    program = pir.trace(lambda x: x * pir.parameter("w", W / 2), x=pir.Input([8, 3], "float64"))
    program.run_passes("linalg-pipeline")
    edited = parse(str(program).replace("arith.mulf", "arith.subf"), **program.weights)
    np.testing.assert_array_equal(pir.compile(edited)(W * 2.0)[0], W * 1.5)


@pytest.mark.parametrize("count", [FIRST_IN_LINALG, len(CPU)])
def test_what_a_late_stage_refuses(count, tmp_path, parse):
    program = after(CPU[:count], tmp_path)
    with pytest.raises(pir.Error, match="has no fusions whose accuracy could be checked"):
        pir.compile(program, check_accuracy=True)
    program.weights["w"] = W[:4]
    with pytest.raises(pir.Error, match=r"is uint8\[8, 3\], but the weight 'w' is uint8\[4, 3\]"):
        pir.compile(program)


def test_llvm_that_does_not_say_what_it_takes(parse):
    with pytest.raises(pir.Error, match=r"@pir_main lacks pir\.host_function"):
        pir.compile(parse("llvm.func @pir_main() { llvm.return }"))


def planned_for(cpu, *later, precision="float32"):
    weights = np.ones((512, 512), "float32")
    program = pir.trace(lambda x: x @ pir.parameter("w", weights), x=pir.Input([None, 512]))
    program.run_passes(",".join([f"linalg-pipeline{{cpu={cpu} precision={precision}}}", *later]))
    return program


def test_kernels_keep_the_target_that_they_were_packed_for(caplog):
    build_artifact(planned_for("x86-64-v4"), "cpu:x86-64-v3")
    assert "packed for x86-64-v4, so it may run several times slower on x86-64-v3" in caplog.text


@pytest.mark.parametrize(
    "later", [[], ["cpu-schedule"], ["cpu-schedule", "linalg-to-llvm-pipeline"]]
)
def test_kernels_keep_their_extensions(later):
    program = planned_for("x86-64-v4+avx512_vnni", *later, precision="int8")
    assert "avx512_vnni" in build_artifact(program, "cpu:x86-64-v4+avx512_vnni").cpu_features
    if later:
        with pytest.raises(pir.Error, match=r"scheduled with .*vpdpbusd.*, which x86-64-v3 lacks"):
            build_artifact(program, "cpu:x86-64-v3")
