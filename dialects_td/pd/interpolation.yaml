- op: nearest_interp
  doc: >
    Resizes by taking the nearest element. The size is from size_tensor, out_size, scale_tensor,
    scale or out_d, out_h and out_w, whichever is given first.
  args: (Tensor x, Tensor out_size, Tensor[] size_tensor, Tensor scale_tensor, str data_format = "NCHW", int out_d = 0, int out_h = 0, int out_w = 0, double[] scale = {}, str interp_method = "nearest", bool align_corners = true, int align_mode = 1)
  output: Tensor(output)
  optional: out_size, size_tensor, scale_tensor
  kernel: {data_type: x, dtypes: "float, uint8, int32, int64"}
  backward: nearest_interp_grad -> x_grad
  legacy:
    op: nearest_interp_v2 > nearest_interp
    scale_tensor: Scale
    data_format: data_layout
    output: Out

- op: linear_interp
  doc: Resizes one axis linearly. The size is given as for nearest_interp.
  args: (Tensor x, Tensor out_size, Tensor[] size_tensor, Tensor scale_tensor, str data_format = "NCHW", int out_d = 0, int out_h = 0, int out_w = 0, double[] scale = {}, str interp_method = "linear", bool align_corners = true, int align_mode = 1)
  output: Tensor(output)
  optional: out_size, size_tensor, scale_tensor
  kernel: {data_type: x, dtypes: float}
  legacy:
    op: linear_interp_v2 > linear_interp
    scale_tensor: Scale
    data_format: data_layout
    output: Out

- op: bilinear_interp
  doc: Resizes two axes linearly. The size is given as for nearest_interp.
  args: (Tensor x, Tensor out_size, Tensor[] size_tensor, Tensor scale_tensor, str data_format = "NCHW", int out_d = 0, int out_h = 0, int out_w = 0, double[] scale = {}, str interp_method = "bilinear", bool align_corners = true, int align_mode = 1)
  output: Tensor(output)
  optional: out_size, size_tensor, scale_tensor
  kernel: {data_type: x, dtypes: "float, uint8"}
  backward: bilinear_interp_grad -> x_grad
  legacy:
    op: bilinear_interp_v2 > bilinear_interp
    scale_tensor: Scale
    data_format: data_layout
    output: Out

- op: trilinear_interp
  doc: Resizes three axes linearly. The size is given as for nearest_interp.
  args: (Tensor x, Tensor out_size, Tensor[] size_tensor, Tensor scale_tensor, str data_format = "NCHW", int out_d = 0, int out_h = 0, int out_w = 0, double[] scale = {}, str interp_method = "trilinear", bool align_corners = true, int align_mode = 1)
  output: Tensor(output)
  optional: out_size, size_tensor, scale_tensor
  kernel: {data_type: x, dtypes: float}
  legacy:
    op: trilinear_interp_v2 > trilinear_interp
    scale_tensor: Scale
    data_format: data_layout
    output: Out

- op: bicubic_interp
  doc: Resizes two axes by cubic convolution. The size is given as for nearest_interp.
  args: (Tensor x, Tensor out_size, Tensor[] size_tensor, Tensor scale_tensor, str data_format = "NCHW", int out_d = 0, int out_h = 0, int out_w = 0, double[] scale = {}, str interp_method = "bicubic", bool align_corners = true, int align_mode = 1)
  output: Tensor(output)
  optional: out_size, size_tensor, scale_tensor
  kernel: {data_type: x, dtypes: float}
  legacy:
    op: bicubic_interp_v2 > bicubic_interp
    scale_tensor: Scale
    data_format: data_layout
    output: Out

- op: interp_antialias
  doc: >
    Resizes two axes with a "bilinear" or "bicubic" filter, which widens as the image shrinks. The
    size is given as for nearest_interp.
  args: (Tensor x, Tensor out_size, Tensor[] size_tensor, Tensor scale_tensor, str data_format = "NCHW", int out_d = 0, int out_h = 0, int out_w = 0, double[] scale = {}, str interp_method = "bilinear", bool align_corners = true, int align_mode = 1)
  output: Tensor(output)
  optional: out_size, size_tensor, scale_tensor
  kernel: {data_type: x, dtypes: float}
