"""Matching an op's slots and attributes with a schema, by the `legacy` field of its YAML entry."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from pir.errors import Error, check
from pir.formats.paddle import tags
from pir.formats.paddle.arguments import grouped_results, read_arguments
from pir.formats.paddle.legacy.description import Operation
from pir.graph.core.ops import OpDef, as_list, pd
from pir.graph.core.schema import Argument, Schema
from pir.graph.core.tensor import Tensor


def definitions_for(type: str) -> list[OpDef]:
    """The ops that have this name in the older format. If several do, a converter chooses."""
    return _by_old_name().get(type, [])


@cache
def _by_old_name() -> dict[str, list[OpDef]]:
    found = defaultdict(list)
    for definition in pd:
        for name in definition.schema.legacy.names:
            found[name].append(definition)
    return dict(found)


def spellings(schema: Schema, argument: Argument) -> list[str]:
    """The names that an argument or an output may have, by priority, as `folded` gives them."""
    names = [*schema.legacy.sources.get(argument.name, ()), argument.name]
    if argument.may_be_tensor:
        names[-1:-1] = f"{argument.name}Tensor", f"{argument.name}TensorList"
    return list(map(folded, names))


def folded(name: str) -> str:
    """A name in the form that both formats share, so that `PriorBox` matches `prior_box`."""
    return name.replace("_", "").lower()


def output_slots(op: Operation, schema: Schema) -> list[str]:
    """The slot of each of the schema's results, or "" where the op has none."""
    slots = {folded(slot): slot for slot in op.outputs}
    found = ((slots[n] for n in spellings(schema, each) if n in slots) for each in schema.results)
    return [next(each, "") for each in found]


class Call:
    """An op of the file, with a value for each of its operands."""

    def __init__(self, op: Operation, operands: Sequence[Any]) -> None:
        self.op, self.attributes = op, dict(op.attributes)
        rest = iter(operands)
        self.inputs = {slot: [next(rest) for _ in each] for slot, each in op.inputs.items()}
        self.unread = set(self.inputs)

    def take(self, slot: str) -> list[Any]:
        """The values in a slot. Every slot must be taken, so that none is ignored unseen."""
        self.unread.discard(slot)
        return self.inputs.get(slot, [])

    def optional(self, slot: str) -> Any:
        check(len(values := self.take(slot)) <= 1, f"needs one tensor as its '{slot}'")
        return values[0] if values else None

    def __getitem__(self, slot: str) -> Any:
        check(slot in self.inputs, f"lacks its operand '{slot}'")
        return self.optional(slot)

    def apply(self, definition: OpDef | None = None, /, **given: Any) -> list[Any]:
        """Applies the op's definition, or another. Gives a tensor or a tuple for each result."""
        definition = definition or definitions_for(self.op.type)[0]
        results = as_list(definition(**self.arguments(definition, **given)))
        return list(grouped_results(definition.schema, results).values())

    def arguments(self, definition: OpDef, /, **given: Any) -> dict[str, Any]:
        """A definition's arguments: the given ones, and the rest as the file has them."""
        schema = definition.schema
        found = {a.name: self.find(schema, a) for a in schema.args if a.name not in given}
        attributes = {name: x for name, x in found.items() if x is not None and not _is_operand(x)}
        operands = [x if _is_operand(x := found.get(a.name)) else None for a in schema.operands]
        return read_arguments(schema, operands, attributes, given)

    def find(self, schema: Schema, argument: Argument) -> Any:
        """An argument's value.

        An operand wins over an attribute, and a list with items over an empty one.
        """
        if argument.type == "Place":
            return None
        names = spellings(schema, argument)
        slots = list(_matching(names, self.inputs))
        if slots and (argument.is_tensor or argument.may_be_tensor):
            self.unread -= set(slots)
            return _from_operands(argument, self.inputs[slots[0]])
        if argument.is_tensor:
            return None
        if values := [self.attributes[name] for name in _matching(names, self.attributes)]:
            return _from_attribute(
                argument, next((v for v in values if v not in ([], "")), values[-1])
            )
        default = schema.legacy.defaults.get(argument.name)
        return list(default) if isinstance(default, tuple) else default


def _matching(names: Sequence[str], among: dict[str, Any]) -> Iterator[str]:
    return (key for name in names for key in among if folded(key) == name)


def _is_operand(value: Any) -> bool:
    return not isinstance(value, list | str | int | float | complex | None)


def _from_operands(argument: Argument, values: list[Any]) -> Any:
    value = tuple(values) if argument.kind == "tensors" or len(values) > 1 else values[0]
    if argument.is_tensor or argument.mutable:
        return value
    if not all(isinstance(x, Tensor) and x.constant is not None for x in values):
        raise Error(f"needs a constant as its '{argument.name}'")
    numbers = [number for x in values for number in x.constant.ravel().tolist()]
    return numbers if argument.kind in ("ints", "floats") or len(numbers) != 1 else numbers[0]


def _from_attribute(argument: Argument, value: Any) -> Any:
    match argument.kind, value:
        case "dtype", int():
            return tags.dtype_of_code(value) if value >= 0 else None  # -1 leaves it to the op
        case "float", str():  # the format once had no doubles
            return float(value)
        case "ints" | "floats", int() | float():
            return [value]
    return value
