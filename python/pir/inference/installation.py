"""`install`: putting pir under clients that import another runtime themselves."""

import importlib

import pir
from pir.errors import Error
from pir.inference import narrowing

# For each interface, the module of this package whose `install` provides it.
_ADAPTERS = {
    "paddle": "paddle_module",
    "paddlex": "paddlex_engine",
    "onnxruntime": "onnxruntime_module",
}


def install(
    interface: str = "paddle", *, precision: str | None = None, weights: str | None = None
) -> None:
    """Makes the clients of an interface run on pir. Call it before they load their models.

    "paddle" stands in for `paddle.inference`, in this process, whether or not Paddle is installed.
    "paddlex" leaves Paddle alone, and gives PaddleX and PaddleOCR the choice `engine="pir"`.
    "onnxruntime" takes each `InferenceSession` for the CPU, whether or not ONNX Runtime is there.
    `precision` and `weights` are as for `pir.compile`, and hold for all models from then on.
    """
    if not isinstance(interface, str) or interface not in _ADAPTERS:
        raise Error(f"cannot install {interface!r}; the interfaces are {', '.join(_ADAPTERS)}")
    chosen = {"precision": precision, "weights": weights}
    if given := {name: value for name, value in chosen.items() if value is not None}:
        pir.compile  # noqa: B018 (imports the compiler, or says that it is missing)
        from pir.driver.compiler import check_narrowing

        check_narrowing(**narrowing.defaults | given)
        narrowing.defaults |= given
    importlib.import_module(f"pir.inference.{_ADAPTERS[interface]}").install()
