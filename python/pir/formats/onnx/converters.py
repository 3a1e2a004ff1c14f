"""The table of converters, and how a node becomes a call of one."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, TypeAlias, TypeVar

import onnx

from pir.errors import Error, check
from pir.formats.onnx.decoding import Decoder
from pir.formats.onnx.graph import Node
from pir.formats.onnx.tensors import code_of, name_of
from pir.graph.core.tensor import Tensor, known
from pir.ir import dtypes

F = TypeVar("F", bound=Callable[..., Any])
Value: TypeAlias = Tensor | tuple[Tensor, ...]  # a tuple is one of ONNX's sequences
Subgraph: TypeAlias = Callable[..., list[Any]]  # builds its ops on the given inputs

NEWEST_OPSET = 29  # a later version of an op may mean what its converter does not know
CONVERTERS: dict[str, Callable[..., Any]] = {}

_Option = onnx.defs.OpSchema.FormalParameterOption


def converts(*op_types: str) -> Callable[[F], F]:
    """Registers a function that builds these ops from `pd` ops, in all their versions.

    Its positional parameters take the inputs, with None for one that is left out. Where an older
    opset has an attribute in place of an input, the parameter of that name gets it as a tensor.
    Its keyword parameters take the attributes that they name, with ONNX's defaults, or the `node`.

    It gives a value, or a list of them. `NotImplemented` leaves the node to ONNX's own definition.
    """

    def register(function: F) -> F:
        CONVERTERS.update(dict.fromkeys(op_types, function))
        return function

    return register


def has_converter(node: Node) -> bool:
    return node.op_type in CONVERTERS and bool(node.schema) and node.version <= NEWEST_OPSET


def convert(node: Node, inputs: Sequence[Value | None], attributes: Mapping[str, Any]) -> Any:
    function, rest = CONVERTERS[node.op_type], list(inputs)
    positional, named = list[Any](), dict[str, Any]()
    for name, parameter in _parameters(function).items():
        if parameter.kind is parameter.VAR_POSITIONAL:
            positional += rest
        elif parameter.kind is not parameter.KEYWORD_ONLY:
            positional.append(rest.pop(0) if rest else _as_input(attributes.get(name)))
        elif name == "node":
            named[name] = node
        elif name in attributes:
            named[name] = attributes[name]
        elif (default := defaults_of(node).get(name)) is not None:
            named[name] = Decoder({}).value(default)
        elif parameter.default is parameter.empty:
            named[name] = None
    return function(*positional, **named)


def defaults_of(node: Node) -> dict[str, onnx.AttributeProto]:
    declared = node.schema.attributes.items()
    return {name: each.default_value for name, each in declared if each.default_value.type}


def check_inputs(node: Node, inputs: Sequence[Value | None]) -> None:
    """Against the op's schema. Paddle's ops would promote dtypes that ONNX says must agree."""
    formals, bound = node.schema.inputs, dict[str, str]()
    for position, value in enumerate(inputs):
        formal = formals[min(position, len(formals) - 1)]
        if value is None:
            check(formal.option == _Option.Optional, f"needs its input '{formal.name}'")
        elif isinstance(value, Tensor) or value:
            found = _type_name(value)
            if found not in formal.types:
                raise Error(f"cannot take {found} as its input '{formal.name}'")
            if formal.is_homogeneous and bound.setdefault(formal.type_str, found) != found:
                raise Error(f"mixes {bound[formal.type_str]} and {found}")


def _type_name(value: Value) -> str:
    if isinstance(value, Tensor):
        return f"tensor({name_of(code_of(value.dtype))})"
    return f"seq({_type_name(value[0])})"


@cache
def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(function).parameters


def _as_input(attribute: Any) -> Tensor | None:
    if attribute is None:
        return None
    numbers = attribute if isinstance(attribute, list) else [attribute]
    return known(attribute, dtypes.float32 if float in map(type, numbers) else dtypes.int64)
