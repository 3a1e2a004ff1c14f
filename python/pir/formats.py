"""The formats of program files."""

from pathlib import Path
from types import ModuleType

from pir import mlir_format, paddle_format
from pir.errors import Error
from pir.model_files import JSON_SUFFIX, MLIR_SUFFIXES

_WRITERS = {JSON_SUFFIX: paddle_format, **dict.fromkeys(MLIR_SUFFIXES, mlir_format)}


def writer_of(path: Path) -> ModuleType:
    """The module that has `write` for it."""
    if (found := _WRITERS.get(path.suffix.lower())) is None:
        raise Error(f"{path}: the name must end in one of {', '.join(_WRITERS)}")
    return found
