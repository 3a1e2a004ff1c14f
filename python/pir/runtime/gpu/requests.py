"""What compiled code asks of the GPU. `native/abi.h` gives the words of each request."""

import ctypes
import enum
from collections.abc import Callable, Generator
from ctypes import POINTER, c_int, c_int64, c_void_p
from typing import Any

from pir.runtime import headers

VECTOR_BYTES = 16  # of the widest load, to which kernels take tensors to be aligned
# The first kernel to fail writes one word: its launch's label, and in so many bits its check + 1.
FAILURE_CHECK_BITS = 32

Request = headers.enumeration("abi.h", "PirDeviceRequest", "PIR_DEVICE_")


class _Message(ctypes.Structure):
    _fields_ = (
        ("request", c_int64),
        ("count", c_int64),
        ("words", POINTER(c_int64)),
        ("label", c_int64),
        ("result", c_int64),
    )


_Callback = ctypes.CFUNCTYPE(c_int, POINTER(_Message))


class Server:
    """The `device` hook for one call. It keeps the exception that ends the call."""

    def __init__(self, serve: Callable[[enum.IntEnum, int, list[int]], int | None]) -> None:
        self.raised: list[BaseException] = []
        answers = _answers(serve, self.raised)
        next(answers)
        self._callback = _Callback(answers.send)
        self.address = c_void_p.from_buffer(self._callback).value


def _answers(serve: Callable[..., Any], raised: list[BaseException]) -> Generator[int, Any, None]:
    # A generator, for the reason that `signals.py` gives.
    try:
        while True:
            message = (yield 0).contents
            words = message.words[: message.count]
            message.result = serve(Request(message.request), message.label, words) or 0
    except GeneratorExit:
        raise
    except BaseException as error:
        raised.append(error)
    yield 1
