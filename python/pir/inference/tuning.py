"""The settings of a `Config` that tune parts of Paddle which have no counterpart here.

They change nothing, but for the two that ask for int8 and bfloat16.
Those that a script can read back are remembered, with Paddle's defaults.
"""

from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from pir.errors import Error


class PassBuilder:
    """A list of names. It starts empty, since pir runs none of Paddle's passes."""

    def __init__(self) -> None:
        self._passes: list[str] = []
        self._analysis_passes: list[str] = []

    def all_passes(self) -> list[str]:
        return list(self._passes)

    def set_passes(self, passes: Iterable[str]) -> None:
        self._passes = list(passes)

    def append_pass(self, name: str) -> None:
        self._passes.append(name)

    def insert_pass(self, index: int, name: str) -> None:
        self._passes.insert(index, name)

    def delete_pass(self, name: str) -> None:
        self._passes = [each for each in self._passes if each != name]

    def analysis_passes(self) -> list[str]:
        return list(self._analysis_passes)

    def append_analysis_pass(self, name: str) -> None:
        self._analysis_passes.append(name)

    def debug_string(self) -> str:
        return "Passes to apply:\n" + "".join(f"  - {name}\n" for name in self._passes)

    def turn_on_debug(self) -> None:
        """There is nothing to show; `Config.switch_ir_debug` shows pir's own phases."""


def _ignore(self: "Tuning", *arguments: object, **named: object) -> None:
    pass


def _answers(answer: object) -> Callable[["Tuning"], Any]:
    return lambda self: answer


def _reads(setting: str, default: object) -> Callable[["Tuning"], Any]:
    return lambda self: self._settings.get(setting, default)


def _sets(setting: str, value: bool) -> Callable[..., None]:
    def method(self: "Tuning", *arguments: object, **named: object) -> None:
        self._settings[setting] = value

    return method


def _switches(setting: str) -> Callable[..., None]:
    def method(self: "Tuning", x: bool = True) -> None:
        self._settings[setting] = bool(x)

    return method


def _refuses(device: str) -> Callable[..., None]:
    def method(self: "Tuning", *arguments: object, **named: object) -> NoReturn:
        raise Error(f"pir runs on CPUs and NVIDIA's GPUs, not on {device}")

    return method


class Tuning:
    def __init__(self) -> None:
        self._settings: dict[str, object] = {}
        self._pass_builder = PassBuilder()

    def _precision(self) -> str | None:
        return next((p for p in ("int8", "bfloat16") if f"onednn_{p}" in self._settings), None)

    def pass_builder(self) -> PassBuilder:
        return self._pass_builder

    def delete_pass(self, name: str) -> None:
        self._pass_builder.delete_pass(name)

    # Passes and the executor.
    switch_ir_optim, ir_optim = _switches("ir_optim"), _reads("ir_optim", True)
    enable_new_ir, new_ir_enabled = _switches("new_ir"), _reads("new_ir", False)
    switch_specify_input_names = _switches("input_names")
    specify_input_name = _reads("input_names", False)
    switch_use_feed_fetch_ops, use_feed_fetch_ops_enabled = _ignore, _answers(False)
    enable_new_executor = enable_cinn = set_optimization_level = enable_custom_passes = _ignore
    enable_save_optim_model = use_optimized_model = set_optim_cache_dir = _ignore
    enable_memory_optim = enable_low_precision_io = _ignore
    exp_enable_mixed_precision_ops = exp_disable_mixed_precision_ops = _ignore
    exp_enable_use_cutlass = exp_sparse_conv_using_buffer = _ignore
    disable_glog_info, glog_info_disabled = _sets("quiet", True), _reads("quiet", False)

    # oneDNN, which was called MKL-DNN.
    enable_onednn = enable_mkldnn = _sets("onednn", True)
    disable_onednn = disable_mkldnn = _sets("onednn", False)
    onednn_enabled = mkldnn_enabled = _reads("onednn", True)
    enable_onednn_int8 = enable_mkldnn_int8 = _sets("onednn_int8", True)
    onednn_int8_enabled = mkldnn_int8_enabled = _reads("onednn_int8", False)
    enable_onednn_bfloat16 = enable_mkldnn_bfloat16 = _sets("onednn_bfloat16", True)
    set_bfloat16_op = _ignore
    set_onednn_cache_capacity = set_mkldnn_cache_capacity = _ignore
    disable_onednn_fc_passes = disable_mkldnn_fc_passes = set_onednn_op = set_mkldnn_op = _ignore

    # Other engines stay off, as in a Paddle that was built without them.
    enable_onnxruntime = disable_onnxruntime = enable_ort_optimization = _ignore
    enable_openvino_engine = enable_tensorrt_engine = _ignore
    set_trt_dynamic_shape_info = enable_tuned_tensorrt_dynamic_shape = _ignore
    onnxruntime_enabled = openvino_engine_enabled = tensorrt_engine_enabled = _answers(False)
    collect_shape_range_info, shape_range_info_path = _ignore, _answers("")
    shape_range_info_collected = _answers(False)

    # Devices.
    gpu_device_id, memory_pool_init_size_mb = _answers(0), _answers(100)
    fraction_of_gpu_memory_for_pool = _answers(0.0)
    enable_xpu, use_xpu = _refuses("an XPU"), _answers(False)
    enable_ipu, enable_custom_device = _refuses("an IPU"), _refuses("a custom device")
