"""The progress bar of a compilation."""

import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

_ERASE_LINE = "\r\x1b[K"
_CELLS_PER_PHASE = 5


@contextmanager
def progress_bar(phases: Sequence[str]) -> Iterator[Callable[[str], None]]:
    """Gives a function to call as each phase begins. Draws only on a terminal."""
    begun = [phases[0]]
    if not sys.stderr.isatty():
        yield begun.append
        return
    start, done = time.monotonic(), threading.Event()

    def draw() -> None:
        while True:
            phase, seconds = begun[-1], time.monotonic() - start
            marks = ("#" * phases.index(phase)).ljust(len(phases), ".")
            bar = "".join(mark * _CELLS_PER_PHASE for mark in marks)
            line = f"compiling [{bar}] {seconds:.1f} s, {phase}"
            print(_ERASE_LINE + line, end="", file=sys.stderr, flush=True)
            if done.wait(0.1):
                break
        print(_ERASE_LINE, end="", file=sys.stderr, flush=True)

    drawer = threading.Thread(target=draw)
    drawer.start()
    try:
        yield begun.append
    finally:
        done.set()
        drawer.join()
