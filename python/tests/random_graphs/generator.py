"""Draws a graph from a seed."""

import math
import random

from .graph import RUNS, Graph, Unfit, Unnamed, size_in

_SMALL = (1, 1, 2, 2, 3, 3, 4, 5, 6, 7)
_AWKWARD = (8, 9, 11, 12, 13, 15, 16, 17, 23, 24, 25, 31, 32, 33, 47, 48, 63, 64, 65, 96)
_LARGE = (127, 128, 257, 300, 515, 1031, 4099, 17000)
_DTYPES = ("float32",) * 12 + ("float64",) * 2 + ("float16", "int32", "int64", "uint8", "bool")
_ACTIVATIONS = ("relu", "relu", "hardswish", "sigmoid", "silu", "gelu", "tanh")
_OPEN_END = 2**31 - 1
MOST_STEPS = 8  # each of which is a few ops


def random_graph(seed, most_steps=MOST_STEPS):
    return _Generator(seed).run(most_steps)


def _largest(size):
    return max(size_in(run, size) for run in range(RUNS))


def _smallest(size):
    return min(size_in(run, size) for run in range(RUNS))


class _Generator:
    """Each kind of step takes a value, and gives a new one or raises `Unfit`."""

    def __init__(self, seed):
        self.rng, self.g = random.Random(seed), Graph()
        self.pick = self.rng.choice
        self.dynamic = self.pick((0, 0, 0.3, 0.6))
        self.empty = self.pick((0, 0, 0, 0, 0, 0.15))
        self.pool = []

    def chance(self, probability):
        return self.rng.random() < probability

    def run(self, most_steps):
        general = [self.unary, self.binary, self.binary, self.select, self.cast, self.reduce]
        general += [self.reduce, self.normalize, self.reshape, self.transpose, self.slice]
        general += [self.concat, self.pad, self.gather, self.repeat, self.triangle]
        start, favourites = self.pick(
            [
                (self.tensor, []),
                (self.tensor, []),
                (self.tensor, [self.reduce, self.normalize, self.binary] * 2),
                *[(self.matrices, [self.matmul] * 10 + [self.attention, self.binary] * 2)] * 2,
                (self.deep_image, [self.conv] * 4 + [self.wide_conv] * 12),
                *[(self.image, [self.conv] * 12 + [self.pool2d] * 4 + [self.excite])] * 2,
            ]
        )
        self.pool, steps = [start()], self.rng.randint(2, most_steps)
        while len(self.pool) <= steps:
            x = self.pool[-1] if self.chance(0.8) else self.pick(self.pool)
            count = len(self.g.values)
            try:
                self.pool.append(self.pick(general + favourites)(x))
            except Unfit:
                del self.g.values[count:]
        used = {x for value in self.g.values for x in value.operands}
        computed = [value for value in self.g.values if value.operands]
        return self.g.returns(*(v for v in computed if v not in used or self.chance(0.08)))

    # Sizes and sources

    def fixed_size(self, most):
        if self.chance(self.empty):
            return 0
        sizes = self.pick((_SMALL, _SMALL, _AWKWARD, _AWKWARD, _AWKWARD, _LARGE))
        return self.pick([size for size in sizes if size <= most] or _SMALL[:4])

    def size(self, most):
        if self.chance(self.dynamic):
            return tuple(self.fixed_size(most) for _ in range(RUNS))
        return self.fixed_size(most)

    def shape(self, rank, most):
        sizes = []
        for _ in range(rank):
            sizes.append(self.size(most // max(math.prod(map(_largest, sizes)), 1)))
        return sizes[::-1] if self.chance(0.7) else self.rng.sample(sizes, rank)

    def budget(self):
        return self.pick((300, 3000, 3000, 40000))

    def tensor(self):
        shape = self.shape(self.pick((0, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5)), self.budget())
        return self.g.input(shape, self.pick(_DTYPES))

    def matrices(self):
        dtype = self.pick(("float32",) * 12 + ("float64", "float64", "float16", "int32", "int64"))
        return self.g.input(self.shape(self.pick((2, 2, 3, 3, 4)), self.budget()), dtype)

    def image(self):
        shape = [self.size(3), self.fixed_size(65) or 1, self.size(13), self.size(33)]
        dtype = self.pick(("float32",) * 12 + ("float64", "float16"))
        if self.chance(0.7):
            return self.g.input(shape, dtype)
        return self.g.transpose(self.g.input([shape[i] for i in (0, 2, 3, 1)], dtype), [0, 3, 1, 2])

    def deep_image(self):
        """With enough channels and pixels for Winograd's forms to pay."""
        sides = (self.pick((tuple(self.rng.choices(range(1, 20), k=RUNS)), 14, 19)) for _ in "yx")
        return self.g.input((self.size(2), self.pick((16, 17, 24, 32, 40)), *sides))

    def source(self, shape, dtype, low=-1, high=1, weights=0.5):
        if all(isinstance(size, int) for size in shape) and self.chance(weights):
            is_materialized = math.prod(shape) <= 64 and self.chance(0.25)
            return (self.g.constant if is_materialized else self.g.weight)(shape, dtype, low, high)
        shape = [Unnamed(s) if isinstance(s, tuple) and self.chance(0.3) else s for s in shape]
        return self.g.input(shape, dtype, low, high)

    def partner(self, x, dtype=None):
        """Something that broadcasts against x."""
        dtype = dtype or x.dtype
        earlier = [y for y in self.g.values if y.dtype == dtype and _broadcast(x, y)]
        if earlier and self.chance(0.6):
            return self.pick(earlier)

        def against(size):
            if self.chance(0.3):
                return 1
            if self.chance(self.dynamic / 2):
                return tuple(self.pick((1, size_in(run, size))) for run in range(RUNS))
            return self.size(9) if size == 1 and self.chance(0.2) else size

        first = self.pick((0, self.rng.randint(0, x.rank)))
        return self.source([against(size) for size in x.shape[first:]], dtype, -2, 3)

    def axis(self, x):
        _require(x.rank)
        return self.pick((x.rank - 1, self.rng.randrange(x.rank), self.rng.randrange(x.rank)))

    # Elementwise steps

    def unary(self, x):
        g = self.g
        if x.dtype == "bool":
            return g.logical_not(x)
        if not x.is_float:
            name, *args = self.pick((("abs",), ("scale", 3, 1), ("clip", 0, 2)))
            return getattr(g, name)(x, *args)
        name = self.pick((*_ACTIVATIONS, "exp", "sin", "cos", "erf", "abs", "floor", "log", "sqrt"))
        if name in ("log", "sqrt"):
            x = g.scale(g.abs(x), 1.0, 0.5)
        return g.scale(x, 0.75, -0.25) if self.chance(0.2) else getattr(g, name)(x)

    def binary(self, x):
        g, y = self.g, self.partner(x)
        if x.dtype == "bool":
            return self.pick((g.logical_and, g.logical_or))(x, y)
        if self.chance(0.15) and x.dtype != "uint8":
            divide = g.divide if x.is_float else self.pick((g.floor_divide, g.remainder))
            return divide(x, g.scale(g.abs(y), 1, 1))
        op = self.pick((g.add, g.add, g.subtract, g.multiply, g.multiply, g.maximum, g.minimum))
        return op(*self.rng.sample((x, y), 2))

    def select(self, x):
        g = self.g
        if x.dtype == "bool":
            return g.where(x, self.partner(x, "float32"), self.source(x.shape, "float32"))
        flags = self.pick((g.less_than, g.greater_equal, g.equal))(x, self.partner(x))
        return flags if self.chance(0.3) else g.where(flags, x, self.partner(flags, x.dtype))

    def triangle(self, x):
        g = self.g
        rows, columns = (g.positions(x, self.axis(x)) for _ in range(2))
        if x.is_float and self.chance(0.3):
            return g.add(x, g.cast(g.subtract(rows, columns), x.dtype))
        _require(x.dtype != "bool")
        return g.where(g.less_than(rows, columns), x, self.source((), x.dtype))

    def cast(self, x):
        return self.g.cast(x, self.pick(sorted({*_DTYPES, "int8"} - {x.dtype})))

    # Reductions

    def reduce(self, x):
        axes = sorted({self.axis(x) for _ in range(self.pick((1, 1, 1, 2, 4)))})
        names = ("max", "min", "prod", *["mean"] * 2 * x.is_float)
        keepdim = self.chance(0.6)
        if self.chance(0.35):
            out = self.g.sum(x, axes, x.dtype if x.is_float else "int64", keepdim)
        else:
            name = self.pick(("any", "all") if x.dtype == "bool" else names)
            out = getattr(self.g, name)(x, axes, keepdim)
        if keepdim and out.is_float and self.chance(0.5):
            return self.g.subtract(x, self.unary(out) if self.chance(0.3) else out)
        return out

    def normalize(self, x):
        _require(x.is_float)
        axis = self.axis(x)
        if self.chance(0.5):
            return self.g.softmax(x, axis)
        if axis == x.rank - 1 and self.chance(0.7):
            affine = [self.source(x.shape[-1:], x.dtype, weights=0.9) for _ in range(2)]
            return self.g.layer_norm(x, *affine, 0.125, axis)
        return self.g.layer_norm(x, None, None, 0.125, axis)

    # Views

    def reshape(self, x):
        g, axis = self.g, self.axis(x)
        sizes = [size_in(run, x.shape[axis]) for run in range(RUNS)]
        divisors = [n for n in range(2, 33) if math.gcd(*sizes) % n == 0]
        _require(all(arrays[0].size for arrays in x.runs) or self.chance(0.3))
        if divisors and x.rank < 5 and all(sizes) and self.chance(0.5):
            return g.split(x, axis, self.pick(divisors))
        if axis == x.rank - 1:
            _require(x.rank < 5 and self.chance(0.4))
            return g.unsqueeze(x, [self.rng.randint(0, x.rank)])
        if self.chance(0.3):
            return g.swap_sizes(x, axis)
        return g.flatten(x, axis, self.rng.randint(axis + 1, x.rank - 1))

    def transpose(self, x):
        _require(x.rank > 1)
        return self.g.transpose(x, self.rng.sample(range(x.rank), x.rank))

    def slice(self, x):
        axis = self.axis(x)
        if self.chance(0.15):
            return self.g.flip(x, [axis])
        step, half = self.pick((1, 1, 1, 2, 3, -1, -2)), _largest(x.shape[axis]) // 2
        start, end = self.pick((0, 1, 2, half)), self.pick((_OPEN_END, _OPEN_END, -1, half + 1))
        if step < 0:
            start, end = self.pick((-1, -2, half)), self.pick((-_OPEN_END, 0))
        out = self.g.strided_slice(x, [axis], [start], [end], [step])
        _require(self.empty or _smallest(out.shape[axis]))
        return out

    def concat(self, x):
        axis = 1 if x.rank == 4 and self.chance(0.6) else self.axis(x)

        def others(shape):
            return shape[:axis], shape[axis + 1 :]

        def part():
            fitting = (y for y in self.g.values if y.rank == x.rank and y.dtype == x.dtype)
            if self.chance(0.5):
                return self.pick([y for y in fitting if others(y.shape) == others(x.shape)])
            before, after = others(x.shape)
            return self.source((*before, self.size(33), *after), x.dtype, weights=0.2)

        if x.rank < 5 and self.chance(0.15):
            return self.g.stack([x, self.source(x.shape, x.dtype)], self.rng.randint(0, x.rank))
        parts = [x, *(part() for _ in range(self.pick((1, 1, 2))))]
        return self.g.concat(self.rng.sample(parts, len(parts)), axis)

    def pad(self, x):
        _require(x.rank and x.dtype != "bool")
        paddings = [self.pick((0, 0, 0, 1, 2, 9 // x.rank)) for _ in range(2 * x.rank)]
        return self.g.pad(x, paddings, self.pick((0, 0, 1)))

    def gather(self, x):
        axis, dtype = self.axis(x), self.pick(("int32", "int64"))
        bound, count = _smallest(x.shape[axis]), self.size(33)
        _require(bound)
        if x.dtype == "bool" or self.chance(0.6):
            return self.g.gather(x, self.source([count], dtype, 0, bound), axis)
        shape = (*x.shape[:axis], count, *x.shape[axis + 1 :])
        return self.g.take_along_axis(x, self.source(shape, dtype, 0, bound), axis)

    def repeat(self, x):
        _require(x.rank)
        if self.chance(0.5):
            return self.g.tile(x, [self.pick((1, 1, 2, 3)) for _ in x.shape])
        return self.g.expand_as(self.partner(x), x)

    # Contractions

    def matmul(self, x):
        _require(x.rank and (x.is_float or x.dtype in ("int32", "int64")))
        flip_x, flip_y = x.rank > 1 and self.chance(0.15), self.chance(0.3)
        depth = x.shape[-2 if flip_x else -1]
        columns = self.size(min(100_000 // max(_largest(depth), 1), 1031))
        batch = [self.pick((size, size, 1)) for size in x.shape[:-2]] if self.chance(0.3) else []
        shape = (*batch, *((columns, depth) if flip_y else (depth, columns)))
        bound = 2 / math.sqrt(_largest(depth) + 1) if x.is_float else 2
        y = self.source(shape, x.dtype, -bound, bound, weights=0.7)
        if self.chance(0.1):
            y = self.unary(y)
        if x.rank > 1 and self.chance(0.15):
            return self.epilogue(self.g.matmul(y, x, not flip_y, not flip_x))
        return self.epilogue(self.g.matmul(x, y, flip_x, flip_y))

    def attention(self, x):
        _require(x.rank > 1 and x.is_float)
        g, shape = self.g, (*x.shape[:-2], self.size(65), x.shape[-1])
        keys, values = (x if self.chance(0.3) else g.input(shape, x.dtype) for _ in range(2))
        scores = g.scale(g.matmul(x, keys, False, True), 0.25, 0.0)
        if self.chance(0.4):
            scores = g.add(scores, self.partner(scores))
        return g.matmul(g.softmax(scores, -1), values)

    def channels(self, x):
        _require(x.rank == 4 and x.is_float and isinstance(x.shape[1], int) and x.shape[1])
        return x.shape[1]

    def conv(self, x):
        channels, groups, outputs = self.channels(x), 1, self.fixed_size(128) or 1
        window = self.pick(
            ([1, 1], [1, 1], [3, 3], [3, 3], [5, 5], [2, 2], [1, 3], [3, 1], [2, 13])
        )
        if self.chance(0.3):
            groups, outputs = channels, channels * self.pick((1, 1, 1, 2))
        elif self.chance(0.25):
            groups = self.pick([n for n in range(1, 9) if channels % n == 0])
            outputs = groups * self.pick((1, 3, 4, 8, 16, 24))
        strides = self.pick(([1, 1], [1, 1], [1, 1], [2, 2], [2, 1], [1, 3]))
        return self.convolve(x, outputs, window, strides, groups)

    def wide_conv(self, x):
        window = self.pick(([3, 3], [3, 3], [3, 3], [5, 5], [1, 7], [3, 1], [2, 4], [7, 7]))
        return self.convolve(x, self.pick((16, 19, 24, 32, 49)), window, [1, 1], 1)

    def convolve(self, x, outputs, window, strides, groups):
        channels = self.channels(x)
        dilations = self.pick(([1, 1],) * 5 + ([2, 2], [1, 3]))
        paddings = [(n - 1) * step // 2 for n, step in zip(window, dilations, strict=True)]
        paddings = [width for width in paddings for _ in range(2)]
        if self.chance(0.3):
            paddings = [self.pick((0, 0, 1, 2)) for _ in range(4)]
        shape = (outputs, channels // groups, *window)
        _require(math.prod(shape) * math.prod(map(_largest, x.shape)) < 3e7 * channels)
        bound = 2 / math.sqrt(math.prod(shape[1:]))
        filter = self.source(shape, x.dtype, -bound, bound, weights=0.9)
        out = self.g.conv2d(x, filter, strides, paddings, "EXPLICIT", dilations, groups)
        if self.chance(0.3):
            statistics = (self.g.weight([outputs], x.dtype, 0.5, 1.5) for _ in range(4))
            out = self.g.batch_norm(out, *statistics)
        return self.epilogue(out, (outputs, 1, 1))

    def pool2d(self, x):
        _require(x.rank == 4 and x.is_float and all(map(_smallest, x.shape[2:])))
        window = self.pick(([2, 2], [3, 3], [3, 2], [1, 2], [5, 5], [2, 1], [1, 1]))
        strides = self.pick((window, [1, 1], [2, 2]))
        paddings = [size // 2 for size in window] if self.chance(0.5) else [0, 0]
        details = False, self.chance(0.7), "NCHW", self.pick(("max", "avg"))
        return self.epilogue(self.g.pool2d(x, window, strides, paddings, *details))

    def excite(self, x):
        g, channels = self.g, self.channels(x)
        filter = g.weight((channels, channels, 1, 1), x.dtype)
        mixed = g.conv2d(g.mean(x, [2, 3], True), filter, [1, 1], [0] * 4, "EXPLICIT", [1, 1], 1)
        return g.multiply(x, g.sigmoid(mixed))

    def epilogue(self, x, per_channel=None):
        g = self.g
        for op, probability in ((g.add, 0.5), (g.multiply, 0.15), (g.add, 0.1)):
            if self.chance(probability):
                x = op(x, self.source(per_channel or x.shape[-1:], x.dtype, weights=0.9))
        if x.is_float and self.chance(0.5):
            x = getattr(g, self.pick(_ACTIVATIONS))(x)
        residuals = [y for y in self.pool if (y.shape, y.dtype) == (x.shape, x.dtype)]
        return g.add(x, self.pick(residuals)) if residuals and self.chance(0.6) else x


def _require(condition):
    if not condition:
        raise Unfit


def _broadcast(x, y):
    pairs = zip(reversed(x.shape), reversed(y.shape), strict=False)
    return all(a == b or 1 in (a, b) for a, b in pairs)
