"""Products of 8-bit activations and 4-bit weights, which become bytes in registers.

A weight is its level times a small integer that its group shares, and fits a byte. So one 32-bit
multiplication scales four weights, which an int8 microkernel then takes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from pir import symbolic
from pir.contract.boundaries import Boundary
from pir.contract.limits import GROUP, NIBBLES
from pir.contract.microkernels import Microkernel
from pir.contract.targets import Target
from pir.ir.dtypes import int8, int32
from pir.ir.scalar import Scalar, create, type_of
from pir.kernel.core.code import Carried, first_lane
from pir.kernel.core.graph import (
    Input,
    Map,
    Node,
    Reduce,
    Term,
    ancestors,
    loop_indices,
    stored_element,
)
from pir.kernel.cpu import dot_products, panels, tiles
from pir.kernel.cpu.elements import Elements
from pir.kernel.cpu.tiles import Region, Stores
from pir.symbolic import Size, Sizes, ceildiv, minimum

_BYTES = 4  # in a word, which is as many steps as the microkernel takes at once
_EACH_BYTE = 0x01010101
_FEW_ROWS = 2  # up to so many, each row goes alone
_AHEAD = 1024  # words by which a single row prefetches its weights

Element = tuple[Node, Sizes]


@dataclass(frozen=True)
class NibbleProduct:
    node: Reduce
    kernel: Microkernel
    vectors: int  # in a panel

    @classmethod
    def of(cls, node: Reduce, target: Target) -> "NibbleProduct | None":
        """If the operands lie as this needs them, and the target has an instruction for them."""
        if len(node.extents) != 1 or not _has_nibbles(node) or not panels.is_widened(node, target):
            return None
        sources = ancestors(node.operands[:1])
        staged = {each for each in sources if getattr(each, "boundary", None) is Boundary.STAGE}
        rows, at = stored_element(*node.accesses[0], staged)
        is_stored = isinstance(rows, Input) or rows in staged
        words, _ = stored_element(*_word_and_scale(node, node.index, 0)[0])
        lanes, layout = target.lanes(node.dtype), getattr(words, "panels", None)
        is_wide = symbolic.at_most(lanes, node.shape[-1])
        if not (is_stored and is_wide and layout and dot_products.runs_along(node, at)):
            return None
        if len(names := dot_products.operand_names(node)) != 2:
            return None
        wanted = names[0], names[1], node.dtype, layout.small_pairs
        suitable = (k for k in target.microkernels if k.interleave == _BYTES and k.takes(*wanted))
        return next((cls(node, kernel, layout.width // lanes) for kernel in suitable), None)

    def emit(self, elements: Elements, stores: Stores, region: Region) -> None:
        code, count = elements.code, region.stop - region.start
        height = elements.target.tile_height(self.vectors)

        def run(rows: Sequence[Size]) -> None:
            tile = partial(self._tile, elements, stores, [region.index(row) for row in rows])
            tiles.for_columns(elements, self.node, region, self.vectors, tile)

        with code.if_nonnegative(_FEW_ROWS - count), code.range(region.start, region.stop) as row:
            run([row.index])
        if symbolic.at_most(symbolic.product(region.extents), _FEW_ROWS):
            return
        with (
            code.if_nonnegative(count - _FEW_ROWS - 1),
            code.range(0, code.name(ceildiv(count, height))) as part,
        ):
            # The last tile may repeat its last row, which does no harm.
            first, last = region.start + part.index * height, symbolic.product(region.extents) - 1
            run([code.name(minimum(first + i, region.stop - 1), 0, last) for i in range(height)])

    def _tile(
        self, elements: Elements, stores: Stores, rows: Sequence[Sizes], columns: Sequence[Size]
    ) -> None:
        code, node = elements.code, self.node
        indices = [tiles.element(node, row, column) for row in rows for column in columns]
        whole = [(*index[:-1], panels.unmasked(code, index[-1])) for index in indices]
        zeros = [code.constant(0, node.dtype, elements.target.lanes(node.dtype))] * len(indices)
        with code.range(0, node.extents[0] // GROUP, zeros) as group:
            with code.range(0, GROUP // NIBBLES, group.carried) as word:
                first = group.index * GROUP + word.index * NIBBLES
                if len(rows) == 1:
                    _prefetch(elements, node, whole, first)
                for half in (0, 1):
                    word.carried = self._add(elements, word.carried, whole, first, half)
            group.carried = word.carried
        tiles.finish(elements, node, indices, group.carried, stores)

    def _add(
        self, elements: Elements, totals: Carried, indices: Sequence[Sizes], first: Size, half: int
    ) -> Carried:
        """Adds the steps that the low or the high halves of a word's bytes hold."""
        dot = dot_products.DotProduct(elements, self.node, self.kernel)
        sums = []
        for total, index in zip(totals, indices, strict=True):
            assert total.lanes is not None
            left = dot.activations(index, (first + half * _BYTES,), total.lanes)
            word, scale = _word_and_scale(self.node, index, first)
            right = _as_bytes(elements, word, scale, half)
            sums.append(dot_products.multiply_add(self.kernel, total, left, right.value))
        return sums


