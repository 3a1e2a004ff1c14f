"""A `pd` op's meaning is one function, written with other `pd` ops and `cinn` primitives.

Running it infers shapes, and running it under a `cinn` builder decomposes the op.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar, TypeVar

from pir.errors import Error
from pir.graph.core.ops import Op, OpDef, as_list, call_by_name, cinn, pd
from pir.graph.core.tensor import Ints, Number, Tensor
from pir.graph.pd.cases import Case
from pir.graph.pd.kernel_key import kernel_dtype
from pir.graph.pd.layouts import Layouts, format_argument, kernel_layout, transposed
from pir.symbolic import Size, Sizes, static

F = TypeVar("F", bound=Callable[..., Any])


def define(
    *cases: Case,
    name: str = "",
    widen: bool = False,
    layouts: Layouts = Layouts.OWN,
    vjp: Any = None,
) -> Callable[[F], F]:
    """Registers the decomposition of the `pd` op that has the function's name, and its test cases.

    The function's parameters are filled by name, from the op's arguments. A mutable attribute is an
    operand in the IR, and its annotation chooses the form in which the function gets it. With `int`
    or `Ints` it must be known at compile time. With `Size` or `Sizes` it is symbolic, and read at
    run time if need be. With `Number` it is a Python number if it is known, and else a tensor of
    rank 0.

    With `widen`, the function sees half-precision tensors as float32, and its results are rounded
    once, at the end. `layouts` says in which layouts it takes an op's image and gives its result;
    the transposes from and to the op's `data_format` are added around it. `vjp` is a rule for its
    gradient, as a primitive has.
    """

    def register(function: F) -> F:
        definition = pd[name or function.__name__.removesuffix("_")]
        definition.define(Decomposition(definition, function, cases, widen, layouts, vjp))
        return function

    return register


define_widened = partial(define, widen=True)
define_on_images = partial(define, widen=True, layouts=Layouts.CHANNELS_LAST)


def define_gradient(function: F) -> F:
    """Gives a `backward` op its meaning, where the forward op's decomposition will not do.

    That is so if the op lacks the forward op's input, or if the derivative of each step would be
    slower, overflow, or differ from Paddle's at a kink.
    """
    return define_widened()(function)


@dataclass(frozen=True)
class Decomposition:
    """The rules of a `pd` op; see `define`."""

    definition: OpDef
    function: Callable[..., Any]
    cases: tuple[Case, ...]
    widen: bool
    layouts: Layouts = Layouts.OWN
    vjp: Callable[..., Any] | None = None
    is_derived: ClassVar[bool] = False

    def apply(self, op: Op) -> list[Any]:
        args = dict(op.args)
        for name, convert in self._converters.items():
            args[name] = convert(args[name], f"'{name}'")
        narrow = kernel_dtype(op) if self.widen else None
        if narrow is None or narrow.widened is narrow:
            return self._call(args, op)
        wide = {name: _widened(given) for name, given in args.items()}
        results = self._call(wide, op)
        return [r.astype(narrow) if r.dtype is narrow.widened else r for r in results]

    def _call(self, args: dict[str, Any], op: Op) -> list[Any]:
        """Calls the function in the layout of the op's kernel."""
        if self.layouts is Layouts.OWN:
            return as_list(call_by_name(self.function, args, op))
        image, format = self.definition.schema.args[0].name, str(format_argument(op))
        own, layout = args[format], str(kernel_layout(op))
        changes = {image: transposed(args[image], own, layout), format: layout}
        return [transposed(call_by_name(self.function, args | changes, op), layout, own)]

    @cached_property
    def sizes(self) -> set[str]:
        """The mutable attributes that the host reads."""
        return {name for name, convert in self._converters.items() if convert is not _number}

    @cached_property
    def _converters(self) -> dict[str, Callable[[Any, str], Any]]:
        annotations = inspect.get_annotations(self.function)
        mutable = [a.name for a in self.definition.schema.args if a.mutable]
        return {name: _FORMS[annotations[name]] for name in mutable if name in annotations}


def _widened(given: Any) -> Any:
    if isinstance(given, tuple):
        return tuple(map(_widened, given))
    return given.astype(given.dtype.widened) if isinstance(given, Tensor) else given


def _sizes(given: Any, what: str) -> Sizes:
    if isinstance(given, tuple):
        return tuple(size for item in given for size in _sizes(item, what))
    return given.elements_as_sizes() if isinstance(given, Tensor) else (given,)


def _size(given: Any, what: str) -> Size:
    if len(sizes := _sizes(given, what)) != 1:
        raise Error(f"{what} must be one integer, not {len(sizes)}")
    return sizes[0]


def _number(given: Any, what: str) -> Any:
    if not isinstance(given, Tensor):
        return given
    single = cinn.reshape(given, ())
    return single if single.constant is None else single.constant.item()


_FORMS: dict[object, Callable[[Any, str], Any]] = {
    int: lambda given, what: static(_size(given, what), what),
    Ints: lambda given, what: tuple(static(size, what) for size in _sizes(given, what)),
    Size: _size,
    Sizes: _sizes,
    Number: _number,
}
