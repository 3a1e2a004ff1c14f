"""The arena, the pool of outputs, and the limits on both."""

import itertools
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pir

ALLOCATE, RETAIN, RELEASE, RELEASE_FOREIGN = range(4)
MB = 2**20
SIZES = st.sampled_from([0, 1, 64, 65, 4096]) | st.integers(0, 100_000)


def test_live_blocks_are_aligned_and_never_overlap(model):
    script = model("script")

    @settings(max_examples=100, deadline=None, derandomize=True)
    @given(st.lists(st.tuples(st.sampled_from([0, 0, 1, 2, 2, 3]), SIZES), min_size=20))
    def check(choices):
        steps, references, moments = [], {}, []
        for action, number in choices:
            if action == ALLOCATE or not references:
                references[len(steps)] = 1
                steps.append((ALLOCATE, number))
            else:
                block = list(references)[number % len(references)]
                references[block] += {RETAIN: 1, RELEASE: -1, RELEASE_FOREIGN: 0}[action]
                if not references[block]:
                    del references[block]
                steps.append((action, block))
            moments.append(list(references))
        addresses = script(steps)[0].tolist()
        assert all(address % 64 == 0 for address in addresses)
        for live in moments:
            spans = sorted((addresses[block], max(steps[block][1], 1)) for block in live)
            assert all(a + size <= b for (a, size), (b, _) in itertools.pairwise(spans))

    check()


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_neighbouring_holes_merge(model, order):
    steps = [*[(ALLOCATE, 1024)] * 4, *[(RELEASE, block) for block in order], (ALLOCATE, 3072)]
    (addresses,) = model("script")(steps)
    assert addresses[-1] == addresses[0]


def test_large_neighbours_differ_in_their_low_bits(model):
    (addresses,) = model("script")([(ALLOCATE, MB)] * 4)
    assert len(set(addresses % 4096)) == 4


def test_the_arena_grows_past_its_first_region(model):
    script = model("script", memory_limit=4096 * MB)
    for _ in range(2):
        (addresses,) = script([(ALLOCATE, 600 * MB), (ALLOCATE, 1100 * MB), (ALLOCATE, 1)])
        assert addresses[1] >= addresses[0] + 600 * MB or addresses[0] >= addresses[1] + 1100 * MB


def test_a_limit_on_addresses_leaves_room_for_what_calls_need(model, tmp_path):
    """As `ulimit -v` sets it."""
    model("script").save(path := tmp_path / "script.pirx")
    script = f"""
import resource, pir.runtime
models = [pir.runtime.load({str(path)!r}, threads=1) for _ in range(50)]
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (400 << 20),) * 2)
for model in models:
    model([(0, 400)])
for megabytes in (100, 100, 150, 1000, 1):
    try:
        print(len(set(models[1]([(0, megabytes << 20)] * 2)[0])))
    except pir.Error as error:
        print(error)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert printed == [*"222", "out of memory: the system refused 1,048,576,000 more bytes", "2"]


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ([3, -2], "negative size -2 on axis 1"),
        ([2**32, 2**32], "overflows"),
        ([0, 2**32, 2**32], "overflows"),
        ([2**63 - 1], "memory limit"),
        ([2**50], "memory limit"),
    ],
)
@pytest.mark.parametrize("is_output", [0, 1])
def test_impossible_shapes_are_errors(model, shape, is_output, message):
    with pytest.raises(pir.Error, match=message):
        model("fill")(shape, [is_output])


@pytest.mark.parametrize("is_output", [0, 1])
def test_memory_that_the_system_refuses_is_an_error(model, is_output):
    with pytest.raises(pir.Error, match="out of memory"):
        model("fill", memory_limit=2**70)([2**60], [is_output])


@pytest.mark.parametrize("is_output", [0, 1])
def test_the_limit_bounds_each_call(model, is_output):
    fill = model("fill", memory_limit=3 * MB)
    for _ in range(5):
        with pytest.raises(pir.Error, match="memory limit of 3,145,728 bytes"):
            fill([3 * MB + 1], [is_output])
        assert (fill([MB], [is_output])[0] == 7).all()


def test_the_limit_counts_what_is_alive_at_once(model):
    script = model("script", memory_limit=3 * MB)
    script([(ALLOCATE, 2 * MB), (RELEASE, 0), (ALLOCATE, 2 * MB)])
    with pytest.raises(pir.Error, match="memory limit"):
        script([(ALLOCATE, 2 * MB), (ALLOCATE, 2 * MB)])


def test_the_limit_counts_scratch(model):
    with pytest.raises(pir.Error, match="memory limit"):
        model("cover", threads=2, memory_limit=3 * MB)([10, 1, 1, 2 * MB, 0])


def test_a_dropped_output_is_reused(model):
    fill = model("fill")
    fill.release_memory()
    address = fill([MB], [1])[0].ctypes.data
    assert fill([MB // 2], [1])[0].ctypes.data == address


def test_memory_is_flat_after_the_largest_size(model, resident_mb):
    fill = model("fill")
    fill([8 * MB], [0])
    before = resident_mb()
    for size in np.random.default_rng(0).integers(8 * MB, size=300):
        fill([size], [0])
    assert resident_mb() - before < 2


def test_growing_sizes_leave_no_trail(model, resident_mb):
    fill, before = model("fill"), resident_mb()
    for size in range(1, 17):
        fill([size * MB], [1])
    assert resident_mb() - before < 20


def test_memory_can_be_given_back(model, resident_mb):
    fill = model("fill")
    fill([32 * MB], [0])
    before = resident_mb()
    fill.release_memory()
    assert before - resident_mb() > 60
    assert fill([2], [0])[0].tolist() == [7, 7]
