"""The context that programs live in, and MLIR's diagnostics as `pir.Error`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from mlir import ir

from pir import _compiler_lock
from pir.errors import Error
from pir.ir import memo, native
from pir.ir.locations import LocatedError, with_place


@cache
def _context() -> ir.Context:
    context = ir.Context()
    context.enable_multithreading(False)  # or a call from MLIR's threads into Python deadlocks
    context.load_all_available_dialects()
    memo.lasting_contexts.append(context)
    return context


@contextmanager
def session(context: ir.Context | None = None) -> Iterator[None]:
    """Enters the context, and turns MLIR's diagnostics into `pir.Error`.

    All code that touches IR from outside a pass runs in one of these. It holds the compiler's lock,
    since a context without threading is not safe to share.
    """
    with _compiler_lock, context or _context(), ir.Location.unknown():
        try:
            yield
        except ir.MLIRError as error:
            if (exception := native.take_exception()) is not None:
                raise exception from None
            found = [with_place(d.location, d.message) for d in error.error_diagnostics]
            raise Error("\n".join(found) or error.message) from None
        except LocatedError as error:
            raise Error(with_place(error.location, str(error))) from None
