"""The thread pool, and calls from many threads and processes."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pir.runtime import Model


def cover(model, count, grain=1, rounds=1, scratch=0, sleep=0):
    """Checks that each round visits each unit once, and returns who last did."""
    visits, threads = model([count, grain, rounds, scratch, sleep])
    np.testing.assert_array_equal(visits, np.full(count, rounds))
    return threads


@pytest.mark.parametrize("threads", [1, 2, 5, 64])
def test_loops_are_covered_exactly_once(model, threads):
    subject = model("cover", threads)

    @settings(max_examples=60, deadline=None, derandomize=True)
    @given(st.integers(0, 3000), st.integers(0, 40) | st.just(2**63 - 1), st.integers(0, 300))
    def check(count, grain, scratch):
        cover(subject, count, grain, rounds=3, scratch=scratch)

    check()


@pytest.mark.parametrize("threads", [2, 16])
def test_rounds_in_quick_succession_do_not_mix(model, threads):
    cover(model("cover", threads), 37, rounds=20_000)


def test_workers_take_part_with_scratch_of_their_own(model):
    subject = model("cover", 4)
    runs = (cover(subject, 32, scratch=1000, sleep=1000) for _ in range(200))
    assert any(len(set(threads)) == 4 for threads in runs)


def test_one_grain_runs_on_the_caller(model):
    assert set(cover(model("cover", 4), 50, grain=50)) == {threading.get_ident()}


def test_many_threads_share_a_model(model):
    add = model("add", 3)

    def work(seed):
        random = np.random.default_rng(seed)
        for _ in range(100):
            x, y = random.random((2, random.integers(20_000), 3), np.float32)
            assert np.array_equal(add(x, y)[0], x + y + y)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_gets_workers_of_its_own(model):
    used, dropped = model("cover", 3), model("cover", 3)
    cover(dropped, 100)
    with ThreadPoolExecutor(1) as pool:
        in_progress = pool.submit(cover, used, 24, rounds=10, sleep=1000)
        cover(used, 24, sleep=1000)
        if (child := os.fork()) == 0:
            status = 1
            try:
                signal.alarm(30)
                del dropped
                runs = (cover(used, 24, sleep=1000) for _ in range(200))
                status = 0 if any(len(set(threads)) > 1 for threads in runs) else 2
            finally:
                os._exit(status)
        in_progress.result()
    assert os.waitpid(child, 0)[1] == 0


def test_denormals_are_zero_in_a_call_and_only_there(model):
    tiny = np.full((200_000, 3), 1e-40, np.float32)
    assert not model("add")(tiny, tiny)[0].view(np.int32).any()
    assert (tiny + tiny).view(np.int32).all()


def test_threads_are_capped_by_affinity(artifact):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert Model(artifact("add")).threads == Model(artifact("add"), threads=10).threads == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_workers_get_the_cores_of_the_thread_that_loaded_the_model(model):
    allowed, subject = os.sched_getaffinity(0), model("cover", 3)

    def call_from_one_core():
        os.sched_setaffinity(0, {min(allowed)})
        before = set(os.listdir("/proc/self/task"))
        cover(subject, 100)
        return set(os.listdir("/proc/self/task")) - before

    with ThreadPoolExecutor(1) as pool:
        workers = pool.submit(call_from_one_core).result()
    assert [os.sched_getaffinity(int(worker)) for worker in workers] == [allowed] * 2
