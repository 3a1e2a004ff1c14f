"""Making programs: from a Python function by tracing, and from a program by differentiating."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pir.frontend.arguments import as_names
from pir.frontend.building import Input, build_main
from pir.frontend.program import Program, check_program
from pir.graph.passes.gradient import differentiate
from pir.graph.passes.parameters import weights_named_in
from pir.ir import functions
from pir.ir.context import session
from pir.ir.passes import INLINING, run_pipeline


def trace(function: Callable[..., Any], /, **inputs: Input | np.ndarray) -> Program:
    """The program that a function builds, when it is called with a tensor for each input.

    It returns a tensor, a list of them, or a dict that names them. An array stands for an input
    of its shape and dtype.
    """
    with session():
        module, weights = build_main(function, inputs)
        return Program(module, weights_named_in(module.operation, weights))


def grad(program: Program, wrt: Sequence[str] | str | None = None) -> Program:
    """A program that gives this one's first output, a scalar, and then its gradients.

    `wrt` names inputs and weights. By default it is every float input.
    """
    check_program(program)
    names = None if wrt is None else as_names(wrt, "wrt")
    result = program.clone()
    with session():
        run_pipeline(result.module, *INLINING)
        main = functions.main_function(result.module.operation)
        differentiate(main, names)
    return result
