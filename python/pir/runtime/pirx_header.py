"""The JSON header of a `.pirx` file: all of an artifact but its code and its weights' values."""

import ctypes
import dataclasses
import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from pir.errors import Error
from pir.runtime.artifact import (
    DTYPES,
    Artifact,
    Fallback,
    Gpu,
    GpuKernel,
    Input,
    Launch,
    OnCpu,
    Output,
    Repacked,
    Variant,
)
from pir.runtime.binding import Handle, NativeMemory, Parts
from pir.runtime.weights import lay_out

# The fields of an artifact that are keys of the header.
_KEYS = ("inputs", "outputs", "updated", "metadata", "source", "rank", "ranks", "gpu")


def encode(artifact: Artifact) -> bytes:
    header = {key: value for key, value in _fields(artifact).items() if key in _KEYS}
    header["weights"] = [{"dtype": x.dtype.name, "shape": x.shape} for x in artifact.stored_weights]
    header["variants"] = [
        _encode_variant(artifact, [*range(len(artifact.weights))]),
        *(_encode_variant(fallback, fallback.weights) for fallback in artifact.fallbacks),
    ]
    text = json.dumps(
        header, default=_fields, separators=(",", ":"), sort_keys=True, ensure_ascii=False
    )
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        around = text[max(error.start - 20, 0) : error.end + 20]
        raise Error(f"a model's names and metadata must be Unicode, unlike {around!a}") from None


def _encode_variant(variant: Variant, weights: Sequence[int | Repacked]) -> dict[str, Any]:
    keys = "cpu", "machine", "cpu_features", "checks", "launches"
    own = {key: getattr(variant, key) for key in keys}
    return own | {"code_bytes": len(variant.library), "weights": weights}


def _fields(record: Any) -> dict[str, Any]:
    """Leaves out those that have their defaults, which earlier releases may not know."""
    return {
        field.name: value
        for field in dataclasses.fields(record)
        if (value := getattr(record, field.name)) != field.default
    }


def decode(parts: Parts, file: Handle) -> Artifact:
    """The native library has checked the header. The weights stay in the `file`."""
    header = _frozen(json.loads(ctypes.string_at(parts.header, parts.header_bytes)))
    stored, code = _weights(header.pop("weights"), parts.weights, file), parts.code
    variants = header.pop("variants")
    for variant in variants:
        variant["library"] = ctypes.string_at(code, variant.pop("code_bytes"))
        code += len(variant["library"])
        variant["launches"] = _records(Launch, variant["launches"])
        uses = variant["weights"]
        variant["weights"] = tuple(Repacked(**x) if isinstance(x, dict) else x for x in uses)
    best, *others = variants
    count = len(best.pop("weights"))
    header["inputs"] = _records(Input, header["inputs"])
    header["outputs"] = _records(Output, header["outputs"])
    if gpu := header.get("gpu"):
        kernels, on_cpu = _records(GpuKernel, gpu["kernels"]), _records(OnCpu, gpu["on_cpu"])
        header["gpu"] = Gpu(kernels, gpu["images"], on_cpu)
    return Artifact(
        **header,
        **best,
        weights=stored[:count],
        fallbacks=_records(Fallback, others),
        fallback_weights=stored[count:],
    )


def _frozen(value: Any) -> Any:
    """With tuples for lists."""
    if isinstance(value, dict):
        return {key: _frozen(item) for key, item in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _records(kind: type, items: Sequence[dict[str, Any]]) -> tuple[Any, ...]:
    return tuple(kind(**item) for item in items)


def _weights(specs: Sequence[dict[str, Any]], start: int, file: Handle) -> tuple[np.ndarray, ...]:
    types = [(DTYPES[spec["dtype"]], spec["shape"]) for spec in specs]
    offsets, _ = lay_out(dtype.itemsize * math.prod(shape) for dtype, shape in types)
    return tuple(
        np.asarray(NativeMemory(file, start + offset, *type))
        for offset, type in zip(offsets, types, strict=True)
    )
