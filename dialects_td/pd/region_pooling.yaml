- op: roi_pool
  doc: Rounds each box to whole pixels, divides it into bins, and takes the largest pixel of each.
  args: >
    (Tensor x, Tensor boxes, Tensor boxes_num, int pooled_height = 1, int pooled_width = 1,
    float spatial_scale = 1.0)
  output: Tensor(out), Tensor(arg_max)
  optional: boxes_num
  intermediate: arg_max
  kernel: {data_type: x, dtypes: "float32, float64"}
  legacy: {boxes: ROIs, boxes_num: RoisNum}

- op: psroi_pool
  doc: Divides each box into bins, and averages the pixels of each, in channels that are its own.
  args: >
    (Tensor x, Tensor boxes, Tensor boxes_num, int pooled_height = 1, int pooled_width = 1,
    int output_channels = 1, float spatial_scale = 1.0)
  optional: boxes_num
  kernel: {data_type: x, dtypes: "float32, float64"}
  legacy: {boxes: ROIs, boxes_num: RoisNum}
