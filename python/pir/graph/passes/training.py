"""Turns a program that was exported for inference into the forward pass of training."""

from mlir import ir

from pir.errors import check
from pir.graph.core.analysis import Analysis
from pir.graph.core.ops import Op, pd
from pir.graph.core.tensor import Tensor
from pir.graph.passes.parameters import is_parameter, name_of
from pir.graph.pd.builder import MixedBuilder
from pir.graph.pd.common import along, widened
from pir.graph.pd.layouts import channel_axis
from pir.ir import functions
from pir.ir.locations import errors_at
from pir.ir.passes import module_pass

RUNNING = "running."  # before a weight's name, on the output that has its next value


@module_pass
def pd_training_mode(module: ir.Operation) -> None:
    """Switches on dropout and the batch's statistics, and adds the running ones to the results."""
    main = functions.main_function(module)
    entry, norms = functions.body(main), []
    for operation in functions.nested_operations(main):
        if operation.name in ("pd.dropout", "pd.batch_norm"):
            operation.attributes["is_test"] = ir.BoolAttr.get(False)
        if operation.name == "pd.batch_norm":
            operation.attributes["use_global_stats"] = ir.BoolAttr.get(False)
            norms.append(operation)
    analysis, end = Analysis().run(main), functions.terminator(entry)
    builder, running = MixedBuilder(entry), dict[str, Tensor]()
    names, notes = functions.names(main, "res"), functions.annotations(main, "res")
    with builder.building(), ir.InsertionPoint(end), end.location:
        for operation in norms:
            with errors_at(operation), operation.location:
                check(operation.block == entry, "cannot keep statistics inside a branch or loop")
                _update_statistics(analysis.op_of(operation), running)
        taken = ", ".join(RUNNING + name for name in running if RUNNING + name in names)
        check(not taken, f"the program already has the outputs {taken}")
        ir.Operation.create(
            "func.return", [], [*end.operands, *map(builder.value, running.values())]
        )
    end.erase()
    functions.update_type(main)
    added = [{functions.NAME: ir.StringAttr.get(RUNNING + name)} for name in running]
    functions.annotate(main, "res", notes + added)


def _update_statistics(norm: Op, running: dict[str, Tensor]) -> None:
    """As in Paddle, the variance is the biased one. A layer that is used twice updates twice."""
    x, axis = widened(norm.x), channel_axis(norm.x, norm.data_format)
    others = [each for each in range(x.rank) if each != axis]
    mean = pd.mean(x, others)
    variance = pd.mean(pd.pow(x - along(mean, axis, x.shape), 2), others)
    for stored, measured in ((norm.mean, mean), (norm.variance, variance)):
        check(is_parameter(stored.value), "needs weights as its running statistics")
        name = name_of(stored.value.owner.operation)
        measured = pd.reshape(measured, stored.shape).astype(stored.dtype)
        running[name] = running.get(name, stored) * norm.momentum + measured * (1 - norm.momentum)
