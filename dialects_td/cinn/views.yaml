# Ops that only choose where to read. Fusion copies them into the kernels that use them.

- op: broadcast
  doc: >
    Axis i of x becomes axis axes[i] of the result, and is repeated if its size is 1, even where
    only the run shows that. The result's other axes are new.
  args: (Tensor x, int64_t[] axes, Size[] shape)

- op: reshape
  doc: The same elements, in row-major order, under another shape.
  args: (Tensor x, Size[] shape)

- op: transpose
  doc: Axis i of the result is axis perm[i] of x.
  args: (Tensor x, int64_t[] perm)

- op: slice
  doc: Element i of each axis is element starts + i * steps of x. Steps may be negative.
  args: (Tensor x, Size[] starts, Size[] shape, int64_t[] steps)

- op: concat
  doc: Joins tensors along an axis.
  args: (Tensor[] xs, int axis)

- op: pad
  doc: Surrounds x with a value of rank 0.
  args: (Tensor x, Tensor value, Size[] low, Size[] high)

- op: gather
  doc: >
    Reads x at the result's own index, but for the given axes, whose positions come from the index
    tensors. Those have the result's shape, which has the rank of x. Positions are checked.
  args: (Tensor x, Tensor[] indices, int64_t[] axes)

- op: unpack
  doc: >
    Reads weights that are stored in panels of their last axis:
    out[..., n] = x[n / width, ..., n % width], for n below `columns`. With an interleave of g, so
    many rows lie side by side: out[..., k, n] = x[n / width, ..., k / g, n % width * g + k % g].
  args: (Tensor x, int64_t columns, int64_t interleave = 1)

- op: dequantize
  doc: >
    Reads narrow weights of the shape [..., depth, columns] as float32. An int32 holds eight signed
    4-bit rows, the first in its lowest bits. The scales, [..., groups, columns], each multiply
    as many neighbouring rows. With 4-bit rows and int8 scales it gives int8, which every product
    must fit.
  args: (Tensor x, Tensor scales)
  optional: scales

- op: iota
  doc: Each element is its own position along the axis.
  args: (Size[] shape, int axis, DataType dtype = DataType::INT64)

- op: constant
  doc: A tensor whose elements stand in the IR.
  args: (Elements value)

- op: from_sizes
  doc: A small tensor of sizes.
  args: (Size[] values, int64_t[] shape, DataType dtype = DataType::INT64)

- op: winograd_filter
  doc: >
    The filter of a 2-D convolution, [window..., channels, outputs], recovered from its Winograd
    form x, [points, pieces * channels, outputs]. Along each axis a tile of `tile` results is made
    from `points` products, and the window is cut into as many pieces as that needs. A scheduler
    computes the convolution from x itself.
  args: (Tensor x, int64_t[] window, int64_t[] tile, int64_t[] points)

- op: paired_weights
  doc: >
    The weights x * depth_scales * column_scales, where x is [depth..., columns] and the scales are
    [depth...] and [columns]. A scheduler may multiply by x with Winograd's inner product, pairing
    the steps 3k and 3k + 1. `corrections` promises minus the sum of the products of each column's
    pairs, or is NaN for a column that must be multiplied directly.
  args: (Tensor x, Tensor depth_scales, Tensor column_scales, Tensor corrections)
