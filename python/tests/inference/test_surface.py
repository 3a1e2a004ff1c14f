"""`pir.inference` has the names of Paddle's bindings, and `install` puts it in their place."""

import re
import subprocess
import sys
from pathlib import Path

import paddle.inference
import pytest

from pir import inference

# What serves only other devices and engines, CUDA's IPC, or Paddle's own tools.
LEFT_OUT = re.compile(
    "(?i)xpu|ipu|tensorrt|trt|by_ptr_name|^to_native_config$|^convert_to_mixed_precision$|^_"
)
CALLS = [
    ("enable_mkldnn_int8", {"conv2d"}),
    ("set_mkldnn_op", {"conv2d"}),
    ("disable_mkldnn",),
    ("enable_onednn",),
    ("enable_custom_passes", ["a_pass"], True),
    ("switch_ir_optim", False),
    ("switch_ir_optim",),
    ("enable_new_ir",),
    ("switch_specify_input_names",),
    ("switch_use_feed_fetch_ops", True),
    ("switch_ir_debug", True, ["a_pass"]),
    ("set_cpu_math_library_num_threads", 3),
    ("enable_profile",),
    ("disable_glog_info",),
    ("enable_onnxruntime",),
]


def members(api, kind):
    if kind == "module":
        return set(api.__all__)
    return set(dir(api.Config().pass_builder() if kind == "PassBuilder" else getattr(api, kind)))


@pytest.mark.parametrize(
    "kind", ["module", "Config", "PassBuilder", "Predictor", "PredictorPool", "Tensor"]
)
def test_every_name_for_the_cpu_is_there(kind):
    missing = members(paddle.inference, kind) - members(inference, kind)
    assert [name for name in missing if not LEFT_OUT.search(name)] == []


@pytest.mark.parametrize("name", ["DataType", "PlaceType", "PrecisionType"])
def test_enumerations_have_paddles_values(name):
    ours, theirs = (getattr(api, name).__members__ for api in (inference, paddle.inference))
    assert {k: v.value for k, v in ours.items()} == {k: v.value for k, v in theirs.items()}


def test_versions_and_sizes_are_paddles():
    def seen(api):
        sizes = map(api.get_num_bytes_of_data_type, [api.DataType.INT64, api.DataType.UINT8])
        return api.get_version().split("\n")[0], api.get_trt_runtime_version(), *sizes

    assert seen(inference) == seen(paddle.inference)


def test_settings_read_back_as_in_paddle():
    ours, theirs = inference.Config(), paddle.inference.Config()
    getters = [
        name
        for name in dir(ours)
        if re.search(r"Config\) -> (bool|int|float|str)", getattr(theirs, name, None).__doc__ or "")
        if name != "summary"
    ]
    assert "mkldnn_enabled" in getters
    for method, *arguments in [("disable_gpu",), *CALLS]:
        for config in (ours, theirs):
            getattr(config, method)(*arguments)
        assert {n: getattr(ours, n)() for n in getters} == {
            n: getattr(theirs, n)() for n in getters
        }
    our_rows, their_rows = (
        dict(re.findall(r"^\| (\w+) +\| (\w+)", config.summary(), re.M))
        for config in (ours, theirs)
    )
    for name in ("cpu_math_thread", "use_gpu", "ir_debug", "enable_profile"):
        assert our_rows[name] == their_rows[name]


def test_the_pass_builder_keeps_its_list_as_paddles_does():
    def seen(api):
        config = api.Config()
        builder = config.pass_builder()
        builder.set_passes(["a", "b"])
        builder.append_pass("c")
        builder.insert_pass(1, "d")
        builder.delete_pass("b")
        return builder.all_passes(), builder.debug_string()

    assert seen(inference) == seen(paddle.inference)


def test_a_copy_of_a_config_is_its_own():
    original = inference.Config("a.json")
    inference.Config(original).disable_mkldnn()
    assert original.mkldnn_enabled()


def test_with_paddle_install_replaces_only_its_inference(monkeypatch):
    from paddle import inference as imported_before

    for name, value in vars(paddle.inference).copy().items():
        monkeypatch.setattr(paddle.inference, name, value)  # to be put back
    before, precision = vars(paddle).copy(), paddle.inference.PrecisionType
    inference.install()
    from paddle.inference import Config, create_predictor

    assert imported_before.Config is Config is inference.Config
    assert create_predictor is inference.create_predictor
    assert paddle.inference.PrecisionType is precision
    assert all(vars(paddle)[name] is value for name, value in before.items())


WITHOUT_PADDLE = """
import importlib.util, sys
import pir.inference

sys.path[:] = [".", *(folder for folder in sys.path if "site-packages" not in folder)]
pir.inference.install()
pir.inference.install()
assert importlib.util.find_spec("paddle") and importlib.util.find_spec("paddle.inference")
import paddle.device
from paddle.inference import Config, PrecisionType

assert Config is pir.inference.Config and PrecisionType is pir.inference.PrecisionType
assert not paddle.device.is_compiled_with_cuda() and not paddle.is_compiled_with_rocm()
assert paddle.get_device() == "cpu" and not paddle.is_tensor(1) and not hasattr(paddle, "nn")
assert "mlir" not in sys.modules
paddle.to_tensor(1)
"""


@pytest.mark.parametrize("folder", ["paddle", "other"])
def test_without_paddle_install_stands_in_for_it(tmp_path, folder):
    Path(tmp_path, folder).mkdir()
    command = [sys.executable, "-c", WITHOUT_PADDLE]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "AttributeError: paddle.to_tensor needs Paddle itself" in done.stderr
