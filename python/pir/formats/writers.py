"""Choosing the format to write by the name of the file."""

from pathlib import Path
from types import ModuleType

from pir.errors import Error
from pir.formats import mlir as mlir_format
from pir.formats import paddle as paddle_format
from pir.runtime.model_files import JSON_SUFFIX, MLIR_SUFFIXES

_WRITERS = {JSON_SUFFIX: paddle_format, **dict.fromkeys(MLIR_SUFFIXES, mlir_format)}


def writer_of(path: Path) -> ModuleType:
    """The module that has `write` for it."""
    if (found := _WRITERS.get(path.suffix.lower())) is None:
        raise Error(f"{path}: the name must end in one of {', '.join(_WRITERS)}")
    return found
