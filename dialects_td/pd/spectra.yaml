- op: svdvals
  doc: The singular values of each matrix, from the largest down.
  args: (Tensor x)
  output: Tensor(s)
  traits: ForwardOnlyTrait
  kernel: {dtypes: "float32, float64", backends: cpu}

- op: eigvalsh
  doc: The eigenvalues of each symmetric matrix, from the smallest up. It reads the "L" or "U" triangle.
  args: (Tensor x, str uplo = "L", bool is_test = false)
  output: Tensor(eigenvalues), Tensor(eigenvectors)
  intermediate: eigenvectors
  traits: ForwardOnlyTrait
  kernel: {dtypes: "float32, float64", backends: cpu}

- op: matrix_rank
  doc: How many singular values of each matrix exceed tol, or by default what rounding could explain.
  args: (Tensor x, float tol = 0.0, bool use_default_tol = true, bool hermitian = false)
  traits: ForwardOnlyTrait
  kernel: {dtypes: "float32, float64", backends: cpu}

- op: matrix_rank_tol
  doc: matrix_rank, with a tensor of tolerances that broadcasts against the batch.
  args: (Tensor x, Tensor atol_tensor, bool use_default_tol = true, bool hermitian = false)
  traits: ForwardOnlyTrait
  legacy: {op: matrix_rank, atol_tensor: TolTensor}
  kernel: {data_type: x, dtypes: "float32, float64", backends: cpu}
