"""`install`: putting pir under clients that import another runtime themselves."""

import importlib

from pir.errors import Error

# For each interface, the module of this package whose `install` provides it.
_ADAPTERS = {
    "paddle": "paddle_module",
    "paddlex": "paddlex_engine",
    "onnxruntime": "onnxruntime_module",
}


def install(interface: str = "paddle") -> None:
    """Makes the clients of an interface run on pir. Call it before they load their models.

    "paddle" stands in for `paddle.inference`, in this process, whether or not Paddle is installed.
    "paddlex" leaves Paddle alone, and gives PaddleX and PaddleOCR the choice `engine="pir"`.
    "onnxruntime" takes each `InferenceSession` for the CPU, whether or not ONNX Runtime is there.
    """
    if not isinstance(interface, str) or interface not in _ADAPTERS:
        raise Error(f"cannot install {interface!r}; the interfaces are {', '.join(_ADAPTERS)}")
    importlib.import_module(f"pir.inference.{_ADAPTERS[interface]}").install()
