"""Making programs: from a Python function by tracing, and from a program by differentiating."""

from collections.abc import Callable, Sequence
from typing import Any

from pir.frontend import live_paddle
from pir.frontend.arguments import as_names
from pir.frontend.building import build_main
from pir.frontend.program import Program, check_program
from pir.graph.passes.gradient import differentiate
from pir.graph.passes.parameters import weights_named_in
from pir.ir import functions
from pir.ir.context import session
from pir.ir.passes import INLINING, run_pipeline


def trace(function: Callable[..., Any], /, **inputs: Any) -> Program:
    """The program that a function builds, when it is called with a tensor for each input.

    It returns a tensor, a list of them, or a dict that names them. An input is a `pir.Input`, or an
    array that stands for one of its shape and dtype. Inputs and results may be nested in lists and
    dicts. The function may also be a `paddle.nn.Layer`, or be written with Paddle.
    """
    if not live_paddle.is_paddles(function):
        try:
            return _traced(function, inputs)
        except Exception:  # naming Paddle proves nothing: a function may only take weights from it
            if not live_paddle.mentions_only_paddle(function):
                raise
    return _traced(live_paddle.export(function, inputs), inputs)


def _traced(function: Callable[..., Any], inputs: dict[str, Any]) -> Program:
    with session():
        module, weights = build_main(function, inputs)
        return Program(module, weights_named_in(module.operation, weights))


def grad(
    program: Program, wrt: Sequence[str] | str | None = None, *, auxiliary: bool = False
) -> Program:
    """A program that gives this one's first output, a scalar, and then its gradients.

    `wrt` names inputs and weights, or nests of them. By default it is every float input. With
    `auxiliary`, the program's other outputs follow the gradients.
    """
    check_program(program)
    names = None if wrt is None else as_names(wrt, "wrt")
    result = program.clone()
    with session():
        run_pipeline(result.module, *INLINING)
        main = functions.main_function(result.module.operation)
        differentiate(main, names, auxiliary)
    return result
