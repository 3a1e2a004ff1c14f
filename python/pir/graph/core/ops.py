"""Ops as Python sees them: `pd.add` is an `OpDef`, and calling it applies the op.

What applying does is up to the current evaluator, which may infer shapes, build IR or keep a tape.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from mlir import ir

import pir._built
from pir.errors import Error, suggestion
from pir.graph.core.schema import REQUIRED, Argument, Schema, load_dialect
from pir.ir.dtypes import as_dtype

if TYPE_CHECKING:
    from pir.graph.core.evaluator import Evaluator
    from pir.graph.core.tensor import Tensor

T = TypeVar("T")
_LISTS = list, tuple

_evaluator: ContextVar[Evaluator] = ContextVar("evaluator")


def current_evaluator() -> Evaluator:
    if (evaluator := _evaluator.get(None)) is None:
        raise Error("ops can only be built in a function that pir calls, as by pir.trace")
    return evaluator


def is_evaluating() -> bool:
    return _evaluator.get(None) is not None


@contextmanager
def evaluating_with(evaluator: Evaluator) -> Iterator[None]:
    token = _evaluator.set(evaluator)
    try:
        yield
    finally:
        _evaluator.reset(token)


class Placeholder:
    """A variable or template in a pattern. Applying an op to one gives a template."""

    def within(self, definition: OpDef, args: dict[str, Any]) -> Placeholder:
        raise NotImplementedError


class OpDef:
    """A YAML entry, and the block of Python that gives its meaning."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.rules: Any = None  # a `Decomposition` for pd, a `Primitive` for cinn
        # A primitive's work on complex tensors, as work on their parts; see `cinn/complex.py`.
        self.on_complex: Callable[..., Tensor] | None = None

    def define(self, rules: Any) -> None:
        assert self.rules is None, f"{self} is defined twice"
        self.rules = rules

    def __call__(self, /, *positional: Any, **named: Any) -> Any:
        """Gives the op's result, or a list of them, or None."""
        schema = self.schema
        args = schema.defaults | dict(zip(schema.defaults, positional, strict=False)) | named
        missing = [name for name, value in args.items() if value is REQUIRED]
        if missing or max(len(args), len(positional)) > len(schema.args):
            wrong = [*(name for name in named if name not in schema.defaults), *missing]
            raise TypeError(f"{self} takes ({', '.join(schema.defaults)}); check {wrong}")
        for argument in schema.args:
            if argument.kind != "tensor":
                args[argument.name] = _normalize(argument, args[argument.name])
        if not is_evaluating():
            for item in as_list([*args.values()]):
                if isinstance(item, Placeholder):
                    return item.within(self, args)
        op = Op(self, args)
        if self.on_complex and op.is_complex:
            return op.call(self.on_complex)
        results = current_evaluator().apply(op)
        if len(self.schema.results) == 1 and self.schema.results[0].kind != "tensors":
            return results[0]
        return results if self.schema.results else None

    def __repr__(self) -> str:
        return self.schema.full_name


class Op:
    """One use of an op. Its arguments read as attributes: `op.x`, `op.axis`."""

    # The public members. The others serve the compiler's own rules and passes.
    __all__ = ("name", "args", "tensors", "results", "out", "again", "operation")

    # With slots, `op.axis = 1` fails. It would otherwise seem to edit the IR, and would not.
    __slots__ = ("args", "definition", "module", "notes", "operation", "results")

    def __init__(
        self, definition: OpDef, args: dict[str, Any], operation: ir.Operation | None = None
    ) -> None:
        self.definition, self.args, self.operation = definition, args, operation
        self.results: list[Any] = []  # tensors, or sizes
        self.notes: dict[str, Any] = {}  # what analyses have worked out about it
        self.module: ir.Module | None = None  # kept alive while a user holds this

    def __getattr__(self, name: str) -> Any:
        if name in self.__slots__:  # a slot that is not set yet, as during `copy`
            raise AttributeError(name)
        try:
            return self.args[name]
        except KeyError:
            raise AttributeError(f"{self.definition} has no argument '{name}'") from None

    def __dir__(self) -> Sequence[str]:
        return *self.__all__, *self.args

    @property
    def name(self) -> str:
        return self.definition.schema.full_name

    @property
    def out(self) -> Tensor:
        """The first result."""
        if not self.results:
            raise Error(f"'{self.name}' has no result")
        return self.results[0]

    @property
    def tensors(self) -> list[Tensor]:
        """The tensor operands that are present, in order."""
        found: list[Tensor] = []
        for name in self.definition.schema.tensor_names:
            if isinstance(item := self.args[name], _LISTS):
                found += as_list(item)
            elif item is not None:
                found.append(item)
        return found

    @property
    def is_complex(self) -> bool:
        """Whether it takes a complex tensor, or is told to make one."""
        for x in self.tensors:
            if x.dtype.is_complex:
                return True
        return bool((asked := self.args.get("dtype")) and asked.is_complex)

    def again(self, /, **changes: Any) -> Any:
        """Applies the same op with some arguments changed."""
        if self.definition.rules is None:
            raise Error(f"'{self.name}' cannot be built again; only the ops of pir.ops can")
        if unknown := sorted(changes.keys() - self.args.keys()):
            raise Error(f"'{self.name}' has no '{unknown[0]}'{suggestion(unknown[0], self.args)}")
        return self.definition(**self.args | changes)

    def on(self, tensors: Sequence[Tensor], **changes: Any) -> Any:
        """Applies the same op to other tensor operands."""
        return self.again(**changes | self.operands_from(tensors))

    def operands_from(self, tensors: Sequence[Tensor]) -> dict[str, Any]:
        """The op's tensor arguments, with these in the place of `self.tensors`."""
        rest = iter(tensors)
        return {
            a.name: next(rest) if a.kind == "tensor" else tuple(next(rest) for _ in old)
            for a in self.definition.schema.args
            if a.is_tensor and (old := self.args[a.name]) is not None
        }

    def call(self, function: Callable[..., T], **extra: Any) -> T:
        """Calls a rule, filling each parameter by name from the op's arguments, `op` or `out`."""
        return call_by_name(function, self.args | extra if extra else self.args, self)

    def __repr__(self) -> str:
        return f"{self.definition}({', '.join(f'{k}={v}' for k, v in self.args.items())})"


