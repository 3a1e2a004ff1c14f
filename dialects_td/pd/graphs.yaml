- op: segment_pool
  doc: The "SUM", "MEAN", "MAX" or "MIN" of the rows that share an id. An id without rows gives 0.
  args: (Tensor x, Tensor segment_ids, str pooltype = "SUM")
  output: Tensor(out), Tensor(summed_ids)
  intermediate: summed_ids
  kernel: {data_type: x, dtypes: "float, int32, int64"}

- op: send_u_recv
  doc: >
    Sends rows of x along edges, and pools what each node receives as segment_pool does. There are
    out_size nodes, or as many as rows if that is not positive.
  args: (Tensor x, Tensor src_index, Tensor dst_index, str reduce_op = "SUM", IntArray out_size = {0})
  output: Tensor(out), Tensor(dst_count)
  mutable: out_size
  intermediate: dst_count
  kernel: {data_type: x, dtypes: "float, int32, int64"}
  legacy: {op: graph_send_recv, reduce_op: pool_type}

- op: send_ue_recv
  doc: The same, but each edge first applies its row of y to what it sends, by "ADD" or "MUL".
  args: >
    (Tensor x, Tensor y, Tensor src_index, Tensor dst_index, str message_op = "ADD",
    str reduce_op = "SUM", IntArray out_size = {0})
  output: Tensor(out), Tensor(dst_count)
  mutable: out_size
  intermediate: dst_count
  kernel: {data_type: x, dtypes: "float, int32, int64"}
  legacy: {op: graph_send_ue_recv}

- op: send_uv
  doc: For each edge, the "ADD" or "MUL" of its source's row of x and its destination's row of y.
  args: (Tensor x, Tensor y, Tensor src_index, Tensor dst_index, str message_op = "ADD")
  kernel: {data_type: x, dtypes: "float, int32, int64"}
  legacy: {op: graph_send_uv}
