"""Which results share memory with an argument."""

from mlir import ir

from pir.errors import Error, check
from pir.ir import functions

UPDATES = "pir.updates"  # on the main function's result: the name of the input that receives it


def updates(function: ir.Operation) -> dict[int, int]:
    """The position of each result that is written into an input, with that of the input."""
    notes = functions.annotations(function, "res")
    targets = {i: note[UPDATES].value for i, note in enumerate(notes) if UPDATES in note}
    if not targets:
        return {}
    positions = {name: i for i, name in enumerate(functions.names(function, "arg"))}
    for name in targets.values():
        check(name in positions, f"there is no input '{name}' to update")
    check(len(set(targets.values())) == len(targets), "two outputs update one input")
    return {result: positions[name] for result, name in targets.items()}


def verify_updates(function: ir.Operation) -> None:
    """Checks what the types tell. The host function compares the sizes that are open."""
    signature = function.attributes["function_type"].value
    for result, argument in updates(function).items():
        new, old = signature.results[result], signature.inputs[argument]
        if not _may_be_equal(new, old):
            source = functions.names(function, "res")[result]
            target = functions.names(function, "arg")[argument]
            raise Error(f"output '{source}' is a {new}, so it cannot update '{target}', a {old}")


def _may_be_equal(first: ir.Type, second: ir.Type) -> bool:
    if not all(isinstance(each, ir.RankedTensorType) for each in (first, second)):
        return False
    if (first.element_type, first.rank) != (second.element_type, second.rank):
        return False
    return all(a == b or min(a, b) < 0 for a, b in zip(first.shape, second.shape, strict=True))
