"""`If`, `Loop` and `Scan`."""

import numpy as np
import pytest

import pir

from .models import assert_same, check, expected, floats, load, model_of, runner, weight

X = floats(3, 4)


@pytest.mark.parametrize("truth", [False, True])
def test_branches_read_outer_values_and_may_differ_in_size(truth):
    text = """y = If(c) <
        then_branch = g () => (float[?, ?] a) { a = Mul(x, w) },
        else_branch = g () => (float[?, ?] b) { b = Concat<axis=0>(x, x) }>"""
    check(text, x=X, c=np.array(truth), w=weight(4))


def test_a_branch_on_a_known_size_may_change_the_rank():
    """As PyTorch exports a `squeeze`."""
    text = """y = If(c) <
        then_branch = g () => (a) { a = Squeeze(x, one) },
        else_branch = g () => (b) { b = Identity(x) }>
    s = Shape<start=1>(x)
    c = Equal(s, one)"""
    x = floats(3, 1)
    assert_same(runner(load(model_of(text, x=x, one=[1])))(x), [x[:, 0]])
    with pytest.raises(pir.Error, match=r"\(If\): the two branches give .* do not agree"):
        load(model_of(text, is_open=True, x=x, one=[1]))


def test_a_loop_ends_by_its_count_or_its_condition():
    text = """total, rows = Loop(most, yes, x) <body = g (int64 i, bool c, float[?, 4] sum)
        => (bool going_on, float[?, 4] next, float[?, 4] row) {
            next = Add(sum, x)
            going_on = Less(i, last)
            start = Unsqueeze(i, zero)
            end = Add(start, one)
            row = Slice(next, start, end)
        }>"""
    model = model_of(text, x=X, most=np.array(0), last=np.array(0), yes=True, zero=[0], one=[1])
    compiled = pir.compile(load(model))
    for most, last in ((3, 9), (9, 1), (1, 9)):
        feed = {"x": X, "most": np.array(most), "last": np.array(last)}
        assert_same(compiled(**feed), expected(model, feed))
    total, rows = compiled(X, np.array(0), np.array(9))
    assert (total.tolist(), len(rows)) == (X.tolist(), 0)


def test_nested_loops_carry_a_tensor_that_grows():
    text = """y = Loop(n, , x) <body = g (int64 i, bool c, float[?, 4] a)
        => (bool d, float[?, 4] b) {
        d = Identity(c)
        b = Loop(i, , a) <body = g (int64 j, bool e, float[?, 4] p) => (bool f, float[?, 4] q) {
            f = Identity(e)
            q = Concat<axis=0>(p, x)
        }>
    }>"""
    check(text, is_open=False, x=X, n=np.array(3))


SCAN_BODY = """body = g (float[?] sum, float[?] row) => (float[?] next, float[?] out) {
    next = Add(sum, row)
    out = Mul(next, row)
}"""


def test_scan_along_any_axis_in_either_direction():
    settings = "scan_input_axes=[1], scan_input_directions=[1], scan_output_axes=[-1]"
    text = f"sum, y = Scan(start, x) <num_scan_inputs=1, {settings}, {SCAN_BODY}>"
    check(text.replace("sum, y", "total, y"), x=X, start=floats(3))


def test_scan_of_opset_8_has_a_batch():
    text = f"total, y = Scan(, start, x) <num_scan_inputs=1, {SCAN_BODY}>"
    check(text, opset=8, x=floats(2, 3, 4), start=floats(2, 4))


def test_sequence_map():
    text = """y = ConcatFromSequence<axis=0>(t)
    s = SequenceConstruct(x, x)
    t = SequenceMap(s, x) <body = g (float[?, ?] a, float[?, ?] b) => (float[?, ?] c) {
        c = Mul(a, b)
    }>"""
    check(text, x=X)
