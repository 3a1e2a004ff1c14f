- op: tril
  doc: Zeroes what lies above a diagonal.
  args: (Tensor x, int diagonal = 0)
  inplace: (x -> out)
  kernel: {dtypes: "all, complex"}
  backward: tril_grad(out_grad, diagonal)
  legacy: {op: tril_triu}

- op: triu
  doc: Zeroes what lies below a diagonal.
  args: (Tensor x, int diagonal = 0)
  inplace: (x -> out)
  kernel: {dtypes: "all, complex"}
  backward: triu_grad(out_grad, diagonal)
  legacy: {op: tril_triu}

- op: diagonal
  doc: A diagonal of two axes, as a new last axis.
  args: (Tensor x, int offset = 0, int axis1 = 0, int axis2 = 1)
  kernel: {dtypes: "all, complex"}
  backward: diagonal_grad
  legacy: {x: Input}

- op: trace
  doc: The sum of a diagonal.
  args: (Tensor x, int offset = 0, int axis1 = 0, int axis2 = 1)
  kernel: {dtypes: "float, int32, int64, complex"}
  backward: trace_grad
  legacy: {x: Input, axis1: dim1, axis2: dim2}

- op: diag
  doc: The diagonal of a matrix, or the matrix that has a vector as its diagonal.
  args: (Tensor x, int offset = 0, float padding_value = 0.0)
  kernel: {dtypes: "float, int32, int64"}
  backward: diag_grad(x, out_grad, offset)
  legacy: {op: diag_v2}

- op: diag_embed
  doc: Makes the last axis a diagonal of two new ones.
  args: (Tensor input, int offset = 0, int dim1 = -2, int dim2 = -1)
  kernel: {dtypes: all}

- op: fill_diagonal
  doc: Sets a diagonal to a value. With wrap, it starts again below the square of a tall matrix.
  args: (Tensor x, float value = 0, int offset = 0, bool wrap = false)
  inplace: (x -> out)
  kernel: {dtypes: all}

- op: eye
  doc: The identity matrix.
  args: (Scalar(int64_t) num_rows, Scalar(int64_t) num_columns = -1, DataType dtype = DataType::FLOAT32, Place place = {})
  mutable: num_rows, num_columns
  kernel: {data_type: dtype, backend: place, dtypes: "float, int"}

- op: fill_diagonal_tensor
  doc: x, with y as a diagonal of two axes. The last axis of y runs along it.
  args: (Tensor x, Tensor y, int64_t offset = 0, int dim1 = 0, int dim2 = 1)
  inplace: (x -> out)
  kernel: {data_type: x, dtypes: all}

- op: tril_indices
  doc: The rows, then the columns, of the elements on and below a diagonal.
  args: (int rows, int cols, int offset, DataType dtype = DataType::INT64, Place place = {})
  kernel: {data_type: dtype, backend: place, dtypes: "int32, int64"}

- op: triu_indices
  doc: The rows, then the columns, of the elements on and above a diagonal.
  args: (int row, int col, int offset, DataType dtype = DataType::INT64, Place place = {})
  kernel: {data_type: dtype, backend: place, dtypes: "int32, int64"}
