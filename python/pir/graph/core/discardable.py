"""Verifying discardable attributes: those beside an op's own, such as `pir.backend`.

MLIR lets any op carry any such attribute, so a misspelt name would be ignored in silence. Our ops
accept only the attributes that are declared here, and those with another dialect's prefix.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

from mlir import ir

from pir.contract.signature import KERNEL
from pir.errors import Error, suggestion
from pir.graph.core.ops import CUSTOM, definition_of

_OUR_DIALECTS = ("pd", "cinn", "dist", CUSTOM)
_OUR_PREFIXES = (*_OUR_DIALECTS, "pir")
_PLACES = {"op": "an op", "arg": "a function's argument", "res": "a function's result"}


class Holder(NamedTuple):
    """What carries an attribute: an op, or an argument ("arg") or result ("res") of a function."""

    operation: ir.Operation
    of: str = "op"
    position: int = 0

    @property
    def type(self) -> ir.Type:
        """The type of the argument or result."""
        signature = self.operation.attributes["function_type"].value
        return (signature.inputs if self.of == "arg" else signature.results)[self.position]


@dataclass(frozen=True)
class _Declaration:
    kind: Any
    places: Collection[str]
    verify: Callable[[Any, Holder], None] | None


_declared: dict[str, _Declaration] = {}


def declare(
    name: str,
    kind: Any = ir.Attribute,
    on: Collection[str] = ("op",),
    verify: Callable[[Any, Holder], None] | None = None,
) -> str:
    """Gives the name back. `kind` is the class of its value, and `on` lists its kinds of holder."""
    _declared[name] = _Declaration(kind, on, verify)
    return name


def verify_attribute(name: str, value: ir.Attribute, holder: Holder) -> None:
    """MLIR asks this for each attribute whose prefix is `pir` or `dist`, on any op."""
    if holder.of != "op" and not _is_ours(holder):
        return
    if (declared := _declared.get(name)) is None:
        if _is_ours(holder):
            raise _unknown(name, [n for n, each in _declared.items() if holder.of in each.places])
    elif holder.of not in declared.places:
        if _is_ours(holder):
            places = " or ".join(_PLACES[place] for place in declared.places)
            raise Error(f"has {name} on {_PLACES[holder.of]}, but it belongs on {places}")
    elif not isinstance(value, declared.kind):
        raise Error(f"has {name} = {value}, which is no {declared.kind.__name__}")
    elif declared.verify:
        declared.verify(value, holder)


def verify_names(operation: ir.Operation) -> None:
    """Checks the attributes of one of our ops that MLIR does not bring to `verify_attribute`."""
    if definition := definition_of(operation.name):
        own = [argument.name for argument in definition.schema.attributes]
    else:
        own = ["parameter_name"] if operation.name == "pd.parameter" else []
    for name, value in operation.attributes.items():
        prefix, dot, _ = name.partition(".")
        if name in own or name == "operandSegmentSizes" or (dot and prefix not in _OUR_PREFIXES):
            continue
        if name not in _declared and not dot:
            raise _unknown(name, own)
        if prefix not in ("pir", "dist"):
            verify_attribute(name, value, Holder(operation))


def _is_ours(holder: Holder) -> bool:
    """Whether it is one of our ops, or in the signature of a public function that is no kernel.

    Kernels, and the ops that they are lowered to, have attributes that the contract verifies.
    """
    operation = holder.operation
    if holder.of == "op":
        return operation.name.partition(".")[0] in _OUR_DIALECTS
    attributes = operation.attributes
    is_public = "sym_visibility" not in attributes
    return operation.name == "func.func" and is_public and KERNEL not in attributes


def _unknown(name: str, known: Collection[str]) -> Error:
    return Error(f"has the unknown attribute '{name}'{suggestion(name, known)}")
