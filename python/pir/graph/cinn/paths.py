"""Primitives that follow paths through the steps of a sequence."""

import math

from mlir import ir

from pir.errors import check
from pir.graph.cinn.indexing import checked_position
from pir.graph.cinn.primitive import Kind, Primitive
from pir.graph.cinn.shorthands import pd_iota
from pir.graph.core.imperative import (
    Buffer,
    Variable,
    as_index,
    downwards,
    grid,
    independent,
    parallel,
    span,
)
from pir.graph.core.ops import pd
from pir.graph.core.requirements import require_at_least, require_same_shape
from pir.graph.core.structured import extract
from pir.graph.core.tensor import Tensor
from pir.ir import dtypes
from pir.ir.control import when
from pir.ir.scalar import Scalar, constant
from pir.symbolic import Size


class Viterbi(Primitive):
    kind = Kind.OPAQUE

    def infer(self, potentials: Tensor, transitions: Tensor, lengths: Tensor) -> list[Tensor]:
        check(potentials.rank == 3, f"needs potentials of rank 3, not {potentials}")
        check(potentials.dtype in (dtypes.float32, dtypes.float64), "needs float32 or float64")
        check(potentials.dtype is transitions.dtype, "needs scores of one dtype")
        check(lengths.dtype.is_signed, f"cannot take lengths of {lengths.dtype}")
        batch, steps, tags = potentials.shape
        require_same_shape(transitions.shape, (tags, tags), "the transitions and the tags")
        require_same_shape(lengths.shape, (batch,), "the given and the expected lengths")
        for size in (steps, tags):
            require_at_least(size, 1, "needs a step and a tag")
        return [Tensor([batch], potentials.dtype), Tensor([batch, steps], dtypes.int64)]

    def lower(self, potentials: Tensor, transitions: Tensor, lengths: Tensor) -> list[ir.Value]:
        (batch, steps, tags), dtype = potentials.shape, potentials.dtype
        scores, path = Buffer([batch], dtype), Buffer([batch, steps], dtypes.int64)
        # For each tag, the score of the best path that ends in it, and that path's tag before it.
        totals, sources = Buffer([tags], dtype), Buffer([steps, tags], dtypes.index)
        best = Buffer([tags], dtype)

        def advance(row: Scalar, step: Scalar) -> None:
            for tag in span(tags):
                best[tag], sources[step, tag] = -math.inf, 0
            for source, tag in grid([tags, tags]):
                total = totals[source] + extract(transitions, [source, tag])
                is_better = total > best[tag]
                best[tag] = is_better.select(total, best[tag])
                sources[step, tag] = is_better.select(source, sources[step, tag])
            for tag in span(tags):
                totals[tag] = best[tag] + extract(potentials, [row, step, tag])

        path.fill(0)
        for row in span(batch):
            length = _length(lengths, row, steps)
            for tag in span(tags):
                totals[tag] = extract(potentials, [row, 0, tag])
                sources[0, tag] = 0
            for step in span(length, start=1):
                advance(row, step)
            scores[row] = _follow_best(totals, sources, length, path, row)
        return [scores.finish(), path.finish()]

    def lower_for_gpu(
        self, potentials: Tensor, transitions: Tensor, lengths: Tensor
    ) -> list[ir.Value]:
        """A block takes a sequence, and each of its threads a tag."""
        (batch, steps, tags), dtype = potentials.shape, potentials.dtype
        scores, path = Buffer([batch], dtype), Buffer([batch, steps], dtypes.int64)
        for (row,) in parallel([batch]):
            totals, best = Buffer([tags], dtype), Buffer([tags], dtype)
            sources, length = Buffer([steps, tags], dtypes.index), _length(lengths, row, steps)
            for (step,) in parallel([steps]):
                path[row, step] = 0
            for (tag,) in parallel([tags]):
                totals[tag], sources[0, tag] = extract(potentials, [row, 0, tag]), 0
            for step in span(length, start=1):
                for (tag,) in parallel([tags]):
                    highest, chosen = Variable(constant(-math.inf, dtype)), Variable(as_index(0))
                    for source in span(tags):
                        total = totals[source] + extract(transitions, [source, tag])
                        with when(total > highest.value):
                            highest.value, chosen.value = total, source
                    best[tag], sources[step, tag] = highest.value, chosen.value
                for (tag,) in parallel([tags]):
                    totals[tag] = best[tag] + extract(potentials, [row, step, tag])
            for _ in parallel([]):  # one thread
                scores[row] = _follow_best(totals, sources, length, path, row)
        return [scores.finish(), path.finish()]

    def to_pd(self, potentials: Tensor, transitions: Tensor, lengths: Tensor) -> list[Tensor]:
        batch, steps, _ = potentials.shape
        lengths = pd.clip(lengths.astype(dtypes.int64), 0, steps)
        scores, path = pd.viterbi_decode(potentials, transitions, lengths, False)
        padded = pd.concat([path, pd_iota((batch, steps), 0) * 0], 1)
        return [scores, pd.slice(padded, [1], [0], [steps])]


def _length(lengths: Tensor, row: Scalar, steps: Size) -> Scalar:
    """Clamped in 64 bits, which a GPU's indices do not have."""
    given = extract(lengths, [row]).astype(dtypes.int64)
    return given.maximum(0).minimum(as_index(steps).astype(dtypes.int64)).astype(dtypes.index)


def _follow_best(
    totals: Buffer, sources: Buffer, length: Scalar, path: Buffer, row: Scalar
) -> Scalar:
    """Writes the path that ends with the highest total, and gives that."""
    chosen = Variable(as_index(0))
    for tag in span(totals.shape[0]):
        chosen.value = (totals[tag] > totals[chosen.value]).select(tag, chosen.value)
    score = totals[chosen.value]
    for step in downwards(length):
        path[row, step] = chosen.value
        chosen.value = sources[step, chosen.value]
    return score


class Backtrack(Primitive):
    kind = Kind.OPAQUE

    def infer(self, parents: Tensor) -> Tensor:
        check(parents.rank == 3, f"needs parents of rank 3, not {parents}")
        check(parents.dtype in (dtypes.int32, dtypes.int64), "needs int32 or int64 parents")
        return Tensor(parents.shape, dtypes.int64)

    def lower(self, parents: Tensor) -> ir.Value:
        (steps, batch, beams), out = parents.shape, Buffer(parents.shape, dtypes.int64)
        with independent([batch, beams], cycles=5 * steps) as ends:
            for row, beam in ends:
                ancestor = Variable(beam)
                for step in downwards(steps):
                    out[step, row, beam] = ancestor.value
                    with when(step > 0):
                        parent = extract(parents, [step, row, ancestor.value])
                        ancestor.value = checked_position(parent, beams)
        return out.finish()

    def to_pd(self, parents: Tensor) -> Tensor:
        return pd.gather_tree(pd_iota(parents.shape, 2), parents.astype(dtypes.int64))
