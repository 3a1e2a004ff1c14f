"""Random `linalg.generic` ops, and what running their loops one by one in NumPy gives.

    cd python && ../.venv/bin/python -m tests.upstream.random_generics FIRST_SEED COUNT [TARGET]

Every number is a small integer, so that the order of a sum cannot matter, and results are exact.
"""

import itertools
import logging
import operator
import random
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import pir

DTYPES = {"f32": np.float32, "f64": np.float64, "i32": np.int32, "i64": np.int64, "i8": np.int8}


def unsigned(x):
    return x.view(f"u{x.itemsize}")


ON_FLOATS = {
    "addf": operator.add,
    "subf": operator.sub,
    "mulf": operator.mul,
    "maximumf": np.maximum,
    "minimumf": np.minimum,
    "maxnumf": np.fmax,
    "minnumf": np.fmin,
}
ON_INTEGERS = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "maxsi": np.maximum,
    "minsi": np.minimum,
    "maxui": lambda x, y: x if unsigned(x) > unsigned(y) else y,
    "andi": operator.and_,
    "xori": operator.xor,
}


@dataclass
class Index:
    """One result of an indexing map."""

    text: str
    at: Callable[[tuple[int, ...]], int]
    size: int


@dataclass
class Operand:
    index: list[Index]
    array: np.ndarray
    type: str
    is_constant: bool


