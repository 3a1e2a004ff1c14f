// A case for each message in the rules of reshaping, reductions, losses and what many ops share.
// RUN: pir-opt %s --split-input-file --verify-diagnostics

func.func @broadcast_tensors() {
  // expected-error @below {{needs a tensor}}
  %0:3 = "pd.broadcast_tensors"() : () -> (tensor<2x3x9xf32>, tensor<2x3x9xf32>, tensor<2x3x9xf32>)
  return
}

// -----

func.func @cholesky(%x: tensor<f32>) {
  // expected-error @below {{float32[] has no two axes to exchange}}
  %0 = pd.cholesky %x {upper = true} : tensor<f32> -> tensor<3x3xf32>
  return
}

// -----

func.func @concat() {
  %0 = pd.full_int_array {value = [0]} : tensor<1xi64>
  // expected-error @below {{needs a tensor}}
  %1 = pd.concat(), %0 : tensor<1xi64> -> tensor<2x3xf32>
  return
}

// -----

func.func @conv2d_grad(%input: tensor<2x3x9x31xf32>, %filter: tensor<20x3x3x3xf32>,
    %out_grad: tensor<f32>) {
  // expected-error @below {{a tensor and its gradient differ in rank: 0 and 4}}
  %input_grad, %filter_grad = pd.conv2d_grad %input, %filter, %out_grad
      {paddings = [1, 1], strides = [2, 2]}
      : tensor<2x3x9x31xf32>, tensor<20x3x3x3xf32>, tensor<f32> -> tensor<2x3x9x31xf32>,
        tensor<20x3x3x3xf32>
  return
}

// -----

func.func @copysign(%x: tensor<7xi1>, %y: tensor<i64>) {
  // expected-error @below {{cannot negate bool[7]; ~ inverts it}}
  %0 = pd.copysign %x, %y : tensor<7xi1>, tensor<i64> -> tensor<7xi64>
  return
}

// -----

func.func @crop(%x: tensor<f32>) {
  %0 = pd.full_int_array {value = [2, -1]} : tensor<2xi64>
  %1 = pd.full_int_array {value = [1, 3]} : tensor<2xi64>
  // expected-error @below {{needs a size and an offset for each axis}}
  %2 = pd.crop %x, %0, %1 : tensor<f32>, tensor<2xi64>, tensor<2xi64> -> tensor<2x16xf32>
  return
}

// -----

func.func @cross_entropy_with_softmax(%input: tensor<f32>, %label: tensor<2x1x5xi64>) {
  // expected-error @below {{needs an axis of classes}}
  %softmax, %loss = pd.cross_entropy_with_softmax %input, %label {axis = 1, ignore_index = 1}
      : tensor<f32>, tensor<2x1x5xi64> -> tensor<2x3x5xf32>, tensor<2x1x5xf32>
  return
}

// -----

func.func @expand(%x: tensor<3x1xf32>) {
  %0 = pd.full_int_array {value = []} : tensor<0xi64>
  // expected-error @below {{cannot expand float32[3, 1] to rank 0}}
  %1 = pd.expand %x, %0 : tensor<3x1xf32>, tensor<0xi64> -> tensor<2x3x9xf32>
  return
}

// -----

func.func @flatten(%x: tensor<2x3x4xf32>) {
  // expected-error @below {{stops before it starts}}
  %0 = pd.flatten %x {stop_axis = 0} : tensor<2x3x4xf32> -> tensor<2x12xf32>
  return
}

// -----

func.func @kldiv_loss(%x: tensor<4x9xf32>, %label: tensor<4x9xf32>) {
  // expected-error @below {{has the unknown reduction 'other'; there are none, sum, mean, batchmean}}
  %0 = pd.kldiv_loss %x, %label {log_target = true, reduction = "other"}
      : tensor<4x9xf32>, tensor<4x9xf32> -> tensor<f32>
  return
}

// -----

func.func @label_smooth(%label: tensor<f32>) {
  // expected-error @below {{needs an axis of classes}}
  %0 = pd.label_smooth %label {epsilon = 0.25} : tensor<f32> -> tensor<4x9xf32>
  return
}

