- op: partial_concat
  doc: Joins the same columns of each matrix. A negative length reaches to the last column.
  args: (Tensor[] x, int start_index = 0, int length = -1)
  kernel: {dtypes: "float, int32, int64"}

- op: partial_sum
  doc: Adds the same columns of each matrix. A negative length reaches to the last column.
  args: (Tensor[] x, int start_index = 0, int length = -1)
  kernel: {dtypes: "float, int32, int64"}
