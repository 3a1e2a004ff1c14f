"""The `pd` ops that graphs are made of, in NumPy. Nothing here comes from `pir`."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

add, subtract, multiply, divide = np.add, np.subtract, np.multiply, np.divide
maximum, minimum, floor_divide, remainder = np.maximum, np.minimum, np.floor_divide, np.mod
exp, log, sqrt, tanh, sin, cos = np.exp, np.log, np.sqrt, np.tanh, np.sin, np.cos
abs, floor, clip, where = np.abs, np.floor, np.clip, np.where
less_than, greater_equal, equal = np.less, np.greater_equal, np.equal
logical_and, logical_or, logical_not = np.logical_and, np.logical_or, np.logical_not
transpose, concat, stack, tile, flip = np.transpose, np.concatenate, np.stack, np.tile, np.flip
reshape, expand, take_along_axis = np.reshape, np.broadcast_to, np.take_along_axis
erf = np.vectorize(math.erf, [float])


def cast(x, dtype):
    return x.astype(dtype)


def scale(x, factor, bias):
    return x * x.dtype.type(factor) + x.dtype.type(bias)


def relu(x):
    return np.maximum(x, 0)


def hardswish(x):
    return x * np.clip(x + 3, 0, 6) / 6


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def silu(x):
    return x * sigmoid(x)


def gelu(x):
    return x * (1 + erf(x / math.sqrt(2))) / 2


def sum(x, axes, dtype, keepdim):
    return x.sum(tuple(axes), dtype, keepdims=keepdim)


def _reduction(function):
    return lambda x, axes, keepdim: function(x, tuple(axes), keepdims=keepdim)


mean, max, min, any, all = map(_reduction, (np.mean, np.max, np.min, np.any, np.all))
prod = _reduction(lambda x, axes, keepdims: x.prod(axes, x.dtype, keepdims=keepdims))


def softmax(x, axis):
    powers = np.exp(x - x.max(axis, keepdims=True, initial=-np.inf))
    return powers / powers.sum(axis, keepdims=True)


def layer_norm(x, scale, bias, epsilon, first):
    axes = tuple(range(first, x.ndim))
    out = (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + epsilon)
    return out if scale is None else out * scale + bias


def batch_norm(x, mean, variance, scale, bias):
    mean, variance, scale, bias = (v[:, None, None] for v in (mean, variance, scale, bias))
    return (x - mean) / np.sqrt(variance + 1e-5) * scale + bias


def flatten(x, first, last):
    merged = math.prod(x.shape[first : last + 1])
    return x.reshape(*x.shape[:first], merged, *x.shape[last + 1 :])


def unsqueeze(x, axes):
    return np.expand_dims(x, axes)


def strided_slice(x, axes, starts, ends, steps):
    index = dict(zip(axes, map(slice, starts, ends, steps), strict=True))
    return x[tuple(index.get(axis, slice(None)) for axis in range(x.ndim))]


def pad(x, paddings, value):
    return np.pad(x, np.reshape(paddings, (-1, 2)), constant_values=value)


def positions(x, axis):
    return np.indices(x.shape)[axis]


def gather(x, index, axis):
    return np.take(x, index, axis)


def matmul(x, y, transpose_x=False, transpose_y=False):
    return (x.swapaxes(-1, -2) if transpose_x else x) @ (y.swapaxes(-1, -2) if transpose_y else y)


def _windows(x, window, strides, paddings, dilations, fill, beyond):
    """[batch, channel, y, x, tap y, tap x]. The paddings are top, bottom, left and right.

    They hold `fill`, and a window that overhangs them reads `beyond`.
    """
    spans = [(size - 1) * step + 1 for size, step in zip(window, dilations, strict=True)]
    padded = pad(x, [0, 0, 0, 0, *paddings], fill)
    below, right = np.maximum(np.subtract(spans, padded.shape[2:]), 0)
    if 0 not in x.shape[2:] and below < strides[0] and right < strides[1]:
        padded = pad(padded, [0, 0, 0, 0, 0, below, 0, right], beyond)
    views = sliding_window_view(padded, spans, (2, 3))
    return views[:, :, :: strides[0], :: strides[1], :: dilations[0], :: dilations[1]]


def conv2d(x, filter, strides, paddings, algorithm, dilations, groups):
    windows = _windows(x, filter.shape[2:], strides, paddings, dilations, 0, 0)
    pairs = zip(np.split(windows, groups, 1), np.split(filter, groups), strict=True)
    parts = [np.tensordot(part, taps, ([1, 4, 5], [1, 2, 3])) for part, taps in pairs]
    return np.concatenate(parts, -1).transpose(0, 3, 1, 2)


def pool2d(x, window, strides, paddings, ceil_mode, exclusive, data_format, kind):
    def windows(x, fill, beyond=0):
        return _windows(x, window, strides, np.repeat(paddings, 2), (1, 1), fill, beyond)

    if kind == "max":
        return windows(x, -np.inf, -np.inf).max((4, 5))
    return windows(x, 0).sum((4, 5)) / windows(np.ones_like(x), int(not exclusive)).sum((4, 5))
