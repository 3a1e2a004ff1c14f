- op: det
  doc: The determinant of each matrix.
  args: (Tensor x)
  kernel: {func: determinant, dtypes: float, backends: cpu}
  backward: det_grad(x, out, out_grad)
  legacy: {op: determinant, x: Input}

- op: inverse
  doc: The inverse of each matrix. A singular one fails the call.
  args: (Tensor x)
  kernel: {dtypes: "float32, float64", backends: cpu}
  backward: inverse_grad(out, out_grad)
  legacy: {x: Input, out: Output}

- op: solve
  doc: What each matrix x must multiply to give the matrix or vector y.
  args: (Tensor x, Tensor y)
  kernel: {data_type: x, dtypes: "float32, float64", backends: cpu}
  backward: solve_grad(x, y, out, out_grad)

- op: slogdet
  doc: The signs of the determinants, stacked on the logarithms of their magnitudes.
  args: (Tensor x)
  kernel: {dtypes: "float32, float64", backends: cpu}
  legacy: {op: slogdeterminant, x: Input}

- op: matrix_power
  doc: The nth power of each matrix, or for a negative n that of its inverse.
  args: (Tensor x, int n)
  kernel: {dtypes: "float32, float64", backends: cpu}
  backward: matrix_power_grad(x, out, out_grad, n)

- op: triangular_solve
  doc: solve, for one triangle of x. With unitriangular, its diagonal counts as ones.
  args: (Tensor x, Tensor y, bool upper = true, bool transpose = false, bool unitriangular = false)
  kernel: {data_type: x, dtypes: "float32, float64", backends: cpu}

- op: cholesky
  doc: >
    The lower triangular L for which L times its transpose is x, or with upper that transpose. A
    matrix that is not positive definite fails the call.
  args: (Tensor x, bool upper = false)
  kernel: {dtypes: "float32, float64", backends: cpu}

- op: cholesky_solve
  doc: What the matrix whose Cholesky factor is y must multiply to give x.
  args: (Tensor x, Tensor y, bool upper = false)
  kernel: {data_type: x, dtypes: "float32, float64", backends: cpu}