// -----

func.func @meshgrid(%inputs0: tensor<3x2xf32>, %inputs1: tensor<9xf32>) {
  // expected-error @below {{needs vectors}}
  %0:2 = pd.meshgrid(%inputs0, %inputs1)
      : tensor<3x2xf32>, tensor<9xf32> -> tensor<3x9xf32>, tensor<3x9xf32>
  return
}

// -----

func.func @nll_loss(%input: tensor<9x4xf32>, %label: tensor<9xi64>) {
  // expected-error @below {{has the unknown reduction 'other'; there are none, sum, mean}}
  %out, %total_weight = pd.nll_loss %input, %label {reduction = "other"}
      : tensor<9x4xf32>, tensor<9xi64> -> tensor<f32>, tensor<f32>
  return
}

// -----

func.func @nll_loss(%input: tensor<f32>, %label: tensor<9xi64>) {
  // expected-error @below {{needs an axis of classes}}
  %out, %total_weight = pd.nll_loss %input, %label {reduction = "sum"}
      : tensor<f32>, tensor<9xi64> -> tensor<f32>, tensor<f32>
  return
}

// -----

func.func @one_hot(%num_classes: tensor<7xi32>) {
  %0 = pd.full {dtype = i32, shape = [], value = 2.0} : tensor<i32>
  // expected-error @below {{'num_classes' must be one integer, not 7}}
  %1 = pd.one_hot %0, %num_classes : tensor<i32>, tensor<7xi32> -> tensor<4xf32>
  return
}

// -----

func.func @one_hot() {
  %0 = pd.full {dtype = i32, shape = [], value = -2.0} : tensor<i32>
  %1 = pd.full {dtype = i32, shape = [1], value = 4.0} : tensor<1xi32>
  // expected-error @below {{an index is out of range}}
  %2 = pd.one_hot %0, %1 : tensor<i32>, tensor<1xi32> -> tensor<4xf32>
  return
}

// -----

func.func @one_hot(%num_classes: tensor<1xi1>) {
  %0 = pd.full {dtype = i32, shape = [], value = 2.0} : tensor<i32>
  // expected-error @below {{expected a few integers of a fixed number, not bool[1]}}
  %1 = pd.one_hot %0, %num_classes : tensor<i32>, tensor<1xi1> -> tensor<4xf32>
  return
}

// -----

func.func @real(%x: tensor<i1>) {
  // expected-error @below {{has no kernel 'real' for bool; there is one for complex64, complex128}}
  %0 = pd.real %x : tensor<i1> -> tensor<f64>
  return
}

// -----

func.func @reduce_as(%x: tensor<3x4xi64>, %target: tensor<2xi64>) {
  // expected-error @below {{cannot reduce a size of 4 to 2}}
  %0 = pd.reduce_as %x, %target : tensor<3x4xi64>, tensor<2xi64> -> tensor<i64>
  return
}

// -----

func.func @reduce_as(%x: tensor<f32>, %target: tensor<3x1xf32>) {
  // expected-error @below {{cannot reduce float32[] to rank 2}}
  %0 = pd.reduce_as %x, %target : tensor<f32>, tensor<3x1xf32> -> tensor<3x1xf32>
  return
}

// -----

func.func @reshape(%x: tensor<1x1xf32>) {
  %0 = pd.full_int_array {value = [-1, -1]} : tensor<2xi64>
  // expected-error @below {{has more than one -1 in [-1, -1]}}
  %1 = pd.reshape %x, %0 : tensor<1x1xf32>, tensor<2xi64> -> tensor<f32>
  return
}

// -----

func.func @roll(%x: tensor<3x4xf32>) {
  %0 = pd.full_int_array {value = []} : tensor<0xi64>
  // expected-error @below {{needs a shift for each axis}}
  %1 = pd.roll %x, %0 : tensor<3x4xf32>, tensor<0xi64> -> tensor<3x4xf32>
  return
}

// -----

