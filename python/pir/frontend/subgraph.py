"""The part of a function between some of its tensors."""

from collections.abc import Mapping

from mlir import ir

from pir.errors import check
from pir.frontend.handles import Handles
from pir.graph.core.tensor import Tensor
from pir.ir import cloning, functions


def cut_out(
    handles: Handles, inputs: Mapping[str, Tensor], outputs: Mapping[str, Tensor]
) -> ir.Module:
    for each in (inputs, outputs):
        is_named = isinstance(each, Mapping) and all(isinstance(name, str) for name in each)
        check(is_named, "a subgraph's inputs and outputs are dicts, from names to tensors")
    entry = functions.body(handles.function)
    given = set(map(handles.value_of, inputs.values()))
    results = list(map(handles.value_of, outputs.values()))
    check(len(given) == len(inputs), "a subgraph cannot take one tensor as two inputs")
    for value in (*given, *results):
        is_outside = functions.block_of(value) == entry
        check(is_outside, "cannot cut at a tensor inside a branch or loop")

    needed, kept = set(results) - given, []
    for view in reversed(list(entry.operations)):
        if needed.intersection(view.operation.results):
            kept.append(view.operation)
            needed.update(set(functions.outer_operands(view.operation)) - given)
    more = {name: x for name, x in handles.inputs().items() if x.value in needed}
    taken = ", ".join(more.keys() & inputs.keys())
    check(not taken, f"the outputs also need the inputs {taken}, so those names are taken")

    arguments = {**inputs, **more}
    shapes = [[s if isinstance(s, int) else str(s) for s in x.shape] for x in arguments.values()]
    module, main = functions.create_main({name: x.type for name, x in arguments.items()}, shapes)
    body = functions.body(main)
    cuts = dict(zip((x.value for x in arguments.values()), body.arguments, strict=True))
    copies = dict(cuts)
    with ir.InsertionPoint(body):
        for operation in reversed(kept):
            cloning.clone(operation, copies)
            copies |= cuts  # an op may be copied for one result while another is an input
        ir.Operation.create("func.return", [], [copies[value] for value in results])
    functions.update_type(main)
    functions.set_names(main, "res", list(outputs))
    return module
