- op: conv2d
  doc: Convolution over two axes. The filter is [outputs, channels / groups, height, width].
  args: (Tensor input, Tensor filter, int[] strides = {1, 1}, int[] paddings = {0, 0}, str padding_algorithm = "EXPLICIT", int[] dilations = {1, 1}, int groups = 1, str data_format = "NCHW")
  kernel: {dtypes: float}
  backward: conv2d_grad
  legacy: {out: Output}

- op: depthwise_conv2d
  doc: conv2d with a group for each channel.
  args: (Tensor input, Tensor filter, int[] strides = {1, 1}, int[] paddings = {0, 0}, str padding_algorithm = "EXPLICIT", int groups = 1, int[] dilations = {1, 1}, str data_format = "NCHW")
  kernel: {dtypes: float}
  backward: depthwise_conv2d_grad
  legacy: {out: Output}

- op: conv3d
  doc: Convolution over three axes.
  args: (Tensor input, Tensor filter, int[] strides = {1, 1, 1}, int[] paddings = {0, 0, 0}, str padding_algorithm = "EXPLICIT", int groups = 1, int[] dilations = {1, 1, 1}, str data_format = "NCDHW")
  kernel: {dtypes: float}
  backward: conv3d_grad
  legacy: {out: Output}

- op: depthwise_conv2d_bias
  doc: depthwise_conv2d, plus a bias for each output channel.
  args: (Tensor input, Tensor filter, Tensor bias, int[] strides = {1, 1}, int[] paddings = {0, 0}, str padding_algorithm = "EXPLICIT", int groups = 1, int[] dilations = {1, 1}, str data_format = "NCHW")
  optional: bias
  kernel: {data_type: input, dtypes: float}

- op: depthwise_conv3d_bias
  doc: conv3d with a group for each channel, plus a bias for each output channel.
  args: (Tensor input, Tensor filter, Tensor bias, int[] strides = {1, 1, 1}, int[] paddings = {0, 0, 0}, str padding_algorithm = "EXPLICIT", int groups = 1, int[] dilations = {1, 1, 1}, str data_format = "NCDHW")
  optional: bias
  kernel: {data_type: input, dtypes: float}