class Dialect:
    """The ops of a dialect, as attributes."""

    def __init__(self, name: str) -> None:
        self._name = name

    @cached_property
    def _ops(self) -> dict[str, OpDef]:
        folder = Path(pir._built.__file__).parent / "schemas" / self._name
        return {name: OpDef(schema) for name, schema in load_dialect(folder).items()}

    def __getattr__(self, name: str) -> OpDef:
        if name not in self._ops:
            raise AttributeError(f"there is no op {self._name}.{name}")
        setattr(self, name, self._ops[name])  # which spares the next use this call
        return self._ops[name]

    def __getitem__(self, name: str) -> OpDef:
        return self._ops[name]

    def __contains__(self, name: str) -> bool:
        return name in self._ops

    def __iter__(self) -> Iterator[OpDef]:
        return iter(self._ops.values())


pd, cinn, dist = Dialect("pd"), Dialect("cinn"), Dialect("dist")


CUSTOM = "custom_op"
custom_ops: dict[str, OpDef] = {}  # those that users have defined
_DIALECTS: dict[str, Any] = {"pd": pd, "cinn": cinn, "dist": dist, CUSTOM: custom_ops}


def definition_of(full_name: str) -> OpDef | None:
    prefix, _, name = full_name.partition(".")
    dialect = _DIALECTS.get(prefix)
    return dialect[name] if dialect and name in dialect else None


def definition_for(kind: Any) -> OpDef:
    """The op that a name, a function of `pir.ops`, a user's op or a template stands for."""
    if isinstance(kind, str):
        if (named := definition_of(kind)) is None:
            ops = [str(op) for op in (*pd, *cinn, *dist, *custom_ops.values())]
            raise Error(f"'{kind}' is no op that a pattern can match{suggestion(kind, ops)}")
        return named
    if not isinstance(definition := getattr(kind, "definition", kind), OpDef):
        raise Error(f"expected an op, such as pir.ops.relu, or a template, not {kind!r}")
    return definition


def as_list(results: Any) -> list[Any]:
    """Flattens lists and tuples, and drops None."""
    if isinstance(results, _LISTS):
        return [item for result in results for item in as_list(result)]
    return [] if results is None else [results]


def call_by_name(function: Callable[..., T], values: Mapping[str, Any], op: Op) -> T:
    """Calls a function, filling each parameter by name: from `values`, as `op`, or from the op."""
    names = _parameters(function)
    return function(
        *[values[n] if n in values else op if n == "op" else getattr(op, n) for n in names]
    )


@lru_cache(4096)
def _parameters(function: Callable[..., Any]) -> tuple[str, ...]:
    return tuple(inspect.signature(function).parameters)


def _normalize(argument: Argument, value: Any) -> Any:
    """Converts an argument to the form that rules expect: a `DType`, or a tuple for a list."""
    if value is None or value is REQUIRED or isinstance(value, Placeholder):
        return value
    if argument.kind == "dtype":
        return as_dtype(value)
    if isinstance(value, list | range):
        return tuple(value)
    if argument.kind in ("ints", "sizes") and isinstance(value, int):
        return (value,)
    return value
