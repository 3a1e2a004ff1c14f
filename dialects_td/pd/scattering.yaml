- op: scatter
  doc: Replaces the listed rows of x, each by the last of its updates or else by their sum.
  args: (Tensor x, Tensor index, Tensor updates, bool overwrite = true)
  inplace: (x -> out)
  kernel: {data_type: x, dtypes: "float, int32, int64"}
  backward: scatter_grad(index, updates, out_grad, overwrite) -> x_grad, updates_grad
  legacy: {index: Ids}

- op: scatter_nd_add
  doc: Adds updates to x at the leading positions that the last axis of index lists.
  args: (Tensor x, Tensor index, Tensor updates)
  kernel: {data_type: x, dtypes: "float, int"}
  backward: scatter_nd_add_grad(index, updates, out_grad) -> x_grad, updates_grad

- op: index_put
  doc: Writes or adds a value where positions or masks for the leading axes say.
  args: (Tensor x, Tensor[] indices, Tensor value, bool accumulate = false)
  inplace: (x -> out)
  kernel: {data_type: x, dtypes: all}
  backward: index_put_grad -> x_grad, value_grad

- op: index_add
  doc: Adds to x at the listed positions of an axis.
  args: (Tensor x, Tensor index, Tensor add_value, int axis = 0)
  inplace: (x -> out)
  kernel: {data_type: x, dtypes: "float, int32, int64"}
  backward: index_add_grad(index, add_value, out_grad, axis) -> x_grad, add_value_grad

- op: put_along_axis
  doc: >
    Writes values at their own index, but for one axis, whose positions are given. They meet what is
    there by "assign", "add", "multiply", "mean", "amax" or "amin".
  args: >
    (Tensor arr, Tensor indices, Tensor values, int axis, str reduce = "assign",
    bool include_self = true)
  inplace: (arr -> out)
  kernel: {data_type: arr, dtypes: all}
  backward: put_along_axis_grad(arr, indices, values, out, out_grad, ...) -> arr_grad, values_grad
  legacy: {arr: Input, indices: Index, values: Value, out: Result}

- op: unpool
  doc: Puts each element back at its position in the image that max pooling took it from.
  args: >
    (Tensor x, Tensor indices, int[] ksize, int[] strides = {1, 1}, int[] padding = {0, 0},
    IntArray output_size = {0, 0}, str data_format = "NCHW")
  mutable: output_size
  kernel: {data_type: x, dtypes: "float, int64"}
  legacy: {padding: paddings}

- op: unpool3d
  doc: Puts each element back at its position in the volume that max pooling took it from.
  args: >
    (Tensor x, Tensor indices, int[] ksize, int[] strides = {1, 1, 1}, int[] paddings = {0, 0, 0},
    int[] output_size = {0, 0, 0}, str data_format = "NCDHW")
  kernel: {data_type: x, dtypes: "float, int64"}
