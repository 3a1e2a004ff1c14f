// A case for each message in the rules of elementwise, random and creation ops.
// RUN: pir-opt %s --split-input-file --verify-diagnostics

func.func @add_n() {
  // expected-error @below {{needs a tensor}}
  %0 = "pd.add_n"() : () -> (tensor<3x9xf32>)
  return
}

// -----

func.func @arange() {
  %0 = pd.full_int_array {value = [2]} : tensor<1xi64>
  %1 = pd.full_int_array {value = [19]} : tensor<1xi64>
  %2 = pd.full_int_array {value = [0]} : tensor<1xi64>
  // expected-error @below {{the step is 0}}
  %3 = pd.arange %0, %1, %2 {dtype = i64}
      : tensor<1xi64>, tensor<1xi64>, tensor<1xi64> -> tensor<6xi64>
  return
}

// -----

func.func @assign_value() {
  // expected-error @below {{has 0 values for the shape [3]}}
  %0 = pd.assign_value {dtype = i64, shape = [3], values = []} : tensor<3xi64>
  return
}

// -----

func.func @binomial(%count: tensor<f32>, %prob: tensor<4xf32>) {
  // expected-error @below {{the counts and the probabilities differ in rank: 0 and 1}}
  %0 = pd.binomial %count, %prob : tensor<f32>, tensor<4xf32> -> tensor<4xi64>
  return
}

// -----

func.func @class_center_sample(%label: tensor<5xi64>) {
  // expected-error @below {{cannot draw 7 of 0 classes}}
  %remapped_label, %sampled_local_class_center = pd.class_center_sample %label
      {num_classes = 0, num_samples = 7}
      : tensor<5xi64> -> tensor<5xi64>, tensor<?xi64>
  return
}

// -----

func.func @class_center_sample(%label: tensor<i64>) {
  // expected-error @below {{needs a list of labels, and a single rank}}
  %remapped_label, %sampled_local_class_center = pd.class_center_sample %label
      {num_classes = 9, num_samples = 7}
      : tensor<i64> -> tensor<5xi64>, tensor<?xi64>
  return
}

// -----

func.func @fake_channel_wise_dequantize_max_abs(%x: tensor<4x5x9xf32>) {
  // expected-error @below {{needs one or two scales, and their bits}}
  %0 = pd.fake_channel_wise_dequantize_max_abs %x, () : tensor<4x5x9xf32> -> tensor<4x5x9xf32>
  return
}

// -----

func.func @fake_channel_wise_quantize_dequantize_abs_max(%x: tensor<f32>) {
  // expected-error @below {{cannot quantise float32[] along axis 0}}
  %out, %out_scale = pd.fake_channel_wise_quantize_dequantize_abs_max %x
      : tensor<f32> -> tensor<4x5x9xf32>, tensor<4xf32>
  return
}

// -----

func.func @fake_quantize_abs_max(%x: tensor<4x5x9xf32>) {
  // expected-error @below {{needs 1 to 16 bits}}
  %out, %out_scale = pd.fake_quantize_abs_max %x {bit_length = 0}
      : tensor<4x5x9xf32> -> tensor<4x5x9xf32>, tensor<1xf32>
  return
}

// -----

func.func @fake_quantize_range_abs_max(%x: tensor<254xf32>) {
  %0 = pd.full {shape = [1], value = 1.7000000476837158} : tensor<1xf32>
  // expected-error @below {{is in training mode; export the model after calling eval()}}
  %1 = pd.fake_quantize_range_abs_max %x, %0 {is_test = false, round_type = 0}
      : tensor<254xf32>, tensor<1xf32> -> tensor<254xf32>
  return
}

// -----

func.func @flip(%x: tensor<f32>) {
  // expected-error @below {{the axes [0, -1] repeat}}
  %0 = pd.flip %x {axis = [0, -1]} : tensor<f32> -> tensor<3x19xf32>
  return
}

// -----

func.func @full_batch_size_like(%input: tensor<2x5xf32>) {
  // expected-error @below {{needs an axis to copy the size of}}
  %0 = pd.full_batch_size_like %input
      {dtype = f32, input_dim_idx = 1, output_dim_idx = 1, shape = [], value = 1.0}
      : tensor<2x5xf32> -> tensor<3x5x4xf32>
  return
}

// -----

func.func @gumbel_softmax(%x: tensor<3x9xf32>) {
  // expected-error @below {{needs a positive temperature}}
  %0 = pd.gumbel_softmax %x {axis = 0, hard = true, temperature = 0.0}
      : tensor<3x9xf32> -> tensor<3x9xf32>
  return
}

