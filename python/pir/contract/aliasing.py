"""Which results share memory with an argument: a kernel's ties, and the main function's updates."""

from dataclasses import dataclass

from mlir import ir

from pir.errors import Error, check
from pir.ir import functions

# On a kernel's result: the position of the argument that it overwrites. The caller passes one
# buffer for both, which nothing else reads.
TIED = "pir.tied"
UPDATES = "pir.updates"  # on the main function's result: the name of the input that receives it

FILL = "bufferization.materialize_in_destination"


@dataclass(frozen=True)
class Copy:
    """A buffer that a kernel fills with an argument, which it reads nowhere else."""

    argument: int
    fill: ir.Operation


def changed_copies(kernel: ir.Operation) -> dict[int, Copy]:
    """The results that are such buffers, by position. They are those that may be tied."""
    entry, found = functions.body(kernel), dict[int, Copy]()
    for result, value in enumerate(functions.terminator(entry).operands):
        view = _made_by(value, "bufferization.to_tensor")
        alloc = view and _made_by(view.operands[0], "memref.alloc")
        if not alloc:
            continue
        operations = [each.operation for each in entry.operations]
        fill = operations[operations.index(alloc) + 1]
        if fill.name != FILL or fill.operands[1] != alloc.result:
            continue
        if (source := fill.operands[0]) in entry.arguments and len(list(source.uses)) == 1:
            copy = Copy(ir.BlockArgument(source).arg_number, fill)
            if copy not in found.values() and _is_alike(kernel, result, copy.argument):
                found[result] = copy
    return found


def ties(kernel: ir.Operation) -> dict[int, int]:
    """The position of each tied result, with that of its argument."""
    notes = functions.annotations(kernel, "res")
    return {i: getattr(note[TIED], "value", -1) for i, note in enumerate(notes) if TIED in note}


def verify_ties(kernel: ir.Operation) -> None:
    """Of a declaration, only the signature can be checked."""
    if not (tied := ties(kernel)):
        return
    arguments = range(len(kernel.attributes["function_type"].value.inputs))
    for result, argument in tied.items():
        fits = type(argument) is int and argument in arguments
        if not fits or not _is_alike(kernel, result, argument):
            raise Error(f"needs the position of an argument of the result's shape as {TIED}")
    check(len(set(tied.values())) == len(tied), "ties two results to one argument")
    if functions.blocks_in(kernel):
        allowed = {result: copy.argument for result, copy in changed_copies(kernel).items()}
        cause = "must copy a tied argument into the buffer that it returns, and not read it again"
        check(tied.items() <= allowed.items(), cause)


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


def _made_by(value: ir.Value, name: str) -> ir.Operation | None:
    return value.owner.operation if functions.producer_name(value) == name else None


def _is_alike(kernel: ir.Operation, result: int, argument: int) -> bool:
    """Whether a kernel's result has the type and the sizes of an argument."""
    signature = kernel.attributes["function_type"].value
    given = functions.annotations(kernel, "res")[result].get(functions.SHAPE)
    taken = functions.annotations(kernel, "arg")[argument].get(functions.SHAPE)
    return signature.results[result] == signature.inputs[argument] and given == taken


def _may_be_equal(first: ir.Type, second: ir.Type) -> bool:
    if not all(isinstance(each, ir.RankedTensorType) for each in (first, second)):
        return False
    if (first.element_type, first.rank) != (second.element_type, second.rank):
        return False
    return all(a == b or min(a, b) < 0 for a, b in zip(first.shape, second.shape, strict=True))
