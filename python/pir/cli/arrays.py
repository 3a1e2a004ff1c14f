"""Arrays on the command line: reading, inventing, summarising and writing them."""

import os
import re
import tokenize

import numpy as np

from pir.errors import Error
from pir.runtime.artifact import DTYPES
from pir.runtime.files import atomic_write, open_regular

# As MLIR spells them.
_DTYPE_NAMES = {
    **{"f16": "float16", "bf16": "bfloat16", "f32": "float32", "f64": "float64"},
    **{"i1": "bool", "ui8": "uint8", "i8": "int8", "i16": "int16", "i32": "int32", "i64": "int64"},
    **{"c64": "complex64", "c128": "complex128"},  # Paddle's, since a shell would read < and >
}
_MNEMONICS = {name: mnemonic for mnemonic, name in _DTYPE_NAMES.items()}
_TYPE = re.compile(rf"((?:[0-9]{{1,18}}x)*)({'|'.join(_DTYPE_NAMES)})")
_SHOWN = 6


def obtain(name: str, source: str, seed: int) -> np.ndarray:
    """`source` is a `.npy` file, or the type of a random array."""
    if source.endswith(".npy"):
        return _read(source)
    if not (match := _TYPE.fullmatch(source)):
        raise Error(
            f"input '{name}' must be a .npy file or a type like 1x3x224x224xf32, not '{source}';"
            f" the dtypes are {', '.join(_DTYPE_NAMES)}"
        )
    shape = [int(size) for size in match[1].split("x")[:-1]]
    try:
        return _random(shape, _DTYPE_NAMES[match[2]], [seed, *os.fsencode(name)])
    except (MemoryError, ValueError) as error:
        raise Error(f"input '{name}' cannot be made: {error}") from None


def type_of(array: np.ndarray, dtype: str) -> str:
    return "x".join([*map(str, array.shape), _MNEMONICS.get(dtype, dtype)])


def summary(array: np.ndarray, dtype: str) -> str:
    type = type_of(array, dtype)
    if dtype == "bfloat16":
        array = (array.astype(np.uint32) << 16).view(np.float32)
    first = [_number(element) for element in array.flat[:_SHOWN]]
    if array.size <= _SHOWN:
        return f"{type}  [{' '.join(first)}]"
    array, suffix = (abs(array), " abs") if array.dtype.kind == "c" else (array, "")
    with np.errstate(all="ignore"):
        facts = {"min": array.min(), "mean": array.mean(dtype=np.float64), "max": array.max()}
    statistics = "  ".join(f"{name}{suffix} {_number(value)}" for name, value in facts.items())
    return f"{type}  [{' '.join(first)} ...]  {statistics}"


def write(path: str, array: np.ndarray) -> None:
    with atomic_write(path) as file:
        np.save(file, array)


def _read(path: str) -> np.ndarray:
    with open_regular(path) as file:
        try:
            return np.lib.format.read_array(file, allow_pickle=False)
        except (ValueError, OverflowError, MemoryError, tokenize.TokenError) as error:
            raise Error(f"cannot read {path} as a .npy file: {error}".splitlines()[0]) from None


def _random(shape: list[int], dtype: str, seed: list[int]) -> np.ndarray:
    """Floats are standard normal. Integers are 0 or 1, which suits most indices and masks."""
    random = np.random.default_rng(seed)
    if "complex" in dtype:
        return np.asarray(random.standard_normal([*shape, 2]) @ [1, 1j], dtype)
    if "float" not in dtype:
        return random.integers(0, 2, shape, DTYPES[dtype])
    values = random.standard_normal(shape, np.float32)
    return np.asarray(
        values.view(np.uint32) >> 16 if dtype == "bfloat16" else values, DTYPES[dtype]
    )


def _number(element: np.generic) -> str:
    return f"{element:.5g}" if isinstance(element, np.inexact) else str(element)
