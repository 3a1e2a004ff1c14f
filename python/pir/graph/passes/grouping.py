"""Wraps stretches of fusible primitives in `cinn.group`s.

An op that cannot fuse only cuts a stretch if it needs one of its results. Each primitive then goes
to the last group before its first user, which keeps producers with their consumers, and views go
to every group that reads them.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from mlir import ir

from pir.contract.backends import backend_of, set_backend
from pir.graph.cinn.primitive import FUSIBLE, KNOWN, PACKED
from pir.graph.core.ops import cinn, definition_of
from pir.graph.passes.parameters import HOISTED
from pir.graph.passes.regions import wrap
from pir.graph.passes.rematerialization import Rematerialization
from pir.ir import functions, statistics
from pir.ir.locations import errors_at
from pir.ir.passes import function_pass


@dataclass(eq=False)
class _Member:
    operation: ir.Operation
    position: int
    backend: str  # empty for an op that stays outside groups
    producers: list["_Member"] = field(default_factory=list)  # those that go into groups
    users: list["_Member"] = field(default_factory=list)
    cuts: set[int] = field(default_factory=set)  # its groups stand before the ops at these places


@function_pass
def cinn_build_groups(function: ir.Operation) -> None:
    """Wraps each longest stretch of fusible primitives on one backend in a `cinn.group`."""
    if HOISTED not in function.attributes:
        _group_block(functions.body(function))


def _group_block(block: ir.Block) -> None:
    nodes = _read(block)
    members = [node for node in nodes if node.backend]
    _assign(members, _cuts(nodes))
    groups = defaultdict(list)
    for node in members:
        for cut in node.cuts:
            groups[cut, node.backend].append(node)
    statistics.count("num-groups", "Number of groups formed", len(groups))
    for (cut, backend), inside in sorted(groups.items()):
        outputs = [node.operation.result for node in inside if _leaves_group(node)]
        with ir.InsertionPoint(nodes[cut].operation):
            set_backend(wrap("cinn.group", [node.operation for node in inside], outputs), backend)
    for node in reversed(members):
        node.operation.erase()


def _read(block: ir.Block) -> list[_Member]:
    """Blocks inside this one get their groups on the way."""
    nodes: list[_Member] = []
    makers: dict[ir.Value, _Member] = {}
    for position, operation in enumerate([view.operation for view in block.operations]):
        with errors_at(operation):
            node = _Member(operation, position, backend_of(operation) if _fuses(operation) else "")
        if operation.name not in ("cinn.group", "cinn.fusion"):
            for inner in functions.blocks_in(operation):
                _group_block(inner)
        used = (value for each in functions.nested_operations(operation) for value in each.operands)
        node.producers = [makers[value] for value in used if value in makers]
        for producer in node.producers:
            producer.users.append(node)
        if node.backend:
            makers[operation.result] = node
        nodes.append(node)
    return nodes


def _fuses(operation: ir.Operation) -> bool:
    definition = definition_of(operation.name)
    if definition in PACKED:  # the kernels in a loop must still see it
        users = (use.owner.operation for use in operation.result.uses)
        return all(user.block == operation.block and _fuses(user) for user in users)
    kind = getattr(definition and definition.rules, "kind", None)
    return kind in FUSIBLE and definition not in KNOWN


def _cuts(nodes: Sequence[_Member]) -> list[int]:
    """The fewest places at which groups must end."""
    cuts = [0]
    for node in nodes:
        if any(p.position >= cuts[-1] and p.backend != node.backend for p in node.producers):
            cuts.append(node.position)
    return cuts


def _assign(members: Sequence[_Member], cuts: Sequence[int]) -> None:
    """Each op goes to the first group that wants it, or if it is copied, to all of them."""
    copied = _copied(members)
    for node in reversed(members):
        outside = [user for user in node.users if user.backend != node.backend]
        wanted = {cut for user in node.users if user.backend == node.backend for cut in user.cuts}
        wanted |= {cuts[bisect_right(cuts, user.position) - 1] for user in outside}
        node.cuts = wanted if node in copied and not outside else set(sorted(wanted)[:1])


def _copied(members: Sequence[_Member]) -> set[_Member]:
    """What `cinn-fuse` copies into every user, and so must find in each one's group."""
    rule, found = Rematerialization(), set()
    for node in members:
        definition = cinn[node.operation.name.removeprefix("cinn.")]
        operands = filter(_is_in_memory, node.operation.operands)
        if rule.visit(definition, node.operation.result, operands):
            found.add(node)
    return found


def _is_in_memory(value: ir.Value) -> bool:
    is_known = isinstance(value, ir.OpResult) and definition_of(value.owner.name) in KNOWN
    return isinstance(value.type, ir.RankedTensorType) and not is_known


def _leaves_group(node: _Member) -> bool:
    return any(user.backend != node.backend or user.cuts - node.cuts for user in node.users)
