"""What users pass to an op, checked and put in the form that its rules expect."""

import numbers
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from pir.errors import Error, check
from pir.frontend.user_lines import at_users_line
from pir.graph.core.ops import OpDef, Placeholder, as_list, is_evaluating, pd
from pir.graph.core.schema import KIND_NAMES, Argument
from pir.graph.core.tensor import Tensor, known
from pir.ir import dtypes
from pir.ir.dtypes import DType
from pir.symbolic import Expr, Size

F = TypeVar("F", bound=Callable[..., Any])

TensorLike: TypeAlias = Tensor | np.ndarray | float | Size
# The forms of an attribute that may come from the run.
SizeLike: TypeAlias = Size | Tensor
SizesLike: TypeAlias = Sequence[SizeLike] | SizeLike
NumberLike: TypeAlias = float | Size | Tensor


def stands_for(name: str) -> Callable[[F], F]:
    """Marks a generated function, so that it can name its op in a pattern."""

    def mark(function: F) -> F:
        vars(function)["definition"] = pd[name]
        return function

    return mark


def apply(definition: OpDef | str, *given: Any) -> Any:
    """Applies an op to all its arguments, in order. Several outputs come as a tuple."""
    definition = pd[definition] if isinstance(definition, str) else definition
    if not is_evaluating():  # a template, or else a mistake
        return definition(*given)
    try:
        args = converted_arguments(definition, given)
    except Error:
        with at_users_line(f"'{definition}' op "):
            raise
    results = definition(**args)
    return tuple(results) if len(definition.schema.results) > 1 else results


def converted_arguments(definition: OpDef, given: Iterable[Any]) -> dict[str, Any]:
    """Converts all of an op's arguments. A Python float takes the last float tensor's dtype."""
    given = list(given)
    floats = [x.dtype for x in as_list(given) if isinstance(x, Tensor) and x.dtype.is_float]
    of_floats = floats[-1] if floats else dtypes.float32
    pairs = zip(definition.schema.args, given, strict=True)
    return {argument.name: _converted(argument, value, of_floats) for argument, value in pairs}


def as_operand(value: Any, of_floats: DType = dtypes.float32) -> Tensor | None:
    """A tensor for a tensor, array or number, and None for anything else."""
    match value:
        case Tensor():
            return value
        case np.ndarray() | np.generic():
            return known(value, dtypes.as_dtype(value.dtype))
        case bool():
            return known(value, dtypes.bool_)
        case float():
            return known(value, of_floats)
        case complex():
            return known(value, of_floats.complex)
        case int() if not dtypes.int64.holds(value):
            raise Error(f"{value} is out of range for int64")
        case int() | Expr():
            return known(value, dtypes.int64)
    return None


def as_element_dtype(given: Any) -> DType:
    dtype = dtypes.as_dtype(given)
    check(dtype is not dtypes.index, "no tensor has the dtype index; use int64")
    return dtype


def as_names(given: Any, what: str) -> list[str]:
    """A list of names, from one name or several."""
    is_several = isinstance(given, Iterable) and not isinstance(given, str | Tensor)
    names = list(given) if is_several else [given]
    if not all(isinstance(name, str) for name in names):
        raise Error(f"{what} must be a name or a list of names, not {given!r:.100}")
    return names


def _converted(argument: Argument, value: Any, of_floats: DType) -> Any:
    def convert(kind: str, item: Any) -> Any:
        if isinstance(item, Placeholder):
            raise Error("cannot take a pattern's variable; the pattern gets its value by name")
        if argument.mutable and isinstance(item, Tensor):
            return item
        if isinstance(item, np.ndarray | np.generic) and not argument.is_tensor:
            item = item.tolist()
        match kind:
            case "tensors" if isinstance(item, np.ndarray) and item.ndim:
                return convert(kind, list(item))
            case "tensor" if (x := as_operand(item, of_floats)) is not None:
                return x
            case "tensors" | "ints" | "floats" if isinstance(item, list | tuple | range):
                return tuple(convert(kind.removesuffix("s"), each) for each in item)
            case "ints":
                return (convert("int", item),)
            case "int" | "float" if argument.mutable and isinstance(item, Expr):
                return item
            case "bool" if isinstance(item, bool):
                return item
            case "int" if isinstance(item, int) and dtypes.int64.holds(item):
                return int(item)
            case "float" if isinstance(item, numbers.Real):
                return float(item)
            case "str" if isinstance(item, str):
                return item
            case "dtype":
                return as_element_dtype(item)
        raise Error(f"needs {KIND_NAMES[argument.kind]} as its '{argument.name}', not {value!r}")

    return None if value is None and argument.default is None else convert(argument.kind, value)
