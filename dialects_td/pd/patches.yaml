- op: pixel_shuffle
  doc: Spreads channels over square blocks of pixels.
  args: (Tensor x, int upscale_factor = 1, str data_format = "NCHW")
  kernel: {dtypes: float}

- op: pixel_unshuffle
  doc: The inverse of pixel_shuffle.
  args: (Tensor x, int downscale_factor = 1, str data_format = "NCHW")
  kernel: {dtypes: float}

- op: channel_shuffle
  doc: Interleaves groups of channels.
  args: (Tensor x, int groups, str data_format = "NCHW")
  kernel: {dtypes: float}

- op: shuffle_channel
  doc: The older name of channel_shuffle.
  args: (Tensor x, int group = 1)
  kernel: {dtypes: float}

- op: temporal_shift
  doc: Moves some channels one frame back and as many one frame on, within clips of seg_num frames.
  args: (Tensor x, int seg_num, float shift_ratio = 0.25f, str data_format = "NCHW")
  kernel: {dtypes: float}

- op: unfold
  doc: Lays out each window of a batch of images as a column.
  args: (Tensor x, int[] kernel_sizes, int[] strides, int[] paddings, int[] dilations)
  kernel: {dtypes: float}
  legacy: {out: Y}

- op: fold
  doc: The adjoint of unfold, which adds up columns where their windows overlap.
  args: (Tensor x, int[] output_sizes, int[] kernel_sizes, int[] strides, int[] paddings, int[] dilations)
  kernel: {dtypes: float}
  legacy: {out: Y}

- op: frame
  doc: Cuts the first or last axis into overlapping frames.
  args: (Tensor x, int frame_length, int hop_length, int axis = -1)
  kernel: {dtypes: "float, int, complex"}
