- op: nonzero
  doc: The index of each nonzero element, one a row.
  args: (Tensor condition)
  kernel: {dtypes: all}
  legacy: {op: where_index}

- op: masked_select
  doc: The elements of x where the mask holds, as a vector.
  args: (Tensor x, Tensor mask)
  kernel: {data_type: x, dtypes: all}
  backward: masked_select_grad -> x_grad
  legacy: {out: Y}

- op: unique
  doc: >
    The distinct elements, or slices along an axis, in order. Also where each first occurs, which of
    them each original is, and how often each occurs.
  args: >
    (Tensor x, bool return_index = false, bool return_inverse = false, bool return_counts = false,
    int[] axis = {}, DataType dtype = DataType::INT64, bool is_sorted = true)
  output: Tensor(out), Tensor(indices), Tensor(inverse), Tensor(counts)
  traits: ForwardOnlyTrait
  kernel: {data_type: x, dtypes: "float, int32, int64"}
  legacy: {inverse: Index, is_sorted: = false}

- op: unique_consecutive
  doc: >
    One of each run of equal elements, or slices along an axis. Also the run that each original is
    in, and each run's length.
  args: >
    (Tensor x, bool return_inverse = false, bool return_counts = false, int[] axis = {},
    DataType dtype = DataType::INT64)
  output: Tensor(out), Tensor(index), Tensor(counts)
  traits: ForwardOnlyTrait
  kernel: {data_type: x, dtypes: "float, int32, int64"}

- op: bincount
  doc: How often each integer from 0 to the largest occurs, or the sum of its weights.
  args: (Tensor x, Tensor weights, Scalar(int) minlength = 0)
  optional: weights
  mutable: minlength
  kernel: {data_type: x, dtypes: "int32, int64"}

- op: histogram
  doc: Counts or weighs elements in equal bins from min to max or, if those are equal, over them all.
  args: >
    (Tensor input, Tensor weight, int64_t bins = 100, float min = 0.0, float max = 0.0,
    bool density = false)
  optional: weight
  traits: ForwardOnlyTrait
  kernel: {data_type: input, dtypes: "float32, float64, int32, int64"}
  legacy: {input: X}
