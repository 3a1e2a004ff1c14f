- op: quantize_linear
  doc: >
    Rounds x * qmax / scale to whole numbers, kept as floats. The scale is one, or one for each
    slice along quant_axis.
  args: (Tensor x, Tensor scale, Tensor zero_point, Tensor in_accum, Tensor in_state, int quant_axis = 0, int bit_length = 8, int qmin = -128, int qmax = 127, int round_type = 0, bool is_test = true, bool only_observer = false)
  output: Tensor(y), Tensor(out_state), Tensor(out_accum), Tensor(out_scale)
  optional: zero_point, in_accum, in_state
  intermediate: out_state, out_accum, out_scale
  inplace: (scale -> out_scale)
  traits: ForwardOnlyTrait
  kernel: {data_type: x, dtypes: float}

- op: dequantize_linear
  doc: x * scale / qmax, which undoes quantize_linear.
  args: (Tensor x, Tensor scale, Tensor zero_point, Tensor in_accum, Tensor in_state, int quant_axis = 0, int bit_length = 8, int qmin = -128, int qmax = 127, int round_type = 0, bool is_test = true, bool only_observer = false)
  output: Tensor(y), Tensor(out_state), Tensor(out_accum), Tensor(out_scale)
  optional: zero_point, in_accum, in_state
  intermediate: out_state, out_accum, out_scale
  inplace: (scale -> out_scale)
  kernel: {data_type: x, dtypes: "float, int8"}

- op: fake_quantize_abs_max
  doc: Whole numbers of bit_length bits, kept as floats, that span the largest magnitude, and that too.
  args: (Tensor x, int bit_length = 8, int round_type = 1)
  output: Tensor(out), Tensor(out_scale)
  traits: ForwardOnlyTrait
  kernel: {dtypes: float}

- op: fake_channel_wise_quantize_abs_max
  doc: The same, for each slice along quant_axis.
  args: (Tensor x, int bit_length = 8, int round_type = 1, int quant_axis = 0, bool is_test = false)
  output: Tensor(out), Tensor(out_scale)
  traits: ForwardOnlyTrait
  kernel: {dtypes: float}

- op: fake_quantize_moving_average_abs_max
  doc: At inference, whole numbers of bit_length bits, kept as floats, that span in_scale.
  args: (Tensor x, Tensor in_scale, Tensor in_accum, Tensor in_state, float moving_rate = 0.9, int bit_length = 8, bool is_test = true, int round_type = 1)
  output: Tensor(out), Tensor(out_scale), Tensor(out_state), Tensor(out_accum)
  optional: in_accum, in_state
  intermediate: out_scale, out_state, out_accum
  inplace: (in_scale -> out_scale)
  traits: ForwardOnlyTrait
  kernel: {data_type: x, dtypes: float}

- op: fake_quantize_range_abs_max
  doc: At inference, the same. The two differ in how training finds in_scale.
  args: (Tensor x, Tensor in_scale, Tensor iter, int window_size = 10000, int bit_length = 8, bool is_test = true, int round_type = 1)
  output: Tensor(out), Tensor(out_scale), Tensor(out_scales)
  optional: iter
  intermediate: out_scale, out_scales
  inplace: (in_scale -> out_scale)
  traits: ForwardOnlyTrait
  kernel: {data_type: x, dtypes: float}

- op: moving_average_abs_max_scale
  doc: At inference, x itself. In training it records the magnitude of x.
  args: (Tensor x, Tensor in_accum, Tensor in_state, float moving_rate = 0.9, bool is_test = true)
  output: Tensor(out), Tensor(out_scale), Tensor(out_state), Tensor(out_accum)
  optional: in_accum, in_state
  intermediate: out_scale, out_state, out_accum
  inplace: (in_accum -> out_accum), (in_state -> out_state)
  kernel: {data_type: x, dtypes: float}

- op: fake_dequantize_max_abs
  doc: x * scale / max_range.
  args: (Tensor x, Tensor scale, float max_range)
  kernel: {data_type: x, dtypes: float}

- op: dequantize_abs_max
  doc: The same, from integers to float32.
  args: (Tensor x, Tensor scale, float max_range)
  traits: ForwardOnlyTrait
  kernel: {data_type: x, dtypes: "int8, int16"}

- op: fake_channel_wise_dequantize_max_abs
  doc: >
    Undoes a quantisation of each slice along quant_axis. With two scales, it undoes those of both
    factors of a product: the weight's, along axis x_num_col_dims, and the one of the input.
  args: (Tensor x, Tensor[] scales, int[] quant_bits = {8}, int quant_axis = 0, int x_num_col_dims = 1)
  kernel: {data_type: x, dtypes: float}

- op: fake_quantize_dequantize_abs_max
  doc: Rounds to the grid of bit_length bits that reaches the largest magnitude, and gives that too.
  args: (Tensor x, int bit_length = 8, int round_type = 1)
  output: Tensor(out), Tensor(out_scale)
  kernel: {dtypes: float}
  backward: fake_quantize_dequantize_abs_max_grad(out_grad, ...)

- op: fake_channel_wise_quantize_dequantize_abs_max
  doc: The same, with a grid for each slice along quant_axis.
  args: (Tensor x, int bit_length = 8, int round_type = 1, int quant_axis = 0)
  output: Tensor(out), Tensor(out_scale)
  kernel: {dtypes: float}
  backward: fake_channel_wise_quantize_dequantize_abs_max_grad(out_grad, ...)

- op: fake_quantize_dequantize_moving_average_abs_max
  doc: At inference, rounds to the grid of bit_length bits that reaches in_scale.
  args: (Tensor x, Tensor in_scale, Tensor in_accum, Tensor in_state, float moving_rate = 0.9, int bit_length = 8, bool is_test = true, int round_type = 1)
  output: Tensor(out), Tensor(out_scale), Tensor(out_state), Tensor(out_accum)
  optional: in_accum, in_state
  intermediate: out_scale, out_state, out_accum
  inplace: (in_scale -> out_scale)
  kernel: {data_type: x, dtypes: float}
  backward: fake_quantize_dequantize_moving_average_abs_max_grad(out_grad, ...) -> x_grad
