"""Finds the layers that low precision hurts most on some samples, and keeps them in float32."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from mlir import ir

from pir.contract.backends import CPU
from pir.driver.compiler import backend_named, compile
from pir.driver.pipelines import SIMPLIFYING
from pir.errors import check
from pir.frontend.program import Program
from pir.graph.core.builder import current_builder
from pir.graph.core.ops import Op, cinn
from pir.graph.core.tensor import Tensor
from pir.graph.dist.graph import is_sharded
from pir.graph.passes.narrowing.products import rewrite_products
from pir.graph.passes.specialization import specialize
from pir.ir import dtypes, functions
from pir.ir.context import session
from pir.ir.locations import describe
from pir.ir.passes import INLINING, run_pipeline

Sample = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Layer:
    number: int  # as the option `keep` of `cinn-quantize` counts
    place: str
    error: float  # relative to its float32 result, on the same input. NaN in a branch or loop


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
        check(backend.name == CPU, "only the CPU has low precision")
        self._settings: dict[str, Any] = {"precision": precision, "winograd": winograd}
        self._target, self._samples, self._program = backend.cpu, samples, program.clone()
        with session():
            module = self._program.module
            run_pipeline(module, "pd-expand", "pd-defer-squeezes")
            main = functions.main_function(module.operation)
            check(not is_sharded(main), "samples cannot be run through a sharded program")
            specialize(main, shapes or {})
            run_pipeline(module, *INLINING, "pd-to-cinn", *SIMPLIFYING)
        self._exact = self._outputs(self._program)

    def layers(self) -> list[Layer]:
        """Those that would be narrow, the worst first."""
        program, places, anchors = self._program.clone(), {}, {}

        def measure(number: int, op: Op, narrow: Callable[[], Tensor]) -> None:
            assert op.operation is not None
            places[number] = describe(op.operation.location)
            if op.operation.parent.name == "func.func":
                exact = op.again().astype(dtypes.float32)
                gap = narrow().astype(dtypes.float32) - exact
                sums = [current_builder().value(cinn.reduce_sum(x * x)) for x in (gap, exact)]
                # An op that the rewriter does not know keeps the sums alive until they are results.
                anchors[number] = ir.Operation.create(
                    "builtin.unrealized_conversion_cast", [], sums
                )

        with session():
            main = functions.main_function(program.module.operation)
            rewrite_products(main, target=self._target, choose=measure, **self._settings)
            _return_instead(main, list(anchors.values()))
        errors = {}
        if anchors:
            squares = np.sum(self._outputs(program), 0, np.float64).reshape(-1, 2)
            errors = dict(zip(anchors, (_ratio(*pair) for pair in squares), strict=True))
        found = [
            Layer(number, place, errors.get(number, np.nan)) for number, place in places.items()
        ]
        return sorted(found, key=lambda layer: np.nan_to_num(-layer.error, nan=np.inf))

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
        runs = zip(self._outputs(self.narrowed(kept)), self._exact, strict=True)
        pairs = (pair for have, want in runs for pair in zip(have, want, strict=True))
        return max((_relative_error(*pair) for pair in pairs), default=0.0)

    def trials(self, layers: Sequence[Layer], tolerance: float) -> Iterator[tuple[int, float]]:
        """Bisects for how many of the layers to keep. Gives each count tried, with its error."""
        failing, passing = -1, len(layers)
        while failing + 1 < passing:
            count = 0 if failing < 0 else (failing + passing) // 2
            yield count, (error := self.error(layers[:count]))
            failing, passing = (failing, count) if error <= tolerance else (count, passing)

    def _outputs(self, program: Program) -> list[Sequence[np.ndarray]]:
        model = compile(program, winograd=self._settings["winograd"], seed=0)
        return [model(**sample) for sample in self._samples]


def _return_instead(main: ir.Operation, anchors: Sequence[ir.OpView]) -> None:
    functions.terminator(entry := functions.body(main)).erase()
    with ir.InsertionPoint(entry):
        ir.Operation.create("func.return", [], [x for each in anchors for x in each.operands])
    for anchor in anchors:
        anchor.erase()
    functions.update_type(main)
    functions.annotate(main, "res", [{} for _ in range(2 * len(anchors))])


def _relative_error(have: np.ndarray, want: np.ndarray) -> float:
    """Infinite if the shapes differ, or which elements are finite."""
    have, want = (x.astype(np.result_type(x, np.float64)) for x in (have, want))
    if not np.array_equal(np.isfinite(have), is_finite := np.isfinite(want)):
        return np.inf
    return _ratio(
        *(np.sum(abs(x) ** 2) for x in (have[is_finite] - want[is_finite], want[is_finite]))
    )


def _ratio(squared_gap: float, squared_norm: float) -> float:
    return (
        float(np.sqrt(squared_gap / squared_norm))
        if squared_norm
        else np.inf
        if squared_gap
        else 0.0
    )
