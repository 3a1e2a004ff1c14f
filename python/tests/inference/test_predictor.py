"""One script, run with `paddle.inference` and with `pir.inference`."""

import gc
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import paddle.inference
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pir
from pir import inference
from pir.driver import compiler
from pir.inference import defaults

IMAGES = [np.random.default_rng(n).random((n, 3, 5 + n, 9), "f4") for n in (1, 3, 2)]
TUNING = {
    **dict.fromkeys(["disable_gpu", "enable_mkldnn", "disable_mkldnn", "disable_glog_info"], ()),
    **dict.fromkeys(["enable_new_ir", "enable_new_executor", "enable_memory_optim"], ()),
    **dict.fromkeys(["switch_use_feed_fetch_ops", "switch_ir_optim"], (False,)),
    **dict.fromkeys(["set_mkldnn_cache_capacity", "set_cpu_math_library_num_threads"], (10,)),
    "set_optimization_level": (3,),
    "delete_pass": ("matmul_transpose_reshape_fuse_pass",),
}


@pytest.fixture
def predictor(small_model):
    return inference.create_predictor(inference.Config(small_model))


def script(api, *paths):
    """Everything that it sees, and the arrays among that."""
    config = api.Config(*map(str, paths))
    seen = [config.cpu_math_library_num_threads(), config.use_gpu(), api.PrecisionType.Half.value]
    for name, arguments in TUNING.items():
        getattr(config, name)(*arguments)
    predictor = api.create_predictor(api.Config(config))
    seen += [config.prog_file(), predictor.get_input_names(), predictor.get_output_names()]
    source = predictor.get_input_handle(*predictor.get_input_names())
    result = predictor.get_output_handle(*predictor.get_output_names())
    arrays = []
    for image in IMAGES:
        source.reshape([7, 3, 8, 8])
        seen.append(source.shape())
        source.copy_from_cpu(reused := image.copy())
        reused[...] = 0
        predictor.run()
        result.copy_to_cpu()[...] = 0
        arrays.append(result.copy_to_cpu())
        seen += [source.shape(), result.shape(), result.type().name, result.type().value]
        seen.append(predictor.try_shrink_memory())
    return seen, arrays


@pytest.mark.parametrize("form", ["files", "prefix", "weights elsewhere"])
def test_a_script_sees_what_it_saw_with_paddle(small_model, tmp_path, form):
    paths = small_model, small_model.with_suffix(".pdiparams")
    if form == "prefix":
        paths = small_model.parent, small_model.stem
    elif form == "weights elsewhere":
        paths = shutil.copy(paths[0], tmp_path / "a.json"), shutil.copy(paths[1], tmp_path / "b")
    (seen, arrays), (expected, answers) = (script(x, *paths) for x in (inference, paddle.inference))
    assert seen == expected
    for array, answer in zip(arrays, answers, strict=True):
        np.testing.assert_allclose(array, answer, atol=1e-5, strict=True)


def test_each_thread_has_handles_of_its_own(small_model):
    pool = inference.PredictorPool(inference.Config(small_model.parent), len(IMAGES))

    def run(index):
        predictor = pool.retrieve(index)
        predictor.get_input_handle("image").copy_from_cpu(IMAGES[index])
        predictor.run()
        return predictor.get_output_handle(*predictor.get_output_names())

    with ThreadPoolExecutor(len(IMAGES)) as threads:
        handles = list(threads.map(run, range(len(IMAGES))))
    model = pir.compile(pir.load(small_model))
    for handle, image in zip(handles, IMAGES, strict=True):
        np.testing.assert_array_equal(handle.copy_to_cpu(), model(image)[0])
    with pytest.raises(pir.Error, match="has no predictor 3"):
        pool.retrieve(3)


