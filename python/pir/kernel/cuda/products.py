"""The schedule for matrix products and dense convolutions: a tile of the result for each block.

The operands' tiles go through a ring of slots in shared memory, so that later ones arrive while
one is multiplied. The totals then pass through shared memory too, from which the epilogue takes
them in the order in which it reads and writes best.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from pir import symbolic
from pir.ir import dtypes
from pir.kernel.core.graph import Node
from pir.kernel.cuda import instructions
from pir.kernel.cuda.launch import Launcher
from pir.kernel.cuda.matrices import Product
from pir.kernel.cuda.memory import lanes_along
from pir.kernel.cuda.multipliers import multiplier_for, uses_tensor_cores
from pir.kernel.cuda.thread import Thread
from pir.kernel.cuda.tiles import Loader, Tile
from pir.symbolic import Size, at_most, ceildiv

_FULL_GRID = 128  # blocks, which keep a large GPU busy
_LEAST_FOR_LARGE = 1 << 20  # columns times depth, below which a second kernel is not worth its time
_DEPTH_BYTES = 64  # of one slot


@dataclass(frozen=True)
class BlockTile:
    rows: int
    columns: int
    threads: int = 128

    def blocks(self, product: Product) -> Size:
        tiles = ceildiv(product.rows, self.rows) * ceildiv(product.columns, self.columns)
        return product.batches * tiles


def schedule(launcher: Launcher, product: Product, results: Sequence[Node]) -> None:
    """Large tiles read less, but only run if the sizes of the call give enough of them."""
    default = BlockTile(64, 64)
    if at_most(product.columns, 32):
        default = BlockTile(128, 32)
    elif at_most(product.rows, 32):
        default = BlockTile(32, 64)
    large = BlockTile(128, 128, 128 if uses_tensor_cores(product.dtype, launcher.tf32) else 256)
    spare = large.blocks(product) - _FULL_GRID
    if (
        product.dtype is dtypes.float64
        or at_most(product.columns * product.depth, _LEAST_FOR_LARGE - 1)
        or any(at_most(size, 64) for size in (product.rows, product.columns))
    ):
        spare = -1
    for tile, condition in ((large, spare), (default, -1 - spare)):
        if not at_most(condition, -1):
            with launcher.code.if_nonnegative(condition):
                _emit(launcher, product, results, tile)


def _emit(launcher: Launcher, product: Product, results: Sequence[Node], tile: BlockTile) -> None:
    dtype = product.dtype
    depth = _DEPTH_BYTES // dtype.bytes
    iterations = ceildiv(product.depth, depth)
    slots = 4 if dtype.bytes == 2 else 3  # halves are multiplied sooner, so more are under way
    if at_most(iterations, 2):
        slots = 2
    tiles = ceildiv(product.rows, tile.rows), ceildiv(product.columns, tile.columns)
    with launcher.grid("product", results, tile.blocks(product), tile.threads) as thread:
        code = thread.code
        batch, down, across = thread.digits(thread.block, (product.batches, *tiles))
        corner = down * tile.rows, across * tile.columns
        with thread.borrowing_shared():
            loaders = [
                Loader(thread, product.operand(side, dtype), batch, (lines, depth), slots)
                for side, lines in enumerate((tile.rows, tile.columns))
            ]
        left, right = (loader.tile for loader in loaders)
        multiplier = multiplier_for(thread, left, right, launcher.tf32)

        def fetch(iteration: Size) -> None:
            with code.if_nonnegative(iterations - 1 - iteration):
                for loader, line in zip(loaders, corner, strict=True):
                    loader.fill(
                        line, thread.bounded(iteration, iterations) * depth, iteration % slots
                    )
            instructions.commit_copies()

        with code.range(0, slots - 1) as ahead:
            fetch(ahead.index)
        with code.range(0, iterations, multiplier.zeros()) as loop:
            instructions.await_copies(but_latest=slots - 2)
            instructions.barrier()  # this slot is full, and nobody reads the one before it
            if not at_most(iterations, slots - 1):
                fetch(loop.index + slots - 1)
            else:
                instructions.commit_copies()  # an empty group, since waits go by their count
            loop.carried = multiplier.multiply(loop.carried, loop.index % slots)
        instructions.barrier()
        multiplier.store_totals(loop.carried, totals := multiplier.allocate_result())
        instructions.barrier()
        store_epilogue(thread, product, totals, batch, *corner)


def store_epilogue(
    thread: Thread, product: Product, totals: Tile, batch: Size, top: Size, left: Size
) -> None:
    """Runs the epilogue on a tile of the product, and stores the results."""
    code, results = thread.code, list(thread.results)
    lanes = lanes_along(product.columns, results)
    vectors = product.columns // lanes

    def store(position: Size) -> None:
        y, x = symbolic.delinearize(position, (totals.lines, totals.depth // lanes))
        row, vector = top + y, left // lanes + x
        with code.if_nonnegative(product.rows - 1 - row), code.if_nonnegative(vectors - 1 - vector):
            total = totals.array.load(totals.offset(y, x * lanes), lanes)
            thread.looped[product.node] = lambda *_: total
            column = thread.bounded(vector, vectors) * lanes + code.lane(lanes)
            index = product.index(batch, thread.bounded(row, product.rows), column)
            digits = symbolic.squeeze(index, product.node.shape)
            thread.store([(node, symbolic.unsqueeze(digits, node.shape)) for node in results])

    thread.distribute(totals.lines * totals.depth // lanes, store, unroll=1)
