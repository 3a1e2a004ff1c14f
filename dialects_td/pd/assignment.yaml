- op: set_value
  doc: x, with constants of the given shape broadcast over a strided slice.
  args: >
    (Tensor x, IntArray starts, IntArray ends, IntArray steps, int64_t[] axes,
    int64_t[] decrease_axes, int64_t[] none_axes, int64_t[] shape, Scalar[] values)
  mutable: starts, ends, steps
  inplace: (x -> out)
  kernel: {data_type: x, dtypes: "all, complex"}
  legacy:
    x: Input
    decrease_axes: "= {}"
    none_axes: "= {}"
    values: values > fp32_values > fp64_values > fp16_values > int32_values > int64_values > bool_values

- op: set_value_with_tensor
  doc: x, with values broadcast over a strided slice.
  args: >
    (Tensor x, Tensor values, IntArray starts, IntArray ends, IntArray steps, int64_t[] axes,
    int64_t[] decrease_axes, int64_t[] none_axes)
  mutable: starts, ends, steps
  inplace: (x -> out)
  kernel: {data_type: x, dtypes: "all, complex"}
  backward: set_value_with_tensor_grad(values, out_grad, ...)
  legacy: {op: set_value, x: Input, values: ValueTensor, decrease_axes: "= {}", none_axes: "= {}"}
