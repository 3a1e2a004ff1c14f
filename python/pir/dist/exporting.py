"""Compiling for a cluster, on a machine that needs no MPI."""

import os

from pir.dist.arguments import Shapes
from pir.driver.compiler import write_artifacts
from pir.frontend.program import Program


def export(
    program: Program,
    path: str | os.PathLike[str],
    target: str = "cpu",
    *,
    shapes: Shapes | None = None,
    optimize: bool = True,
    winograd: bool = True,
    precision: str = "float32",
    weights: str = "float32",
) -> None:
    """Compiles once, and writes what `Model.save` would on each rank: `path`, `path.1`, ..."""
    write_artifacts(
        program,
        path,
        target,
        shapes=shapes,
        optimize=optimize,
        winograd=winograd,
        precision=precision,
        weights=weights,
    )
