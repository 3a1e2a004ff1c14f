"""Matching an op in the file with its schema: its name, its arguments and its results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from pir.errors import Error, check
from pir.formats.paddle import tags
from pir.formats.paddle.graph import FileOp
from pir.formats.paddle.tensor_types import check_limits, dtype_named
from pir.graph.core.ops import CUSTOM, OpDef, definition_of
from pir.graph.core.schema import KIND_NAMES, REQUIRED, Argument, Schema
from pir.graph.core.tensor import Tensor

T = TypeVar("T")

# The attributes that any op may have, since they leave its results as they are.
_HARMLESS = {
    *("struct_name", "op_callstack", "op_namescope", "origin_id"),  # where it came from
    *("stop_gradient", "persistable", "trainable", "is_test"),  # what training would do with it
    *("op_dist_attr", "op_role", "op_role_var", "op_device", "chunk_id"),  # who runs it, and when
    *("exec_backend", "use_cudnn", "use_mkldnn", "use_onednn"),  # which library runs it
    *("mkldnn_data_type", "onednn_data_type", "use_quantizer"),  # how coarsely oneDNN may round
    *("with_quant_attr", "skip_quant", "quantization_type", "out_threshold"),  # notes to quantisers
}
# Some gradient ops have these beyond their forward ops' attributes, and Paddle gives these values.
_OF_GRADIENTS = {"axis": -1, "reduce_all": False}


@dataclass(frozen=True)
class Intermediate:
    """A result that only Paddle's gradient ops read. Ours compute it again, from the arguments."""

    node: FileOp
    args: dict[str, Any]
    stand_in: Tensor | None  # the input that it overwrites, and which inference leaves as it is


def definition_for(name: str) -> OpDef | None:
    """The definition for an op's name in a file. An in-place variant has that of the plain op."""
    full = name if name.startswith(f"{CUSTOM}.") else f"pd.{name}"
    return definition_of(full) or definition_of(full.removesuffix("_"))


def grouped_results(schema: Schema, results: Sequence[T]) -> dict[str, T | tuple[T, ...]]:
    """An op's results by output name, with a tuple for each output that is a list.

    The IR has a result for each item of a list, where the file has one value. The lists of one op
    are equally long.
    """
    rest, lists = iter(results), max(schema.result_lists, 1)
    list_length = (len(results) - len(schema.results)) // lists + 1
    return {
        output.name: tuple(islice(rest, list_length)) if output.kind == "tensors" else next(rest)
        for output in schema.results
    }


def read_arguments(
    schema: Schema,
    operands: Sequence[Any],
    attributes: Mapping[str, Any],
    known: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """An op's arguments by name, from its operands and attributes in the file.

    Older files lack newer arguments, or hold as an attribute what is an operand today. `known`
    holds the arguments that the caller has worked out by itself.
    """
    if len(operands) > len(schema.operands):
        raise Error(f"has {len(operands)} operands, expected {len(schema.operands)}")
    _refuse_unknown(schema, attributes)
    given = dict(zip((a.name for a in schema.operands), operands, strict=False))
    args = dict(known or {})
    for argument in (a for a in schema.args if a.name not in args):
        if given.get(argument.name) is not None:
            args[argument.name] = _operand(argument, given[argument.name])
        elif not argument.is_tensor and argument.name in attributes:
            args[argument.name] = _attribute(argument, argument.kind, attributes[argument.name])
        elif argument.default is REQUIRED:
            raise Error(f"lacks its argument '{argument.name}'")
    return args


def _refuse_unknown(schema: Schema, attributes: Mapping[str, Any]) -> None:
    """Refuses attributes that we do not know, since they may change what the op means."""
    neutral = _OF_GRADIENTS if schema.forward else {}
    names = attributes.keys() - _HARMLESS - {a.name for a in schema.args}
    unknown = [n for n in sorted(names) if n not in neutral or attributes[n] != neutral[n]]
    check(not unknown, f"has attributes that are not supported: {', '.join(unknown)}")


def _operand(argument: Argument, value: Any) -> Any:
    is_list = isinstance(value, tuple) and all(isinstance(item, Tensor) for item in value)
    if is_list and argument.kind in ("tensors", "ints"):
        return value
    if isinstance(value, Tensor) and argument.kind != "tensors":
        return value
    raise _mismatch(argument)


def _attribute(argument: Argument, kind: str, value: Any) -> Any:
    match kind, value:
        case "ints" | "floats", list():
            items = tuple(_attribute(argument, kind[:-1], item) for item in value)
            if argument.name == "shape":
                check_limits(items)
            return items
        case "bool", bool() | 0 | 1:
            return bool(value)
        case "int", int() | float() if -(2**63) <= value < 2**63 and value == int(value):
            return int(value)
        case "float", int() | float() if isinstance(value, float) or abs(value) <= 2**64:
            return float(value)
        case "dtype", str() if value in tags.UNDEFINED_DTYPE and argument.default is None:
            return None
        case "dtype", str():
            return dtype_named(value)
        case "str", str():
            return value
    raise _mismatch(argument)


def _mismatch(argument: Argument) -> Error:
    return Error(f"needs {KIND_NAMES[argument.kind]} as its '{argument.name}'")
