"""What the commands share. It imports no MLIR."""

import argparse
import errno
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

from pir.errors import Error


class Command(argparse.ArgumentParser):
    """Reports every mistake in one line, with status 1."""

    def error(self, message: str) -> NoReturn:
        self.exit(1, f"{self.prog}: error: {message}\n")

    @contextmanager
    def running(self) -> Iterator[argparse.Namespace]:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # ends quietly under `| head`
        try:
            with _writing_output():
                yield self.parse_intermixed_args()
        except Error as error:
            self.error(str(error))
        except KeyboardInterrupt:
            sys.exit(128 + signal.SIGINT)

    def add_shape_option(self) -> None:
        self.add_argument(
            "--shape",
            action="append",
            default=[],
            metavar="NAME=?x3x224x224",
            help="the sizes of an input, in place of the declared ones; ? makes one open",
        )

    def add_compiler_options(self) -> None:
        self.add_argument(
            "--target", help="cpu (the default), cpu:x86-64-v3,x86-64-v4,aarch64, cuda, ..."
        )
        self.add_argument(
            "--plain", action="store_true", help="compile without fusion, vectors or threads"
        )
        self.add_argument(
            "--no-winograd",
            action="store_true",
            help="compute every convolution and product directly",
        )
        self.add_argument(
            "--precision",
            help="of products: float32 (the default), bfloat16, int8 on CPUs or float16 on GPUs",
        )
        self.add_argument("--weights", help="store float32 weights as bfloat16, int8 or int4")
        self.add_argument(
            "--update",
            action="append",
            default=[],
            metavar="INPUT=OUTPUT",
            help="write that output into that input, and leave it out of the results",
        )


def compiler_options(options: argparse.Namespace) -> dict[str, Any]:
    """What `add_compiler_options` added, as the arguments of `pir.compile`."""
    return {
        "target": options.target or "cpu",
        "optimize": not options.plain,
        "winograd": not options.no_winograd,
        "precision": options.precision or "float32",
        "weights": options.weights or "float32",
        "updates": assignments(options.update, "--update cache=new_cache"),
    }


@contextmanager
def _writing_output() -> Iterator[None]:
    """Reports a failed write to standard output.

    Writes to other files report their own failures.
    """
    if sys.stdout is None:
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115 (the command was started without one)
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EBADF):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at exit
        raise Error(f"cannot write to standard output: {error.strerror}") from None


def assignments(items: Sequence[str], example: str) -> dict[str, str]:
    """Reads arguments of the form `name=value`."""
    found = {}
    for item in items:
        name, equals, value = item.partition("=")
        if not equals:
            raise Error(f"expected something like {example}, not '{item}'")
        if name in found:
            raise Error(f"input '{name}' is given twice")
        found[name] = value
    return found
