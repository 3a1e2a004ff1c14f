"""The bridge to the C++ half of the dialects. Nothing else touches ctypes or capsules."""

import ctypes
import os
import threading
import traceback
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from mlir import _mlir_libs, ir  # first: this loads the libraries that the plugin needs

import pir._built
from pir.errors import Error
from pir.ir import statistics
from pir.ir.locations import LocatedError

_PATH = str(Path(pir._built.__file__).with_name("libpir_dialects.so"))
_library = ctypes.PyDLL(_PATH)
_callbacks: list[object] = []  # C++ keeps pointers to these
_borrowed_contexts: set[ir.Context] | None = None  # in pir-opt, whose driver owns the contexts
_state = threading.local()

_RunHook = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
_VerifyHook = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_void_p)
_AttributeHook = ctypes.CFUNCTYPE(
    ctypes.c_bool, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_uint
)
_CanonicalizeHook = ctypes.CFUNCTYPE(
    ctypes.c_bool, ctypes.c_void_p, ctypes.POINTER(ctypes.c_void_p)
)
_OptionsHook = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)

_new_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_CAPSULE_NAMES = {
    kind: f"mlir.ir.{kind.__name__}._CAPIPtr".encode()
    for kind in (ir.Operation, ir.Value, ir.Attribute, ir.Type, ir.DialectRegistry)
}


class Option(NamedTuple):
    """An option of a pass, with its value as a pipeline spells it."""

    name: str
    type: str
    value: str


class _Reply(ctypes.Structure):
    """As in `Passes.cpp`."""

    _fields_ = (
        ("error", ctypes.c_char_p),
        ("pipeline", ctypes.c_char_p),
        ("options", ctypes.POINTER(ctypes.c_char_p)),
        ("count", ctypes.c_size_t),
    )


def register_dialects(
    verify: Callable[[ir.Operation], None],
    verify_attribute: Callable[[str, ir.Attribute, str, int, ir.Operation], None],
    canonicalize: Callable[[ir.Operation], Sequence[ir.Value] | None],
) -> None:
    """`verify_attribute` gets a name, a value, one of "op", "arg" and "res", an index and an op."""

    def on_attribute(address: int, name: bytes, value: int, of: bytes, index: int) -> bool:
        named = name.decode(errors="replace"), _wrap(ir.Attribute, value).maybe_downcast()
        return _call(partial(verify_attribute, *named, of.decode(), index), address)[0]

    def on_canonicalize(address: int, replacements: Any) -> bool:
        values = _call(canonicalize, address)[1]
        for position, value in enumerate(values or ()):
            replacements[position] = _unwrap(ir.Value, value)
        return values is not None

    hooks = (
        _VerifyHook(lambda op: _call(verify, op)[0]),
        _AttributeHook(on_attribute),
        _CanonicalizeHook(on_canonicalize),
    )
    _library.pirRegisterDialects(_registry(), *map(_keep, hooks))
    _mlir_libs._mlir.globals.append_dialect_search_prefix(pir._built.__name__)  # the op classes


def register_pass(
    name: str,
    summary: str,
    parse: Callable[[str], Sequence[Option]],
    run: Callable[[str, ir.Operation], None],
) -> None:
    """Both functions get the text of the pass's options. `parse` gives every option, or fails."""

    def on_run(address: int, text: bytes, instance: int) -> bool:
        with statistics.collecting() as counts:
            succeeded = _call(partial(run, os.fsdecode(text)), address)[0]
        for statistic, amount in counts.items():
            labels = (label.encode(errors="replace") for label in statistic)
            _library.pirAddToStatistic(ctypes.c_void_p(instance), *labels, ctypes.c_uint64(amount))
        return succeeded

    hooks = _options_hook(parse, lambda text: ""), _keep(_RunHook(on_run))
    _library.pirRegisterPass(name.encode(), summary.encode(), *hooks, _registry())


