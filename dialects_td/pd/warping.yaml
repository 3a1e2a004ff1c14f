- op: grid_sample
  doc: Reads images or volumes at the points of a grid, on which their edges are -1 and 1.
  args: (Tensor x, Tensor grid, str mode = "bilinear", str padding_mode = "zeros", bool align_corners = true)
  kernel: {data_type: x, dtypes: float}
  backward: grid_sample_grad
  legacy: {op: grid_sampler, out: Output}

- op: affine_grid
  doc: The grid for grid_sample that a batch of affine maps makes.
  args: (Tensor input, IntArray output_shape = {}, bool align_corners = true)
  output: Tensor(output)
  mutable: output_shape
  kernel: {data_type: input, dtypes: float}
  legacy: {input: Theta}