def _as_bytes(elements: Elements, word: Element, scale: Element, half: int) -> Scalar:
    """Levels and products are made unsigned on the way, so that no byte borrows from the next."""

    def apply(name: str, *operands: Scalar | int) -> Scalar:
        values = [
            x if isinstance(x, Scalar) else elements.code.constant(x, int32) for x in operands
        ]
        return elements.apply(f"arith.{name}", int32, values)

    def in_each_byte(byte: int) -> int:
        return (byte * _EACH_BYTE + 2**31) % 2**32 - 2**31

    factor = apply("extsi", elements.get(*scale))
    offset = apply("subi", in_each_byte(128), apply("muli", factor, in_each_byte(8)))
    raised = apply("xori", elements.get(*word), in_each_byte(0x88))  # each level plus 8
    levels = apply("andi", apply("shrui", raised, 4 * half), in_each_byte(0x0F))
    words = apply("xori", apply("addi", apply("muli", levels, factor), offset), in_each_byte(128))
    assert words.lanes is not None
    lanes = words.lanes * _BYTES
    cast = partial(create, "llvm.bitcast", type_of(int8, lanes), [words.value])
    return Scalar(elements.code.place(("bytes", words.value), [words], cast), int8, lanes)


def _prefetch(elements: Elements, node: Reduce, indices: Sequence[Sizes], step: Size) -> None:
    for index in indices:
        words, at = stored_element(*_word_and_scale(node, index, step)[0])
        buffer = elements.buffers[words]
        elements.memory.prefetch(buffer, first_lane(buffer.offset(at)) + _AHEAD)


def _weight(node: Reduce, index: Sizes, step: Size) -> Element:
    return stored_element(*node.reads_at(index, (step,))[1])


def _word_and_scale(node: Reduce, index: Sizes, step: Size) -> list[Element]:
    weights, at = _weight(node, index, step)
    return weights.reads(at)


def _has_nibbles(node: Reduce) -> bool:
    """Whether each byte of a word holds two levels that are four steps apart, and scales them."""
    if len(node.accesses) != 2 or node.extents[0] % GROUP != 0:
        return False
    weights, _ = stored_element(*node.accesses[1])
    if not isinstance(weights, Map) or (shift := _shift_of_level(weights)) is None:
        return False
    (group,) = loop_indices("group", [node.extents[0] // GROUP])
    steps = [group * GROUP + step for step in range(GROUP)]
    read = [_word_and_scale(node, node.index, step) for step in steps]
    for number, step in enumerate(steps):
        half, byte = divmod(number % NIBBLES, _BYTES)
        loops = weights.bind(_weight(node, node.index, step)[1])
        is_in_place = symbolic.substitute(shift, loops) == 4 * (NIBBLES - 1 - 2 * byte - half)
        if not is_in_place or read[number] != [read[number - number % NIBBLES][0], read[0][1]]:
            return False
    return True


def _shift_of_level(weights: Map) -> Size | None:
    """The `shift`, if a weight is (word << shift >> 28) * scale, as `cinn.dequantize` has it."""
    match weights.result:
        case Term("arith.trunci", _, (Term("arith.muli", _, (level, factor)),)):
            pass
        case _:
            return None
    match level, factor:
        case (
            Term(
                "arith.shrsi", _, (Term("arith.shli", _, (word, amount)), Term("number", _, _, 28))
            ),
            Term("arith.extsi", _, (Term("read", _, _, 1),)),
        ) if (word.name, word.detail, word.dtype) == ("read", 0, int32) and not weights.checks:
            size = amount.operands[0] if amount.name == "arith.trunci" else amount
            return size.detail if size.name == "size" else None
    return None
