"""Makes ONNX Runtime's sessions on the CPU ours. Without it, supplies what clients ask of it."""

import functools
import importlib
from collections.abc import Callable, Sequence
from typing import Any

from pir.errors import Error
from pir.inference import onnx_options as options
from pir.inference.onnx_session import CPU_PROVIDER, InferenceSession, ModelMetadata, NodeArg
from pir.inference.stand_ins import add_module, is_installed

ONNXRUNTIME_VERSION = "1.32.0"  # whose interface this is

_OURS = "_pir_session"  # the attribute in which one of ONNX Runtime's sessions keeps ours
_ON_CPU = (CPU_PROVIDER, "AzureExecutionProvider")  # the second comes with every build


def install() -> None:
    if not is_installed("onnxruntime"):
        return _stand_in_for_onnxruntime()
    module = importlib.import_module("onnxruntime")
    if module.InferenceSession is not InferenceSession:
        _take_over(module.InferenceSession, module.get_available_providers())


def _stand_in_for_onnxruntime() -> None:
    classes = (
        *(InferenceSession, ModelMetadata, NodeArg, options.SessionOptions, options.RunOptions),
        *(options.GraphOptimizationLevel, options.ExecutionMode, options.ExecutionOrder),
    )
    without_effect = (
        *("set_default_logger_severity", "set_default_logger_verbosity"),
        *("disable_telemetry_events", "preload_dlls"),
    )
    add_module(
        "ONNX Runtime",
        "onnxruntime",
        __version__=ONNXRUNTIME_VERSION,
        get_available_providers=lambda: [CPU_PROVIDER],
        get_all_providers=lambda: [CPU_PROVIDER],
        get_device=lambda: "CPU",
        **{each.__name__: each for each in classes},
        **dict.fromkeys(without_effect, lambda *_, **__: None),
    )


def _take_over(session_class: Any, available: Sequence[str]) -> None:
    """The class is changed in place, for the clients that have imported or subclassed it already.

    Sessions that exist, and those that ask for an accelerator that is there, stay as they are.
    """
    if hasattr(session_class, _OURS):
        return
    accelerators, their_init = set(available).difference(_ON_CPU), session_class.__init__

    @functools.wraps(their_init)
    def init(
        self: Any,
        path_or_bytes: Any,
        sess_options: Any = None,
        providers: Any = None,
        *rest: Any,
        **named: Any,
    ) -> None:
        asked = {each if isinstance(each, str) else each[0] for each in providers or ()}
        if asked & accelerators:
            their_init(self, path_or_bytes, sess_options, providers, *rest, **named)
        else:
            setattr(self, _OURS, InferenceSession(path_or_bytes, sess_options))

    for name in dir(session_class):
        if not name.startswith("_") and callable(method := getattr(session_class, name)):
            setattr(session_class, name, _redirected(name, method))
    setattr(session_class, _OURS, None)
    session_class.__init__ = init


def _redirected(name: str, theirs: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(theirs)
    def method(self: Any, *arguments: Any, **named: Any) -> Any:
        if (ours := getattr(self, _OURS)) is None:
            return theirs(self, *arguments, **named)
        if not hasattr(ours, name):
            raise Error(f"this session runs on pir, which has no InferenceSession.{name}")
        return getattr(ours, name)(*arguments, **named)

    return method
