- op: conv2d_transpose
  doc: The adjoint of conv2d. The filter is [channels, outputs / groups, height, width].
  args: (Tensor x, Tensor filter, int[] strides = {1, 1}, int[] paddings = {0, 0}, int[] output_padding = {}, IntArray output_size = {}, str padding_algorithm = "EXPLICIT", int groups = 1, int[] dilations = {1, 1}, str data_format = "NCHW")
  mutable: output_size
  kernel: {data_type: x, dtypes: float}
  backward: conv2d_transpose_grad
  legacy: {x: Input, out: Output}

- op: depthwise_conv2d_transpose
  doc: conv2d_transpose with a group for each channel.
  args: (Tensor x, Tensor filter, int[] strides = {1, 1}, int[] paddings = {0, 0}, int[] output_padding = {}, IntArray output_size = {}, str padding_algorithm = "EXPLICIT", int groups = 1, int[] dilations = {1, 1}, str data_format = "NCHW")
  mutable: output_size
  kernel: {data_type: x, dtypes: float}
  legacy: {x: Input, out: Output}

- op: conv3d_transpose
  doc: The adjoint of conv3d.
  args: (Tensor x, Tensor filter, int[] strides = {1, 1, 1}, int[] paddings = {0, 0, 0}, int[] output_padding = {}, int[] output_size = {}, str padding_algorithm = "EXPLICIT", int groups = 1, int[] dilations = {1, 1, 1}, str data_format = "NCHW")
  kernel: {data_type: x, dtypes: float}
  legacy: {x: Input, out: Output}
