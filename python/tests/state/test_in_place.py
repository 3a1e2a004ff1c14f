"""Writing in place needs no copy, and never changes a value. Expected values come from NumPy."""

import random

import numpy as np
import pytest

import pir
from pir import ops
from tests.state.tables import POSITION, ROWS, TABLE, table, with_row


def test_a_write_needs_no_memory_for_a_copy():
    def step(cache, at):
        return {"new": with_row(cache, at, cache[at] + 1), "old": cache[at] * 2}

    program = pir.trace(step, cache=TABLE, at=POSITION)
    cache, expected = table(rows=100_000), table(rows=100_000)
    model = pir.compile(program, updates={"cache": "new"}, memory_limit=cache.nbytes // 4)
    (old,) = model(cache, np.int64(7))
    np.testing.assert_array_equal(old, expected[7] * 2)
    np.testing.assert_array_equal(cache, with_row(expected, 7, expected[7] + 1))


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


@pytest.mark.parametrize("seed", range(3))
def test_random_programs_match_copying(seed):
    def run(using, a, b, c, count):
        _, *state = using.while_loop(
            lambda i, *_: i < count,
            lambda i, *state: [i + 1, *random_steps(using, seed, state, i)],
            [count * 0, a, b, c, a[:1], b[:2]],
        )
        return [*state, b]

    program = pir.trace(lambda **x: run(InPir, **x), a=TABLE, b=TABLE, c=TABLE, count=POSITION)
    model = pir.compile(program, updates={"a": "out0", "b": "out1"})
    for count in map(np.int64, (0, 1, 5)):
        a, b, c = (table(each) for each in range(3))
        expected = run(InNumPy, a.copy(), b.copy(), c.copy(), count)
        outputs = model(a, b, c, count)
        for found, wanted in zip([a, b, *outputs, c], [*expected, table(2)], strict=True):
            np.testing.assert_array_equal(found, wanted)
