"""From a `Config` to a compiled model that takes the sizes which a run brings."""

from __future__ import annotations

import contextlib
import copy
import importlib.util
import logging
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

import pir
from pir.errors import Error
from pir.inference import defaults
from pir.inference.config import Config
from pir.runtime import Model, model_files, pirx
from pir.runtime.artifact import Artifact, Input
from pir.runtime.files import in_file

_Shapes: TypeAlias = Mapping[str, Sequence[int | None]]

_log = logging.getLogger("pir.inference")


class Loader:
    """Holds the model of a predictor and its clones."""

    def __init__(self, config: Config) -> None:
        self._config = config = copy.copy(config)  # the caller may go on to another model
        self._threads = max(config.cpu_math_library_num_threads(), 1)
        self._path: Path | None = None
        self._narrowing = defaults.narrowing | {"precision": _precision_for(config)}
        # A profile must cover the whole model.
        self._lazy_softmax = defaults.lazy_softmax and not (config.use_gpu() or config._profile)
        if config.model_from_memory():
            self.name = "the model in memory"
            self.model = self._compile(self._read())
        elif not config.prog_file():
            raise Error("the Config names no model")
        elif config.prog_file().endswith(".pirx"):
            self.name = config.prog_file()
            self.model = pir.runtime.load(self.name, self._threads)
        else:
            self._path = model_files.find_model(Path(config.prog_file()).absolute())
            self._weights = Path(config.params_file()).absolute() if config.params_file() else None
            self._source = model_files.fingerprint(self._path, self._weights)
            self.name = str(self._path)
            self.model = self._load_beside(self._path) or self._compile(self._read())

    def model_for(self, inputs: Sequence[np.ndarray]) -> Model:
        """Paddle ignores the sizes that a program declares, so others call for a new model."""
        if all(map(_fits, (model := self.model).inputs, inputs)):
            return model
        if not self._path and not self._config.model_from_memory():
            return model  # a .pirx file alone, whose call will name the misfit
        with pir._compiler_lock:
            if not all(map(_fits, self.model.inputs, inputs)):  # unless a clone has seen to it
                self.model = self._compile_for(inputs)
            return self.model

    def _load_beside(self, program: Path) -> Model | None:
        path = program.with_suffix(".pirx")
        if not os.path.lexists(path) or self._config._print_ir:
            return None
        try:
            file = pirx.File.read(path)  # whose code runs only once it is known to be the right one
            artifact = file.artifact
            with in_file(path):
                if artifact.source != self._source:
                    raise Error(f"was not made from {program.name} and its weights as they are now")
                if bool(artifact.gpu) != self._config.use_gpu():
                    raise Error(f"is {'' if artifact.gpu else 'not '}for a GPU, unlike the Config")
                return Model(file, self._threads)
        except Error as error:
            if not _has_compiler():
                raise Error(f"{error}; make it again with pir-compile") from None
            _log.warning("%s; pir uses %s instead", error, program.name)
            return None

    def _compile_for(self, inputs: Sequence[np.ndarray]) -> Model:
        pairs = list(zip(self.model.inputs, inputs, strict=True))
        opened = {spec.name: _opened(spec, array) for spec, array in pairs}
        exact = {spec.name: array.shape for spec, array in pairs}
        misfits = ", and ".join(
            f"input {spec.name!r} has shape {list(array.shape)}, not {_shape_text(spec.shape)}"
            for spec, array in pairs
            if not _fits(spec, array)
        )
        if not _has_compiler():
            flags = " ".join(f"--shape '{name}={_shape_text(opened[name])}'" for name in opened)
            raise Error(f"{self.name}: {misfits}; make its .pirx with pir-compile {flags}")
        try:
            program = self._read(exact)  # sizes that cannot work fail now, and not after compiling
        except Error as error:
            raise Error(f"{misfits}, and the model cannot take that: {error}") from None
        with contextlib.suppress(Error):  # a few ops must know a size, which then stays fixed
            program = self._read(opened)
        return self._compile(program, f" again, since {misfits}")

    def _compile(self, program: pir.Program, reason: str = "") -> Model:
        return compile_model(
            program,
            self.name + reason,
            self._threads,
            lazy_softmax=self._lazy_softmax,
            print_ir=self._config._print_ir,
            target="cuda" if self._config.use_gpu() else "cpu",
            **self._narrowing,
        )

    def _read(self, shapes: _Shapes | None = None) -> pir.Program:
        if not _has_compiler():
            raise Error(
                f"{self.name} is not compiled, and pir-runtime has no compiler: "
                "put the .pirx file that pir-compile makes beside it, or install all of pir"
            )
        if self._config._buffers:
            with pir._compiler_lock:
                from pir.frontend.program import load_buffers

            return load_buffers(*self._config._buffers, shapes=shapes)
        assert self._path
        program = pir.load(self._path, weights=self._weights, shapes=shapes)
        if program._source != self._source:
            raise Error(f"{self.name} or its weights have changed since the predictor was made")
        return program


def compile_model(
    program: pir.Program,
    name: str,
    threads: int | None,
    *,
    lazy_softmax: bool,
    print_ir: bool = False,
    **options: Any,
) -> Model:
    """Announces the work, unless the cache spares it. `options` are those of `pir.compile`."""
    from pir.driver import compiler

    is_announced = False

    def on_phase(phase: str, module: Any) -> None:
        nonlocal is_announced
        if not is_announced:
            _log.warning("pir is compiling %s. This takes a while, and the result is cached.", name)
        is_announced = True
        if print_ir:
            print(f"// {name}, before {phase}\n{module}", file=sys.stderr)

    def build(part: pir.Program) -> Artifact:
        return compiler.build_artifact(part, on_phase=on_phase, reuse=not print_ir, **options)

    if lazy_softmax:
        with pir._compiler_lock:
            from pir.inference import endings

        if model := endings.compile_apart(program, build, threads):
            return model
    return Model(build(program), threads)


def _precision_for(config: Config) -> str:
    asked = config._gpu_precision if config.use_gpu() else config._precision()
    precision = asked or defaults.narrowing["precision"]
    if config.use_gpu() and precision == "int8":  # which a process may want for its other models
        _log.warning("pir has no int8 for GPUs, so this model computes in float32")
        return "float32"
    return precision


def _has_compiler() -> bool:
    return importlib.util.find_spec("pir.driver") is not None


def _fits(spec: Input, array: np.ndarray) -> bool:
    return len(spec.shape) == array.ndim and all(
        size == given or isinstance(size, str)
        for size, given in zip(spec.shape, array.shape, strict=True)
    )


def _opened(spec: Input, array: np.ndarray) -> list[int | None]:
    """Only the sizes that the model fixes, and that the array has too, stay fixed."""
    if len(spec.shape) != array.ndim:
        return [None] * array.ndim
    return [n if n == size else None for size, n in zip(spec.shape, array.shape, strict=True)]


def _shape_text(shape: Sequence[int | str | None]) -> str:
    return "x".join(str(size) if isinstance(size, int) else "?" for size in shape)
