"""Lets Python's signal handlers run, and so Ctrl-C work, in the middle of a native call."""

import threading
from collections.abc import Iterator

from pir.runtime.binding import Interrupted

_NULL = Interrupted()


class SignalWatch:
    """A callback for native code. It answers 1 once a handler has raised, and keeps the error."""

    def __init__(self) -> None:
        self._raised: list[BaseException] = []
        answers = _answers(self._raised)
        next(answers)
        self._callback = Interrupted(answers.__next__)

    def callback(self) -> object:
        """Null on threads other than the main one, where no handler ever runs."""
        return self._callback if threading.get_ident() == threading.main_thread().ident else _NULL

    def raise_pending(self) -> None:
        """Once it has raised, the watch is spent."""
        if self._raised:
            raise self._raised.pop() from None


def _answers(raised: list[BaseException]) -> Iterator[int]:
    # Handlers run as soon as Python code does. A function would be interrupted before its `try`,
    # and ctypes would swallow the error; a generator resumes inside it.
    try:
        yield 0
        while True:
            yield 0
    except GeneratorExit:
        raise
    except BaseException as error:
        raised.append(error)
    yield 1