def test_enable_use_gpu_chooses_the_target(small_model, monkeypatch):
    targets, artifact = [], compiler.build_artifact(pir.load(small_model))

    def record(_, target, precision, weights, **rest):
        targets.append(f"{target} {precision} {weights}")
        return artifact

    monkeypatch.setattr(compiler, "build_artifact", record)
    monkeypatch.setattr(defaults, "narrowing", {"precision": "int8", "weights": "int4"})
    config = inference.Config(small_model)
    for mode in inference.PrecisionType.Float32, inference.PrecisionType.Half:
        config.enable_use_gpu(100, 0, mode)
        inference.create_predictor(config)
    config.disable_gpu()
    inference.create_predictor(config)
    assert targets == ["cuda float32 int4", "cuda float16 int4", "cpu int8 int4"]
    with pytest.raises(pir.Error, match="CUDA_VISIBLE_DEVICES=1"):
        config.enable_use_gpu(100, 1)


def test_a_failed_run_leaves_no_old_answer(predictor):
    source = predictor.get_input_handle("image")
    source.copy_from_cpu(IMAGES[0])
    predictor.run()
    source.copy_from_cpu(IMAGES[0].astype(np.float64))
    with pytest.raises(pir.Error, match="has dtype float64"):
        predictor.run()
    with pytest.raises(pir.Error, match="has no data yet"):
        predictor.get_output_handle(*predictor.get_output_names()).copy_to_cpu()


def test_shrinking_follows_the_largest_input_so_far_and_otherwise_waits(predictor, monkeypatch):
    releases = []
    monkeypatch.setattr(pir.runtime.Model, "release_memory", lambda model: releases.append(now))
    monkeypatch.setattr(time, "monotonic", lambda: now)
    for now, image in [(0, 2), (1, 2), (2, 0), (3, 1), (4, 1), (62, 2), (64, 0), (65, 0)]:  # noqa: B007
        predictor.run([IMAGES[image]])
        predictor.try_shrink_memory()
    monkeypatch.undo()
    assert releases == [0, 3, 64]


def test_an_output_is_given_away_until_a_script_reads_one_twice(predictor, monkeypatch):
    made, call = [], pir.runtime.Model.__call__
    monkeypatch.setattr(
        pir.runtime.Model, "__call__", lambda *given: made.extend(call(*given)) or made[-1:]
    )
    result = predictor.get_output_handle(*predictor.get_output_names())
    assert predictor.run([IMAGES[0]])[0] is made[0]
    result.copy_to_cpu()
    assert len(made) == 2
    predictor.run()
    result.copy_to_cpu(), result.copy_to_cpu()
    assert len(made) == 3


def test_random_numbers_stay_until_the_next_run(real_paddle):
    class Noise(paddle.nn.Linear):
        def forward(self, x):
            return super().forward(x) + paddle.rand([8])

    path = real_paddle.export(Noise(1, 8), ([1], "float32", "x"))
    predictor = inference.create_predictor(inference.Config(path))
    (first,) = predictor.run([np.float32([1])])
    result = predictor.get_output_handle(*predictor.get_output_names())
    np.testing.assert_array_equal(result.copy_to_cpu(), first)
    assert (predictor.run([np.float32([1])])[0] != first).any()


def paddles_predictor(path):
    config = paddle.inference.Config(str(path), str(path.with_suffix(".pdiparams")))
    config.disable_mkldnn()
    return paddle.inference.create_predictor(config)


def test_any_order_of_calls_gives_what_paddle_gives(predictor, small_model):
    """The caller overwrites every array that it has passed or been given."""
    theirs = paddles_predictor(small_model)

    def play(predictor, steps):
        source = predictor.get_input_handle("image")
        result = predictor.get_output_handle(*predictor.get_output_names())
        for step in [0, "run", *steps]:
            if step == "run":
                predictor.run()
                continue
            array = IMAGES[step].copy() if step != "read" else result.copy_to_cpu()
            if step != "read":
                source.copy_from_cpu(array)
            yield array.copy()
            array[...] = 7

    @settings(derandomize=True, deadline=None, database=None, max_examples=50)
    @given(st.lists(st.sampled_from([0, 1, 2, "run", "read", "read"]), max_size=12))
    def check(steps):
        for have, want in zip(play(predictor.clone(), steps), play(theirs, steps), strict=True):
            np.testing.assert_allclose(have, want, atol=1e-5, strict=True)

    check()


