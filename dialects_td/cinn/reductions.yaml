# An empty list of axes reduces all of them.

- op: reduce_sum
  doc: The sum over some axes.
  args: (Tensor x, int64_t[] axis = {}, bool keepdim = false)

- op: reduce_max
  doc: The largest element over some axes, or NaN if any is.
  args: (Tensor x, int64_t[] axis = {}, bool keepdim = false)

- op: reduce_min
  doc: The smallest element over some axes, or NaN if any is.
  args: (Tensor x, int64_t[] axis = {}, bool keepdim = false)

- op: reduce_prod
  doc: The product over some axes. `reduce_all` only mirrors `pd.prod`, and changes nothing.
  args: (Tensor x, int64_t[] axis = {}, bool keepdim = false, bool reduce_all = false)

- op: matmul
  doc: >
    The products of [..., m, k] and [..., k, n] matrices. y has the batch axes of x, or none.
    With an accumulator, the operands may be narrower, and are widened to it as they are read.
    `small_pairs` promises that the rows 2k and 2k + 1 of int8 weights add up to at most 128 in
    magnitude, so that their products with bytes can be added in 16 bits.
  args: >
    (Tensor x, Tensor y, DataType accumulator = DataType::UNDEFINED, bool small_pairs = false)

- op: conv
  doc: >
    Convolution without padding, over any number of spatial axes. x is [batch, space..., channels]
    and the filter [window..., channels / groups, outputs]. The accumulator and `small_pairs` are
    as for `matmul`.
  args: >
    (Tensor x, Tensor filter, int64_t[] strides, int64_t[] dilations, int64_t groups = 1,
     DataType accumulator = DataType::UNDEFINED, bool small_pairs = false)

- op: pool
  doc: The "max" or "sum" of each window of x, which is [batch, space..., channels]. No padding.
  args: (Tensor x, str kind, int64_t[] window, int64_t[] strides)
