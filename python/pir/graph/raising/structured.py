"""Linalg's structured ops. Named ops have indexing maps and a body too, and are read alike."""

from collections.abc import Sequence

from mlir import ir
from mlir._mlir_libs import _mlirDialectsLinalg  # `mlir.dialects.linalg` is slow to import

from pir import symbolic
from pir.graph.core.ops import cinn
from pir.graph.core.requirements import require_at_least, require_equal
from pir.graph.core.tensor import Tensor
from pir.graph.raising import reductions
from pir.graph.raising.bodies import Body
from pir.graph.raising.iteration import IterationSpace
from pir.graph.raising.values import Unraisable, Values, is_tensor
from pir.ir import functions
from pir.ir.affine import apply_map
from pir.symbolic import Call, Size, Sizes, as_atom


def indexing_maps(operation: ir.Operation) -> list[ir.AffineMap] | None:
    """None for an op that is not structured."""
    if not operation.name.startswith("linalg.") or not len(operation.results):
        return None
    found = _mlirDialectsLinalg.get_indexing_maps(operation)
    return None if found is None else [each.value for each in found]


class LoopNest:
    """A structured op, whose operands have been checked to agree on the extents of its loops."""

    def __init__(self, operation: ir.Operation, maps: Sequence[ir.AffineMap], values: Values):
        self.operation, self.values = operation, values
        self.shapes = [values.tensor(v).shape if is_tensor(v) else () for v in operation.operands]
        self.space, self.counters = _split_loops(_extents(maps, self.shapes), maps)
        self.indices = [apply_map(each, self.counters) for each in maps]
        self.outputs = range(len(maps) - len(operation.results), len(maps))

    def raise_results(self) -> list[Tensor]:
        operands = list(map(self.values.tensor, self.operation.operands))
        if 0 in self.space.extents:
            return [operands[position] for position in self.outputs]
        block = functions.body(self.operation)
        body, arguments = Body(block, self.space, self.counters, self.values), list(block.arguments)
        body.known.update(
            zip(arguments, map(self.space.read, operands, self.indices), strict=False)
        )
        written = {position: self._written_loops(position) for position in self.outputs}
        reduced = {
            position: [loop for loop in range(len(self.space.extents)) if loop not in loops]
            for position, loops in written.items()
        }
        accumulators = [
            arguments[position]
            for position, loops in reduced.items()
            if any(extent != 1 for extent in self.space.shape(loops))
        ]
        results = []
        for position, value in zip(self.outputs, body.yielded, strict=True):
            if (own := arguments[position]) in accumulators:
                result = reductions.accumulate(body, own, value, accumulators, reduced[position])
            elif body.sources(value).isdisjoint(accumulators):
                result = body.access(value)
            else:
                raise Unraisable("a result that holds the running values of a reduction")
            elements = self.space.expand(result, written[position])
            shape = [run.count for run in map(self.space.run, self.indices[position]) if run]
            results.append(cinn.reshape(elements, shape))
        body.check_assertions(accumulators)
        return results

    def require_in_bounds(self) -> None:
        """The plain path checks nothing itself. Like upstream, this tests only the corners."""
        runs = self.space.is_not_empty
        for number, (index, shape) in enumerate(zip(self.indices, self.shapes, strict=True)):
            for position, size in zip(index, shape, strict=True):
                for corner in () if position in self.counters else self._corners(position):
                    require_at_least(corner * runs, 0, f"operand {number} has no element {{0}}")
                    message = f"operand {number} has a size of {{0}}, but needs {{1}}"
                    require_at_least(size, (corner + 1) * runs, message)

    def _corners(self, position: Size) -> list[Size]:
        """Its values where it is least and greatest, if it is linear."""
        strides, _ = self.space.linear_form(position) or ({}, 0)
        return [
            symbolic.substitute(
                position,
                {
                    as_atom(index): extent - 1 if (strides.get(loop, 1) > 0) == is_upper else 0
                    for loop, (index, extent) in enumerate(
                        zip(self.space.indices, self.space.extents, strict=True)
                    )
                },
            )
            for is_upper in (False, True)
        ]

    def _written_loops(self, position: int) -> list[int]:
        """The loops that go through all of an output, and meet each element once."""
        loops: list[int] = []
        for index, size in zip(self.indices[position], self.shapes[position], strict=True):
            run = self.space.run(index)
            is_whole = run and (
                index in self.counters or (run.start, run.count, run.step) == (0, size, 1)
            )
            if not run or not is_whole or set(run.loops) & set(loops):
                raise Unraisable("an output whose indexing map is no projected permutation")
            loops += run.loops
        return loops


def _split_loops(
    extents: Sequence[Size], maps: Sequence[ir.AffineMap]
) -> tuple[IterationSpace, Sizes]:
    """A space in which each divided loop is two, and the op's own loops in terms of those.

    That makes the indices linear where they choose a group of channels, or a panel of columns.
    """
    whole = IterationSpace(extents)
    parts = [[extent] for extent in extents]
    for atom in symbolic.atoms_of(*(i for each in maps for i in apply_map(each, whole.indices))):
        match atom:
            case Call(function="floordiv", operands=[index, int(by)]) if index in whole.indices:
                if isinstance(extent := extents[loop := whole.indices.index(index)], int):
                    parts[loop] = parts[loop] if extent % by else [extent // by, by]
    space = IterationSpace([extent for each in parts for extent in each])
    digits = iter(space.indices)
    return space, tuple(symbolic.linearize([next(digits) for _ in each], each) for each in parts)


def _extents(maps: Sequence[ir.AffineMap], shapes: Sequence[Sizes]) -> list[Size]:
    """An axis that a loop indexes directly gives its extent. The verifier demands one."""
    found: dict[int, tuple[int, Size]] = {}
    for number, (each, shape) in enumerate(zip(maps, shapes, strict=True)):
        for expr, size in zip(each.results, shape, strict=True):
            if isinstance(expr, ir.AffineDimExpr):
                first, extent = found.setdefault(expr.position, (number, size))
                message = f"loop d{expr.position} has {{0}} steps by operand {first}"
                extent = require_equal(extent, size, f"{message}, and {{1}} by operand {number}")
                found[expr.position] = first, extent
    return [found[loop][1] for loop in range(len(found))]
