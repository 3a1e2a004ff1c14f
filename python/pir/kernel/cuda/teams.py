"""Threads that share a reduction: each folds a part, and then they all learn the total."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce

from pir.ir.scalar import Scalar
from pir.kernel.core.code import Carried, width_of
from pir.kernel.core.footprint import reduction_groups
from pir.kernel.core.graph import Node, Reduce
from pir.kernel.core.vectors import lanes_of
from pir.kernel.cuda import instructions
from pir.kernel.cuda.instructions import WARP
from pir.kernel.cuda.memory import lanes_along
from pir.kernel.cuda.thread import Thread
from pir.symbolic import Size, Sizes, ceildiv, is_nonnegative, product

_MOST_UNROLLED = 8  # vectors that a thread keeps in registers from one pass over a row to the next


@dataclass(frozen=True)
class Team:
    thread: Thread
    size: int
    stride: int  # from one member's number to the next one's

    @property
    def member(self) -> Size:
        return self.thread.number // self.stride % self.size

    @property
    def number(self) -> Size:
        """Among the teams of the block."""
        number = self.thread.number
        return number // (self.stride * self.size) * self.stride + number % self.stride

    def share(
        self, count: Size, body: Callable[[Size, Size, Carried], Carried], carried: Carried
    ) -> Carried:
        """Calls `body` with a position, and with a size that is negative if that is a repeat.

        Short rows take no loop, so a later pass finds what an earlier one loaded or computed.
        """
        thread = self.thread
        if isinstance(count, int) and count <= _MOST_UNROLLED * self.size:
            for start in range(0, count, self.size):
                position = start + self.member
                carried = body(thread.clamped(position, count), count - 1 - position, carried)
            return carried
        iterations = ceildiv(count - self.member, self.size)
        with thread.code.range(0, iterations, carried, unroll=4) as loop:
            position = thread.bounded(loop.index * self.size + self.member, count)
            loop.carried = body(position, 0, loop.carried)
        return loop.carried

    def reduce(self, node: Reduce, index: Sizes, moved: Sequence[Node]) -> Scalar:
        thread, code = self.thread, self.thread.code
        groups = reduction_groups(node, index, thread.buffers)
        lanes = 1 if width_of(*index) else lanes_along(product(groups[-1]), moved)

        def step(position: Size, spare: Size, totals: Carried) -> Carried:
            reduction_index = thread.vector_at(position, groups, lanes)
            total = thread.combine(node, totals[0], *thread.factors(node, index, reduction_index))
            if is_nonnegative(spare):
                return [total]
            return [code.not_negative([spare]).select(total, totals[0])]

        identity = code.constant(
            node.identity, node.dtype, lanes if lanes > 1 else width_of(*index)
        )
        (total,) = self.share(product(node.extents) // lanes, step, [identity])
        combine = partial(thread.combine, node)
        return self.all_reduce(reduce(combine, lanes_of(total)) if lanes > 1 else total, combine)

    def all_reduce(self, part: Scalar, combine: Callable[[Scalar, Scalar], Scalar]) -> Scalar:
        """By shuffles within a warp, and then through shared memory."""
        thread, span = self.thread, self.stride * self.size
        distance = self.stride
        while distance < min(span, WARP):
            part = combine(part, instructions.shuffle_xor(part, distance))
            distance *= 2
        if span <= WARP:
            return part
        lanes = part.lanes or 1
        parts = thread.allocate_shared(thread.threads // WARP * self.stride * lanes, part.dtype)

        def place(warp: Size) -> Size:
            return (warp * self.stride + thread.number % self.stride) * lanes

        with thread.code.if_nonnegative(self.stride - 1 - thread.number % WARP):
            parts.store(place(thread.number // WARP), part)
        instructions.barrier()
        warps = span // WARP
        first = thread.number // span * warps
        return reduce(combine, (parts.load(place(first + i), lanes) for i in range(warps)))
