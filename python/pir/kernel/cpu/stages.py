"""The schedule for kernels with contractions.

All their tensors share their leading axes, the rows. A task takes a strip of rows through each
stage in turn, and what one stage leaves for the next stays in the thread's own cache.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from pir import symbolic
from pir.contract.targets import Target
from pir.kernel.core.buffers import Buffer
from pir.kernel.core.graph import Node, Reduce
from pir.kernel.cpu import (
    few_rows,
    maps,
    paired_products,
    panels,
    prefetching,
    products,
    single_rows,
    windows,
    winograd,
)
from pir.kernel.cpu.elements import Elements
from pir.kernel.cpu.launch import Launcher
from pir.kernel.cpu.nibble_products import NibbleProduct
from pir.kernel.cpu.partition import Blocking, Partition
from pir.kernel.cpu.stage_plan import Plan
from pir.kernel.cpu.tiles import Region, Stage
from pir.symbolic import Size, Sizes, ceildiv, maximum, minimum, product, squeeze, without_units

_FEW_ROWS = 2  # up to so many, widening weights for each row beats widening them into panels


def schedule(launcher: Launcher, plan: Plan) -> None:
    """Where only a call can tell whether there are few rows, it chooses between two versions."""
    contractions = [stage.contraction for stage in plan.stages if stage.contraction]
    rows = product(plan.rows[max(map(products.batch_axes, contractions)) :])
    few = [node for node in contractions if few_rows.suits(node, rows, launcher.target)]
    if not few:
        return _schedule(launcher, plan)
    with launcher.code.if_nonnegative(few_rows.MOST_ROWS - rows):
        stages = [replace(each, has_few_rows=each.contraction in few) for each in plan.stages]
        _schedule(launcher, replace(plan, stages=stages))
    if not symbolic.at_most(rows, few_rows.MOST_ROWS):
        with launcher.code.if_nonnegative(rows - few_rows.MOST_ROWS - 1):
            _schedule(launcher, plan)


def _schedule(launcher: Launcher, plan: Plan) -> None:
    target, stages = launcher.target, plan.stages
    contractions = [stage.contraction for stage in stages if stage.contraction]
    if winograd.filter_of(contractions[0]):
        return winograd.schedule(launcher, stages[0])
    by_lines = [node for node in contractions if windows.suits(node, target)]
    by_tiles = [node for node in contractions if node not in by_lines]
    height = math.lcm(*(_tile_height(node, target) for node in by_tiles))
    first, batch_axes = contractions[0], max(map(products.batch_axes, contractions))
    row_bytes = maximum(product(first.extents[-1:]) * first.operands[0].dtype.bytes, 1)
    row_work = sum(product(node.extents) * node.shape[-1] for node in contractions)
    partition = Partition.of(
        batch=plan.rows[:batch_axes],
        extents=plan.rows[batch_axes:],
        step=maximum(*(node.shape[-2] for node in by_lines)) if by_lines else height,
        most_rows=2 * target.cache_bytes // row_bytes,
        columns=first.shape[-1],
        blocking=_blocking(first, target) if len(stages) == 1 and by_tiles else None,
        row_work=row_work,
    )
    work = product(plan.rows) * row_work
    cycles = work // maximum(partition.units * 2 * target.lanes(first.dtype), 1)

    with (
        launcher.parallel(partition.units, cycles) as (elements, begin, end),
        elements.code.range(begin, end) as unit,
    ):
        region = partition.region(elements.code, unit.index)
        if len(stages) == 1:
            return _run_lone_stage(elements, stages[0], region, bool(by_tiles))
        for stage in stages:
            if stage.contraction in by_tiles:
                _pack_if_needed(elements, stage, region)
        # Lines end anywhere, so their strips need more tiles to make up for a partial one.
        least_rows = (8 if by_lines else 2) * height
        _run_in_strips(elements, plan, region, partition.step, least_rows)


def _tile_height(node: Reduce, target: Target) -> int:
    is_paired = paired_products.weights_of(node, target)
    return target.lanes(node.dtype) if is_paired else products.tile_height(node, target)


def _blocking(node: Reduce, target: Target) -> Blocking | None:
    is_paired = paired_products.weights_of(node, target)
    return (paired_products.blocking if is_paired else products.blocking)(node, target)


def _run_lone_stage(elements: Elements, stage: Stage, region: Region, by_tiles: bool) -> None:
    code, node = elements.code, stage.contraction
    assert node is not None
    more_rows: Size = 0  # not negative where the tiles must run
    if by_tiles and single_rows.suits(node, elements):
        stores = [(result, elements.outputs[result]) for result in stage.results]
        rows = product(region.extents)
        if not symbolic.at_most(_FEW_ROWS + 1, rows):
            with (
                code.if_nonnegative(_FEW_ROWS - rows),
                code.range(region.start, region.stop) as row,
            ):
                single_rows.emit(elements, node, stores, replace(region, start=row.index))
        if symbolic.at_most(rows, _FEW_ROWS):
            return
        more_rows = rows - _FEW_ROWS - 1
    with code.if_nonnegative(more_rows):
        if by_tiles:
            _pack_if_needed(elements, stage, region)
        _run_stages(elements, [stage], region, 0)


def _pack_if_needed(elements: Elements, stage: Stage, region: Region) -> None:
    node, target = stage.contraction, elements.target
    assert node is not None
    has_own_layout = paired_products.weights_of(node, target) or NibbleProduct.of(node, target)
    if not (stage.has_few_rows or has_own_layout):
        panels.pack_if_needed(elements, node, region)


def _run_in_strips(
    elements: Elements, plan: Plan, region: Region, step: Size, least_rows: int
) -> None:
    code = elements.code
    results = (node for stage in plan.stages for node in stage.results)
    sizes = (product(without_units(n.shape)[len(plan.rows) :]) * n.dtype.bytes for n in results)
    row_bytes = maximum(*sizes, 1)
    fitting = elements.target.strip_bytes // maximum(row_bytes * step, 1)
    strip = maximum(fitting, ceildiv(least_rows, step)) * step
    with code.range(0, code.name(ceildiv(region.stop - region.start, strip))) as part:
        start = code.name(region.start + part.index * strip)
        stop = code.name(minimum(start + strip, region.stop), start, product(region.extents))
        _run_stages(elements, plan.stages, replace(region, start=start, stop=stop), strip)


def _run_stages(elements: Elements, stages: Sequence[Stage], region: Region, strip: Size) -> None:
    code, row_axes = elements.code, len(region.leading) + len(region.extents)
    by_stage = prefetching.streams_by_stage(elements, stages, region)
    for stage, streams in zip(stages, by_stage, strict=True):
        stores = [
            (node, elements.outputs.get(node) or _strip_buffer(elements, node, region, strip))
            for node in stage.results
        ]
        if stage.contraction is None:
            with code.range(region.start, region.stop) as row:
                inner = without_units(stage.results[0].shape)[row_axes:]
                nest = maps.Nest.of(stage.results, inner, elements.buffers, region.index(row.index))
                nest.store_all(elements, stores)
        elif stage.has_few_rows:
            few_rows.emit(elements, stage.contraction, stores, region)
        elif in_nibbles := NibbleProduct.of(stage.contraction, elements.target):
            in_nibbles.emit(elements, stores, region)
        elif windows.suits(stage.contraction, elements.target):
            windows.emit(elements, stage.contraction, stores, region, streams)
        elif paired_products.weights_of(stage.contraction, elements.target):
            paired_products.emit(elements, stage.contraction, stores, region, streams)
        else:
            products.emit(elements, stage.contraction, stores, region, streams)
        for node, buffer in stores:
            elements.buffers[node] = replace(buffer, floor=code.level)


def _strip_buffer(elements: Elements, node: Node, region: Region, strip: Size) -> Buffer:
    inner = without_units(node.shape)[len(region.leading) + len(region.extents) :]

    def offset(index: Sizes) -> Size:
        digits = squeeze(index, node.shape)[len(region.leading) :]
        return symbolic.linearize(digits, (*region.extents, *inner)) - region.start * product(inner)

    return Buffer(elements.scratch(strip * product(inner), node.dtype), node.dtype, offset)
