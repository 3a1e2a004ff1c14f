"""A program: an MLIR module, and the weights that it names."""

from __future__ import annotations

import io
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from mlir import ir

import pir.graph.passes  # noqa: F401 (registers the dialects)
from pir import _collector_paused
from pir.errors import Error, check
from pir.formats import mlir as mlir_format
from pir.formats import paddle as paddle_format
from pir.formats.writers import writer_of
from pir.frontend.arguments import as_names
from pir.frontend.calling import call
from pir.frontend.function import Function
from pir.frontend.handles import Handles
from pir.frontend.subgraph import cut_out
from pir.frontend.weights import with_weights
from pir.graph.core.tensor import Tensor
from pir.graph.passes.parameters import weights_named_in, weights_to_save
from pir.graph.passes.weight_inputs import turn_into_inputs
from pir.ir import cloning, functions
from pir.ir.context import session
from pir.ir.passes import INLINING, run_pipeline
from pir.runtime.files import checked_path, in_file
from pir.runtime.model_files import find_model, fingerprint, is_mlir, is_onnx

if TYPE_CHECKING:
    from pir.formats import onnx as onnx_format


class Program:
    """Made by `pir.load`, `pir.trace` and `pir.grad`."""

    __module__ = "pir"  # so that unpickling goes through `pir`, which registers every pass

    def __init__(
        self,
        module: ir.Module,
        weights: Mapping[str, np.ndarray],
        metadata: Mapping[str, str] | None = None,
    ) -> None:
        self._main_handles: Handles | None = None
        self.module, self.weights = module, weights
        self.metadata = dict(metadata or {})
        self._source = ""  # the fingerprint of the files that `load` read

    @property
    def module(self) -> ir.Module:
        """Upstream's own object. Assign it again after changing it, so that `main` knows."""
        return self._module

    @module.setter
    def module(self, module: ir.Module) -> None:
        if not isinstance(module, ir.Module):
            raise Error(f"expected an MLIR module, not a {type(module).__name__}; see pir.load")
        self._close_main()
        with session():
            if module.context is not ir.Context.current:  # passes cannot run across contexts
                module = ir.Module.parse(module.operation.get_asm(enable_debug_info=True))
        self._module = module

    @property
    def weights(self) -> dict[str, np.ndarray]:
        """By the names that the module has for them."""
        return self._weights

    @weights.setter
    def weights(self, weights: Mapping[str, np.ndarray]) -> None:
        check(isinstance(weights, Mapping), "weights come in a dict, from names to arrays")
        for name, array in weights.items():
            if not isinstance(array, np.ndarray | np.generic):
                raise Error(f"the weight '{name}' must be an array, not a {type(array).__name__}")
        self._close_main()
        self._weights = dict(weights)

    @property
    def main(self) -> Function:
        """The ops, to inspect and to edit in place. After passes, take it again."""
        return Function(self._handles(), self.weights)

    def __str__(self) -> str:
        with session():
            return self.module.operation.get_asm(assume_verified=True)

    def __reduce__(self) -> tuple[Any, ...]:
        with session():
            self.module.operation.write_bytecode(bytecode := io.BytesIO())
        return self._from_bytecode, (bytecode.getvalue(), self.weights, self.metadata)

    @classmethod
    def _from_bytecode(
        cls, bytecode: bytes, weights: dict[str, np.ndarray], metadata: dict[str, str]
    ) -> Program:
        with session():
            return cls(ir.Module.parse(bytecode), weights, metadata)

    def clone(self) -> Program:
        with session():
            return Program(cloning.clone_module(self.module), self.weights, self.metadata)

    def __call__(self, /, *inputs: Any, **named: Any) -> list[Tensor]:
        """Within `pir.trace`, builds a copy of this program's ops on the given inputs."""
        return call(functions.main_function(self.module.operation), self.weights, inputs, named)

    def subgraph(self, inputs: Mapping[str, Tensor], outputs: Mapping[str, Tensor]) -> Program:
        """The ops between tensors of `main`. Inputs that they also need follow the given ones."""
        with self._handles().in_use():
            module = cut_out(self._handles(), inputs, outputs)
            return Program(module, weights_named_in(module.operation, self.weights), self.metadata)

    def with_weights_as_inputs(self, names: Sequence[str] | None = None) -> Program:
        """A copy that takes these weights, or all, after its inputs, so that they can change."""
        names = None if names is None else as_names(names, "the weights")
        copy = self.clone()
        with session():
            turn_into_inputs(functions.main_function(copy.module.operation), names)
            copy.weights = weights_named_in(copy.module.operation, self.weights)
        return copy

    def for_training(self) -> Program:
        """A copy with dropout on, whose batch norms use the statistics of the batch.

        It also gives the next value of each running statistic, as `running.<weight>`.
        """
        copy = self.clone()
        with session():
            run_pipeline(copy.module, *INLINING, "pd-training-mode")
        return copy

    def run_passes(self, pipeline: str) -> None:
        """Changes the program by passes, as in "pd-simplify,cse". A failure changes nothing."""
        check(isinstance(pipeline, str), "run_passes takes text; pir.PassManager takes the rest")
        draft = self.clone()
        with session(), with_weights(draft.weights):
            try:
                run_pipeline(draft.module, pipeline, verify=True)
            except ValueError as error:
                raise Error(f"cannot run '{pipeline}': {error}") from None
        self.module, self.weights = draft.module, draft.weights

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a `.json` for Paddle, or a `.mlir` or `.mlirbc`, with the weights beside it."""
        path = Path(checked_path(path))
        format = writer_of(path)
        with session():
            weights = weights_to_save(self.module.operation, self.weights)
            with in_file(path.parent):
                path.parent.mkdir(parents=True, exist_ok=True)
            format.write(path, self.module, weights, self.metadata)

    def _handles(self) -> Handles:
        with session():
            if self._main_handles is None:
                main = functions.main_function(self.module.operation)
                self._main_handles = Handles(main, self.module)
            return self._main_handles

    def _close_main(self) -> None:
        if self._main_handles is not None:
            self._main_handles.close()
            self._main_handles = None


def check_program(program: object) -> None:
    if not isinstance(program, Program):
        raise Error(f"expected a Program, as pir.load gives, not {type(program).__name__}")


def load(
    path: str | os.PathLike[str],
    *,
    weights: str | os.PathLike[str] | None = None,
    shapes: paddle_format.Shapes | None = None,
) -> Program:
    """Reads a Paddle model, by its `.json` or `.pdmodel`, its prefix or its folder, ONNX or MLIR.

    `weights` names their file, if it is not the one beside the program. `shapes` replaces the sizes
    that a model declares for inputs, as in `{"x": [None, 3, None, None]}`; None opens one.
    """
    path = find_model(Path(checked_path(path)))
    weights = None if weights is None else Path(checked_path(weights))
    with session(), _collector_paused():
        if is_onnx(path):
            check(weights is None, f"{path}: an ONNX model holds or names its own weights")
            return _load_onnx(path, shapes)
        if not is_mlir(path):
            program = Program(*paddle_format.read(path, weights, shapes))
            program._source = fingerprint(path, weights)
            return program
        check(not shapes, f"{path}: the types in an MLIR file cannot be replaced by shapes")
        return Program(*mlir_format.read(path, weights))


def _load_onnx(path: Path, shapes: paddle_format.Shapes | None) -> Program:
    with in_file(path):
        from pir.formats import onnx as onnx_format  # late, since its library is an extra

        model = onnx_format.read(path)
        program = from_onnx(model, shapes)
    program._source = "" if model.has_external_data else fingerprint(path)
    return program


def from_onnx(
    model: onnx_format.Model, shapes: paddle_format.Shapes | None, share_sizes: bool = True
) -> Program:
    from pir.formats.onnx import import_model

    with session(), _collector_paused():
        return Program(*import_model(model, shapes, share_sizes))


def load_buffers(
    program: bytes, weights: bytes, *, shapes: paddle_format.Shapes | None = None
) -> Program:
    """Like `load`, from the contents of a Paddle model's two files."""
    with session(), _collector_paused():
        return Program(*paddle_format.read_buffers(program, weights, shapes))