func.func @slice(%input: tensor<3x4xf32>) {
  %0 = pd.full_int_array {value = [-1]} : tensor<1xi64>
  %1 = pd.full_int_array {value = []} : tensor<0xi64>
  // expected-error @below {{needs a start and end per axis}}
  %2 = pd.slice %input, %0, %1 {axes = [0], decrease_axis = [0], infer_flags = [1]}
      : tensor<3x4xf32>, tensor<1xi64>, tensor<0xi64> -> tensor<4xf32>
  return
}

// -----

func.func @split(%x: tensor<f32>) {
  %0 = pd.full_int_array {value = [3, 4]} : tensor<2xi64>
  %1 = pd.full_int_array {value = [0]} : tensor<1xi64>
  // expected-error @below {{needs an axis, and at most one section of -1}}
  %2:2 = pd.split %x, %0, %1
      : tensor<f32>, tensor<2xi64>, tensor<1xi64> -> tensor<3x2xf32>, tensor<4x2xf32>
  return
}

// -----

func.func @split_with_num(%x: tensor<6x1xf32>) {
  %0 = pd.full_int_array {value = [1]} : tensor<1xi64>
  // expected-error @below {{sections of 0 elements do not make up 1}}
  %1:3 = pd.split_with_num %x, %0 {num = 3}
      : tensor<6x1xf32>, tensor<1xi64> -> tensor<6x8xf32>, tensor<6x8xf32>, tensor<6x8xf32>
  return
}

// -----

func.func @squeeze(%x: tensor<2x1x3x1xf32>, %axis: tensor<7xi64>) {
  // expected-error @below {{cannot drop 7 axes of float32[2, 1, 3, 1]}}
  %0 = pd.squeeze %x, %axis : tensor<2x1x3x1xf32>, tensor<7xi64> -> tensor<2x3xf32>
  return
}

// -----

func.func @strided_slice(%x: tensor<f32>, %starts: tensor<i64>, %ends: tensor<i64>) {
  %0 = pd.full_int_array {value = [3]} : tensor<1xi64>
  // expected-error @below {{needs bounds for each axis}}
  %1 = pd.strided_slice %x, %starts, %ends, %0 {axes = [0]}
      : tensor<f32>, tensor<i64>, tensor<i64>, tensor<1xi64> -> tensor<2xf32>
  return
}

// -----

func.func @unbind(%input: tensor<3xi64>) {
  // expected-error @below {{axis 1 is out of range for a tensor of rank 1}}
  %0:3 = pd.unbind %input {axis = 1} : tensor<3xi64> -> tensor<i64>, tensor<i64>, tensor<i64>
  return
}

// -----

func.func @unbind(%input: tensor<0xi64>) {
  // expected-error @below {{cannot split int64[0] into 0 parts (1 to 4096)}}
  %0:3 = pd.unbind %input : tensor<0xi64> -> tensor<i64>, tensor<i64>, tensor<i64>
  return
}

// -----

func.func @unbind(%input: tensor<i64>) {
  // expected-error @below {{needs an axis}}
  %0:3 = pd.unbind %input : tensor<i64> -> tensor<i64>, tensor<i64>, tensor<i64>
  return
}

// -----

func.func @unsqueeze(%x: tensor<f32>) {
  %0 = pd.full_int_array {value = [-3]} : tensor<1xi64>
  // expected-error @below {{axis -3 is out of range for a tensor of rank 1}}
  %1 = pd.unsqueeze %x, %0 : tensor<f32>, tensor<1xi64> -> tensor<1xf32>
  return
}

// -----

func.func @unsqueeze(%x: tensor<f32>) {
  %0 = pd.full_int_array {value = [1]} : tensor<1xi64>
  // expected-error @below {{axis 1 is out of range for a tensor of rank 1}}
  %1 = pd.unsqueeze %x, %0 : tensor<f32>, tensor<1xi64> -> tensor<1xf32>
  return
}

// -----

func.func @assert(%x: tensor<1xf32>) {
  %0 = pd.full {shape = [1], value = 0.0, dtype = i1} : tensor<1xi1>
  // expected-error @below {{an assertion fails}}
  pd.assert %0, (%x) : tensor<1xi1>, tensor<1xf32>
  return
}
