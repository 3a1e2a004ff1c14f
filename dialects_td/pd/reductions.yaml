- op: sum
  doc: The sum over some axes, or all. Bool and int32 widen to int64.
  args: (Tensor x, IntArray axis = {}, DataType dtype = DataType::UNDEFINED, bool keepdim = false)
  mutable: axis
  kernel: {data_type: x, dtypes: "all, complex"}
  backward: sum_grad(x, out_grad, axis, keepdim)
  legacy: {op: reduce_sum, axis: dim, dtype: out_dtype}

- op: mean
  doc: The mean over some axes, or all.
  args: (Tensor x, IntArray axis = {}, bool keepdim = false)
  mutable: axis
  kernel: {dtypes: "all, complex"}
  backward: mean_grad
  legacy: {op: reduce_mean, axis: dim}

- op: max
  doc: The largest element over some axes, or all.
  args: (Tensor x, IntArray axis = {}, bool keepdim = false)
  mutable: axis
  kernel: {dtypes: "float, int"}
  backward: max_grad(x, out, out_grad, ...)
  legacy: {op: reduce_max, axis: dim}

- op: min
  doc: The smallest element over some axes, or all.
  args: (Tensor x, IntArray axis = {}, bool keepdim = false)
  mutable: axis
  kernel: {dtypes: "float, int"}
  backward: min_grad(x, out, out_grad, ...)
  legacy: {op: reduce_min, axis: dim}

- op: prod
  doc: The product over some axes, or over all if there are none or reduce_all is set.
  args: (Tensor x, IntArray axis = {}, bool keepdim = false, bool reduce_all = false)
  mutable: axis
  kernel: {dtypes: "float, int"}
  backward: prod_grad(x, out, out_grad, ...)
  legacy: {op: reduce_prod, axis: dim}

- op: all
  doc: Whether every element is nonzero, over some axes or all.
  args: (Tensor x, int64_t[] axis = {}, bool keepdim = false)
  kernel: {dtypes: all}
  legacy: {op: reduce_all, axis: dim}

- op: any
  doc: Whether any element is nonzero, over some axes or all.
  args: (Tensor x, int64_t[] axis = {}, bool keepdim = false)
  kernel: {dtypes: all}
  legacy: {op: reduce_any, axis: dim}

- op: amax
  doc: The same as max.
  args: (Tensor x, int64_t[] axis = {}, bool keepdim = false)
  kernel: {dtypes: "float, int"}
  backward: amax_grad(x, out, out_grad, ...)
  legacy: {op: reduce_amax, axis: dim}

- op: amin
  doc: The same as min.
  args: (Tensor x, int64_t[] axis = {}, bool keepdim = false)
  kernel: {dtypes: "float, int"}
  backward: amin_grad(x, out, out_grad, ...)
  legacy: {op: reduce_amin, axis: dim}

- op: mean_all
  doc: The mean of all elements.
  args: (Tensor x)
  kernel: {dtypes: float}
  backward: mean_all_grad
  legacy: {op: mean}

- op: nansum
  doc: The sum over some axes, or all, with NaN counted as 0.
  args: (Tensor x, IntArray axis = {}, DataType dtype = DataType::UNDEFINED, bool keepdim = false)
  kernel: {data_type: x, dtypes: "float, int"}

- op: logsumexp
  doc: log(sum(exp(x))) over some axes, or all.
  args: (Tensor x, int[] axis = {}, bool keepdim = false, bool reduce_all = false)
  kernel: {dtypes: float}
  backward: logsumexp_grad(x, out, out_grad, ...)

- op: variance
  doc: The mean squared distance from the mean, over some axes or all.
  args: (Tensor x, int64_t[] axis = {}, bool keepdim = false)
  kernel: {dtypes: float}

- op: var
  doc: The variance, with `correction` fewer degrees of freedom.
  args: (Tensor x, int64_t[] axis = {}, bool keepdim = false, bool unbiased = true, double correction = 1)
  kernel: {dtypes: float}
  backward: var_grad

- op: std
  doc: The square root of var.
  args: (Tensor x, int64_t[] axis = {}, bool keepdim = false, bool unbiased = true, double correction = 1)
  kernel: {dtypes: float}
  backward: std_grad(x, out, out_grad, ...)

- op: reduce_as
  doc: The sum over the axes along which target would broadcast to x, in the shape of target.
  args: (Tensor x, Tensor target)
  no_need_buffer: target
  kernel: {data_type: x, dtypes: "float, int32, int64"}
  backward: reduce_as_grad -> x_grad
