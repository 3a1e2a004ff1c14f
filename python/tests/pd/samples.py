"""The arguments of an op's cases, with elements drawn for their tensors."""

import math
from dataclasses import replace

import numpy as np

from pir.graph.core.ops import as_list, pd
from pir.graph.pd.cases import Sample
from pir.ir import dtypes

FORWARD_OPS = [op for op in pd if not op.schema.forward]


class Given:
    """A sample, and the elements drawn for it."""

    def __init__(self, sample, array):
        if sample.dtype.is_complex and array.dtype.kind != "c":  # the first case, in every dtype
            array = np.asarray(array + 1j * np.cos(array * 7))
        self.sample, self.array = sample, array.astype(sample.dtype.numpy)

    def __repr__(self):
        return f"{self.sample.dtype}{list(self.sample.shape)}"


def draw(sample, rng):
    dtype, shape = sample.dtype, sample.shape
    if sample.elements is not None:
        array = np.reshape(sample.elements, shape)
    elif dtype.is_complex:
        array = rng.normal(size=(*shape, 2)) @ [1, 1j]
    elif dtype.is_float:
        array = rng.uniform(*sample.bounds, shape) if sample.bounds else rng.normal(size=shape)
    else:
        low, high = map(math.ceil, sample.bounds or (-9, 10))
        low = max(low, dtype.lowest)
        array = rng.integers(low, max(min(high, dtype.highest + 1), low + 1), shape)
    return Given(sample, np.asarray(array))


def mapped(function, kind, value):
    """Applies a function to everything of one type in a nest of dicts and lists."""
    if isinstance(value, dict):
        return {name: mapped(function, kind, item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [mapped(function, kind, item) for item in value]
    return function(value) if isinstance(value, kind) else value


def arguments(op, case):
    args = {a.name: a.default for a in op.schema.args}
    args |= dict(zip(args, case.positional, strict=False)) | case.named
    for a in op.schema.args:
        if a.kind == "dtype" and args[a.name]:
            args[a.name] = dtypes.as_dtype(args[a.name])
    return args


def kernel_dtype(op, args):
    tensors = [a.name for a in reversed(op.schema.args) if a.is_tensor]
    first = as_list([args[name] for name in (*op.schema.kernel.data_type, *tensors)])[0]
    return getattr(first, "dtype", None) or getattr(first, "sample", Sample(first)).dtype


def retyped(op, args, old, new):
    """The arguments with one dtype for another, but for mutable attributes."""

    def convert(item):
        if isinstance(item, Given):
            return Given(convert(item.sample), item.array)
        if isinstance(item, Sample):
            return replace(item, dtype=convert(item.dtype))
        return new if item is old else item

    kinds = Given, Sample, dtypes.DType
    return args | {
        a.name: mapped(convert, kinds, args[a.name]) for a in op.schema.args if not a.mutable
    }


def drawn(args):
    rng = np.random.default_rng(0)
    return mapped(lambda sample: draw(sample, rng), Sample, args)
