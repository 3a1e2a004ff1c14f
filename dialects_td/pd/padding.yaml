- op: pad
  doc: Surrounds x with a value. The paddings are a pair for each axis, from the first.
  args: (Tensor x, int[] paddings, Scalar pad_value = 0.0)
  mutable: pad_value
  kernel: {dtypes: "all, complex"}
  backward: pad_grad

- op: pad3d
  doc: >
    Pads three spatial axes, from the last, in the mode "constant", "reflect", "replicate" or
    "circular".
  args: (Tensor x, IntArray paddings, str mode = "constant", double pad_value = 0.0, str data_format = "NCDHW")
  mutable: paddings
  kernel: {dtypes: "all, complex"}
  backward: pad3d_grad
  legacy: {pad_value: value}
