"""The loop shapes that schedules are made of."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from pir import symbolic
from pir.ir.scalar import Scalar
from pir.kernel.core.code import Carried, Code, lane_in
from pir.kernel.core.vectors import next_power_of_two
from pir.symbolic import Size, Sizes, maximum, minimum


@contextmanager
def lines(code: Code, begin: Size, end: Size, extents: Sizes) -> Iterator[tuple[Sizes, Size, Size]]:
    """Goes through a row-major range by lines: the leading indices, and the last one's range."""
    *leading, length = extents
    if not leading:
        yield (), begin, end
        return
    with code.range(code.name(begin // length), code.name(symbolic.ceildiv(end, length))) as line:
        start = code.name(maximum(begin - line.index * length, 0))
        stop = code.name(minimum(end - line.index * length, length), high=length)
        digits = symbolic.delinearize(line.index, leading)
        index = tuple(code.name(d, 0, n - 1) for d, n in zip(digits, leading, strict=True))
        yield index, start, stop


@contextmanager
def nest(code: Code, extents: Sizes) -> Iterator[Sizes]:
    if not extents:
        yield ()
        return
    with code.range(0, extents[0]) as outer, nest(code, extents[1:]) as inner:
        yield (outer.index, *inner)


def narrowed(lanes: int, count: Size) -> int:
    """The narrowest vector that holds as many of the elements as the widest does."""
    return min(lanes, next_power_of_two(count)) if isinstance(count, int) else lanes


def lanes_used(position: Size) -> int | None:
    """Of a vector from a loop of static length, or None for all."""
    lane = lane_in(position)
    return symbolic.static(lane.high) + 1 if lane and lane.high is not None else None


def vectors(
    code: Code,
    start: Size,
    stop: Size,
    lanes: int,
    together: int,
    body: Callable[[list[Size], Carried], Carried | None],
    carried: Sequence[Scalar] = (),
) -> Carried:
    """Calls `body` with up to `together` vectors of positions at once. The last may be partial."""
    state = list(carried)
    count = stop - start

    def run(first: Size, steps: Size, stride: int, lanes_used: Sequence[Size]) -> Carried:
        if steps == 0:
            return state
        with code.range(0, steps, state) as step:
            base = first + step.index * stride
            positions = [
                base + i * lanes + code.lane(lanes, used) for i, used in enumerate(lanes_used)
            ]
            step.carried = body(positions, step.carried) or []
        return step.carried

    if isinstance(count, int):
        steps, rest = divmod(max(count, 0), lanes * together)
        state = run(start, steps, lanes * together, [lanes] * together)
        used = [min(lanes, rest - done) for done in range(0, rest, lanes)]
        return run(stop - rest, min(rest, 1), 0, used)
    for group in dict.fromkeys((together, 1)):
        whole = (stop - start) // (lanes * group)
        state = run(start, whole, lanes * group, [lanes] * group)
        start += whole * lanes * group
    return run(start, minimum(stop - start, 1), 0, [stop - start]) if lanes > 1 else state
