"""The schedule for attention, which never writes out its scores.

A block keeps a tile of queries, and goes once through the keys and values. Each query has a running
maximum and sum, and its totals are rescaled whenever the maximum grows.
"""

import math
from collections.abc import Sequence

from pir.ir import dtypes
from pir.ir.scalar import Scalar
from pir.kernel.core.code import Carried
from pir.kernel.core.graph import Node
from pir.kernel.core.vectors import lanes_of, next_power_of_two
from pir.kernel.cuda import instructions, products
from pir.kernel.cuda.attention_pattern import Attention
from pir.kernel.cuda.launch import Launcher
from pir.kernel.cuda.memory import SharedArray, aligned_lanes
from pir.kernel.cuda.multipliers import Multiplier, multiplier_for
from pir.kernel.cuda.teams import Team
from pir.kernel.cuda.thread import Thread
from pir.kernel.cuda.tiles import Loader, Tile
from pir.symbolic import Size, ceildiv, is_nonnegative, static

_QUERIES, _THREADS = 64, 128
_KEY_BYTES = 128  # of one query's weights in a tile
_MOST_DEPTH = 128  # of a head, for its tiles to fit in shared memory
_DEPTH_STEP = 16  # a tile's depth is a multiple of that of every multiplier's step
_LEAST_WIDTH = 32  # of a tile of values, for each warp to have a part


def fits(attention: Attention) -> bool:
    sizes = attention.first.depth, attention.second.columns
    is_small = all(isinstance(size, int) and size <= _MOST_DEPTH for size in sizes)
    return is_small and attention.first.node.dtype is attention.second.node.dtype is dtypes.float32


def schedule(launcher: Launcher, attention: Attention, results: Sequence[Node]) -> None:
    first, second, tf32 = attention.first, attention.second, launcher.tf32
    # If queries, keys and values are all halves, the weights are rounded to halves too.
    is_alike = first.dtype is second.narrowest(1).dtype
    mixed_as = first.dtype if is_alike else second.dtype
    keys = _KEY_BYTES // max(first.dtype.bytes, mixed_as.bytes)
    depth = static(ceildiv(first.depth, _DEPTH_STEP)) * _DEPTH_STEP
    width = max(next_power_of_two(static(second.columns)), _LEAST_WIDTH)
    extents = first.batches, ceildiv(first.rows, _QUERIES)
    with launcher.grid("attention", results, math.prod(extents), _THREADS) as thread:
        code = thread.code
        batch, down = thread.digits(thread.block, extents)
        softmax = _RunningSoftmax(thread, attention, batch, down * _QUERIES)
        with thread.borrowing_shared():
            q = Loader(thread, first.operand(0, first.dtype), batch, (_QUERIES, depth))
            k = Loader(thread, first.operand(1, first.dtype), batch, (keys, depth))
            v = Loader(thread, second.operand(1, mixed_as), batch, (width, keys))
            weights = Tile.allocate(thread, mixed_as, (_QUERIES, keys))
            scoring = multiplier_for(thread, q.tile, k.tile, tf32)
            mixing = multiplier_for(thread, weights, v.tile, tf32)
            scores = scoring.allocate_result()

        q.fill(down * _QUERIES, 0)
        instructions.commit_copies()
        start = [code.constant(number, dtypes.float32) for number in (-math.inf, 0)]
        with code.range(0, ceildiv(first.columns, keys), start + mixing.zeros()) as loop:
            peak, total, *totals = loop.carried
            for loader, corner in ((k, (loop.index * keys, 0)), (v, (0, loop.index * keys))):
                loader.fill(*corner)
                instructions.commit_copies()
            instructions.await_copies(but_latest=1)  # the values may arrive later
            instructions.barrier()
            scoring.store_totals(scoring.multiply(scoring.zeros()), scores)
            instructions.barrier()
            peak, total = softmax.advance(scores, weights, loop.index * keys, peak, total)
            instructions.await_copies()
            instructions.barrier()
            loop.carried = [peak, total, *mixing.multiply(_scaled(mixing, totals, softmax.scales))]
            instructions.barrier()

        _, total, *totals = loop.carried
        has_keys = code.not_negative([first.columns - 1])
        softmax.publish(has_keys.select(1 / total, 0))
        instructions.await_copies()
        instructions.barrier()
        mixed = mixing.allocate_result()
        mixing.store_totals(_scaled(mixing, totals, softmax.scales), mixed)
        instructions.barrier()
        products.store_epilogue(thread, second, mixed, batch, down * _QUERIES, 0)