def register_pipeline(
    name: str, summary: str, parse: Callable[[str], Sequence[Option]], expand: Callable[[str], str]
) -> None:
    _library.pirRegisterPipeline(name.encode(), summary.encode(), _options_hook(parse, expand))


def convert(name: str, thing: Any, kind: Any, result: Any) -> Any:
    """Calls a C++ function from an `ir.Attribute` or `ir.Type` to another. Null becomes None."""
    function = getattr(_library, name)
    function.restype = ctypes.c_void_p
    if (address := function(ctypes.c_void_p(_unwrap(kind, thing)))) is None:
        return None
    return _wrap(result, address).maybe_downcast()


def emit_remark(operation: ir.Operation, message: str) -> None:
    _library.pirEmitRemark(ctypes.c_void_p(_unwrap(ir.Operation, operation)), message.encode())


def address_of(operation: ir.Operation) -> int:
    """A key for an op that stays valid. Its hash does not: that changes with its operands."""
    return _unwrap(ir.Operation, operation)


def is_pass_name(name: str) -> bool:
    """Whether a pass or pipeline of that name is registered, by us or by upstream."""
    _library.pirIsPassName.restype = ctypes.c_bool
    return _library.pirIsPassName(name.encode())


def take_exception() -> BaseException | None:
    """The unexpected exception that stopped the last hook, which could not unwind through C++."""
    return _state.__dict__.pop("exception", None)


def run_opt(arguments: Sequence[str]) -> int:
    """Runs upstream's driver, and gives its status.

    The process must then end by `os._exit`, or Python would free contexts that it only borrowed.
    """
    global _borrowed_contexts
    _borrowed_contexts = set()
    argv = [os.fsencode(a) for a in (arguments[0], "--mlir-disable-threading", *arguments[1:])]
    # CDLL releases the GIL. To write a crash reproducer, MLIR runs the passes on another thread.
    main = ctypes.CDLL(_PATH).pirOptMain
    status = main(len(argv), (ctypes.c_char_p * len(argv))(*argv), _registry())
    ctypes.CDLL(None).fflush(None)
    return status


def _call(function: Callable[[ir.Operation], Any], address: int) -> tuple[bool, Any]:
    operation = _wrap(ir.Operation, address)
    if _borrowed_contexts is not None:
        _borrowed_contexts.add(operation.context)
    try:
        with operation.context, operation.location:
            return True, function(operation)
    except LocatedError as error:
        error.location.emit_error(str(error))
    except Error as error:
        operation.location.emit_error(str(error))
    except BaseException as exception:
        _state.exception = exception
        operation.location.emit_error(f"internal error\n{traceback.format_exc()}")
    return False, None


def _options_hook(parse: Callable[[str], Sequence[Option]], expand: Callable[[str], str]) -> object:
    def on_options(encoded: bytes) -> int:
        reply, text = _Reply(), os.fsdecode(encoded)
        try:
            options = parse(text)
            fields = [os.fsencode(field) for option in options for field in option]
            reply.options, reply.count = (ctypes.c_char_p * len(fields))(*fields), len(options)
            reply.pipeline = os.fsencode(expand(text))
        except Error as error:
            reply.error = os.fsencode(str(error))
        _state.reply = reply  # C++ reads it after this returns
        return ctypes.addressof(reply)

    return _keep(_OptionsHook(on_options))


def _keep(callback: object) -> object:
    _callbacks.append(callback)
    return callback


def _wrap(kind: Any, address: int) -> Any:
    return kind._CAPICreate(_new_capsule(address, _CAPSULE_NAMES[kind], None))


def _unwrap(kind: type, thing: Any) -> int:
    return _capsule_pointer(thing._CAPIPtr, _CAPSULE_NAMES[kind])


def _registry() -> ctypes.c_void_p:
    return ctypes.c_void_p(_unwrap(ir.DialectRegistry, _mlir_libs.get_dialect_registry()))
