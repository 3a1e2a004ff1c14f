"""The verifiers of the attributes that sharding puts on the ops of any dialect."""

from mlir import ir

from pir.contract.weights import BLOCK_OF, MESH
from pir.errors import Error, check
from pir.graph.core.discardable import Holder, declare
from pir.graph.dist import weights
from pir.graph.dist.attributes import LOCAL, OP_DIST_ATTR, RANKS, current_codec


def _verify_strategy(attribute: ir.Attribute, holder: Holder) -> None:
    """Whether the op's sharding rule allows it is for the passes to say: that depends on sizes."""
    operation, codec = holder.operation, current_codec()
    strategy = codec.of_operation(operation)
    assert strategy is not None
    for what, shardings, values in (
        ("operand", strategy.operands, operation.operands),
        ("result", strategy.results, operation.results),
    ):
        types = [value.type for value in values if isinstance(value.type, ir.RankedTensorType)]
        if len(shardings) != len(types):
            counts = f"{len(shardings)} {what}(s), but has {len(types)}"
            raise Error(f"has an {OP_DIST_ATTR} for {counts}")
        for position, (sharding, type) in enumerate(zip(shardings, types, strict=True)):
            if sharding.rank != type.rank:
                ranks = f"the rank {sharding.rank}, not {type.rank}"
                raise Error(f"has an {OP_DIST_ATTR} that gives {what} {position} {ranks}")
    stated = (codec.of_type(value.type) for value in operation.results)
    agree = all(a in (None, b) for a, b in zip(stated, strategy.results, strict=False))
    check(agree, f"has an {OP_DIST_ATTR} that differs from its result's type")


def _verify_mesh(attribute: ir.Attribute, holder: Holder) -> None:
    current_codec().mesh(attribute)


def _verify_ranks(count: ir.IntegerAttr, holder: Holder) -> None:
    check(count.value > 0, f"needs a positive number as {RANKS}")


def _verify_axis(axis: ir.IntegerAttr, holder: Holder) -> None:
    mesh = holder.operation.attributes.get(MESH)
    fits = mesh is not None and 0 <= axis.value < current_codec().mesh(mesh).ndim
    check(fits, f"needs an axis of its mesh as {weights.AXIS}")


def _verify_block(attribute: ir.Attribute, holder: Holder) -> None:
    weights.sharding_of_whole(current_codec(), holder.operation.attributes)


declare(OP_DIST_ATTR, verify=_verify_strategy)
declare(LOCAL, ir.UnitAttr, ("res",))
declare(RANKS, ir.IntegerAttr, verify=_verify_ranks)
declare(MESH, verify=_verify_mesh)
declare(weights.AXIS, ir.IntegerAttr, verify=_verify_axis)
declare(BLOCK_OF, ir.StringAttr, verify=_verify_block)
declare(weights.WHOLE, ir.TypeAttr, verify=_verify_block)
