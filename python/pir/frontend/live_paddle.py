"""Programs from a live `paddle.nn.Layer`, or from a function that is written with Paddle.

It never imports Paddle, since whoever has such an object has done so.
"""

import inspect
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mlir import ir

from pir.errors import Error
from pir.frontend.arguments import as_element_dtype
from pir.frontend.building import shape_of
from pir.frontend.program import Program, load
from pir.graph.passes.parameters import name_of, parameters_in
from pir.ir.context import session
from pir.runtime import nesting


def is_paddles(function: Callable[..., Any]) -> bool:
    """Whether it is a layer, a layer's method, or one of Paddle's own functions or wrappers."""
    return _is_layer(getattr(function, "__self__", function)) or _is_from("paddle", function)


def mentions_only_paddle(function: Callable[..., Any]) -> bool:
    """Whether a Python function names something of Paddle's, and nothing of ours."""
    things = _mentioned(function)
    has_paddle = any(_is_layer(each) or _is_from("paddle", each) for each in things)
    return has_paddle and not any(_is_from("pir", each) for each in things)


def export(function: Any, inputs: Mapping[str, Any]) -> Program:
    """The program for inference, with the names that `state_dict` gives its weights."""
    paddle = sys.modules["paddle"]
    specs = {
        name: paddle.static.InputSpec(
            [size if isinstance(size, int) else None for size in shape_of(name, spec)],
            as_element_dtype(spec.dtype).name,
            name,
        )
        for name, spec in nesting.flattened(inputs).items()
    }
    arguments = [nesting.rebuilt(name, inputs[name], specs) for name in _in_order(function, inputs)]
    layers = _layers_of(function)
    with tempfile.TemporaryDirectory() as folder:
        try:
            with _in_eval_mode(layers), warnings.catch_warnings(action="ignore"):
                _save(_plain(function), layers, arguments, prefix := str(Path(folder, "model")))
        except Exception as error:
            raise Error(f"Paddle cannot export this {type(function).__name__}: {error}") from error
        program = load(prefix)
        weights = {name: array.copy() for name, array in program.weights.items()}
    # The keys of several layers may clash. A weight that a layer shares gets its first key.
    state = layers[0].state_dict() if len(layers) == 1 else {}
    keys = {tensor.name: key for key, tensor in reversed(state.items())}
    with session():
        for parameter in parameters_in(program.module.operation):
            name = name_of(parameter)
            parameter.attributes["parameter_name"] = ir.StringAttr.get(keys.get(name, name))
    return Program(program.module, {keys.get(name, name): x for name, x in weights.items()})


def _in_order(function: Any, inputs: Mapping[str, Any]) -> list[str]:
    """Paddle takes inputs by position. Those that are named after parameters take their places."""
    try:
        parameters = list(
            inspect.signature(_plain(getattr(function, "forward", function))).parameters
        )
    except (TypeError, ValueError):  # a built-in may not tell
        parameters = []
    if not inputs.keys() <= set(parameters):
        return list(inputs)
    if skipped := [name for name in parameters[: len(inputs)] if name not in inputs]:
        raise Error(f"Paddle takes inputs by position, so it also needs '{skipped[0]}'")
    return parameters[: len(inputs)]


def _layers_of(function: Any) -> list[Any]:
    owners = (
        function,
        getattr(function, "__self__", None),
        getattr(function, "class_instance", None),
    )
    return list(filter(_is_layer, owners))[:1] or list(
        filter(_is_layer, _mentioned(_plain(function)))
    )


def _save(function: Any, layers: list[Any], arguments: list[Any], prefix: str) -> None:
    """Through a layer of our own: Paddle is picky about the signature of what it saves."""
    paddle = sys.modules["paddle"]
    # By itself, Paddle would leave the loops and branches of a local function to Python.
    has_statements = inspect.isfunction(function) and function.__name__ != "<lambda>"
    if has_statements and not _is_from("paddle", function):
        function = paddle.jit.dy2static.program_translator.convert_to_static(function)

    class Caller(paddle.nn.Layer):  # type: ignore[name-defined]
        def forward(self, inputs: list[Any]) -> Any:
            return function(*inputs)

    caller = Caller()
    caller.owned = paddle.nn.LayerList(layers)
    paddle.jit.save(paddle.jit.to_static(caller, [arguments], full_graph=True), prefix)


def _plain(function: Any) -> Any:
    """Without the wrapper of `paddle.jit.to_static`."""
    return getattr(getattr(function, "forward", function), "dygraph_function", function)


@contextmanager
def _in_eval_mode(layers: list[Any]) -> Iterator[None]:
    modes = {each: each.training for layer in layers for each in layer.sublayers(include_self=True)}
    try:
        for each in modes:
            each.training = False
        yield
    finally:
        for each, was_training in modes.items():
            each.training = was_training


def _mentioned(function: Any) -> list[Any]:
    if not inspect.isfunction(function):
        return []
    found = inspect.getclosurevars(function)
    return [*found.nonlocals.values(), *found.globals.values()]


def _is_layer(thing: Any) -> bool:
    return isinstance(thing, getattr(getattr(sys.modules.get("paddle"), "nn", None), "Layer", ()))


def _is_from(package: str, thing: Any) -> bool:
    own = thing.__name__ if inspect.ismodule(thing) else getattr(thing, "__module__", "")
    return package in (str(name).partition(".")[0] for name in (own, type(thing).__module__))
