- op: cumsum
  doc: The running sum along an axis, or over all elements.
  args: >
    (Tensor x, Scalar(int) axis = -1, bool flatten = false, bool exclusive = false,
    bool reverse = false)
  mutable: axis
  inplace: (x -> out)
  kernel: {data_type: x, dtypes: "float, int, complex"}
  backward: cumsum_grad

- op: cumprod
  doc: The running product along an axis.
  args: (Tensor x, int dim, bool exclusive = false, bool reverse = false)
  inplace: (x -> out)
  kernel: {dtypes: "float, int"}
  backward: cumprod_grad(x, out, out_grad, ...)

- op: logcumsumexp
  doc: The logarithm of the running sum of exponentials along an axis, or over all elements.
  args: >
    (Tensor x, int axis = -1, bool flatten = false, bool exclusive = false, bool reverse = false)
  kernel: {dtypes: float}

- op: cummax
  doc: The running maximum along an axis, and the last position that held it.
  args: (Tensor x, int axis = -1, DataType dtype = DataType::INT64)
  output: Tensor(out), Tensor(indices)
  kernel: {data_type: x, dtypes: "float, int"}

- op: cummin
  doc: The running minimum along an axis, and the last position that held it.
  args: (Tensor x, int axis = -1, DataType dtype = DataType::INT64)
  output: Tensor(out), Tensor(indices)
  kernel: {data_type: x, dtypes: "float, int"}
