- op: gather_nd
  doc: Reads x at the leading positions that the last axis of index lists.
  args: (Tensor x, Tensor index)
  kernel: {data_type: x, dtypes: "all, complex"}
  backward: gather_nd_grad -> x_grad

- op: embedding
  doc: Looks up rows of a table. The row padding_idx reads as zeros.
  args: (Tensor x, Tensor weight, int64_t padding_idx = -1, bool sparse = false)
  kernel: {data_type: weight, dtypes: float}
  backward: embedding_grad(x, weight, out_grad, padding_idx) -> weight_grad
  legacy: {op: lookup_table_v2 > lookup_table, x: Ids, weight: W}

- op: gather
  doc: Reads x at the listed positions of an axis. An index of rank 0 drops the axis.
  args: (Tensor x, Tensor index, Scalar(int) axis = 0)
  mutable: axis
  kernel: {data_type: x, dtypes: "all, complex"}
  backward: gather_grad -> x_grad

- op: index_select
  doc: Reads x at the listed positions of an axis.
  args: (Tensor x, Tensor index, int axis = 0)
  kernel: {data_type: x, dtypes: "all, complex"}
  backward: index_select_grad -> x_grad
  legacy: {axis: dim}

- op: index_sample
  doc: Reads each row of a matrix at the positions in the same row of index.
  args: (Tensor x, Tensor index)
  kernel: {data_type: x, dtypes: "float, int32, int64"}
  backward: index_sample_grad -> x_grad

- op: take_along_axis
  doc: Reads arr at the result's own index, but for one axis, whose positions are given.
  args: (Tensor arr, Tensor indices, int axis)
  kernel: {data_type: arr, dtypes: "float, int"}
  backward: take_along_axis_grad -> arr_grad
  legacy: {arr: Input, indices: Index, out: Result}

- op: one_hot
  doc: Adds a last axis, in float32, that is 1 at the position x and 0 elsewhere.
  args: (Tensor x, Scalar(int) num_classes)
  mutable: num_classes
  kernel: {data_type: x, dtypes: "int32, int64"}
  legacy: {op: one_hot_v2 > one_hot, num_classes: depth_tensor > depth}

- op: repeat_interleave
  doc: Repeats each element along an axis.
  args: (Tensor x, int repeats, int axis, int64_t output_size = -1)
  kernel: {dtypes: "float, int32, int64"}
  backward: repeat_interleave_grad
  legacy: {axis: dim}

- op: repeat_interleave_with_tensor_index
  doc: Repeats each element along an axis its own number of times.
  args: (Tensor x, Tensor repeats, int axis, int64_t output_size = -1)
  kernel: {data_type: x, dtypes: "float, int32, int64"}
  backward: repeat_interleave_with_tensor_index_grad -> x_grad
  legacy: {op: repeat_interleave, repeats: RepeatsTensor, axis: dim}

- op: multiplex
  doc: Each row from the input that the index names for it.
  args: (Tensor[] inputs, Tensor index)
  kernel: {data_type: inputs, dtypes: "float, int32, int64"}
  legacy: {inputs: X, index: Ids}

- op: shard_index
  doc: Each index as a position in one of some equal shards, or ignore_value if it is in another.
  args: (Tensor input, int index_num, int nshards, int shard_id, int ignore_value = -1)
  kernel: {dtypes: "int32, int64"}
  legacy: {input: X}
