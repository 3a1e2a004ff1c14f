- op: matmul
  doc: The matrix product, with NumPy's rules for vectors and batches.
  args: (Tensor x, Tensor y, bool transpose_x = false, bool transpose_y = false)
  kernel: {dtypes: "float, int32, int64, complex"}
  backward: matmul_grad
  legacy: {op: matmul_v2, transpose_x: trans_x, transpose_y: trans_y}

- op: bmm
  doc: The products of two batches of matrices.
  args: (Tensor x, Tensor y)
  kernel: {dtypes: float}
  backward: bmm_grad

- op: mv
  doc: The product of a matrix and a vector.
  args: (Tensor x, Tensor vec)
  kernel: {dtypes: float}
  backward: mv_grad

- op: dot
  doc: The inner product along the last axis.
  args: (Tensor x, Tensor y)
  kernel: {dtypes: "float, int32, int64, complex"}
  backward: dot_grad

- op: addmm
  doc: beta * input + alpha * (x @ y).
  args: (Tensor input, Tensor x, Tensor y, float beta = 1.0, float alpha = 1.0)
  inplace: (input -> out)
  kernel: {data_type: x, dtypes: float}
  backward: addmm_grad

- op: baddbmm
  doc: addmm for batches of matrices.
  args: (Tensor input, Tensor x, Tensor y, float beta = 1.0, float alpha = 1.0)
  inplace: (input -> out)
  kernel: {data_type: x, dtypes: float}

- op: linear_v2
  doc: input @ weight + bias.
  args: (Tensor input, Tensor weight, Tensor bias, bool transpose_weight = false)
  kernel: {data_type: input, dtypes: float}
  backward: linear_v2_grad

- op: bilinear
  doc: x @ weight[k] @ y + bias[k], for each row of x and y and each k.
  args: (Tensor x, Tensor y, Tensor weight, Tensor bias)
  optional: bias
  kernel: {data_type: x, dtypes: float}
  legacy: {op: bilinear_tensor_product}

- op: multi_dot
  doc: The product of a chain of matrices.
  args: (Tensor[] x)
  kernel: {dtypes: float}

- op: matmul_with_flatten
  doc: The product of tensors seen as matrices, whose rows are so many leading axes.
  args: (Tensor x, Tensor y, int x_num_col_dims = 1, int y_num_col_dims = 1)
  kernel: {dtypes: float}
  legacy: {op: mul}

- op: legacy_matmul
  doc: alpha * matmul(x, y).
  args: (Tensor x, Tensor y, bool transpose_x = false, bool transpose_y = false, float alpha = 1.0f)
  kernel: {dtypes: float}
  legacy: {op: matmul}

- op: kron
  doc: The Kronecker product.
  args: (Tensor x, Tensor y)
  kernel: {dtypes: "float, int32, int64"}

- op: cross
  doc: The cross product along an axis. The axis 9 stands for the first of size 3.
  args: (Tensor x, Tensor y, int axis = 9)
  kernel: {dtypes: "float, int32, int64"}
  backward: cross_grad
  legacy: {axis: dim}
