"""ONNX Runtime's `InferenceSession`, on pir."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

import pir
from pir.errors import Error, check
from pir.inference import defaults
from pir.inference.loading import compile_model
from pir.inference.onnx_options import SessionOptions
from pir.runtime import Model
from pir.runtime.artifact import DTYPES, Input
from pir.runtime.files import checked_path, in_file

if TYPE_CHECKING:
    from pir.formats import onnx as onnx_format

CPU_PROVIDER = "CPUExecutionProvider"


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    custom_metadata_map: dict[str, str]
    producer_name: str
    graph_name: str
    graph_description: str
    domain: str
    description: str
    version: int


class InferenceSession:
    """Compiles a model, given its path or its bytes. Any number of threads may call `run`."""

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: Any = None,
        providers: Sequence[Any] | None = None,
        provider_options: Sequence[Any] | None = None,
        **_: Any,
    ) -> None:
        self._options = sess_options or SessionOptions()
        self._threads = max(self._options.intra_op_num_threads, 0) or None
        self._source: bytes | Path
        if isinstance(path_or_bytes, bytes):
            self._source, self._name = path_or_bytes, "the model in memory"
        else:
            self._source = Path(checked_path(path_or_bytes)).absolute()
            self._name = str(self._source)
        with in_file(self._name):
            self._stamp = self._current_stamp()
        self._models: dict[tuple[int, ...], Model] = {}  # by the ranks that the file leaves open
        self._shares_sizes = True
        with self._reading() as model:
            self._inputs, self._outputs = model.inputs, model.outputs
            self._metadata = ModelMetadata(model.metadata, **model.about)
            if all(each.shape is not None for each in self._inputs):
                self._models[()] = self._compile(model, {})

    def get_inputs(self) -> list[NodeArg]:
        return [NodeArg(each.name, each.type, list(each.shape or ())) for each in self._inputs]

    def get_outputs(self) -> list[NodeArg]:
        return [NodeArg(each.name, each.type, list(each.shape or ())) for each in self._outputs]

    def get_overridable_initializers(self) -> list[NodeArg]:
        return []

    def get_modelmeta(self) -> ModelMetadata:
        return replace(self._metadata, custom_metadata_map=dict(self._metadata.custom_metadata_map))

    def get_providers(self) -> list[str]:
        return [CPU_PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {CPU_PROVIDER: {}}

    def get_session_options(self) -> Any:
        return self._options

    def set_providers(self, providers: Any = None, provider_options: Any = None) -> None:
        """The session stays on the CPU, as one of ONNX Runtime does if it lacks a provider."""

    def disable_fallback(self) -> None:
        """There is no other provider to fall back to."""

    enable_fallback = disable_fallback

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: Any = None,
    ) -> list[np.ndarray]:
        """The named outputs, or all."""
        is_by_name = isinstance(input_feed, Mapping) and all(isinstance(k, str) for k in input_feed)
        check(is_by_name, "run takes its inputs in a dict, by their names")
        names = [each.name for each in self._outputs]
        for name in output_names or ():
            check(name in names, f"there is no output {name!r}; the model has {names}")
        model = self._model_for(input_feed)
        outputs = model(**{**input_feed, **_lists_as_arrays(model.inputs, input_feed)})
        return [outputs[names.index(name)] for name in output_names] if output_names else outputs

    def _model_for(self, feed: Mapping[str, Any]) -> Model:
        """ONNX Runtime does not compare sizes of one name, and models name unequal ones alike."""
        open_ranks = [each.name for each in self._inputs if each.shape is None]
        for name in open_ranks:
            check(name in feed, f"missing input {name!r}")
        shapes = {name: [None] * np.ndim(feed[name]) for name in open_ranks}
        ranks = tuple(map(len, shapes.values()))
        if (model := self._models.get(ranks)) and _named_sizes_agree(model.inputs, feed):
            return model
        with pir._compiler_lock:
            if model and self._shares_sizes:
                self._models, self._shares_sizes = {}, False
            if ranks not in self._models:  # unless another thread has seen to it
                with self._reading() as source:
                    self._models[ranks] = self._compile(source, shapes)
            return self._models[ranks]

    @contextlib.contextmanager
    def _reading(self) -> Iterator[onnx_format.Model]:
        """The model is read again when it is needed, so that no copy of its weights is kept."""
        with pir._compiler_lock, in_file(self._name):
            pir.Program  # noqa: B018 (imports the compiler, or says that it is missing)
            from pir.formats import onnx as onnx_format

            check(self._current_stamp() == self._stamp, "has changed since the session was made")
            source = self._source
            yield (
                onnx_format.read(source) if isinstance(source, Path) else onnx_format.parse(source)
            )

    def _current_stamp(self) -> tuple[int, int] | None:
        status = self._source.stat() if isinstance(self._source, Path) else None
        return status and (status.st_size, status.st_mtime_ns)

    def _compile(self, model: onnx_format.Model, shapes: Mapping[str, Sequence[None]]) -> Model:
        from pir.frontend.program import from_onnx

        program = from_onnx(model, shapes, self._shares_sizes)
        return compile_model(
            program,
            self._name,
            self._threads,
            lazy_softmax=defaults.lazy_softmax,
            **defaults.narrowing,
        )


def _named_sizes_agree(inputs: Sequence[Input], feed: Mapping[str, Any]) -> bool:
    """Any other misfit is left for the call to report."""
    sizes: dict[str, int] = {}
    return all(
        sizes.setdefault(name, size) == size
        for spec in inputs
        if len(shape := getattr(feed.get(spec.name), "shape", ())) == len(spec.shape)
        for name, size in zip(spec.shape, shape, strict=True)
        if isinstance(name, str)
    )


def _lists_as_arrays(inputs: Sequence[Input], feed: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Python's lists take the dtype of their input."""
    arrays = {}
    for spec in inputs:
        if isinstance(given := feed.get(spec.name), list):
            try:
                arrays[spec.name] = np.asarray(given, DTYPES[spec.dtype])
            except (OverflowError, TypeError, ValueError) as error:
                raise Error(f"input {spec.name!r} is not an array: {error}") from None
    return arrays
