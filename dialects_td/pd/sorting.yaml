- op: argmax
  doc: The first position of the largest number along an axis, or among all elements.
  args: >
    (Tensor x, Scalar(int64_t) axis, bool keepdims = false, bool flatten = false,
    DataType dtype = DataType::INT64)
  mutable: axis
  kernel: {data_type: x, dtypes: "float, int"}
  legacy: {op: arg_max, dtype: = DataType::INT64}

- op: argmin
  doc: The first position of the smallest number along an axis, or among all elements.
  args: >
    (Tensor x, Scalar(int64_t) axis, bool keepdims = false, bool flatten = false,
    DataType dtype = DataType::INT64)
  mutable: axis
  kernel: {data_type: x, dtypes: "float, int"}
  legacy: {op: arg_min, dtype: = DataType::INT64}

- op: argsort
  doc: x sorted along an axis, and where each element was. It is always stable, with NaN largest.
  args: (Tensor x, int axis = -1, bool descending = false, bool stable = false)
  output: Tensor(out), Tensor(indices)
  kernel: {dtypes: all}
  backward: argsort_grad(indices, x, out_grad, ...)

- op: topk
  doc: The k largest or smallest elements along an axis, always in order, and their positions.
  args: (Tensor x, Scalar(int) k = 1, int axis = -1, bool largest = true, bool sorted = true)
  output: Tensor(out), Tensor(indices)
  mutable: k
  kernel: {data_type: x, dtypes: "float, int"}
  backward: topk_grad(x, indices, out_grad, ...)
  legacy: {op: top_k_v2 > top_k}

- op: kthvalue
  doc: The k-th smallest element along an axis, counting from 1, and its position.
  args: (Tensor x, int64_t k = 1, int axis = -1, bool keepdim = false)
  output: Tensor(out), Tensor(indices)
  kernel: {dtypes: "float, int32, int64"}

- op: mode
  doc: The smallest of the most frequent elements along an axis, and its last position.
  args: (Tensor x, int axis = -1, bool keepdim = false)
  output: Tensor(out), Tensor(indices)
  kernel: {dtypes: "float, int32, int64"}

- op: median
  doc: >
    The median over some axes, or all, and its position. Of two middle elements, "min" takes the
    lower, and "avg" their mean and both positions. It is NaN if any element is.
  args: (Tensor x, IntArray axis = {}, bool keepdim = true, str mode = "avg")
  output: Tensor(out), Tensor(medians)
  kernel: {dtypes: "float, int32, int64"}

- op: nanmedian
  doc: Like median, of the elements that are not NaN.
  args: (Tensor x, IntArray axis = {}, bool keepdim = true, str mode = "avg")
  output: Tensor(out), Tensor(medians)
  kernel: {dtypes: "float, int32, int64"}
  legacy: {medians: MedianIndex}

- op: searchsorted
  doc: Where each value belongs in its sorted row. One that is not finite goes at the end.
  args: (Tensor sorted_sequence, Tensor values, bool out_int32 = false, bool right = false)
  kernel: {data_type: sorted_sequence, dtypes: "float, int"}