// -----

func.func @maxout(%x: tensor<f32>) {
  // expected-error @below {{cannot divide float32[] into runs of 3}}
  %0 = pd.maxout %x {groups = 3} : tensor<f32> -> tensor<2x2x3x5xf32>
  return
}

// -----

func.func @multinomial() {
  %0 = pd.assign_value {dtype = f64, shape = [5], values = [0.0, 0.0, 0.0, 0.0, 0.0]}
      : tensor<5xf64>
  %1 = pd.full_int_array {value = [9]} : tensor<1xi64>
  // expected-error @below {{a row has no positive weight}}
  %2 = pd.multinomial %0, %1 {replacement = true} : tensor<5xf64>, tensor<1xi64> -> tensor<9xi64>
  return
}

// -----

func.func @multinomial(%x: tensor<3x9xf32>) {
  %0 = pd.full_int_array {value = [0]} : tensor<1xi64>
  // expected-error @below {{cannot draw 0 samples}}
  %1 = pd.multinomial %x, %0 : tensor<3x9xf32>, tensor<1xi64> -> tensor<3x4xi64>
  return
}

// -----

func.func @multinomial(%x: tensor<f32>) {
  %0 = pd.full_int_array {value = [4]} : tensor<1xi64>
  // expected-error @below {{needs an operand of rank 1 or more}}
  %1 = pd.multinomial %x, %0 : tensor<f32>, tensor<1xi64> -> tensor<3x4xi64>
  return
}

// -----

func.func @polygamma() {
  %0 = pd.assign_value
      {dtype = f32, shape = [4],
       values = [0.0, -3.0, 9.9999999747524271E-7, 1.0000000200408773E+20]}
      : tensor<4xf32>
  // expected-error @below {{needs an n from 1 to 100, not 0}}
  %1 = pd.polygamma %0 {n = 0} : tensor<4xf32> -> tensor<4xf32>
  return
}

// -----

func.func @prelu(%x: tensor<7xf64>, %alpha: tensor<1xf64>) {
  // expected-error @below {{has the unknown mode 'other'; there are all, channel, element}}
  %0 = pd.prelu %x, %alpha {mode = "other"} : tensor<7xf64>, tensor<1xf64> -> tensor<7xf64>
  return
}

// -----

func.func @randint() {
  %0 = pd.full_int_array {value = [3, 9]} : tensor<2xi64>
  // expected-error @below {{has no integers from 99 up to 5}}
  %1 = pd.randint %0 {high = 5, low = 99} : tensor<2xi64> -> tensor<3x9xi64>
  return
}

// -----

func.func @range_v2() {
  %0 = pd.full_int_array {value = [2]} : tensor<1xi64>
  %1 = pd.full_int_array {value = [20]} : tensor<1xi64>
  %2 = pd.full_int_array {value = [0]} : tensor<1xi64>
  // expected-error @below {{the step is 0}}
  %3 = pd.range_v2 %0, %1, %2 {dtype = i64}
      : tensor<1xi64>, tensor<1xi64>, tensor<1xi64> -> tensor<7xi64>
  return
}

// -----

func.func @repeat_interleave(%x: tensor<i64>) {
  // expected-error @below {{needs an operand of rank 1 or more}}
  %0 = pd.repeat_interleave %x {axis = -1, repeats = 2} : tensor<i64> -> tensor<2x18xi64>
  return
}

// -----

func.func @uniform_inplace(%x: tensor<4x4xf32>) {
  // expected-error @below {{needs a diag_step of 0 or more}}
  %0 = pd.uniform_inplace %x {diag_num = 4, diag_step = -1} : tensor<4x4xf32> -> tensor<4x4xf32>
  return
}

// -----

func.func @nextafter(%x: tensor<2xi64>, %y: tensor<2xf32>) {
  // expected-error @below {{needs operands of one dtype, not int64 and float32}}
  %0 = pd.nextafter %x, %y : tensor<2xi64>, tensor<2xf32> -> tensor<2xf32>
  return
}

// -----

func.func @quantize_linear(%x: tensor<2xf32>, %scale: tensor<1xf32>) {
  // expected-error @below {{cannot quantise to float8}}
  %0 = pd.quantize_linear %x, %scale {qmax = 448, quant_axis = -1}
      : tensor<2xf32>, tensor<1xf32> -> tensor<2xf32>
  return
}
