"""The gradient that a user gives an op of their own, in place of that of its decomposition."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pir.errors import Error, check
from pir.frontend.arguments import as_operand
from pir.frontend.user_lines import at_users_line
from pir.graph.core.ops import Op, as_list
from pir.graph.core.requirements import require_same_shape
from pir.graph.core.schema import Schema
from pir.graph.core.tensor import Tensor

_SUPPLIED = ("grad", "grads", "op", "out")


@dataclass(frozen=True)
class CustomGradient:
    """Calls the user's function as a `vjp` rule, and checks what it returns."""

    function: Callable[..., Any]
    schema: Schema

    def __post_init__(self) -> None:
        what, arguments = f"the gradient of {self.schema.full_name}", self.schema.args
        check(inspect.isfunction(self.function), f"{what} must be a function")
        for argument in arguments:
            is_free = argument.name not in _SUPPLIED
            check(is_free, f"{what} needs the name '{argument.name}'; rename that argument")
        offered = [*(argument.name for argument in arguments), *_SUPPLIED]
        for name, parameter in inspect.signature(self.function).parameters.items():
            check(parameter.kind <= parameter.POSITIONAL_OR_KEYWORD, f"'{name}' must be positional")
            check(name in offered, f"{what} takes '{name}', but there are {', '.join(offered)}")

    def vjp(self, op: Op, grad: Tensor, grads: Sequence[Tensor]) -> list[Tensor | None]:
        """One gradient for each tensor that the op takes."""
        names = [argument.name for argument in self.schema.operands]
        with at_users_line(locates_ops=False):
            returned = op.call(self.function, grad=grad, grads=grads)
        each = returned if isinstance(returned, tuple) else (returned,)
        if len(each) != len(names):
            raise Error(f"needs a gradient for each of ({', '.join(names)}), not {returned!r}")
        pairs = zip(names, each, strict=True)
        return [x for name, given in pairs for x in _checked(name, op.args[name], given)]


def _checked(name: str, argument: Any, given: Any) -> list[Tensor | None]:
    """The gradients of one argument, which may be a list of tensors, or absent."""
    tensors = as_list(argument)
    if given is None or not tensors:
        return [None] * len(tensors)
    items = given if isinstance(given, list | tuple) else [given]
    check(len(items) == len(tensors), f"needs {len(tensors)} gradient(s) for '{name}'")
    gradients = []
    for x, item in zip(tensors, items, strict=True):
        if (gradient := as_operand(item, x.dtype)) is not None:
            require_same_shape(gradient.shape, x.shape, f"'{name}' and its gradient")
        elif item is not None:
            raise Error(f"needs a tensor or None as the gradient of '{name}', not {item!r:.100}")
        gradients.append(gradient)
    return gradients
