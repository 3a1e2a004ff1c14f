"""`pir.compile(updates=...)`. Expected values come from NumPy."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pir
from tests.state.tables import POSITION, TABLE, WIDTH, table, with_row


@pytest.fixture(scope="module")
def writing():
    def step(cache, at, row):
        return {"old": cache[at] * 2, "new_cache": with_row(cache, at, row), "whole": cache}

    return pir.trace(step, cache=TABLE, at=POSITION, row=pir.Input([WIDTH]))


@pytest.fixture(scope="module")
def writer(writing):
    return pir.compile(writing, updates={"cache": "new_cache"})


def check_writes(model):
    cache, expected = table(), table()
    for at in (5, 5, 39):
        old, whole = model(cache, np.int64(at), row := np.full(WIDTH, at + cache[at, 0]))
        np.testing.assert_array_equal(whole, expected)
        np.testing.assert_array_equal(old, expected[at] * 2)
        np.testing.assert_array_equal(cache, expected := with_row(expected, at, row))


def test_an_update_is_written_and_other_outputs_see_the_old_value(writer):
    assert [output.name for output in writer.outputs] == ["old", "whole"]
    check_writes(writer)


def test_updates_from_a_file(writer, tmp_path):
    writer.save(tmp_path / "model.pirx")
    check_writes(pir.runtime.load(tmp_path / "model.pirx"))


@pytest.mark.parametrize("options", [{"target": "cuda:emulate"}, {"optimize": False}])
def test_updates_on_other_paths(writing, options):
    check_writes(pir.compile(writing, updates={"cache": "new_cache"}, **options))


def test_a_tensor_on_the_gpu_is_updated_there(writing):
    model = pir.compile(writing, "cuda:emulate", updates={"cache": "new_cache"})
    expected, row = table(), np.ones(WIDTH, np.float32)
    cache, _, _ = model.to_device(expected, np.int64(0), row)
    for at in (3, 4, 5):
        _, whole = model(cache, np.int64(at), row)
        np.testing.assert_array_equal(whole.numpy(), expected)
        np.testing.assert_array_equal(cache.numpy(), expected := with_row(expected, at, row))


def test_the_commands_take_updates(writing, tmp_path):
    def run(command, *arguments):
        path = Path(sys.executable).with_name(command)
        subprocess.run([path, *arguments], cwd=tmp_path, check=True)

    writing.save(tmp_path / "model.mlir")
    inputs = {"cache": table(), "at": np.int64(2), "row": np.ones(WIDTH, np.float32)}
    for name, array in inputs.items():
        np.save(tmp_path / name, array)
    run("pir-compile", "model.mlir", "--update", "cache=new_cache", "-o", "model.pirx")
    run("pir-run", "model.pirx", *(f"{name}={name}.npy" for name in inputs), "-o", "out.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "out.1.npy"), table())
    np.testing.assert_array_equal(np.load(tmp_path / "out.2.npy"), with_row(*inputs.values()))


def test_arrays_that_cannot_be_updated(writer):
    frozen, row = table(), np.ones(WIDTH, np.float32)
    frozen.flags.writeable = False
    for cache, cause in [
        (frozen, "read-only"),
        (table()[::2], "not contiguous"),
        (table().astype(">f4"), "byte order"),
        (memoryview(table()), "not a NumPy array"),
    ]:
        with pytest.raises(pir.Error, match=f"'cache' is updated in place, but .*{cause}"):
            writer(cache, np.int64(0), row)
    with pytest.raises(pir.Error, match="'cache' and 'row' overlap"):
        writer(cache := table(), np.int64(0), cache[3])
    np.testing.assert_array_equal(cache, table())


def test_updates_that_do_not_fit(writing):
    for updates, cause in [
        ({"cach": "new_cache"}, "no input 'cach'"),
        ({"cache": "new"}, "no output 'new'"),
        ({"cache": "old"}, "cannot update 'cache'"),
        ({"cache": "whole", "row": "whole"}, "two inputs"),
        (["cache"], "must be a dict"),
    ]:
        with pytest.raises(pir.Error, match=cause):
            pir.compile(writing, updates=updates)
    shrinking = pir.compile(pir.trace(lambda x: x[1:], x=TABLE), updates={"x": "out0"})
    with pytest.raises(pir.Error, match="axis 0 of 'x' has the size 40, but its update has 39"):
        shrinking(x := table())
    np.testing.assert_array_equal(x, table())


@pytest.mark.parametrize("target", ["cpu", "cuda:emulate"])
def test_inputs_may_swap(target):
    def swap(a, b, c, at):
        return {"a": with_row(b, at, a[0]), "b": with_row(a, at, c[0]), "c": c[::-1]}

    program = pir.trace(swap, a=TABLE, b=TABLE, c=TABLE, at=POSITION)
    arrays = [table(seed) for seed in range(3)]
    expected = [x.copy() for x in swap(*arrays, 4).values()]
    model = pir.compile(program, target, updates={name: name for name in "abc"})
    assert model(*arrays, np.int64(4)) == []
    np.testing.assert_array_equal(arrays, expected)


def test_a_nest_stands_for_the_inputs_under_its_name():
    def step(**x):
        rows, step = x.values()
        return {"next.rows.0": rows + step, "next.step": step * 2}

    program = pir.trace(step, **{"state.rows.0": TABLE, "state.step": pir.Input([])})
    model = pir.compile(program, updates={"state": "next"})
    model(state=(state := {"rows": [table()], "step": np.array(3, np.float32)}))
    np.testing.assert_array_equal(state["rows"][0], table() + 3)
    assert state["step"] == 6
    with pytest.raises(pir.Error, match=r"missing input 'state\.step'"):
        model(state={"rows": state["rows"]})
    state["rows"].append(state)
    with pytest.raises(pir.Error, match="nested more than 32 levels"):
        model(state=state)
