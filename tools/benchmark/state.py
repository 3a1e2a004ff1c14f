"""How the time of writes, appends and loop gradients grows with the size of the state.

Each line gives the time for a small and a large case, and their ratio.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import pir
from pir import Tensor

ops: Any = pir.ops  # whose functions the build generates

WIDTH, THREADS = 256, 2
ROWS, COUNT = pir.Input(["rows", WIDTH]), pir.Input([], "int64")
Case = Callable[[int], Callable[[], object]]  # from a size to a call


def with_row(x: Tensor, position: Tensor, row: Tensor) -> Tensor:
    start = position.reshape(1)
    return ops.set_value_with_tensor(x, row, start, start + 1, [1], [0], [0], [])


def rows(count: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((count, WIDTH), np.float32)


def writes(trips: int) -> Case:
    def write(x: Tensor, count: Tensor) -> Tensor:
        def trip(i: Tensor, x: Tensor) -> list[Tensor]:
            return [i + 1, with_row(x, i % 64, x[0] * 0.5)]

        return pir.while_loop(lambda i, _: i < count, trip, [0, x])[1]

    program = pir.trace(write, x=ROWS, count=COUNT)
    model = pir.compile(program, threads=THREADS, updates={"x": "out0"})
    return lambda size: partial(model, rows(size), np.int64(trips))


def appends() -> Case:
    def grow(x: Tensor, count: Tensor) -> Tensor:
        def trip(i: Tensor, log: Tensor) -> list[Tensor]:
            return [i + 1, ops.concat([log, ops.tanh(log[-1])[None]])]

        return pir.while_loop(lambda i, _: i < count, trip, [0, x])[1]

    model = pir.compile(pir.trace(grow, x=ROWS, count=COUNT), threads=THREADS)
    return lambda size: partial(model, rows(1), np.int64(size))


def tensor_arrays() -> Case:
    import paddle

    def collect(x: paddle.Tensor, count: paddle.Tensor) -> paddle.Tensor:
        array, i = paddle.tensor.create_array("float32"), paddle.zeros([], "int64")
        while i < count:
            x = paddle.tanh(x)
            array, i = paddle.tensor.array_write(x, i, array), i + 1
        return paddle.tensor.manipulation.tensor_array_to_tensor(array, 0)[0]

    program = pir.trace(collect, x=rows(1), count=COUNT)
    model = pir.compile(program, threads=THREADS)
    return lambda size: partial(model, rows(1), np.int64(size))


def loop_gradient() -> Case:
    def loss(x: Tensor) -> Tensor:
        def trip(i: Tensor, state: Tensor) -> list[Tensor]:
            return [i + 1, ops.tanh(state + x[i])]

        return pir.while_loop(lambda i, _: i < x.shape[0], trip, [0, x[0]])[1].sum()

    model = pir.compile(pir.grad(pir.trace(loss, x=ROWS)), threads=THREADS)
    return lambda size: partial(model, rows(size))


def recurrent_gradient() -> Case:
    import paddle

    layer = pir.trace(paddle.nn.LSTM(WIDTH, 32), inputs=pir.Input([1, "steps", WIDTH]))
    loss = pir.trace(lambda x: layer(x[None])[0].sum(), x=ROWS)
    model = pir.compile(pir.grad(loss), threads=THREADS)
    return lambda size: partial(model, rows(size))


def seconds(call: Callable[[], object]) -> float:
    """The least over several rounds, each long enough for the clock."""
    call()
    rounds = []
    for _ in range(3):
        start, calls = time.perf_counter(), 0
        while (spent := time.perf_counter() - start) < 0.05:
            call()
            calls += 1
        rounds.append(spent / calls)
    return min(rounds)


def main() -> None:
    cases: list[tuple[str, Callable[[], Case], int, int]] = [
        ("one write, by rows", partial(writes, 1), 64, 65_536),
        ("100 writes in a loop, by rows", partial(writes, 100), 64, 65_536),
        ("a growing concat, by trips", appends, 300, 3000),
        ("a tensor array, by trips", tensor_arrays, 300, 3000),
        ("a loop's gradient, by trips", loop_gradient, 300, 3000),
        ("an LSTM's gradient, by steps", recurrent_gradient, 300, 3000),
    ]
    for name, build, small, large in cases:
        case = build()
        first, second = seconds(case(small)), seconds(case(large))
        times = f"{small}: {first * 1e3:.3f} ms, {large}: {second * 1e3:.3f} ms"
        print(f"{name:32} {times}, ratio {second / first:.1f}", flush=True)


if __name__ == "__main__":
    main()
