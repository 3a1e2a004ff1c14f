"""What a traced function can use beside ops: inputs, weights, branches and loops."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from mlir import ir

from pir.errors import Error, check
from pir.frontend.arguments import TensorLike, as_element_dtype, as_operand
from pir.frontend.tracer import Tracer, current_tracer
from pir.frontend.user_lines import at_users_line
from pir.graph.core import branching
from pir.graph.core.analysis import Analysis
from pir.graph.core.dead_code import erase_dead_ops
from pir.graph.core.tensor import Tensor
from pir.ir import functions
from pir.ir.dtypes import DTypeLike
from pir.ir.types import tensor_type
from pir.runtime import nesting
from pir.symbolic import differ


@dataclass(frozen=True)
class Input:
    """Each size is a number, a name that equal sizes share, or None if it is just open."""

    shape: Sequence[int | str | None]
    dtype: DTypeLike = "float32"


def build_main(
    function: Callable[..., Any], nested: Mapping[str, Any]
) -> tuple[ir.Module, dict[str, np.ndarray]]:
    """The module that calling the function builds, and its weights."""
    with at_users_line():
        _check_takes(function, "a traced function", **nested)
        inputs = nesting.flattened(nested)
        shapes = {name: shape_of(name, spec) for name, spec in inputs.items()}
        elements = {name: as_element_dtype(spec.dtype).type for name, spec in inputs.items()}
        types = {name: tensor_type(shapes[name], elements[name]) for name in inputs}
        module, main = functions.create_main(types, list(shapes.values()))
    entry, analysis = functions.body(main), Analysis().run(main)
    weights: dict[str, np.ndarray] = {}
    tracer = Tracer(entry, weights)
    with tracer.building(), tracer.inside(entry):
        arguments = [tracer.adopt(analysis[value]) for value in entry.arguments]
        with at_users_line():
            flat = dict(zip(inputs, arguments, strict=True))
            returned = function(**{n: nesting.rebuilt(n, x, flat) for n, x in nested.items()})
            named = _by_name(returned)
            outputs = _flattened(named, "a traced function")
            ir.Operation.create("func.return", [], list(map(tracer.value, outputs)))
    functions.update_type(main)
    if isinstance(returned, Mapping) or any("." in name for name in named):
        functions.set_names(main, "res", list(named))
    erase_dead_ops(entry)
    return module, weights


def parameter(name: str, array: np.ndarray) -> Tensor:
    """A weight. Its elements stay outside the IR, in `program.weights` under this name."""
    tracer = current_tracer("pir.parameter")
    with at_users_line():
        check(isinstance(name, str), f"a weight's name must be a string, not {name!r:.40}")
        check(not isinstance(array, Tensor), f"the weight '{name}' must be an array, not a tensor")
        array = np.asarray(array)
        return tracer.weight(name, array.copy() if array.flags.writeable else array)


def cond(condition: TensorLike, if_true: Callable[[], Any], if_false: Callable[[], Any]) -> Any:
    """What one of two functions returns, as the run decides. Only that one's ops are run."""
    current_tracer("pir.cond")
    returned = []

    def outcome(function: Callable[[], Any]) -> list[Tensor]:
        _check_takes(function, "a branch")
        returned.append(function())
        return _flattened(_in_order_of(returned[0], returned[-1]), "a branch")

    with at_users_line():
        results = branching.branch(
            _condition(condition), lambda: outcome(if_true), lambda: outcome(if_false)
        )
    return _unflattened(returned[0], results)


def while_loop(
    condition: Callable[..., TensorLike], body: Callable[..., Any], initial: Sequence[TensorLike]
) -> list[Tensor]:
    """Runs `values = body(*values)` while `condition(*values)`. Sizes may change, ranks may not."""
    current_tracer("pir.while_loop")

    def trip(values: list[Tensor]) -> list[Tensor]:
        following = _flattened(body(*values), "a loop's body")
        check(len(following) == len(values), f"a loop's body must return {len(values)} values")
        return [_condition(condition(*following)), *following]

    with at_users_line():
        start = _flattened(initial, "a loop's start")
        _check_takes(condition, "a loop's condition", *start)
        _check_takes(body, "a loop's body", *start)
        return branching.repeat(_condition(condition(*start)), start, trip)


def _condition(value: Any) -> Tensor:
    if isinstance(value, bool):  # probably from `==` on sizes, which compares expressions
        raise Error("a condition must be a tensor, not a bool; pir.ops.equal compares open sizes")
    (x,) = _flattened([value], "a condition")
    if any(differ(size, 1) for size in x.shape):
        raise Error(f"a condition must have one element, not be {x}; pir.ops.where takes many")
    return x


def _check_takes(function: Any, what: str, /, *positional: Any, **named: Any) -> None:
    check(callable(function), f"{what} must be a function, not {function!r:.100}")
    try:
        inspect.signature(function).bind(*positional, **named)
    except TypeError as error:
        given = ", ".join([*map(repr, positional), *named])
        raise Error(f"{what} cannot be called with ({given}): {error}") from None


def shape_of(name: str, spec: Input | np.ndarray) -> list[int | str]:
    is_spec = isinstance(spec, Input | np.ndarray | np.generic)
    if not is_spec or not isinstance(spec.shape, list | tuple):
        raise Error(f"input '{name}' needs an array, or a pir.Input with a list of sizes")

    def size_of(axis: int, size: Any) -> int | str:
        match size:
            case str():
                return size
            case int() | np.integer() if size >= 0:
                return int(size)
            case None | -1:
                return f"{name}.{axis}"
        raise Error(f"input '{name}' cannot have the size {size!r}")

    return [size_of(axis, size) for axis, size in enumerate(spec.shape)]


def _by_name(returned: Any) -> dict[str, Any]:
    """The leaves of what a traced function returned. A list of plain numbers is one constant."""
    if not isinstance(returned, Mapping):
        items = returned if isinstance(returned, list | tuple) else [returned]
        returned = {f"out{position}": item for position, item in enumerate(items)}
    roots = {str(name): item for name, item in returned.items()}
    return nesting.flattened(roots, [name for name, item in roots.items() if not _is_nest(item)])


def _is_nest(item: Any) -> bool:
    if isinstance(item, list | tuple):
        return any(isinstance(each, Tensor) or _is_nest(each) for each in item)
    return isinstance(item, Mapping)


def _flattened(returned: Any, what: str) -> list[Tensor]:
    """The tensors in what a user's function returned: one, or a list or dict of them."""
    if isinstance(returned, Mapping):
        returned = list(returned.values())
    tensors = []
    for item in returned if isinstance(returned, list | tuple) else [returned]:
        if (x := as_operand(item)) is None:
            raise Error(f"{what} must give a tensor, or a list or dict of them, not {item!r}")
        tensors.append(x)
    return tensors


def _in_order_of(model: Any, returned: Any) -> Any:
    """`returned`, with its keys in the order of `model`, which the other branch returned."""
    if not isinstance(model, Mapping):
        return returned
    is_alike = isinstance(returned, Mapping) and returned.keys() == model.keys()
    check(is_alike, f"both branches must give {', '.join(map(str, model))}")
    return {key: returned[key] for key in model}


def _unflattened(model: Any, tensors: list[Tensor]) -> Any:
    if isinstance(model, Mapping):
        return dict(zip(model, tensors, strict=True))
    return tensors if isinstance(model, list | tuple) else tensors[0]
