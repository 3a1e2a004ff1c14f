"""The JSON header of a `.pirx` file: all of an artifact but its code and its weights' values."""

import dataclasses
import json
import math
import re
import types
import typing
from dataclasses import dataclass
from typing import Any

from pir.runtime import weights
from pir.runtime.artifact import DTYPES, MAX_RANK, PTX, Artifact, Gpu, Input, Launch, Output

_SOURCE = "pir.source"  # among the metadata, since older readers refuse a header with other keys


@dataclass(frozen=True)
class _Weight:
    dtype: str
    shape: tuple[int, ...]


@dataclass(frozen=True)
class _Header:
    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    weights: tuple[_Weight, ...]
    checks: tuple[str, ...]
    launches: tuple[Launch, ...]
    machine: str
    cpu_features: tuple[str, ...]
    metadata: dict[str, str]
    # Left out of the file where they have these values.
    rank: int = 0
    ranks: int = 1
    gpu: Gpu | None = None
    updated: tuple[str, ...] = ()
    writes_in_place: bool = False


def encode(artifact: Artifact) -> bytes:
    fields = _fields(artifact, _Header)
    fields["weights"] = [_Weight(weight.dtype.name, weight.shape) for weight in artifact.weights]
    if artifact.source:
        fields["metadata"] = artifact.metadata | {_SOURCE: artifact.source}
    return json.dumps(fields, default=_fields, separators=(",", ":")).encode()


def _fields(record: Any, kind: Any = None) -> dict[str, Any]:
    """Leaves out those that have their defaults, which earlier releases may not know."""
    return {
        field.name: value
        for field in dataclasses.fields(kind or record)
        if (value := getattr(record, field.name)) != field.default
    }


def decode(text: bytes, library: bytes, block: weights.Block) -> Artifact:
    """Raises `ValueError` for a header that is malformed, or does not describe `block`."""
    header: _Header = _convert(json.loads(text), _Header, "header")
    if not 0 <= header.rank < header.ranks:
        raise ValueError(f"there is no rank {header.rank} among {header.ranks}")
    _check_tensors(header)
    if (gpu := header.gpu) and gpu.images and not _are_images(gpu.images, len(header.weights)):
        raise ValueError("it does not hold the GPU code that it lists")
    offsets, size = weights.lay_out(
        math.prod(spec.shape) * DTYPES[spec.dtype].itemsize for spec in header.weights
    )
    if size != block.length:
        raise ValueError(f"its weights do not add up to the {block.length:,} bytes in the file")
    arrays = []
    for spec, offset in zip(header.weights, offsets, strict=True):
        arrays.append(block.array(offset, DTYPES[spec.dtype], spec.shape))
        arrays[-1].flags.writeable = False
    source = header.metadata.pop(_SOURCE, "")
    return Artifact(library=library, source=source, **{**vars(header), "weights": tuple(arrays)})


def decode_rank(text: bytes) -> tuple[int, int]:
    """`rank` and `ranks`, which a model that is not sharded leaves out."""
    match json.loads(text):
        case {"ranks": int(ranks)} as fields:
            return _convert(fields.get("rank", 0), int, "header.rank"), ranks
    return 0, 1


def _convert(value: Any, kind: Any, place: str) -> Any:
    """`value`, from JSON, as the annotation `kind` describes it."""
    if type(value) is kind:
        return value
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is tuple:
        if isinstance(value, list):
            return tuple(_convert(item, arguments[0], place) for item in value)
    elif origin is dict:
        if isinstance(value, dict):
            return {key: _convert(item, arguments[1], place) for key, item in value.items()}
    elif origin is types.UnionType:
        return _convert(value, type(value) if type(value) in arguments else arguments[0], place)
    elif isinstance(kind, type) and dataclasses.is_dataclass(kind):
        kinds = kind.__annotations__
        required = {name for name in kinds if not hasattr(kind, name)}
        if isinstance(value, dict) and required <= value.keys() <= kinds.keys():
            return kind(**{n: _convert(value[n], kinds[n], f"{place}.{n}") for n in value})
    raise ValueError(f"{place} has the wrong form")


def _are_images(names: tuple[str, ...], weights: int) -> bool:
    *architectures, last = names
    are_known = all(re.fullmatch(r"sm_[0-9]{2,3}", name) for name in architectures)
    return are_known and last == PTX and 1 < len(set(names)) == len(names) <= weights


def _check_tensors(header: _Header) -> None:
    shaped: list[Input | _Weight] = [*header.inputs, *header.weights]
    ranks = [(spec.dtype, len(spec.shape)) for spec in shaped]
    for dtype, rank in ranks + [(spec.dtype, spec.rank) for spec in header.outputs]:
        if dtype not in DTYPES:
            raise ValueError(f"unknown dtype {dtype!r:.40}")
        if not 0 <= rank <= MAX_RANK:
            raise ValueError(f"a rank is not between 0 and {MAX_RANK}")
    if any(isinstance(n, int) and not 0 <= n < 2**63 for spec in shaped for n in spec.shape):
        raise ValueError("a size is negative or too large")
    if len({spec.name for spec in header.inputs}) != len(header.inputs):
        raise ValueError("two inputs have the same name")
    if len({spec.name for spec in header.inputs} & {*header.updated}) != len(header.updated):
        raise ValueError("it updates an input twice, or one that it lacks")
