"""`install`: putting pir under clients that import another runtime themselves."""

import importlib

import pir
from pir.errors import Error
from pir.inference import defaults

# For each interface, the module of this package whose `install` provides it.
_ADAPTERS = {
    "paddle": "paddle_module",
    "paddlex": "paddlex_engine",
    "onnxruntime": "onnxruntime_module",
}


def install(
    interface: str = "paddle",
    *,
    precision: str | None = None,
    weights: str | None = None,
    lazy_softmax: bool | None = None,
) -> None:
    """Makes the clients of an interface run on pir. Call it before they load their models.

    "paddle" stands in for `paddle.inference`, in this process, whether or not Paddle is installed.
    "paddlex" leaves Paddle alone, and gives PaddleX and PaddleOCR the choice `engine="pir"`.
    "onnxruntime" takes each `InferenceSession` for the CPU, whether or not ONNX Runtime is there.
    `precision` and `weights` are as for `pir.compile`. With `lazy_softmax`, a large final softmax
    comes as an object that acts as its array, but finds `argmax` and `max` without computing it.
    These options hold for all models from then on.
    """
    if not isinstance(interface, str) or interface not in _ADAPTERS:
        raise Error(f"cannot install {interface!r}; the interfaces are {', '.join(_ADAPTERS)}")
    if not isinstance(lazy_softmax, bool | None):
        raise Error(f"lazy_softmax must be True or False, not {lazy_softmax!r}")
    chosen = {"precision": precision, "weights": weights}
    given = {name: value for name, value in chosen.items() if value is not None}
    if given or lazy_softmax:
        pir.compile  # noqa: B018 (imports the compiler, or says that it is missing)
        from pir.driver.compiler import check_narrowing

        check_narrowing(**defaults.narrowing | given)
        defaults.narrowing |= given
    if lazy_softmax is not None:
        defaults.lazy_softmax = lazy_softmax
    importlib.import_module(f"pir.inference.{_ADAPTERS[interface]}").install()