@pytest.mark.parametrize("kind", [np.array, paddle.to_tensor])
def test_shared_data_is_read_at_each_run(predictor, small_model, kind):
    def play(predictor, data):
        predictor.get_input_handle("image").share_external_data(data)
        result = predictor.get_output_handle(*predictor.get_output_names())
        for _ in range(2):
            predictor.run()
            yield result.copy_to_cpu()
            data.__setitem__(..., 0.5) if isinstance(data, np.ndarray) else data.fill_(0.5)
            yield result.copy_to_cpu()

    expected = list(play(paddles_predictor(small_model), paddle.to_tensor(IMAGES[1])))
    assert not np.allclose(expected[1], expected[2])
    np.testing.assert_allclose(list(play(predictor, kind(IMAGES[1]))), expected, atol=1e-5)


def test_run_takes_a_list_by_position_or_by_name(real_paddle):
    class Difference(paddle.nn.Linear):
        def forward(self, a, b):
            return super().forward(a - b), a * 2

    path = real_paddle.export(Difference(3, 2), *[([None, 3], "float32", n) for n in "ab"])
    ours, theirs = inference.create_predictor(inference.Config(path)), paddles_predictor(path)
    arrays = list(np.random.default_rng(0).random((2, 4, 3), "f4"))
    tensors = list(map(paddle.to_tensor, arrays))
    for found, want in zip(ours.run(arrays), theirs.run(tensors), strict=True):
        np.testing.assert_allclose(found, want.numpy(), atol=1e-6, strict=True)
    tensors[0].name, tensors[1].name = "ba"
    for found, want in zip(ours.run(tensors), theirs.run(tensors), strict=True):
        assert isinstance(found, paddle.Tensor)
        np.testing.assert_allclose(found.numpy(), want.numpy(), atol=1e-6, strict=True)


def test_the_profile_is_printed_when_the_predictor_goes(small_model, capsys):
    config = inference.Config(small_model)
    config.enable_profile()
    predictor = inference.create_predictor(config)
    for image in IMAGES:
        predictor.run([image])
    assert "Profile" not in capsys.readouterr().err
    del predictor
    gc.collect()
    printed = capsys.readouterr().err
    assert "(runs: 3)" in printed
    assert f"largest inputs, [{IMAGES[1].shape}]" in printed
    assert "conv" in printed


def test_ir_debug_prints_each_stage_even_of_a_cached_model(predictor, small_model, capsys):
    config = inference.Config(small_model)
    config.switch_ir_debug()
    inference.create_predictor(config)
    printed = capsys.readouterr().err
    assert printed.index("pd.conv2d") < printed.index("linalg.") < printed.index("llvm.func")


def test_mistakes_are_named(predictor, small_model):
    def create(*paths):
        return inference.create_predictor(inference.Config(*paths))

    for mistake, message in [
        (predictor.run, "'image' has no data yet"),
        (lambda: predictor.get_input_handle("x"), "no input 'x'; the model has 'image'"),
        (lambda: predictor.get_input_handle("image").copy_from_cpu([1]), "array, not list"),
        (lambda: inference.create_predictor(small_model), "expected a pir.inference.Config"),
        (inference.Tensor("z", "complex64").type, "there is no DataType"),
        (create, "names no model"),
        (lambda: predictor.run(IMAGES), "a tensor for each of the inputs"),
        (lambda: predictor.get_input_handle("image").share_external_data([1]), "not list"),
        (lambda: predictor.get_input_handle("image").set_lod([[0, 1]]), "only dense tensors"),
        (lambda: predictor.register_output_hook(print), "no hook"),
        (lambda: inference.Config().enable_custom_device("npu"), "not on a custom device"),
        (lambda: inference.Config().set_model_buffer(b"{}", 3, b"", 0), "has 2 bytes, not 3"),
        (lambda: inference.Config().set_model_buffer(None, 0, b"", 0), "must come as bytes"),
        (lambda: inference.install("tensorflow"), "the interfaces are paddle"),
        (lambda: create(None), "expected a path"),
        (lambda: create(small_model, "absent.pdiparams"), "absent.pdiparams: No such file"),
    ]:
        with pytest.raises(pir.Error, match=message):
            mistake()
