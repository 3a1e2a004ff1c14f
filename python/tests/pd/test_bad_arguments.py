"""Whatever a file gives an op, its rule either infers results or raises `pir.Error`."""

from contextlib import suppress
from dataclasses import replace

import pytest

import pir
import pir.graph.pd
from pir.graph.core.autodiff import by_result
from pir.graph.core.evaluator import Evaluator
from pir.graph.core.ops import Op, as_list, evaluating_with, pd
from pir.graph.core.tensor import Tensor, known
from pir.graph.pd.cases import Sample, f32

ODD = {
    "int": [0, -1, -7, 99],
    "float": [0.0, -1.0, float("inf"), float("nan")],
    "str": ["", "other"],
    "ints": [[], [0], [-7, 99], [0, 0], [1, 1, 1], [-1] * 4],
    "floats": [[], [0.0], [-1.0, float("nan")], [float("inf")] * 2],
    "tensors": [[], [f32[()]], [f32[2], f32[3, 4, 5]]],
}


def variations(argument, value):
    if isinstance(value, Sample):
        shapes = (), (0,) * len(value.shape), value.shape[1:], (*value.shape, 2), (7,)
        return [replace(value, shape=shape) for shape in shapes]
    return ODD.get(argument.kind, [])


def described(value):
    if isinstance(value, list):
        return list(map(described, value))
    return Tensor(value.shape, value.dtype) if isinstance(value, Sample) else value


def usual_arguments(op):
    """Those of the first case. A gradient op's follow from its forward op's."""
    if not op.schema.forward:
        first = op.rules.cases[0]
        return (
            dict(zip((a.name for a in op.schema.args), first.positional, strict=False))
            | first.named
        )
    forward = pd[op.schema.forward]
    args = usual_arguments(forward)
    with evaluating_with(Evaluator()):
        results = as_list(forward(**{name: described(value) for name, value in args.items()}))
    samples = [Sample(x.dtype, x.shape) for x in results]
    for name, sample in by_result(Op(forward, {}), samples).items():
        args[name] = args[f"{name}_grad"] = list(sample) if isinstance(sample, tuple) else sample
    args = {y: args[x] for x, y in forward.schema.inplace.items()} | args
    return {a.name: args[a.name] for a in op.schema.args if a.name in args}


@pytest.mark.parametrize("op", list(pd), ids=lambda op: op.schema.name)
@pytest.mark.filterwarnings("error")
def test_raises_nothing_else(op):
    args = usual_arguments(op)
    for argument in op.schema.args:
        for odd in variations(argument, args.get(argument.name)):
            changed = args | {argument.name: odd}
            try:
                with evaluating_with(Evaluator()), suppress(pir.Error):
                    op(**{name: described(value) for name, value in changed.items()})
            except Exception as error:
                pytest.fail(f"{argument.name}={described(odd)} raises {error!r}")


class Thrifty(Evaluator):
    applied = 0

    def apply(self, op):
        self.applied += 1
        assert self.applied < 5000, "the number of ops grows with a size"
        return super().apply(op)


def enlarged(value, small):
    """Every size or integer that is `small` becomes huge, so that they still agree."""
    if isinstance(value, Sample):
        return replace(value, shape=enlarged(value.shape, small))
    if isinstance(value, list | tuple):
        return type(value)(enlarged(item, small) for item in value)
    return 60_000 if type(value) is int and value == small else value


def test_huge_sizes_cost_no_more_ops():
    for op in (op for op in pd if not op.schema.forward):
        first = op.rules.cases[0]
        samples = (value for value in first.positional if isinstance(value, Sample))
        for small in {size for sample in samples for size in sample.shape}:
            with evaluating_with(Thrifty()), suppress(pir.Error):
                named = {name: described(value) for name, value in first.named.items()}
                op(*described(enlarged(list(first.positional), small)), **named)


@pytest.mark.parametrize(
    ("op", "args", "message"),
    [
        (pd.pad3d, [f32[1, 1, 1, 2, 3], [3, 0, 0, 0, 0, 0], "reflect"], "can reflect 2 elements"),
        (pd.bilinear_interp, [f32[1, 1, 2, 2]], "cannot resize to a size of 0"),
        (pd.einsum, [[f32[2, 3]], "ii->i"], "the label 'i' has the sizes 2 and 3"),
        (pd.einsum, [[f32[2, 3]], "ij->ik"], "cannot give the result 'ik'"),
        (pd.grid_sample, [f32[2, 1, 3, 3], f32[1, 2, 2, 2]], "has 1 grids for 2 images"),
        (pd.conv2d_transpose, [f32[1, 3, 4, 4], f32[2, 1, 2, 2]], "the input has 3 channels"),
        (pd.dropout_grad, [None, f32[2], 0.1, False], "training mode"),
        (pd.prelu, [f32[2], f32[1], "NCHW", "each"], "mode 'each'; there are all, channel"),
        (pd.prior_box, [f32[1, 1, 1, 1]] * 2 + [[1], [], [float("inf")], [1] * 4], "not inf"),
    ],
)
def test_names_the_cause(op, args, message):
    with evaluating_with(Evaluator()), pytest.raises(pir.Error, match=message):
        op(*described(args))


def test_a_range_of_floats_needs_a_step():
    with evaluating_with(Evaluator()), pytest.raises(pir.Error, match="the step is 0"):
        pd.arange(*(known(bound, f32.dtype) for bound in (0, 3, 0)), "float32")
