"""Running a model through handles."""

from __future__ import annotations

import copy
import math
import time
from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn

import numpy as np

from pir.errors import Error
from pir.inference.config import Config
from pir.inference.loading import Loader
from pir.inference.profiling import Profiler
from pir.inference.tensor import Tensor
from pir.runtime import Model

_SECONDS_BETWEEN_SHRINKS = 60.0


class Predictor:
    """Holds the inputs and outputs of one run at a time. Give each thread a `clone`."""

    def __init__(self, config: Config) -> None:
        if not isinstance(config, Config):
            raise Error(f"expected a pir.inference.Config, not {config!r:.100}")
        self._loader, self._is_profiled = Loader(config), config._profile
        self._reset()

    def _reset(self) -> None:
        model = self._loader.model
        self._inputs = [Tensor(spec.name, spec.dtype) for spec in model.inputs]
        self._outputs = [Tensor(spec.name, spec.dtype) for spec in model.outputs]
        self._profiler = Profiler(self._loader.name) if self._is_profiled else None
        self._most_input_bytes = -1
        self._next_shrink = -math.inf

    def get_input_names(self) -> list[str]:
        return [handle._name for handle in self._inputs]

    def get_output_names(self) -> list[str]:
        return [handle._name for handle in self._outputs]

    def get_input_handle(self, name: str) -> Tensor:
        return _named("input", name, self._inputs)

    def get_output_handle(self, name: str) -> Tensor:
        return _named("output", name, self._outputs)

    def run(self, inputs: Sequence[Any] | None = None) -> list[Any] | None:
        """Runs on what the handles hold, or on a list of arrays or of Paddle's tensors.

        The list gives a list of outputs, of the same kind.
        """
        for handle in self._outputs:
            handle._clear()  # for the run to reuse, and so that a failure leaves no old answer
        if inputs is None:
            self._run_on_handles()
            return None
        self._feed(inputs)
        self._run_on_handles()
        outputs = [handle.copy_to_cpu() for handle in self._outputs]
        tensor_types = [type(each) for each in inputs if hasattr(each, "stop_gradient")]
        return [tensor_types[0](np.asarray(x)) for x in outputs] if tensor_types else outputs

    def _feed(self, inputs: Sequence[Any]) -> None:
        """As in Paddle, tensors go by their names if all are named after inputs."""
        names = self.get_input_names()
        if not isinstance(inputs, list | tuple) or len(inputs) != len(names):
            raise Error(f"run takes a list with a tensor for each of the inputs {names}")
        by_name = {getattr(each, "name", None): each for each in inputs}
        if by_name.keys() == set(names):
            inputs = [by_name[name] for name in names]
        for handle, each in zip(self._inputs, inputs, strict=True):
            handle.copy_from_cpu(np.asarray(each) if hasattr(each, "__array__") else each)

    def _run_on_handles(self) -> None:
        inputs = [handle._array() for handle in self._inputs]
        model = self._loader.model_for(inputs)
        start = time.perf_counter()
        outputs = model(*inputs)
        if self._profiler:
            self._profiler.count_run(time.perf_counter() - start)
        is_repeatable = not (
            model._artifact.draws or any(handle._is_shared for handle in self._inputs)
        )
        for index, (handle, array) in enumerate(zip(self._outputs, outputs, strict=True)):
            handle._hold(array, partial(_output, model, inputs, index) if is_repeatable else None)
        if (input_bytes := sum(array.nbytes for array in inputs)) > self._most_input_bytes:
            self._most_input_bytes, self._next_shrink = input_bytes, -math.inf
            if self._profiler:
                self._profiler.time_kernels(model, inputs)

    def clone(self) -> Predictor:
        """A predictor with handles of its own, which shares the code and the weights."""
        other = copy.copy(self)
        other._reset()
        return other

    def try_shrink_memory(self) -> int:
        """Gives working memory back after the largest input so far, and otherwise once a minute.

        Clients call this after every run, and the run after a real one pays for fresh pages.
        Returns 0, as Paddle does on a CPU.
        """
        if (now := time.monotonic()) >= self._next_shrink:
            self._loader.model.release_memory()
            self._next_shrink = now + _SECONDS_BETWEEN_SHRINKS
        return 0

    def clear_intermediate_tensor(self) -> None:
        """None outlives a run."""

    def register_output_hook(self, hook: object) -> NoReturn:
        raise Error("pir fuses ops, so no hook can see each one; see pir-run --check-accuracy")

    register_input_hook = register_output_hook


class PredictorPool:
    def __init__(self, config: Config, size: int = 1) -> None:
        first = Predictor(config)
        self._predictors = [first.clone() for _ in range(size)]

    def retrieve(self, index: int) -> Predictor:
        if index not in range(len(self._predictors)):
            raise Error(f"a pool of {len(self._predictors)} has no predictor {index}")
        return self._predictors[index]


def create_predictor(config: Config) -> Predictor:
    """Takes the model from a `.pirx` file beside it, or from the compile cache, or compiles it."""
    return Predictor(config)


def _output(model: Model, inputs: list[np.ndarray], index: int) -> np.ndarray:
    return model(*inputs)[index]


def _named(role: str, name: str, handles: list[Tensor]) -> Tensor:
    for handle in handles:
        if handle._name == name:
            return handle
    known = ", ".join(repr(handle._name) for handle in handles)
    raise Error(f"there is no {role} {name!r}; the model has {known}")
