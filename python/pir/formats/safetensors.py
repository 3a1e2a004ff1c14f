"""The safetensors format: the length of a JSON header, the header, then the arrays' bytes."""

import json
from collections.abc import Container, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from safetensors import SafetensorError, safe_open

from pir.errors import Error
from pir.ir import dtypes
from pir.runtime.files import bytes_of, in_file, map_file

SUFFIX = ".safetensors"

_METADATA = "__metadata__"
_CODES = {d.name: d.mnemonic.upper() for d in dtypes.REAL} | {"uint8": "U8", "bool": "BOOL"}


def read(path: Path, needed: Container[str]) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """The weights and the metadata. Tensors of other dtypes than ours must not be `needed`."""
    weights = {}
    with in_file(path):
        map_file(path)  # which names what is no file, or a failed download
        try:
            with safe_open(path, "numpy") as file:
                for name in file.offset_keys():
                    if (code := file.get_slice(name).get_dtype()) in _CODES.values():
                        weights[name] = file.get_tensor(name)
                        weights[name].flags.writeable = False
                    elif name in needed:
                        raise Error(f"has the weight '{name}' in {code}, which is not supported")
                return weights, file.metadata() or {}
        except (SafetensorError, ValueError) as error:  # the second for a shape that NumPy refuses
            raise Error(f"is cut short, or is not a valid safetensors file ({error})") from None


def write(file: BinaryIO, weights: Mapping[str, np.ndarray], metadata: Mapping[str, str]) -> None:
    """Streams the weights into the file. The library would hold two more copies, or need a path."""
    if _METADATA in weights:
        raise Error(f"a weight cannot be called {_METADATA}")
    widest_first = sorted(weights.items(), key=lambda item: -item[1].itemsize)  # so all are aligned
    header: dict[str, Any] = {_METADATA: dict(metadata)}
    end = 0
    for name, weight in widest_first:
        begin, end = end, end + weight.nbytes
        code = _CODES[weight.dtype.name]
        header[name] = {"dtype": code, "shape": weight.shape, "data_offsets": [begin, end]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    file.write(len(text).to_bytes(8, "little") + text)
    for _, weight in widest_first:
        file.write(bytes_of(weight))
