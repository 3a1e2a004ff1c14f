"""The schedule for a convolution whose filter is in Winograd form.

A task transforms the inputs of a block of tiles. Then, a panel of outputs at a time, it multiplies
them at each point by the weights, transforms the products back, and runs the epilogue.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from pir import symbolic
from pir.contract.winograd import Transform, tile_count
from pir.ir.scalar import Scalar
from pir.kernel.core import graph
from pir.kernel.core.buffers import Buffer, row_major
from pir.kernel.core.code import Carried, width_of
from pir.kernel.core.footprint import Footprint
from pir.kernel.core.graph import Input, Node, Reduce, WinogradFilter
from pir.kernel.cpu import loops, products, tiles
from pir.kernel.cpu.elements import Elements
from pir.kernel.cpu.launch import THREADS, Launcher
from pir.kernel.cpu.panels import vectors_in_panel
from pir.kernel.cpu.partition import MANY_THREADS
from pir.kernel.cpu.tiles import Region, Stage, Stores
from pir.kernel.cpu.winograd_arithmetic import transform
from pir.symbolic import Size, Sizes, ceildiv, maximum, minimum, product, squeeze, static, unsqueeze

_STAGGER = 16  # elements between the points' buffers, which keeps them in different cache sets


def filter_of(node: Reduce) -> WinogradFilter | None:
    filters = node.operands[1].operands if len(node.operands) == 2 else []
    return filters[0] if filters and isinstance(filters[0], WinogradFilter) else None


@dataclass(frozen=True)
class _Axis:
    transform: Transform
    dilation: int
    side: Size  # of the result

    @property
    def tiles(self) -> Size:
        return tile_count(self.side, self.transform, self.dilation)

    def origin(self, tile: Size) -> Size:
        """The position of a tile's first result."""
        return tile // self.dilation * self.transform.tile * self.dilation + tile % self.dilation

    def inputs(self, origin: Size, piece: Size) -> list[Size]:
        """The positions that a tile reads for one piece of the window."""
        first = piece * self.transform.piece_width
        return [origin + (first + i) * self.dilation for i in range(self.transform.points)]


