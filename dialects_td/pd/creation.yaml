- op: full
  doc: A tensor filled with one value.
  args: (IntArray shape, Scalar value, DataType dtype = DataType::FLOAT32, Place place = {})
  kernel: {data_type: dtype, backend: place, dtypes: "all, complex"}
  legacy: {op: fill_constant, value: str_value}

- op: full_int_array
  doc: A constant list of integers.
  args: (int64_t[] value, DataType dtype = DataType::INT64, Place place = CPUPlace())
  kernel: {data_type: dtype, backend: place, dtypes: "int32, int64"}
  legacy: false

- op: full_like
  doc: A tensor of the shape of x, filled with one value.
  args: (Tensor x, Scalar value, DataType dtype = DataType::UNDEFINED, Place place = {})
  mutable: value
  no_need_buffer: x
  kernel: {data_type: dtype > x, backend: place > x, dtypes: "all, complex"}
  legacy: {op: fill_any_like}

- op: full_with_tensor
  doc: A tensor filled with the one element of another.
  args: (Tensor value, IntArray shape, DataType dtype = DataType::FLOAT32)
  mutable: shape
  kernel: {data_type: dtype, dtypes: "all, complex"}
  legacy: {op: fill_constant, value: ValueTensor}

- op: assign_value
  doc: A tensor of the listed elements.
  args: (int[] shape, DataType dtype, Scalar[] values, Place place = {})
  kernel: {data_type: dtype, backend: place, dtypes: "all, complex"}
  legacy: {values: values > fp32_values > fp64_values > int32_values > int64_values > bool_values}

- op: arange
  doc: The numbers from start up to end, a step apart.
  args: (Tensor start, Tensor end, Tensor step, DataType dtype, Place place = {})
  kernel: {data_type: dtype, backend: place, dtypes: "float, int"}
  legacy: {op: range}

- op: assign
  doc: A copy of x.
  args: (Tensor x)
  inplace: (x -> out)
  kernel: {func: assign_raw, dtypes: "all, complex"}
  backward: assign_grad(out_grad)

- op: memcpy
  doc: A copy of x on the CPU (0) or the GPU (1).
  args: (Tensor x, int dst_place_type)
  kernel: {dtypes: "all, complex"}

- op: shape
  doc: The sizes of a tensor, as int32.
  args: (Tensor input)
  no_need_buffer: input
  kernel: {dtypes: "all, complex", backends: cpu}

- op: shape64
  doc: The sizes of a tensor, as int64.
  args: (Tensor input)
  no_need_buffer: input
  kernel: {dtypes: "all, complex", backends: cpu}

- op: empty
  doc: A tensor whose elements Paddle leaves undefined. They are zeros here.
  args: (IntArray shape, DataType dtype = DataType::FLOAT32, Place place = CPUPlace())
  mutable: shape
  kernel: {data_type: dtype, backend: place, dtypes: "all, complex"}

- op: empty_like
  doc: empty, with the shape of x.
  args: (Tensor x, DataType dtype = DataType::UNDEFINED, Place place = {})
  no_need_buffer: x
  kernel: {data_type: dtype > x, backend: place > x, dtypes: "all, complex"}
  legacy: false

- op: fill
  doc: A tensor like x, filled with one value.
  args: (Tensor x, Scalar value = 0)
  mutable: value
  inplace: (x -> out)
  kernel: {dtypes: all}
  legacy: {op: fill_any, value: value > value_float}

- op: full_batch_size_like
  doc: full, with one size taken from a tensor.
  args: (Tensor input, int[] shape, DataType dtype, Scalar(double) value, int input_dim_idx, int output_dim_idx, Place place = CPUPlace())
  no_need_buffer: input
  kernel: {data_type: dtype, backend: place, dtypes: all}
  legacy: {op: fill_constant_batch_size_like, value: str_value, dtype: = DataType::FLOAT32}

- op: range_v2
  doc: arange, but including the end.
  args: (Tensor start, Tensor end, Tensor step, DataType dtype, Place place = {})
  kernel: {data_type: dtype, backend: place, dtypes: "float, int"}

- op: linspace
  doc: Evenly spaced numbers from start to stop, including both.
  args: (Tensor start, Tensor stop, Tensor number, DataType dtype, Place place = {})
  kernel: {data_type: dtype, backend: place, dtypes: "float, int"}
  legacy: {number: Num, dtype: = DataType::FLOAT32}

- op: logspace
  doc: base to the powers that linspace gives.
  args: (Tensor start, Tensor stop, Tensor num, Tensor base, DataType dtype, Place place = {})
  kernel: {data_type: dtype, backend: place, dtypes: float}

- op: sequence_mask
  doc: >
    For each length in x, that many ones and then zeros. A negative max_len stands for the longest.
  args: (Tensor x, Scalar(int) max_len, DataType out_dtype)
  output: Tensor(y)
  mutable: max_len
  kernel: {func: sequence_mask_scalar, data_type: x, dtypes: "float, int32, int64"}

- op: numel
  doc: The number of elements.
  args: (Tensor x)
  output: Tensor(size)
  no_need_buffer: x
  kernel: {dtypes: "all, complex", backends: cpu}
  legacy: {op: size, x: Input, size: Out}

- op: share_data
  doc: x itself, but no gradient passes through it.
  args: (Tensor x)
  inplace: (x -> out)
  kernel: {dtypes: all}
