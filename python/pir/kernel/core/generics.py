"""Reads a `linalg.generic` into a node for each of its results."""

import itertools
from collections.abc import Mapping
from typing import Any

from mlir import ir

from pir import symbolic
from pir.contract import pairing, winograd
from pir.ir import functions
from pir.ir.affine import apply_map
from pir.ir.memo import per_context
from pir.kernel.core import graph
from pir.kernel.core.graph import Map, Node, Unschedulable
from pir.kernel.core.reduction_forms import COMBINERS, SUMS, Factor, Reduction
from pir.kernel.core.scalars import Scalars
from pir.symbolic import Size, Sizes


class Generic:
    def __init__(
        self, op: ir.Operation, known: Mapping[ir.Value, Any], serial: "itertools.count[int]"
    ) -> None:
        self._op, self._known, self._serial = op, known, serial
        self._body, self._first_init = functions.body(op), len(op.operands) - len(op.results)
        self._operands = [known.get(value, value) for value in op.operands]  # some may be scalars
        maps = op.attributes["indexing_maps"]
        self._plain_loops = _plain_loops(maps)
        extents: dict[int, Size] = {}
        for operand, loops in zip(self._operands, self._plain_loops, strict=True):  # results win
            extents |= {loop: operand.shape[axis] for loop, axis in loops.items()}
        self._counts = [extents[position] for position in range(len(extents))]
        # A reduction's loops stay free in what it reads, so those of no two ops may be confused.
        is_parallel = all(
            len(each) == len(extents) for each in self._plain_loops[self._first_init :]
        )
        self._loops = graph.loop_indices("l" if is_parallel else f"l{next(serial)}.", self._counts)
        self._indices = _indices(maps, self._loops)

    def nodes(self) -> list[Node]:
        if found := self._winograd_filter():
            return [found]
        inner = [view.operation for view in self._body.operations]
        if effects := [op.name for op in inner[:-1] if not op.results and op.name != "cf.assert"]:
            raise Unschedulable(effects[0])
        asserts = [op for op in inner if op.name == "cf.assert"]
        results = enumerate(inner[-1].operands, self._first_init)
        nodes = [self._node(position, value, asserts) for position, value in results]
        if self._is_paired_weights() and isinstance(product := nodes[0], Map):
            return [graph.PairedWeights(**vars(product), parts=self._operands[:-1])]
        return nodes

    def _is_paired_weights(self) -> bool:
        """Not if another pass has rewritten the op, which is then read like any other."""
        if pairing.MARK not in self._op.attributes:
            return False
        loops, names = self._loops, [view.operation.name for view in self._body.operations]
        is_product = names == ["arith.mulf", "arith.mulf", "linalg.yield"]
        return is_product and self._indices == [loops, loops[:-1], loops[-1:], loops[-1:], loops]

    def _winograd_filter(self) -> Node | None:
        if not (form := list(self._op.attributes.get(winograd.MARK, ()))):
            return None
        *_, source, init = self._operands
        if len(self._operands) != 3 or (len(source.shape), len(init.shape)) != (3, 4):
            return None  # another pass has rewritten it, and it is read like any other op
        transforms = list(map(winograd.Transform, init.shape, form[:2], form[2:]))
        return graph.WinogradFilter(init.shape, init.dtype, source, transforms)

    def _node(self, position: int, value: ir.Value, asserts: list[ir.Operation]) -> Node:
        init, written = self._operands[position], self._indices[position]
        loops = [i for i, size in zip(written, init.shape, strict=True) if (i, size) != (0, 1)]
        if len(set(loops)) < len(loops) or any(i == 0 or i not in self._loops for i in loops):
            raise Unschedulable("a result that is not written once for each index")
        is_accumulated = bool(list(self._body.arguments[position].uses))
        is_folded = any(i != 0 and i not in written for i in self._loops)
        if is_folded or (is_accumulated and len(self._plain_loops[position]) < len(self._loops)):
            if asserts:
                raise Unschedulable("a reduction that may fail")
            return self._reduction(position, value)
        scalars = self._scalars(len(self._operands))
        checks = [(scalars.term(op.operands[0]), op.attributes["msg"]) for op in asserts]
        result = scalars.term(value)
        return Map(init.shape, init.dtype, written, scalars.accesses, result, checks)

    def _reduction(self, position: int, value: ir.Value) -> Node:
        total, step = self._body.arguments[position], value.owner
        combine = getattr(step, "name", "").removeprefix("arith.")
        if combine not in COMBINERS or total not in list(step.operands):
            raise Unschedulable("a reduction of an unknown form")
        element = step.operands[0 if step.operands[1] == total else 1]
        is_product = getattr(element.owner, "name", "") in ("arith.mulf", "arith.muli")
        whole = self._factor(element)
        factors = [whole]
        if is_product and combine in SUMS:
            factors = list(map(self._factor, element.owner.operands))
        extents = {i: n for i, n in zip(self._loops, self._counts, strict=True) if i != 0}
        sources = list(self._body.arguments)[: self._first_init]
        has_window = not all(list(argument.uses) for argument in sources)
        init, written = self._operands[position], self._indices[position]
        return Reduction(init, written, extents, combine, has_window).node(factors, whole)

    def _factor(self, value: ir.Value) -> Factor:
        scalars = self._scalars(self._first_init)
        term = scalars.term(value)
        loops = symbolic.symbols_of(*self._loops) & scalars.loops_used
        return Factor(term, scalars.accesses, loops)

    def _scalars(self, readable: int) -> Scalars:
        """Reads the body, of whose arguments the first so many may be used."""
        parts = zip(self._body.arguments, self._operands[:readable], self._indices, strict=False)
        arguments = {value: (x, at) if isinstance(x, Node) else x for value, x, at in parts}
        return Scalars(self._known, self._serial, self._loops, arguments)


@per_context
def _plain_loops(maps: ir.ArrayAttr) -> list[dict[int, int]]:
    """For each operand, the loops that index one of its axes directly, with that axis."""
    return [
        {e.position: i for i, e in enumerate(each.value.results) if isinstance(e, ir.AffineDimExpr)}
        for each in maps
    ]


@per_context
def _indices(maps: ir.ArrayAttr, loops: Sizes) -> list[Sizes]:
    return [apply_map(each.value, loops) for each in maps]
