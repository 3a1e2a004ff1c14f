- op: reshape
  doc: The same elements under another shape, in which 0 keeps a size and -1 takes the rest.
  args: (Tensor x, IntArray shape)
  mutable: shape
  inplace: (x -> out)
  kernel: {dtypes: "all, complex"}
  backward: reshape_grad(x, out_grad)
  legacy: {op: reshape2 > reshape}

- op: flatten
  doc: Merges a range of axes.
  args: (Tensor x, int start_axis = 1, int stop_axis = 1)
  inplace: (x -> out)
  kernel: {dtypes: all}
  backward: flatten_grad(x, out_grad)
  legacy: {op: flatten_contiguous_range}

- op: squeeze
  doc: Drops those of the given axes, or of all axes, that have size 1.
  args: (Tensor x, IntArray axis = {})
  mutable: axis
  inplace: (x -> out)
  kernel: {dtypes: "all, complex"}
  backward: squeeze_grad
  legacy: {op: squeeze2 > squeeze, axis: axes}

- op: unsqueeze
  doc: Inserts axes of size 1, one after the other.
  args: (Tensor x, IntArray axis = {})
  mutable: axis
  inplace: (x -> out)
  kernel: {dtypes: "all, complex"}
  backward: unsqueeze_grad
  legacy: {op: unsqueeze2 > unsqueeze, axis: AxesTensor > AxesTensorList > axes}

- op: transpose
  doc: Axis i of the result is axis perm[i] of x.
  args: (Tensor x, int[] perm)
  inplace: (x -> out)
  kernel: {dtypes: "all, complex"}
  backward: transpose_grad(out_grad, perm)
  legacy: {op: transpose2 > transpose, perm: axis}

- op: expand
  doc: Broadcasts to a shape, in which -1 keeps a size.
  args: (Tensor x, IntArray shape = {})
  mutable: shape
  kernel: {dtypes: "all, complex"}
  backward: expand_grad
  legacy: {op: expand_v2, shape: Shape > expand_shapes_tensor}

- op: tile
  doc: Repeats x along each axis.
  args: (Tensor x, IntArray repeat_times = {})
  mutable: repeat_times
  kernel: {dtypes: "all, complex"}
  backward: tile_grad
  legacy: {op: tile > expand, repeat_times: RepeatTimes > ExpandTimes > expand_times_tensor}

- op: concat
  doc: Joins tensors along an axis.
  args: (Tensor[] x, Scalar(int) axis = 0)
  mutable: axis
  kernel: {dtypes: "all, complex"}
  backward: concat_grad

- op: stack
  doc: Joins tensors along a new axis.
  args: (Tensor[] x, int axis = 0)
  kernel: {dtypes: "all, complex"}
  backward: stack_grad
  legacy: {out: Y}

- op: split
  doc: Cuts an axis into the given lengths, of which a -1 takes the rest.
  args: (Tensor x, IntArray sections, Scalar(int) axis)
  mutable: sections, axis
  output: Tensor[]{sections.size()}
  kernel: {dtypes: "all, complex"}
  legacy: {axis: = 0}

- op: split_with_num
  doc: Cuts an axis into equal parts.
  args: (Tensor x, int num, Scalar(int) axis)
  mutable: axis
  output: Tensor[]{num}
  kernel: {dtypes: all}
  backward: split_with_num_grad(out_grad, axis)
  legacy: {op: split, axis: = 0}

- op: slice
  doc: Python's start:end on some axes, dropping those in decrease_axis.
  args: (Tensor input, int64_t[] axes, IntArray starts, IntArray ends, int64_t[] infer_flags = {}, int64_t[] decrease_axis = {})
  mutable: starts, ends
  kernel: {dtypes: "all, complex"}
  backward: slice_grad

- op: strided_slice
  doc: Python's start:end:stride on some axes.
  args: (Tensor x, int[] axes, IntArray starts, IntArray ends, IntArray strides)
  mutable: starts, ends, strides
  kernel: {dtypes: "all, complex"}
  backward: strided_slice_grad
  legacy: {x: Input}

- op: flip
  doc: Reverses some axes.
  args: (Tensor x, int[] axis)
  kernel: {dtypes: "all, complex"}
  backward: flip_grad(out_grad, axis)
  legacy: {axis: axis > dims}

- op: roll
  doc: Rotates elements along some axes, or in row-major order if there are none.
  args: (Tensor x, IntArray shifts = {}, int64_t[] axis = {})
  mutable: shifts
  kernel: {dtypes: "all, complex"}
  backward: roll_grad
  legacy: {axis: axis > dims}

- op: reverse
  doc: The older name of flip.
  args: (Tensor x, IntArray axis)
  mutable: axis
  kernel: {dtypes: all}

- op: crop
  doc: The block of a given shape at given offsets. A size of -1 reaches to the end.
  args: (Tensor x, IntArray shape = {}, IntArray offsets = {})
  mutable: shape, offsets
  kernel: {dtypes: all}
  legacy: {op: crop_tensor > crop}

- op: unbind
  doc: The slices along an axis, without that axis.
  args: (Tensor input, int axis = 0)
  output: Tensor[]{input.dims()[axis]}
  kernel: {dtypes: "all, complex"}
  backward: unbind_grad(out_grad, axis)
  legacy: {input: X}

- op: unstack
  doc: unbind, along an axis of size num.
  args: (Tensor x, int axis = 0, int num = 0)
  output: Tensor[]{num}
  kernel: {dtypes: "all, complex"}
  backward: unstack_grad(out_grad, axis)
  legacy: {out: Y}

- op: expand_as
  doc: Broadcasts to the shape of y, or without y to target_shape.
  args: (Tensor x, Tensor y, int64_t[] target_shape = {})
  no_need_buffer: y
  optional: y
  kernel: {data_type: x, dtypes: all}
  backward: expand_as_grad(x, out_grad, target_shape) -> x_grad
  legacy: {op: expand_as_v2}

- op: broadcast_tensors
  doc: Broadcasts tensors against each other.
  args: (Tensor[] input)
  output: Tensor[]{input.size()}
  kernel: {dtypes: "all, complex"}
  legacy: {input: X}

- op: meshgrid
  doc: Spreads each vector over the grid that they span together.
  args: (Tensor[] inputs)
  output: Tensor[]{inputs.size()}
  kernel: {dtypes: all}
  legacy: {inputs: X}
