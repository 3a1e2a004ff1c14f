"""The weights of the program that passes are running on. They are not part of its IR."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from pir.errors import Error, check
from pir.frontend.tracer import NO_WEIGHTS, Tracer, Weights
from pir.frontend.user_lines import at_users_line
from pir.graph.core.ops import current_evaluator, is_evaluating
from pir.graph.core.tensor import Tensor
from pir.graph.passes import parameters
from pir.ir import functions
from pir.ir.context import session

# Innermost last. Not a context variable, since MLIR may run the passes on a thread of its own.
_running: list[Weights] = []


@contextmanager
def with_weights(weights: Weights) -> Iterator[None]:
    """Lets passes read and add to these. For use in a session, or in `pir-opt`."""
    _running.append(weights)
    try:
        yield
    finally:
        _running.pop()


def weights_for_pass() -> Weights | None:
    return _running[-1] if _running else None


def weight_of(x: Tensor) -> np.ndarray | None:
    """The elements of a weight or a constant, which cannot be changed. None for any other tensor.

    It works in a pass, a pattern and a traced function. `pir.parameter` adds a weight there.
    """
    check(isinstance(x, Tensor), f"expected a tensor, not {x!r:.100}")
    if x.constant is not None:
        return _read_only(x.constant)
    check(x.value is not None or x.data is not None, f"{x} is not in the program, or no longer")
    if x.value is None or not parameters.is_parameter(x.value):
        return None
    parameter = x.value.owner.operation
    with session(parameter.context), at_users_line():
        name, weights = parameters.name_of(parameter), _weights_in_use()
        if weights is None:
            raise Error(f"cannot read the weight '{name}': {NO_WEIGHTS}")
        if name not in weights and name in parameters.hoisted_names(functions.module_of(parameter)):
            raise Error(
                f"the weight '{name}' is only computed while compiling; "
                "run this pass before cinn-hoist-weights"
            )
        return _read_only(parameters.weight_of(parameter, weights))


def _weights_in_use() -> Weights | None:
    if is_evaluating() and isinstance(tracer := current_evaluator(), Tracer):
        return tracer.weights
    return weights_for_pass()


def _read_only(array: np.ndarray) -> np.ndarray:
    """Clones of a program share its arrays."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view