def _scaled(multiplier: Multiplier, totals: Carried, scales: SharedArray) -> Carried:
    by_row = {row: scales.load(row) for row in dict.fromkeys(multiplier.rows())}
    pairs = zip(multiplier.rows(), totals, strict=True)
    return [total * by_row[row].splat(total.lanes) for row, total in pairs]


class _RunningSoftmax:
    """A team of two threads for each query."""

    def __init__(self, thread: Thread, attention: Attention, batch: Size, top: Size) -> None:
        self.thread, self.attention, self.batch = thread, attention, batch
        self.team = Team(thread, _THREADS // _QUERIES, 1)
        self.query = thread.clamped(top + self.team.number, attention.first.rows)
        self.scales = thread.allocate_shared(_QUERIES, dtypes.float32)  # for each query's totals
        self.lanes = aligned_lanes(4, attention.first.columns)

    def publish(self, scale: Scalar) -> None:
        """To the threads that hold the query's totals, who may read it after a barrier."""
        with self.thread.code.if_nonnegative(-self.team.member):
            self.scales.store(self.team.number, scale)

    def advance(
        self, scores: Tile, weights: Tile, first_key: Size, peak: Scalar, total: Scalar
    ) -> tuple[Scalar, Scalar]:
        """Turns a tile of products into weights. Gives the new maximum and sum."""
        code, team, lanes, row = self.thread.code, self.team, self.lanes, self.team.number
        iterations = scores.depth // (lanes * team.size)
        with code.range(0, iterations, [peak], unroll=2) as loop:
            key = (loop.index * team.size + team.member) * lanes
            product = scores.array.load(scores.offset(row, key), lanes)
            score = self._score(product, first_key + key)
            scores.array.store(scores.offset(row, key), score)
            for lane in lanes_of(score):
                loop.carried = [loop.carried[0].maximum(lane)]
        new_peak = team.all_reduce(loop.carried[0], Scalar.maximum)
        shift = new_peak.equals(-math.inf).select(0, new_peak)  # every key so far is masked
        with code.range(0, iterations, [total.like(0)], unroll=2) as loop:
            key = (loop.index * team.size + team.member) * lanes
            score = scores.array.load(scores.offset(row, key), lanes)
            power = (score - shift.splat(score.lanes)).apply("math.exp")
            weights.array.store(weights.offset(row, key), power)
            loop.carried = [sum(lanes_of(power), loop.carried[0])]
        self.publish(scale := (peak - shift).apply("math.exp"))
        return new_peak, total * scale + team.all_reduce(loop.carried[0], Scalar.__add__)

    def _score(self, product: Scalar, key: Size) -> Scalar:
        """What the softmax takes, such as the scaled and masked product; -inf past the last key."""
        thread, lanes, first = self.thread, self.lanes, self.attention.first
        vector, vectors = key // lanes, first.columns // lanes
        thread.looped[first.node] = lambda *_: product
        keys = thread.clamped(vector, vectors) * lanes + thread.code.lane(lanes)
        score = thread.get(*self.attention.score_at(self.batch, self.query, keys))
        if is_nonnegative(spare := vectors - 1 - vector):
            return score
        return thread.code.not_negative([spare]).select(score, -math.inf)
