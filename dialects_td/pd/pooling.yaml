- op: pool2d
  doc: The maximum or average of windows over two axes. If adaptive, kernel_size is the output's size.
  args: (Tensor x, IntArray kernel_size, int64_t[] strides = {1, 1}, int64_t[] paddings = {0, 0}, bool ceil_mode = false, bool exclusive = true, str data_format = "NCHW", str pooling_type = "max", bool global_pooling = false, bool adaptive = false, str padding_algorithm = "EXPLICIT")
  mutable: kernel_size
  kernel: {dtypes: float}
  backward: pool2d_grad(x, out, out_grad, ...)
  legacy: {kernel_size: ksize}

- op: pool3d
  doc: pool2d over three axes.
  args: (Tensor x, int64_t[] kernel_size, int64_t[] strides = {1, 1, 1}, int64_t[] paddings = {0, 0, 0}, bool ceil_mode = false, bool exclusive = true, str data_format = "NCDHW", str pooling_type = "max", bool global_pooling = false, bool adaptive = false, str padding_algorithm = "EXPLICIT")
  kernel: {dtypes: float}
  legacy: {kernel_size: ksize}

- op: lp_pool2d
  doc: The p-norm of windows over two axes.
  args: (Tensor x, IntArray kernel_size, int64_t[] strides = {1, 1}, int64_t[] paddings = {0, 0}, bool ceil_mode = false, bool exclusive = true, str data_format = "NCHW", str pooling_type = "lp", bool global_pooling = false, bool adaptive = false, str padding_algorithm = "EXPLICIT", float norm_type = 2.0f)
  kernel: {dtypes: float}

- op: max_pool2d_with_index
  doc: The maximum of windows over two axes, and where in its image each first occurs.
  args: (Tensor x, int[] kernel_size, int[] strides = {1, 1}, int[] paddings = {0, 0}, bool global_pooling = false, bool adaptive = false, bool ceil_mode = false)
  output: Tensor(out), Tensor(mask)
  kernel: {dtypes: float}
  legacy: {kernel_size: ksize}

- op: max_pool3d_with_index
  doc: max_pool2d_with_index over three axes.
  args: (Tensor x, int[] kernel_size, int[] strides = {1, 1, 1}, int[] paddings = {0, 0, 0}, bool global_pooling = false, bool adaptive = false, bool ceil_mode = false)
  output: Tensor(out), Tensor(mask)
  kernel: {dtypes: float}
  legacy: {kernel_size: ksize}

- op: fractional_max_pool2d
  doc: >
    max_pool2d_with_index, over windows whose uneven spacing random_u decides. Where kernel_size is
    0, each window reaches to the next. A random_u of 0, which asks for a random one, is refused.
  args: (Tensor x, int[] output_size, int[] kernel_size = {0, 0}, float random_u = 0.0, bool return_mask = true)
  output: Tensor(out), Tensor(mask)
  kernel: {dtypes: float}

- op: fractional_max_pool3d
  doc: fractional_max_pool2d over three axes.
  args: (Tensor x, int[] output_size, int[] kernel_size = {0, 0, 0}, float random_u = 0.0, bool return_mask = true)
  output: Tensor(out), Tensor(mask)
  kernel: {dtypes: float}