def schedule(launcher: Launcher, stage: Stage) -> None:
    conv, target = stage.contraction, launcher.target
    filter = filter_of(conv) if conv else None
    assert conv is not None and filter is not None
    forms = enumerate(filter.transforms, 1)
    axes = [_Axis(form, _dilation(conv, axis), conv.shape[axis]) for axis, form in forms]
    grid = (conv.shape[0], *(axis.tiles for axis in axes))
    points, depth, outputs = map(static, filter.source.shape)
    # A small block stays in the cache, but weights are read once for each: large ones want more.
    is_light = points * depth * outputs * conv.dtype.bytes <= 5 * target.cache_bytes
    most = target.winograd_blocks[0 if is_light else 1]
    product_node = _products(filter.source, most)
    height = products.tile_height(product_node, target)
    width = vectors_in_panel(product_node, target) * target.lanes(conv.dtype)
    panels, count = ceildiv(outputs, width), product(grid)
    steps = ceildiv(count, height)  # of as many tiles as a register tile has rows
    blocks, shares = _partition(steps, most // height, panels)

    with launcher.parallel(blocks * shares, points * depth * outputs) as (elements, begin, end):
        code = elements.code
        blocks, shares = code.name(blocks, 1), code.name(shares, 1)
        inputs, results = (_by_point(elements, conv, points, most, n) for n in (depth, width))
        with code.range(begin, end) as unit:
            block, share = map(code.name, symbolic.delinearize(unit.index, (blocks, shares)))
            first, stop = (
                code.name(minimum(b * steps // blocks * height, count)) for b in (block, block + 1)
            )
            size = code.name(stop - first, high=most)

            def for_tiles(body: Callable[[Size, Sizes], None]) -> None:
                with code.range(0, size) as tile:
                    image, *place = symbolic.delinearize(first + tile.index, grid)
                    origins = [
                        axis.origin(code.name(i)) for axis, i in zip(axes, place, strict=True)
                    ]
                    body(tile.index, tuple(map(code.name, (image, *origins))))

            for_tiles(partial(_transform_input, elements, conv, axes, inputs))
            elements.buffers[product_node.operands[0]] = replace(inputs, floor=code.level)
            low, high = (code.name(s * panels // shares) for s in (share, share + 1))
            with code.range(low, high) as step:
                panel = code.name(step.index, 0, panels - 1)
                region = Region((), (most,), 0, size, panel, width)
                in_panel = replace(
                    results,
                    offset=lambda at: results.offset((*at[:2], at[2] - panel * width)),
                    floor=code.level,
                )
                with code.range(0, points) as point:
                    at_point = replace(region, leading=(point.index,))
                    products.emit(elements, product_node, [(product_node, in_panel)], at_point)
                stores = [(node, elements.outputs[node]) for node in stage.results]
                for_tiles(partial(_finish_tile, elements, conv, axes, in_panel, region, stores))


def _partition(steps: Size, most_steps: int, panels: Size) -> tuple[Size, Size]:
    """How many blocks of tiles there are, and how many threads share out the panels of each."""
    threads = THREADS.expr
    evenly = ceildiv(steps, most_steps * threads) * threads
    blocks = maximum(minimum(evenly, steps // 2), ceildiv(steps, most_steps))
    shares = minimum(ceildiv(threads, maximum(blocks, 1)), panels)
    # Threads that the panels leave idle get smaller blocks, though each reads its weights again.
    return maximum(blocks, MANY_THREADS * minimum(threads // maximum(shares, 1), steps)), shares


def _products(weights: Node, tiles: int) -> Reduce:
    """At each point, a matrix product of the tiles' transformed inputs and the weights."""
    points, depth, outputs = weights.shape
    point, tile, output, channel = graph.loop_indices("w", (points, tiles, outputs, depth))
    inputs = Input((points, tiles, depth), weights.dtype, -1)
    accesses = [
        (inputs, (point, tile, channel)),
        (graph.view_of(weights), (point, channel, output)),
    ]
    shape, index = (points, tiles, outputs), (point, tile, output)
    return Reduce(shape, weights.dtype, index, accesses, (channel,), (depth,), "addf", identity=0)


def _by_point(elements: Elements, conv: Reduce, points: int, tiles: int, length: Size) -> Buffer:
    """Scratch memory of the shape [points, tiles, length]."""
    stride = tiles * length + _STAGGER
    pointer = elements.scratch(points * stride, conv.dtype)
    return Buffer(pointer, conv.dtype, lambda at: at[0] * stride + at[1] * length + at[2])


def _transform_input(
    elements: Elements, conv: Reduce, axes: Sequence[_Axis], into: Buffer, tile: Size, origin: Sizes
) -> None:
    code, source = elements.code, _padded_further(conv.operands[0])
    channels, pieces = source.shape[-1], tuple(axis.transform.pieces for axis in axes)
    footprint = Footprint.of([(source, source.some_index)], elements.buffers)
    with loops.nest(code, pieces) as piece:
        rows, columns = map(_Axis.inputs, axes, origin[1:], piece)

        def body(positions: list[Size], _: Carried) -> None:
            (channel,) = positions
            depth = symbolic.linearize(piece, pieces) * channels + channel

            def load(i: int, j: int) -> Scalar:
                pixel = elements.get(source, (origin[0], rows[i], columns[j], channel))
                return code.splat(pixel, width_of(channel))

            def store(i: int, j: int, value: Scalar) -> None:
                elements.memory.store(into, (i * len(columns) + j, tile, depth), value)

            transform(code, [axis.transform.input for axis in axes], load, store)

        for start, stop in footprint.runs(source.some_index[-1], channels):
            loops.vectors(code, start, stop, elements.target.lanes(conv.dtype), 1, body)


def _finish_tile(
    elements: Elements,
    conv: Reduce,
    axes: Sequence[_Axis],
    results: Buffer,
    region: Region,
    stores: Stores,
    tile: Size,
    origin: Sizes,
) -> None:
    code, lanes = elements.code, elements.target.lanes(conv.dtype)
    shape = (*(axis.transform.tile for axis in axes), lanes)
    pointer, across = elements.scratch(product(shape), conv.dtype), axes[1].transform.points

    def body(columns: list[Size]) -> None:
        (column,) = columns
        pixels = Buffer(pointer, conv.dtype, row_major(shape), code.level)

        def load(i: int, j: int) -> Scalar:
            return elements.memory.load(results, (i * across + j, tile, column))

        def store(i: int, j: int, value: Scalar) -> None:
            elements.memory.store(pixels, (i, j, code.lane(value.lanes or 1)), value)

        transform(code, [axis.transform.output for axis in axes], load, store)
        inside = [
            minimum(ceildiv(a.side - o, a.dilation), a.transform.tile)
            for a, o in zip(axes, origin[1:], strict=True)
        ]
        with loops.nest(code, tuple(inside)) as pixel:
            steps = zip(axes, origin[1:], pixel, strict=True)
            place = (origin[0], *(o + i * axis.dilation for axis, o, i in steps), column)
            index = unsqueeze(squeeze(place, conv.shape), conv.shape)  # 0 along axes of size 1
            total = elements.memory.load(pixels, (*pixel, code.lane(lanes)))
            tiles.finish(elements, conv, [index], [total], stores)

    tiles.for_columns(elements, conv, region, 1, body)


def _padded_further(input: Node) -> Node:
    """The last tiles reach beyond the input, and its padding."""
    (pad,) = input.operands
    if not isinstance(pad, graph.Pad) or graph.number_of(pad.fill) != 0:
        zero = graph.filled((), graph.number(0, input.dtype))
        pad = graph.Pad(input.shape, input.dtype, input, zero, (0,) * len(input.shape))
    images, height, width, channels = pad.shape
    return replace(pad, shape=(images, height + 1, width + 1, channels))


def _dilation(conv: Reduce, axis: int) -> int:
    position = conv.accesses[0][1][axis] - conv.index[axis]
    return max(coefficient for _, coefficient in symbolic.terms_of(position)) or 1
