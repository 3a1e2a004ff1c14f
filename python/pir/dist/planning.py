"""`pir.dist.plan`. The search bounds only weights, so it is repeated until activations fit too."""

import math
import numbers
from typing import Any

from pir.dist.arguments import Shapes, checked_copy, cpu_target, named_sizes
from pir.dist.costs import CostModel
from pir.dist.reporting import report
from pir.dist.search import Search
from pir.errors import Error
from pir.frontend.program import Program
from pir.graph.dist.attributes import sharing_a_codec
from pir.graph.dist.decomposition import primitives_of
from pir.graph.dist.mesh import ProcessMesh, check_mesh
from pir.ir import functions
from pir.ir.context import session
from pir.ir.passes import INLINING, run_pipeline

_ATTEMPTS = 5
_MARGIN = 1.25  # the next plan may have larger activations


def plan(
    program: Program,
    mesh: ProcessMesh,
    memory_limit: int | None = None,
    shapes: Shapes | None = None,
    *,
    target: str = "cpu",
    flops: float = 50e9,
    bandwidth: float = 5e9,
    latency: float = 20e-6,
    timeout: float = 60,
) -> Program:
    """A sharded copy of the program, which `report` finds within `memory_limit` bytes a rank.

    It is planned for inputs of these `shapes`, but serves all. The limit holds for this `target`.
    A rank does `flops` operations and sends `bandwidth` bytes a second, and a collective takes
    `latency` seconds to start. `timeout` bounds each run of the solver. What is annotated already
    stays as it is.
    """
    original, limit = checked_copy(program), math.inf if memory_limit is None else memory_limit
    check_mesh(mesh)
    cpu_target(target)
    _check_positive(memory_limit=limit, flops=flops, bandwidth=bandwidth, timeout=timeout)
    if latency != 0:
        _check_positive(latency=latency)
    costs = CostModel(flops, bandwidth, latency, named_sizes(original, shapes))
    with session():
        run_pipeline(original.module, "pd-expand", *INLINING)
    budget, least = limit, math.inf  # bytes for weights, and the least that any plan has needed
    for _ in range(_ATTEMPTS):
        planned = original.clone()
        with session(), sharing_a_codec():
            graph = primitives_of(functions.main_function(planned.module.operation))
            search = Search(graph, mesh, costs)
            if not search.run(budget, timeout):
                break
            held, floor = search.bytes_of_weights(), search.least_bytes_of_weights
            search.annotate()
        if memory_limit is None:
            return planned
        needed = max(load.memory for load in report(planned, shapes, target=target).ranks)
        if needed <= limit:
            return planned
        budget, least = max(held - (needed - limit) * _MARGIN, floor), min(least, needed)
        if held <= floor:
            break
    found = f"; the smallest found needs {least:,}" if least < math.inf else ""
    raise Error(f"found no plan on {mesh} within {limit:,} bytes a rank{found}")


def _check_positive(**given: Any) -> None:
    for name, number in given.items():
        is_number = isinstance(number, numbers.Real)
        if not (is_number and number > 0):
            raise Error(f"{name} must be a positive number, not {number!r}")
