"""Writes `pir.compile`'s `updates` into the main function's signature."""

from collections.abc import Mapping

from mlir import ir

from pir.contract import aliasing
from pir.driver.resuming import is_stand_in
from pir.errors import Error, check, suggestion
from pir.ir import functions
from pir.runtime.nesting import names_under


def mark_updates(main: ir.Operation, updates: Mapping[str, str]) -> None:
    """The names may be those of nests, whose leaves then pair up."""
    are_names = isinstance(updates, Mapping) and all(
        isinstance(name, str) for pair in updates.items() for name in pair
    )
    check(are_names, "updates must be a dict from the names of inputs to those of outputs")
    inputs, outputs = functions.names(main, "arg"), functions.names(main, "res")
    notes, before = functions.annotations(main, "res"), aliasing.updates(main)
    for target, source in updates.items():
        if not (names := names_under(target, inputs)):
            raise Error(f"there is no input '{target}' to update{suggestion(target, inputs)}")
        for name in names:
            output = source + name.removeprefix(target)
            if output not in outputs:
                hint = suggestion(output, outputs)
                raise Error(f"there is no output '{output}' to update '{name}' with{hint}")
            note, stated = notes[outputs.index(output)], ir.StringAttr.get(name)
            if note.setdefault(aliasing.UPDATES, stated) != stated:
                raise Error(f"output '{output}' cannot update two inputs")
    functions.annotate(main, "res", notes)
    aliasing.verify_updates(main)
    if is_stand_in(main) and aliasing.updates(main) != before:
        raise Error("the program has been lowered to LLVM, so its updates are settled")
