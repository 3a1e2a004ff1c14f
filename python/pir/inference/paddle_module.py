"""Makes `paddle.inference` ours. Without Paddle, it also supplies what clients ask `paddle`."""

import importlib
import sys
from functools import partial

from pir import inference
from pir.errors import Error
from pir.inference.constants import PADDLE_VERSION
from pir.inference.stand_ins import add_module, is_installed

# Paddle's own are kept, since its `convert_to_mixed_precision` takes no others. We accept any.
_KEPT = ("PlaceType", "PrecisionType")

_add_module = partial(add_module, "Paddle")


def install() -> None:
    if not is_installed("paddle"):
        _stand_in_for_paddle()
    # The module is changed in place, for the clients that have imported it already.
    module = importlib.import_module("paddle.inference")
    for name in inference.__all__:
        if name != "install" and not (name in _KEPT and hasattr(module, name)):
            setattr(module, name, getattr(inference, name))
    if paddlex_dependencies := sys.modules.get("paddlex.utils.deps"):
        paddlex_dependencies.is_dep_available.cache_clear()  # it may remember that Paddle is absent


def _stand_in_for_paddle() -> None:
    """A Paddle for the CPU alone, which has no tensors."""
    device = {
        "is_compiled_with_cuda": lambda: False,
        "is_compiled_with_rocm": lambda: False,
        "is_compiled_with_xpu": lambda: False,
        "get_device": lambda: "cpu",
        "set_device": _set_device,
    }
    _add_module(
        "paddle",
        __version__=PADDLE_VERSION,
        device=_add_module("paddle.device", **device),
        inference=_add_module("paddle.inference"),
        # Libraries for several frameworks, such as einops, test arrays with these.
        Tensor=type("Tensor", (), {}),
        is_tensor=lambda value: False,
        **device,
    )


def _set_device(device: str) -> None:
    if device != "cpu":
        raise Error(f"pir's stand-in for Paddle has only the device 'cpu', not {device!r}")
