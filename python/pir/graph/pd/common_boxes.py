"""Lists of boxes, for the decompositions that share them."""

from pir.errors import check
from pir.graph.core.ops import Op, cinn
from pir.graph.core.requirements import require_equal, require_same_shape
from pir.graph.core.tensor import Tensor
from pir.graph.pd.common import filled
from pir.graph.pd.common_counts import group_numbers
from pir.graph.pd.common_indexing import columns
from pir.ir import dtypes
from pir.symbolic import Size, product


def box_rows(x: Tensor, *counts: Size, width: int = 4) -> Tensor:
    """Checks that x has the shape [*counts, width], and reshapes it to one row for each box."""
    require_same_shape(x.shape, (*counts, width), "the given and the expected boxes")
    return cinn.reshape(x, (product(counts), width))


def image_numbers(
    counts: Tensor | None, boxes: Size, images: Size | None = None
) -> tuple[Tensor, Size]:
    """The index of each box's image, and the number of images. Without `counts` there is one."""
    counts = filled([1], boxes, dtypes.int64) if counts is None else counts
    if images is not None:
        require_equal(counts.size, images, "has counts of boxes for {0} images, not {1}")
    return group_numbers(counts, boxes), counts.size


def regions_of(op: Op) -> tuple[Tensor, list[tuple[Tensor, Tensor, int]]]:
    """Reads the arguments of an op that pools x in the bins of boxes.

    Gives the index of each box's image, and (starts, ends, number of bins) for the height and then
    the width.
    """
    x, boxes = op.x, op.boxes
    check(x.rank == 4 and boxes.rank == 2, "needs images of rank 4 and a matrix of boxes")
    check(op.pooled_height > 0 and op.pooled_width > 0, "needs a positive number of bins")
    left, top, right, bottom = columns(box_rows(boxes.astype(x.dtype), boxes.shape[0]))
    image, _ = image_numbers(op.boxes_num, boxes.shape[0], x.shape[0])
    return image, [(top, bottom, op.pooled_height), (left, right, op.pooled_width)]
