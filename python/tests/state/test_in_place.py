"""Writing in place needs no copy, and never changes a value. Expected values come from NumPy."""

import random

import numpy as np
import pytest

import pir
from pir import ops
from tests.state.tables import POSITION, ROWS, TABLE, table, with_row


def increment(cache, at):
    return {"new": with_row(cache, at, cache[at] + 1), "old": cache[at] * 2}


def test_a_write_needs_no_memory_for_a_copy():
    program = pir.trace(increment, cache=TABLE, at=POSITION)
    cache, expected = table(rows=100_000), table(rows=100_000)
    model = pir.compile(program, updates={"cache": "new"}, memory_limit=cache.nbytes // 4)
    (old,) = model(cache, np.int64(7))
    np.testing.assert_array_equal(old, expected[7] * 2)
    np.testing.assert_array_equal(cache, with_row(expected, 7, expected[7] + 1))


def test_a_write_on_the_gpu_needs_no_memory_for_a_copy():
    program, expected = pir.trace(increment, cache=TABLE, at=POSITION), table(rows=100_000)
    limit = expected.nbytes // 4
    model = pir.compile(program, "cuda:emulate", updates={"cache": "new"}, memory_limit=limit)
    cache, _ = model.to_device(expected, np.int64(0))
    for at in (7, 7, 99_999):
        np.testing.assert_array_equal(model(cache, np.int64(at))[0], expected[at] * 2)
        np.testing.assert_array_equal(cache, expected := with_row(expected, at, expected[at] + 1))


@pytest.fixture(scope="module")
def counting():
    """Adds to some counts in place, and then needs a temporary as large as `x`."""

    def count(counts, places, x):
        new = ops.index_add(counts, places, places * 0 + 1, 0)
        return {"new": new, "sorted": ops.argsort(x + new[0].astype("float32"))[1][:1]}

    numbers = pir.Input([None], "int64")
    program = pir.trace(count, counts=numbers, places=numbers, x=pir.Input([None]))
    return pir.compile(program, "cuda:emulate", updates={"counts": "new"}, memory_limit=1 << 16)


def test_a_graph_writes_in_place_too(counting):
    counts, _, x = counting.to_device(np.zeros(100_000, int), [0], np.ones(3, "f4"))
    for places in [1, 1], [2, 1], [0, 2]:
        counting(counts, places, x)
    assert counts.numpy()[:4].tolist() == [1, 3, 2, 0] and counting._gpu.state().replays == 2


def test_a_call_that_runs_out_of_room_does_not_write_twice(counting):
    counts, _, x = counting.to_device(np.zeros(2, int), [0], np.ones(100_000, "f4"))
    with pytest.raises(pir.Error, match="memory limit"):
        counting(counts, [1], x)
    assert counts.numpy().tolist() == [0, 1]


def test_a_loop_writes_and_appends_without_memory_for_a_copy():
    def fill(x, count):
        def trip(i, x, log):
            row = x[i] + 1
            return i + 1, with_row(x, i + 1, row), ops.concat([log, row[None]])

        return pir.while_loop(lambda i, *_: i < count, trip, [0, x, x[:1]])[1:]

    x, program = table(rows=100_000), pir.trace(fill, x=TABLE, count=POSITION)
    model = pir.compile(program, updates={"x": "out0"}, memory_limit=x.nbytes // 4)
    expected, (log,) = x[0] + np.arange(501)[:, None], model(x, np.int64(500))
    np.testing.assert_array_equal(log, expected)
    np.testing.assert_array_equal(x, np.concatenate([expected, table(rows=100_000)[501:]]))


def test_a_loops_gradient_adds_to_the_rows_that_it_read():
    x = table(rows=6)

    def loss(x):
        def trip(i, total):
            return i + 1, total * 0.5 + x[i] * x[i + 1]

        return pir.while_loop(lambda i, _: i < x.shape[0] - 1, trip, [0, x[0] * 0])[1].sum()

    model = pir.compile(pir.grad(pir.trace(loss, x=pir.Input(["n", 3]))))
    decay, expected = 0.5 ** np.arange(4, -1, -1)[:, None], np.zeros_like(x)
    expected[:-1] += decay * x[1:]
    expected[1:] += decay * x[:-1]
    np.testing.assert_allclose(model(x)[1], expected, atol=1e-6)
    scatters = [each.count for each in model.profile(x).launches if "scatter" in each.kernel]
    assert sum(scatters) >= 5 * 3  # each trip records its state, and adds to two rows


def test_a_loop_that_shortens_its_state_needs_no_memory_for_a_copy():
    def drain(x):
        def trip(x, total):
            return x[:-1], total + x[-1]

        return pir.while_loop(
            lambda rest, _: ops.assign(rest.shape[0] - 99_900) > 0, trip, [x, x[0] * 0]
        )[1]

    x = table(rows=100_000)
    (total,) = pir.compile(pir.trace(drain, x=TABLE), memory_limit=x.nbytes // 4)(x)
    np.testing.assert_array_equal(total, x[-100:].sum(0))


def test_a_tensor_array_is_appended_to_overwritten_and_read_in_a_loop():
    import paddle

    def collect(x, count):
        array, i = paddle.tensor.create_array("float32"), paddle.zeros([], "int64")
        while i < count:  # of three writes to a place, the second keeps its size
            array = paddle.tensor.array_write(x[: i // 3 + i % 3 // 2 + 1], i // 3, array)
            x, i = x + paddle.tensor.array_read(array, i // 6).sum(0), i + 1
        return paddle.tensor.manipulation.tensor_array_to_tensor(array, 0)[0]

    (out,) = pir.compile(pir.trace(collect, x=TABLE, count=POSITION))(x := table(), np.int64(8))
    expected = {}
    for i in range(8):
        expected[i // 3] = x[: i // 3 + i % 3 // 2 + 1]
        x = x + expected[i // 6].sum(0)
    np.testing.assert_array_equal(out, np.concatenate([*expected.values()]))


class InNumPy:
    concat = staticmethod(np.concatenate)

    @staticmethod
    def cond(condition, if_true, if_false):
        return if_true() if condition else if_false()

    @staticmethod
    def while_loop(condition, body, values):
        while condition(*values):
            values = body(*values)
        return values


class InPir:
    concat, cond, while_loop = map(staticmethod, (ops.concat, pir.cond, pir.while_loop))


def random_steps(using, seed, state, at, depth=0):
    """Writes, appends, shares and swaps three tables and two logs, also in branches and loops."""
    choose, state = random.Random(seed), list(state)
    for _ in range(4):
        to, source, other = (choose.randrange(3) for _ in range(3))
        log, old_log = (3 + choose.randrange(2) for _ in range(2))
        inner, place = choose.random(), (at * 3 + choose.randrange(ROWS)) % ROWS

        def nested(values, at, inner=inner):
            return random_steps(using, inner, values, at, depth + 1)

        match choose.choice(["write", "write", "append", "share", *["if", "loop"] * (depth < 1)]):
            case "write":
                state[to] = with_row(state[source], place, state[other][at] + state[log][-1])
            case "append":
                state[log] = using.concat([state[old_log], state[source][place][None]])
            case "share":
                state[to], state[log] = state[source], state[old_log]
            case "if":
                state = using.cond(at % 2 == 0, lambda s=state: nested(s, at), lambda s=state: s)
            case "loop":
                _, *state = using.while_loop(
                    lambda i, *_: i < 3, lambda i, *s: [i + 1, *nested(s, i)], [at * 0, *state]
                )
        state = list(state)
    return state


@pytest.mark.parametrize("seed, target", [(0, "cpu"), (1, "cpu"), (2, "cpu"), (1, "cuda:emulate")])
def test_random_programs_match_copying(seed, target):
    def run(using, a, b, c, count):
        _, *state = using.while_loop(
            lambda i, *_: i < count,
            lambda i, *state: [i + 1, *random_steps(using, seed, state, i)],
            [count * 0, a, b, c, a[:1], b[:2]],
        )
        return [*state, b]

    program = pir.trace(lambda **x: run(InPir, **x), a=TABLE, b=TABLE, c=TABLE, count=POSITION)
    model = pir.compile(program, target, updates={"a": "out0", "b": "out1"})
    for count in map(np.int64, (0, 1, 5)):
        a, b, c = (table(each) for each in range(3))
        expected = run(InNumPy, a.copy(), b.copy(), c.copy(), count)
        if target != "cpu":
            a, b, c, _ = model.to_device(a, b, c, count)
        outputs = model(a, b, c, count)
        for found, wanted in zip([a, b, *outputs, c], [*expected, table(2)], strict=True):
            np.testing.assert_array_equal(found, wanted)
