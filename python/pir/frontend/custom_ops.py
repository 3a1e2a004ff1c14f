"""Users' own ops: a function's signature becomes a schema, and its body the decomposition."""

import functools
import inspect
import types
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, overload

from pir.errors import Error, check
from pir.frontend.arguments import apply, as_operand
from pir.frontend.custom_bodies import Body
from pir.frontend.custom_gradients import CustomGradient
from pir.graph.core.ops import CUSTOM, Op, OpDef, as_list, custom_ops
from pir.graph.core.schema import REQUIRED, Argument, bare_schema
from pir.graph.core.tensor import Tensor

F = TypeVar("F", bound=Callable[..., Any])

_MAX_DEPTH = 32  # of an op in its own decomposition
_TYPES = {Tensor: "Tensor", bool: "bool", int: "int64_t", float: "double", str: "str"}


@overload
def custom_op(function: F, /) -> F: ...
@overload
def custom_op(
    *, gradient: Callable[..., Any] | None = None, body: str | None = None
) -> Callable[[F], F]: ...
def custom_op(
    function: Any = None, *, gradient: Callable[..., Any] | None = None, body: str | None = None
) -> Any:
    """Defines `custom_op.<name of the function>`, which is also what Paddle calls such an op.

    The function is its decomposition, and its annotations are the signature: `Tensor`,
    `Tensor | None`, `bool`, `int`, `float`, `str`, and lists of tensors, `int` or `float`. Without
    one, an argument has the type of its default, or else is a tensor. Several results are
    annotated as a tuple. Gives a function that builds the op.

    `gradient` replaces the gradient of the decomposition. It takes what it names of the op's
    arguments, `out`, and the result's gradient `grad`, or the list `grads` of those of all results.
    It returns a gradient, or None, for each tensor argument.

    `body` is the text of an MLIR function, in linalg or other upstream dialects, that replaces the
    function as the op's meaning. It takes a tensor for each argument, of rank 0 for a number.
    """
    if function is None:
        return functools.partial(custom_op, gradient=gradient, body=body)
    check(inspect.isfunction(function), f"an op must be a function, not {function!r:.100}")
    signature, hints = inspect.signature(function), typing.get_type_hints(function)
    name = f"{CUSTOM}.{function.__name__}"
    args = [_argument(name, each, hints.get(each.name)) for each in signature.parameters.values()]
    outputs = _outputs(name, hints.get("return", Tensor))
    definition = OpDef(bare_schema(name, args, outputs, inspect.getdoc(function) or ""))
    vjp = None if gradient is None else CustomGradient(gradient, definition.schema).vjp
    definition.define(
        _Decomposition(function, vjp) if body is None else Body(body, definition.schema, vjp)
    )
    custom_ops[function.__name__] = definition

    @functools.wraps(function)
    def build(*positional: Any, **named: Any) -> Any:
        is_latest = custom_ops[function.__name__] is definition
        check(is_latest, f"{name} has been defined again, and programs find an op by its name")
        bound = signature.bind(*positional, **named)
        bound.apply_defaults()
        return apply(definition, *bound.arguments.values())

    vars(build)["definition"] = definition
    return build


@dataclass
class _Decomposition:
    function: Callable[..., Any]
    vjp: Callable[..., Any] | None
    depth: int = 0

    def apply(self, op: Op) -> list[Tensor]:
        check(self.depth < _MAX_DEPTH, "uses itself without end")
        self.depth += 1
        try:
            outputs, returned = op.definition.schema.outputs, as_list(self.function(**op.args))
        finally:
            self.depth -= 1
        results = [x for x in map(as_operand, returned) if x is not None]
        count = len(returned) if outputs[0].kind == "tensors" else len(outputs)
        if not len(results) == len(returned) == count:
            raise Error(f"returns {returned}, but its annotation has {count} tensor(s)")
        return results


def _outputs(op: str, hint: Any) -> list[Argument]:
    each = typing.get_args(hint) if typing.get_origin(hint) is tuple else [hint]
    spellings = [_spelling(op, "a result", item) for item in each]
    are_tensors = spellings == ["Tensor[]"] or set(spellings) == {"Tensor"}
    check(are_tensors, f"{op} must return a tensor, a tuple of them or a list of them")
    return [Argument(f"out{i}", spelling) for i, spelling in enumerate(spellings)]


def _argument(op: str, parameter: inspect.Parameter, hint: Any) -> Argument:
    is_named = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    check(is_named, f"{op} must take '{parameter.name}' by name")
    default = REQUIRED if parameter.default is parameter.empty else parameter.default
    if hint is None:
        hint = (
            Tensor if default is REQUIRED else Tensor | None if default is None else type(default)
        )
    is_union = typing.get_origin(hint) in (types.UnionType, typing.Union)
    if is_union and set(typing.get_args(hint)) == {Tensor, type(None)}:
        return Argument(parameter.name, "Tensor", None, optional=True)
    default = tuple(default) if isinstance(default, list) else default
    return Argument(parameter.name, _spelling(op, f"'{parameter.name}'", hint), default)


def _spelling(op: str, what: str, hint: Any) -> str:
    """The name that the op YAML has for a Python type."""
    is_list = typing.get_origin(hint) in (list, Sequence) and len(typing.get_args(hint)) == 1
    item = typing.get_args(hint)[0] if is_list else hint
    if item not in _TYPES or (is_list and item in (bool, str)):
        raise Error(f"{op} cannot have the type {hint} for {what}")
    return _TYPES[item] + "[]" * is_list
