- op: p_norm
  doc: The p-norm along an axis, or of all elements if asvector is set.
  args: (Tensor x, float porder = 2, int axis = -1, float epsilon = 1.0e-12f, bool keepdim = false, bool asvector = false)
  kernel: {dtypes: float}
  backward: p_norm_grad(x, out, out_grad, ...)

- op: frobenius_norm
  doc: The root of the sum of squares over some axes.
  args: (Tensor x, IntArray axis, bool keep_dim, bool reduce_all)
  mutable: axis
  kernel: {dtypes: float}
  backward: frobenius_norm_grad(x, out, out_grad, ...)
  legacy: {axis: dim}

- op: l1_norm
  doc: The sum of all magnitudes.
  args: (Tensor x)
  inplace: (x -> out)
  kernel: {dtypes: float}

- op: squared_l2_norm
  doc: The sum of all squares, of shape [1].
  args: (Tensor x)
  kernel: {dtypes: float}

- op: dist
  doc: The p-norm of x - y.
  args: (Tensor x, Tensor y, float p = 2.0)
  kernel: {dtypes: float}

- op: norm
  doc: Divides by the 2-norm along an axis.
  args: (Tensor x, int axis, float epsilon, bool is_test = true)
  output: Tensor(out), Tensor(norm)
  intermediate: norm
  kernel: {dtypes: float}
  legacy: {epsilon: = 1e-10}

- op: clip_by_norm
  doc: Scales x down so that its 2-norm is at most max_norm.
  args: (Tensor x, float max_norm)
  kernel: {dtypes: float}

- op: renorm
  doc: Scales each slice along an axis down so that its p-norm is at most max_norm.
  args: (Tensor x, float p, int axis, float max_norm)
  inplace: (x -> out)
  kernel: {dtypes: float}
