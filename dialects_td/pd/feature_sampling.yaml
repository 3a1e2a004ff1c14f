- op: roi_align
  doc: Divides each box into bins, and averages bilinear samples of its image in each.
  args: >
    (Tensor x, Tensor boxes, Tensor boxes_num, int pooled_height = 1, int pooled_width = 1,
    float spatial_scale = 1.0, int sampling_ratio = -1, bool aligned = false)
  optional: boxes_num
  kernel: {data_type: x, dtypes: "float32, float64"}
  legacy: {boxes: ROIs, boxes_num: RoisNum}

- op: deformable_conv
  doc: A convolution whose sampling points each move by an offset, and may be weighed by a mask.
  args: >
    (Tensor x, Tensor offset, Tensor filter, Tensor mask, int[] strides, int[] paddings,
    int[] dilations, int deformable_groups, int groups, int im2col_step)
  optional: mask
  kernel: {data_type: x, dtypes: "float32, float64"}
  legacy: {op: deformable_conv > deformable_conv_v1, x: Input, out: Output}
