"""The gradient of a loop: run it again to record its states, then go through them backwards."""

from collections.abc import Callable

from pir.graph.cinn.shorthands import zeros_like
from pir.graph.core.autodiff import Gradients, is_continuous, or_zeros, shaped_like
from pir.graph.core.branching import Tensors, repeat
from pir.graph.core.ops import cinn, pd
from pir.graph.core.tensor import Tensor, known
from pir.ir import dtypes
from pir.symbolic import Size


def reverse_loop(
    trips: Size,
    initial: Tensors,
    shared: Tensors,
    grads: Gradients,
    advance: Callable[[Tensor, Tensors], Tensors],
    retreat: Callable[[Tensor, Tensors, Gradients], Gradients],
) -> Gradients:
    """The gradients of the initial state and then of what all trips share, from the last state's.

    `advance(trip, state)` gives the next state, in the same shapes. `retreat(trip, state, grads)`
    gives one trip's gradients, of its state and of the shared tensors, from the next state's.
    """
    first, last = known(0, dtypes.int64), known(trips - 1, dtypes.int64)

    def record(carried: list[Tensor]) -> Tensors:
        trip, state, stacks = carried[0], carried[1 : len(initial) + 1], carried[len(initial) + 1 :]
        place = pd.reshape(trip, [1])
        written = [
            pd.set_value_with_tensor(stack, x, place, place + 1, [1], [0], [0], [])
            for x, stack in zip(state, stacks, strict=True)
        ]
        return [trip < last, trip + 1, *advance(trip, state), *written]

    blank = [cinn.broadcast(known(0, x.dtype), [], (trips, *x.shape)) for x in initial]
    stacks = repeat(first <= last, [first, *initial, *blank], record)[len(initial) + 1 :]

    def unwind(carried: list[Tensor]) -> Tensors:
        trip, later, totals = carried[0], carried[1 : len(initial) + 1], carried[len(initial) + 1 :]
        state = [pd.gather(stack, trip) for stack in stacks]
        flowing = [grad if is_continuous(grad) else None for grad in later]
        found = map(shaped_like, carried[1:], or_zeros(retreat(trip, state, flowing), carried[1:]))
        earlier = [next(found) for _ in later]
        return [trip > 0, trip - 1, *earlier, *map(cinn.add, totals, found)]

    seeds = map(shaped_like, initial, or_zeros(grads, initial))
    return repeat(first <= last, [last, *seeds, *map(zeros_like, shared)], unwind)[1:]