class Generic:
    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.element = self.random.choice(["f32", "f32", "f32", *DTYPES])
        self.dtype, self.is_float = DTYPES[self.element], self.element.startswith("f")
        self.rules = ON_FLOATS if self.is_float else ON_INTEGERS
        count = self.random.choice([1, 2, 3, 3, 4, 4, 5])
        self.extents = [
            self.random.choice([1, 2, 2, 3, 4, 9, 20][: 10 - count]) for _ in range(count)
        ]
        self.reduced = [loop for loop in range(count) if self.random.random() < 0.4]
        self.parallel = [loop for loop in range(count) if loop not in self.reduced]
        self.open_share = self.random.choice([0, 0.4, 1])
        self.has_nan = self.is_float and self.random.random() < 0.2
        self.inputs = [self.input() for _ in range(self.random.choice([1, 2, 2, 3]))]
        self.outputs = [self.output() for _ in range(self.random.choice([1, 1, 2, 3]))]
        # linalg needs an operand that each loop indexes directly.
        direct = {index.text for each in self.operands for index in each.index}
        if missing := [loop for loop in range(count) if f"d{loop}" not in direct]:
            self.inputs.append(self.operand(list(map(self.plain, missing))))
        self.lines, self.steps = [], []
        self.values = list(range(len(self.inputs)))
        self.yielded = [self.result(n) for n in range(len(self.inputs), len(self.operands))]

    @property
    def operands(self):
        return self.inputs + self.outputs

    def plain(self, loop):
        return Index(f"d{loop}", operator.itemgetter(loop), self.extents[loop])

    def index(self, loop, others):
        """It may take another loop as the offset in a window."""
        choice, extent, spare = self.random.random(), self.extents[loop], self.random.randrange(2)
        a, b, c = self.random.randint(1, 3), self.random.randint(1, 2), self.random.randrange(2)
        offsets = [each for each in others if each in self.reduced]
        if choice < 0.3 and offsets:
            others.remove(other := self.random.choice(offsets))
            size = (extent - 1) * a + (self.extents[other] - 1) * b + c + 1 + spare
            text = f"d{loop} * {a} + d{other} * {b} + {c}"
            return Index(text, lambda i: i[loop] * a + i[other] * b + c, size)
        if choice < 0.36 and others:  # two loops that count like digits
            inner = self.extents[other := others.pop()]
            text = f"d{loop} * {inner} + d{other}"
            return Index(text, lambda i: i[loop] * inner + i[other], extent * inner)
        if choice < 0.82:
            return self.plain(loop)
        return self.random.choice(
            [
                Index(f"d{loop} * {a} + 1", lambda i: i[loop] * a + 1, extent * a + 1 + spare),
                Index(f"{extent} - d{loop}", lambda i: extent - i[loop], extent + 1),
                Index(f"d{loop} floordiv 2", lambda i: i[loop] // 2, extent // 2 + 1),
                Index(f"d{loop} mod 2", lambda i: i[loop] % 2, 2),
                Index(str(c), lambda i: c, c + 1),
            ]
        )

    def input(self):
        loops = [loop for loop in range(len(self.extents)) if self.random.random() < 0.75]
        loops += self.random.sample(loops, 1) if loops and self.random.random() < 0.08 else []
        self.random.shuffle(loops)
        index = []
        while loops:
            index.append(self.index(loops.pop(), loops))
        return self.operand(index)

    def output(self):
        loops = self.parallel + (self.reduced if self.random.random() < 0.15 else [])
        index = [self.plain(loop) for loop in self.random.sample(loops, len(loops))]
        if self.random.random() < 0.1:
            index.insert(self.random.randint(0, len(index)), Index("0", lambda i: 0, 1))
        if self.reduced and self.random.random() < 0.05:  # a scatter
            index.append(self.index(self.reduced[0], list(self.reduced[1:])))
        elif len(loops) > 1 and self.random.random() < 0.1:  # perhaps a reshape
            index = [self.index(loops.pop(), loops), *map(self.plain, loops)]
        return self.operand(index)

    def operand(self, index):
        shape = [each.size for each in index]
        array = np.array(self.numbers.integers(-3, 4, shape), self.dtype)
        if self.has_nan:
            array[self.numbers.random(shape) < 0.15] = np.nan
        is_constant = self.random.random() < 0.25  # so that it is folded or packed
        share = 0 if is_constant else self.open_share
        sizes = ["?" if self.random.random() < share else size for size in shape]
        return Operand(
            index, array, f"tensor<{''.join(f'{s}x' for s in sizes)}{self.element}>", is_constant
        )

    def emit(self, text, compute):
        """`compute` takes the loops' indices and the values so far."""
        number = len(self.operands) + len(self.steps)
        self.lines.append(text.replace("%%", f"%v{number}"))
        self.steps.append(compute)
        return number

    def binary(self, name, x, y):
        text = f"%% = arith.{name} %v{x}, %v{y} : {self.element}"
        return self.emit(text, lambda _, v: self.rules[name](v[x], v[y]))

    def term(self, depth):
        choice, element = self.random.random(), self.element
        if depth == 0 or choice < 0.4:
            return self.random.choice(self.values)
        if choice < 0.5:
            loop = self.random.randrange(len(self.extents))
            text = f"%%i = linalg.index {loop} : index\n%%{'j' * self.is_float} = arith.index_cast "
            text += f"%%i : index to {'i32' if self.is_float else element}"
            text += f"\n%% = arith.sitofp %%j : i32 to {element}" * self.is_float
            return self.emit(text, lambda i, _: self.dtype(i[loop]))
        x, y = self.term(depth - 1), self.term(depth - 1)
        if choice < 0.9:
            return self.binary(self.random.choice(list(self.rules)), x, y)
        predicate, holds = self.random.choice(
            [("cmpf olt", operator.lt), ("cmpf uge", lambda x, y: not x < y)]
            if self.is_float
            else [("cmpi sle", operator.le), ("cmpi ugt", lambda x, y: unsigned(x) > unsigned(y))]
        )
        text = f"%%c = arith.{predicate}, %v{x}, %v{y} : {element}\n"
        text += f"%% = arith.select %%c, %v{x}, %v{y} : {element}"
        return self.emit(text, lambda _, v: v[x] if holds(v[x], v[y]) else v[y])

    def result(self, own):
        """Mostly a reduction, and now and then something that only resembles one."""
        choice, (add, _, multiply, *_) = self.random.random(), self.rules
        if choice < 0.1:
            return self.term(2)
        if choice < 0.5:
            factors = self.random.sample(self.values, 2) if len(self.values) > 1 else [0, 0]
            return self.binary(add, own, self.binary(multiply, *factors))
        # A long product of floats would not be exact.
        names = [name for name in self.rules if name != "mulf"]
        running = self.random.randrange(len(self.inputs), len(self.operands))
        total = running if choice > 0.95 else own
        for _ in range(self.random.choice([1, 1, 1, 2])):
            total = self.binary(
                self.random.choice(names), *self.random.sample([total, self.term(2)], 2)
            )
        return total

    def text(self):
        def listed(operands, first):
            names = ", ".join(f"%t{first + i}" for i in range(len(operands)))
            return f"{names} : {', '.join(each.type for each in operands)}"

        loops = ", ".join(f"d{i}" for i in range(len(self.extents)))
        maps = ", ".join(
            f"affine_map<({loops}) -> ({', '.join(index.text for index in each.index)})>"
            for each in self.operands
        )
        kinds = [
            '"reduction"' if i in self.reduced else '"parallel"' for i in range(len(self.extents))
        ]
        types = ", ".join(each.type for each in self.outputs)
        results = ", ".join(f"%r{i}" for i in range(len(self.outputs)))
        named = {f"%t{i}": each for i, each in enumerate(self.operands)}
        arguments = ", ".join(f"{name}: {x.type}" for name, x in named.items() if not x.is_constant)
        constants = [
            f'{name} = arith.constant dense<"0x{x.array.tobytes().hex()}"> : {x.type}'
            for name, x in named.items()
            if x.is_constant
        ]
        scalars = ", ".join(f"%v{i}: {self.element}" for i in range(len(self.operands)))
        yielded = ", ".join(f"%v{number}" for number in self.yielded)
        return "\n".join(
            [
                f"func.func @main({arguments}) -> ({types}) {{",
                *constants,
                f"{results} = linalg.generic",
                f"{{indexing_maps = [{maps}], iterator_types = [{', '.join(kinds)}]}}",
                f"ins({listed(self.inputs, 0)}) outs({listed(self.outputs, len(self.inputs))}) {{",
                f"^body({scalars}):",
                *self.lines,
                f"linalg.yield {yielded} : {', '.join([self.element] * len(self.outputs))}",
                f"}} -> ({types})",
                f"return {results} : {types}",
                "}",
            ]
        )

    def expected(self):
        arrays = [each.array.copy() for each in self.operands]
        for point in itertools.product(*map(range, self.extents)):
            places = [tuple(index.at(point) for index in each.index) for each in self.operands]
            values = [array[place] for array, place in zip(arrays, places, strict=True)]
            with np.errstate(all="ignore"):
                for compute in self.steps:
                    values.append(compute(point, values))
            for position, number in enumerate(self.yielded, len(self.inputs)):
                arrays[position][places[position]] = values[number]
        return arrays[len(self.inputs) :]


def check(seed, folder, target="cpu"):
    generic = Generic(seed)
    (path := Path(folder, "generic.mlir")).write_text(text := generic.text())
    model = pir.compile(pir.load(path), target)
    found = model(*(each.array for each in generic.operands if not each.is_constant))
    for have, want in zip(found, generic.expected(), strict=True):
        np.testing.assert_array_equal(have, want, f"seed {seed}\n{text}", strict=True)


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    logging.disable(logging.WARNING)
    for seed in range(first, first + count):
        with tempfile.TemporaryDirectory() as folder:
            try:
                check(seed, folder, *sys.argv[3:])
            except Exception as failure:
                print(f"seed {seed} fails: {failure!r:.300}", flush=True)
