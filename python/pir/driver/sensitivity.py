"""Finds the layers that low precision hurts most on some samples, and keeps them in float32."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pir.contract.backends import CPU
from pir.driver.compiler import backend_named, build_artifact
from pir.driver.pipelines import SIMPLIFYING
from pir.errors import check
from pir.frontend.program import Program
from pir.graph.cinn.shorthands import where
from pir.graph.core.ops import Op
from pir.graph.core.tensor import Tensor
from pir.graph.dist.graph import is_sharded
from pir.graph.passes.narrowing.products import rewrite_products
from pir.graph.passes.specialization import specialize
from pir.ir import dtypes, functions
from pir.ir.context import session
from pir.ir.locations import describe
from pir.ir.passes import INLINING, run_pipeline
from pir.ir.types import tensor_type
from pir.runtime.artifact import Artifact
from pir.runtime.model import Model

Sample = Mapping[str, np.ndarray]

_CHOSEN = "pir.narrow_layer"


@dataclass(frozen=True)
class Layer:
    number: int  # as the option `keep` of `cinn-quantize` counts
    place: str
    error: float  # of the outputs, if no other layer is narrow


class Search:
    """Each trial is compiled for this machine, and takes most of its kernels from the cache."""

    def __init__(
        self,
        program: Program,
        samples: Sequence[Sample],
        precision: str,
        target: str = "cpu",
        shapes: Mapping[str, Sequence[int | None]] | None = None,
        winograd: bool = True,
    ) -> None:
        backend = backend_named(target)
        check(backend.name == CPU, "samples can only be measured for the CPU")
        self._settings: dict[str, Any] = {"precision": precision, "winograd": winograd}
        self._target, self._samples, self._program = backend.cpu, samples, program.clone()
        with session():
            module = self._program.module
            run_pipeline(module, "pd-expand", "pd-defer-squeezes")
            main = functions.main_function(module.operation)
            check(not is_sharded(main), "samples cannot be run through a sharded program")
            specialize(main, shapes or {})
            run_pipeline(module, *INLINING, "pd-to-cinn", *SIMPLIFYING)
        self._exact = self._outputs(self._compiled(self._program))

    def layers(self) -> list[Layer]:
        """Those that would be narrow, the worst first.

        A layer's own error says little, since later ones may amplify it. So one program computes
        each both ways, and an extra input picks the one whose narrow result goes on.
        """
        program, places = self._program.clone(), {}

        def either(number: int, op: Op, narrow: Callable[[], Tensor]) -> Tensor:
            assert op.operation is not None
            places[number] = describe(op.operation.location)
            return where(Tensor.opaque(chosen) == number, narrow(), op.again())

        with session():
            main = functions.main_function(program.module.operation)
            chosen = functions.add_input(main, _CHOSEN, tensor_type((), dtypes.int64.type))
            rewrite_products(main, target=self._target, choose=either, **self._settings)
        artifact = self._compiled(program)
        found = [
            Layer(number, place, self._error_of(artifact, **{_CHOSEN: np.int64(number)}))
            for number, place in places.items()
        ]
        return sorted(found, key=lambda layer: -layer.error)

    def narrowed(self, kept: Collection[Layer]) -> Program:
        program, numbers = self._program.clone(), {layer.number for layer in kept}

        def unless_kept(number: int, op: Op, narrow: Callable[[], Tensor]) -> Tensor | None:
            return None if number in numbers else narrow()

        with session():
            main = functions.main_function(program.module.operation)
            rewrite_products(main, target=self._target, choose=unless_kept, **self._settings)
        return program

    def error(self, kept: Collection[Layer]) -> float:
        """The largest of any output on any sample, relative to that output's norm in float32."""
        return self._error_of(self._compiled(self.narrowed(kept)))

    def trials(self, layers: Sequence[Layer], tolerance: float) -> Iterator[tuple[int, float]]:
        """Bisects for how many of the layers to keep. Gives each count tried, with its error."""
        failing, passing = -1, len(layers)
        while failing + 1 < passing:
            count = 0 if failing < 0 else (failing + passing) // 2
            yield count, (error := self.error(layers[:count]))
            failing, passing = (failing, count) if error <= tolerance else (count, passing)

    def _compiled(self, program: Program) -> Artifact:
        return build_artifact(program, winograd=self._settings["winograd"])

    def _outputs(self, artifact: Artifact, **more: Any) -> list[np.ndarray]:
        model = Model(artifact, seed=0)  # afresh, so that random ops draw the same numbers
        return [output for sample in self._samples for output in model(**sample, **more)]

    def _error_of(self, artifact: Artifact, **more: Any) -> float:
        pairs = zip(self._outputs(artifact, **more), self._exact, strict=True)
        return max((_relative_error(*pair) for pair in pairs), default=0.0)


def _relative_error(have: np.ndarray, want: np.ndarray) -> float:
    """Infinite if the shapes differ, or which elements are finite."""
    have, want = (x.astype(np.result_type(x, np.float64)) for x in (have, want))
    if not np.array_equal(np.isfinite(have), is_finite := np.isfinite(want)):
        return np.inf
    gap, norm = (np.linalg.norm(x) for x in (have[is_finite] - want[is_finite], want[is_finite]))
    if not norm:
        return np.inf if gap else 0.0
    return float(gap / norm)
