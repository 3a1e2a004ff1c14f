// A case for each message in the rules of the primitives.
// RUN: pir-opt %s --split-input-file --verify-diagnostics

func.func @argsort(%x: tensor<2x60xf32>) {
  // expected-error @below {{cannot take -3 elements}}
  %0 = cinn.argsort %x count [-3] {descending = true} : tensor<2x60xf32> -> tensor<2x40xi64>
  return
}

// -----

func.func @argsort(%x: tensor<7xf32>) {
  // expected-error @below {{cannot take 40 elements of 7}}
  %0 = cinn.argsort %x count [40] {descending = true} : tensor<7xf32> -> tensor<2x40xi64>
  return
}

// -----

func.func @argsort(%x: tensor<f32>) {
  // expected-error @below {{needs an axis to sort along, and one count}}
  %0 = cinn.argsort %x count [40] {descending = true} : tensor<f32> -> tensor<2x40xi64>
  return
}

// -----

func.func @as_complex(%x: tensor<7xf32>) {
  // expected-error @below {{needs a last axis of size 2, not 7}}
  %0 = cinn.as_complex %x : tensor<7xf32> -> tensor<3x19xcomplex<f32>>
  return
}

// -----

func.func @as_complex(%x: tensor<f32>) {
  // expected-error @below {{needs pairs of float32 or float64, not float32[]}}
  %0 = cinn.as_complex %x : tensor<f32> -> tensor<3x19xcomplex<f32>>
  return
}

// -----

func.func @as_real(%x: tensor<i1>) {
  // expected-error @below {{needs a complex operand, not bool[]}}
  %0 = cinn.as_real %x : tensor<i1> -> tensor<2xf64>
  return
}

// -----

func.func @backtrack(%parents: tensor<7x2x5xi1>) {
  // expected-error @below {{needs int32 or int64 parents}}
  %0 = cinn.backtrack %parents : tensor<7x2x5xi1> -> tensor<7x2x5xi64>
  return
}

// -----

func.func @backtrack(%parents: tensor<i64>) {
  // expected-error @below {{needs parents of rank 3, not int64[]}}
  %0 = cinn.backtrack %parents : tensor<i64> -> tensor<7x2x5xi64>
  return
}

// -----

func.func @bitwise_and(%x: tensor<7xi1>, %y: tensor<4xi1>) {
  // expected-error @below {{the operands differ along axis 0: 7 and 4}}
  %0 = cinn.bitwise_and %x, %y : tensor<7xi1>, tensor<4xi1> -> tensor<4xi1>
  return
}

// -----

func.func @bitwise_and(%x: tensor<4x2xi1>, %y: tensor<4xi1>) {
  // expected-error @below {{the operands differ in rank: 2 and 1}}
  %0 = cinn.bitwise_and %x, %y : tensor<4x2xi1>, tensor<4xi1> -> tensor<4xi1>
  return
}

// -----

func.func @broadcast(%x: tensor<4x1xf32>) {
  // expected-error @below {{a size of 4 does not broadcast to 0}}
  %0 = cinn.broadcast %x shape [0, 0] {axes = [0, 1]} : tensor<4x1xf32> -> tensor<4x37xf32>
  return
}

// -----

func.func @broadcast(%x: tensor<f32>) {
  // expected-error @below {{needs an axis of the result for each axis of its operand}}
  %0 = cinn.broadcast %x shape [4, 37] {axes = [0, 1]} : tensor<f32> -> tensor<4x37xf32>
  return
}

// -----

func.func @concat() {
  // expected-error @below {{needs operands of one dtype}}
  %0 = "cinn.concat"() <{axis = 2}> : () -> (tensor<7x5x4xf32>)
  return
}

// -----

func.func @concat(%xs0: tensor<f32>, %xs1: tensor<7x5x2xf32>) {
  // expected-error @below {{needs operands of one rank}}
  %0 = cinn.concat(%xs0, %xs1) {axis = 2} : tensor<f32>, tensor<7x5x2xf32> -> tensor<7x5x4xf32>
  return
}

// -----

func.func @conv(%x: tensor<2x11x33x3xf32>, %filter: tensor<3x3x3x20xf32>) {
  // expected-error @below {{cannot divide 20 filters into 0 groups}}
  %0 = cinn.conv %x, %filter {dilations = [1, 1], groups = 0, strides = [2, 2]}
      : tensor<2x11x33x3xf32>, tensor<3x3x3x20xf32> -> tensor<2x5x16x20xf32>
  return
}

// -----

func.func @conv(%x: tensor<2x11x33x3xi1>, %filter: tensor<3x3x3x20xf32>) {
  // expected-error @below {{needs operands of one dtype}}
  %0 = cinn.conv %x, %filter {dilations = [1, 1], strides = [2, 2]}
      : tensor<2x11x33x3xi1>, tensor<3x3x3x20xf32> -> tensor<2x5x16x20xf32>
  return
}

// -----

func.func @conv(%x: tensor<f32>, %filter: tensor<3x3x3x20xf32>) {
  // expected-error @below {{needs operands of one rank, at least 3}}
  %0 = cinn.conv %x, %filter {dilations = [1, 1], strides = [2, 2]}
      : tensor<f32>, tensor<3x3x3x20xf32> -> tensor<2x5x16x20xf32>
  return
}

// -----

func.func @conv(%x: tensor<2x5x7x0xf32>, %filter: tensor<1x1x19x33xf32>) {
  // expected-error @below {{the input has 0 channels, the filter 19}}
  %0 = cinn.conv %x, %filter {dilations = [1, 1], strides = [1, 1]}
      : tensor<2x5x7x0xf32>, tensor<1x1x19x33xf32> -> tensor<2x5x7x33xf32>
  return
}

// -----

func.func @copy(%x: tensor<2x3xf32>) {
  // expected-error @below {{copies to the unknown backend 'other'}}
  %0 = cinn.copy %x {to = "other"} : tensor<2x3xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @det(%x: tensor<3x3xi1>) {
  // expected-error @below {{needs float32 or float64, not bool}}
  %0 = cinn.det %x : tensor<3x3xi1> -> tensor<f32>
  return
}

// -----

func.func @det(%x: tensor<f64>) {
  // expected-error @below {{needs matrices, not float64[]}}
  %0 = cinn.det %x : tensor<f64> -> tensor<2x3xf64>
  return
}

// -----

func.func @det(%x: tensor<4x3xf32>) {
  // expected-error @below {{needs square matrices, not 4 by 3}}
  %0 = cinn.det %x : tensor<4x3xf32> -> tensor<f32>
  return
}

// -----

func.func @fft(%x: tensor<f32>) {
  // expected-error @below {{needs rows of pairs, not float32[]}}
  %0 = cinn.fft %x : tensor<f32> -> tensor<2x67x2xf32>
  return
}

// -----

func.func @gather(%x: tensor<57x0xi32>, %indices: tensor<57x1xi64>) {
  // expected-error @below {{axis 1 has 0 elements, not 1}}
  %0 = cinn.gather %x, (%indices) {axes = [0]}
      : tensor<57x0xi32>, tensor<57x1xi64> -> tensor<57x1xi32>
  return
}

// -----

func.func @gather(%x: tensor<0x1xi32>, %indices: tensor<57x1xi64>) {
  // expected-error @below {{cannot index axis 0, which is empty}}
  %0 = cinn.gather %x, (%indices) {axes = [0]}
      : tensor<0x1xi32>, tensor<57x1xi64> -> tensor<57x1xi32>
  return
}

// -----

func.func @gather(%x: tensor<2xf32>) {
  // expected-error @below {{needs an index tensor for each axis}}
  %0 = cinn.gather %x, () {axes = [0]} : tensor<2xf32> -> tensor<0xf32>
  return
}

// -----

func.func @gather(%x: tensor<2xf32>, %indices: tensor<i64>) {
  // expected-error @below {{needs indices of the rank of x}}
  %0 = cinn.gather %x, (%indices) {axes = [0]} : tensor<2xf32>, tensor<i64> -> tensor<0xf32>
  return
}

// -----

func.func @gather(%x: tensor<2xf32>, %indices: tensor<0xi1>) {
  // expected-error @below {{needs int32 or int64 indices}}
  %0 = cinn.gather %x, (%indices) {axes = [0]} : tensor<2xf32>, tensor<0xi1> -> tensor<0xf32>
  return
}

// -----

func.func @iota() {
  // expected-error @below {{a size of -3 is negative}}
  %0 = cinn.iota shape [-3] {axis = 0} : tensor<19xi64>
  return
}

// -----

func.func @iota() {
  // expected-error @below {{needs distinct axes below 0, not [0]}}
  %0 = cinn.iota shape [] {axis = 0} : tensor<19xi64>
  return
}

// -----

func.func @lexsort(%rows: tensor<i32>) {
  // expected-error @below {{needs a matrix, not int32[]}}
  %0 = cinn.lexsort %rows : tensor<i32> -> tensor<57xi64>
  return
}

// -----

func.func @log(%x: tensor<complex<f32>>) {
  // expected-error @below {{cannot work on complex numbers}}
  %0 = cinn.log %x : tensor<complex<f32>> -> tensor<f64>
  return
}

// -----

func.func @log(%x: tensor<i1>) {
  // expected-error @below {{needs float operands, not bool}}
  %0 = cinn.log %x : tensor<i1> -> tensor<f64>
  return
}

// -----

func.func @matmul(%x: tensor<2x3x5x9xf32>, %y: tensor<2x3x8x9xf32>) {
  // expected-error @below {{cannot multiply 9 columns by 8 rows}}
  %0 = cinn.matmul %x, %y : tensor<2x3x5x9xf32>, tensor<2x3x8x9xf32> -> tensor<2x3x5x9xf32>
  return
}

// -----

func.func @matmul(%x: tensor<f32>, %y: tensor<2x3x8x9xf32>) {
  // expected-error @below {{needs matrices, or batches of them}}
  %0 = cinn.matmul %x, %y : tensor<f32>, tensor<2x3x8x9xf32> -> tensor<2x3x5x9xf32>
  return
}

// -----

func.func @matmul(%x: tensor<2x3x5x8xi1>, %y: tensor<2x3x8x9xf32>) {
  // expected-error @below {{needs operands of one dtype}}
  %0 = cinn.matmul %x, %y : tensor<2x3x5x8xi1>, tensor<2x3x8x9xf32> -> tensor<2x3x5x9xf32>
  return
}

// -----

func.func @nms(%boxes: tensor<37x4xi1>, %candidates: tensor<37xi1>) {
  // expected-error @below {{needs float32 or float64 boxes}}
  %0 = cinn.nms %boxes, %candidates {threshold = 0.4}
      : tensor<37x4xi1>, tensor<37xi1> -> tensor<37xi1>
  return
}

// -----

func.func @nms(%boxes: tensor<4xf32>, %candidates: tensor<i1>) {
  // expected-error @below {{needs rows of bool candidates}}
  %0 = cinn.nms %boxes, %candidates {threshold = 0.4} : tensor<4xf32>, tensor<i1> -> tensor<37xi1>
  return
}

// -----

func.func @nms(%boxes: tensor<f32>, %candidates: tensor<37xi1>) {
  // expected-error @below {{the boxes and the candidates differ in rank: 0 and 2}}
  %0 = cinn.nms %boxes, %candidates {threshold = 0.4} : tensor<f32>, tensor<37xi1> -> tensor<37xi1>
  return
}

// -----

func.func @not_equal(%x: tensor<i1>, %y: tensor<i64>) {
  // expected-error @below {{needs operands of one dtype}}
  %0 = cinn.not_equal %x, %y : tensor<i1>, tensor<i64> -> tensor<i1>
  return
}

// -----

func.func @pad(%x: tensor<4x3xi64>, %value: tensor<i64>) {
  // expected-error @below {{a padding of -3 is negative}}
  %0 = cinn.pad %x, %value low [-3, 0] high [0, 0] : tensor<4x3xi64>, tensor<i64> -> tensor<4x3xi64>
  return
}

// -----

func.func @pad(%x: tensor<4x3xi1>, %value: tensor<i64>) {
  // expected-error @below {{needs a value of rank 0 and x's dtype}}
  %0 = cinn.pad %x, %value low [0, 0] high [0, 0] : tensor<4x3xi1>, tensor<i64> -> tensor<4x3xi64>
  return
}

// -----

func.func @pad(%x: tensor<i64>, %value: tensor<i64>) {
  // expected-error @below {{needs paddings for every axis}}
  %0 = cinn.pad %x, %value low [0, 0] high [0, 0] : tensor<i64>, tensor<i64> -> tensor<4x3xi64>
  return
}

// -----

func.func @pool(%x: tensor<30x9x1xf32>) {
  // expected-error @below {{a window has the size 0}}
  %0 = cinn.pool %x {kind = "sum", strides = [1], window = [0]}
      : tensor<30x9x1xf32> -> tensor<30x7x1xf32>
  return
}

// -----

func.func @pool(%x: tensor<30x9x1xf32>) {
  // expected-error @below {{has the unknown kind 'other'}}
  %0 = cinn.pool %x {kind = "other", strides = [1], window = [3]}
      : tensor<30x9x1xf32> -> tensor<30x7x1xf32>
  return
}

// -----

func.func @pool(%x: tensor<f32>) {
  // expected-error @below {{needs a spatial axis}}
  %0 = cinn.pool %x {kind = "sum", strides = [1], window = [3]} : tensor<f32> -> tensor<30x7x1xf32>
  return
}

// -----

func.func @pool(%x: tensor<30x9x1xf32>) {
  // expected-error @below {{needs a window for each spatial axis}}
  %0 = cinn.pool %x {kind = "sum", strides = [1], window = []}
      : tensor<30x9x1xf32> -> tensor<30x7x1xf32>
  return
}

// -----

func.func @pool(%x: tensor<30x9x1xf32>) {
  // expected-error @below {{needs positive strides and dilations}}
  %0 = cinn.pool %x {kind = "sum", strides = [0], window = [3]}
      : tensor<30x9x1xf32> -> tensor<30x7x1xf32>
  return
}

// -----

func.func @pool(%x: tensor<30x0x1xf32>) {
  // expected-error @below {{the padded size 0 is smaller than the window, 3}}
  %0 = cinn.pool %x {kind = "sum", strides = [1], window = [3]}
      : tensor<30x0x1xf32> -> tensor<30x7x1xf32>
  return
}

// -----

func.func @recur(%x: tensor<6x3x76xf32>, %weight: tensor<19x76xf32>, %bias: tensor<76xf32>,
    %state: tensor<2x3x19xf32>, %lengths: tensor<3xi1>) {
  // expected-error @below {{cannot take lengths of bool}}
  %out, %final_state = cinn.recur %x, %weight, %bias, %state, %lengths {cell = "LSTM"}
      : tensor<6x3x76xf32>, tensor<19x76xf32>, tensor<76xf32>, tensor<2x3x19xf32>, tensor<3xi1> ->
        tensor<6x3x19xf32>, tensor<2x3x19xf32>
  return
}

// -----

func.func @recur(%x: tensor<6x3x76xf32>, %weight: tensor<19x76xf32>, %bias: tensor<76xf32>,
    %state: tensor<2x3x19xf32>, %lengths: tensor<3xi64>) {
  // expected-error @below {{has the unknown cell 'other'}}
  %out, %final_state = cinn.recur %x, %weight, %bias, %state, %lengths {cell = "other"}
      : tensor<6x3x76xf32>, tensor<19x76xf32>, tensor<76xf32>, tensor<2x3x19xf32>, tensor<3xi64> ->
        tensor<6x3x19xf32>, tensor<2x3x19xf32>
  return
}

// -----

func.func @recur(%x: tensor<3x76xf32>, %weight: tensor<76xf32>, %bias: tensor<f32>,
    %state: tensor<3x19xf32>, %lengths: tensor<i64>) {
  // expected-error @below {{needs an input of rank 3 and a weight of rank 2}}
  %out, %final_state = cinn.recur %x, %weight, %bias, %state, %lengths {cell = "LSTM"}
      : tensor<3x76xf32>, tensor<76xf32>, tensor<f32>, tensor<3x19xf32>, tensor<i64> ->
        tensor<6x3x19xf32>, tensor<2x3x19xf32>
  return
}

// -----

func.func @recur(%x: tensor<6x3x76xi32>, %weight: tensor<19x76xi32>, %bias: tensor<76xi32>,
    %state: tensor<2x3x19xi32>, %lengths: tensor<3xi32>) {
  // expected-error @below {{needs float32 or float64}}
  %out, %final_state = cinn.recur %x, %weight, %bias, %state, %lengths {cell = "LSTM"}
      : tensor<6x3x76xi32>, tensor<19x76xi32>, tensor<76xi32>, tensor<2x3x19xi32>, tensor<3xi32> ->
        tensor<6x3x19xf32>, tensor<2x3x19xf32>
  return
}

// -----

func.func @recur(%x: tensor<6x3x76xf32>, %weight: tensor<19x76xi1>, %bias: tensor<76xf32>,
    %state: tensor<2x3x19xf32>, %lengths: tensor<3xi64>) {
  // expected-error @below {{needs operands of one dtype}}
  %out, %final_state = cinn.recur %x, %weight, %bias, %state, %lengths {cell = "LSTM"}
      : tensor<6x3x76xf32>, tensor<19x76xi1>, tensor<76xf32>, tensor<2x3x19xf32>, tensor<3xi64> ->
        tensor<6x3x19xf32>, tensor<2x3x19xf32>
  return
}

// -----

func.func @recur(%x: tensor<6x3x76xf32>, %weight: tensor<19x76xf32>, %bias: tensor<76xf32>,
    %state: tensor<f32>, %lengths: tensor<3xi64>) {
  // expected-error @below {{the given and the expected state differ in rank: 0 and 3}}
  %out, %final_state = cinn.recur %x, %weight, %bias, %state, %lengths {cell = "LSTM"}
      : tensor<6x3x76xf32>, tensor<19x76xf32>, tensor<76xf32>, tensor<f32>, tensor<3xi64> ->
        tensor<6x3x19xf32>, tensor<2x3x19xf32>
  return
}

// -----

func.func @reshape(%x: tensor<3xf32>) {
  // expected-error @below {{cannot reshape 3 elements into 1}}
  %0 = cinn.reshape %x shape [] : tensor<3xf32> -> tensor<3xf32>
  return
}

// -----

func.func @scan(%x: tensor<4xi1>) {
  // expected-error @below {{has no sum of bool}}
  %0 = cinn.scan %x {axis = 0, kind = "sum"} : tensor<4xi1> -> tensor<4xi64>
  return
}

// -----

func.func @scan(%x: tensor<4xi64>) {
  // expected-error @below {{has the unknown kind 'other'}}
  %0 = cinn.scan %x {axis = 0, kind = "other"} : tensor<4xi64> -> tensor<4xi64>
  return
}

// -----

func.func @scatter(%x: tensor<1xi1>, %updates: tensor<4xi64>, %indices: tensor<4xi64>) {
  // expected-error @below {{cannot write int64 into bool}}
  %0 = cinn.scatter %x, %updates, (%indices) {axes = [0]}
      : tensor<1xi1>, tensor<4xi64>, tensor<4xi64> -> tensor<1xi64>
  return
}

// -----

func.func @scatter(%x: tensor<1xi64>, %updates: tensor<4xi64>, %indices: tensor<4xi64>) {
  // expected-error @below {{has the unknown kind 'other'}}
  %0 = cinn.scatter %x, %updates, (%indices) {axes = [0], kind = "other"}
      : tensor<1xi64>, tensor<4xi64>, tensor<4xi64> -> tensor<1xi64>
  return
}

// -----

func.func @scatter(%x: tensor<1xi64>, %updates: tensor<i64>, %indices: tensor<4xi64>) {
  // expected-error @below {{indices and updates differ in rank: 1 and 0}}
  %0 = cinn.scatter %x, %updates, (%indices) {axes = [0]}
      : tensor<1xi64>, tensor<i64>, tensor<4xi64> -> tensor<1xi64>
  return
}

// -----

func.func @search(%rows: tensor<i64>, %values: tensor<i64>) {
  // expected-error @below {{cannot look for int64[] in int64[]}}
  %0 = cinn.search %rows, %values {right = true} : tensor<i64>, tensor<i64> -> tensor<5xi64>
  return
}

// -----

func.func @search(%rows: tensor<2xi1>, %values: tensor<5xi64>) {
  // expected-error @below {{needs operands of one dtype}}
  %0 = cinn.search %rows, %values {right = true} : tensor<2xi1>, tensor<5xi64> -> tensor<5xi64>
  return
}

// -----

func.func @select(%condition: tensor<5xi32>, %x: tensor<5xi32>, %y: tensor<5xi32>) {
  // expected-error @below {{needs a bool condition}}
  %0 = cinn.select %condition, %x, %y : tensor<5xi32>, tensor<5xi32>, tensor<5xi32> -> tensor<5xf64>
  return
}

// -----

func.func @select(%condition: tensor<5xi1>, %x: tensor<5xi1>, %y: tensor<5xf64>) {
  // expected-error @below {{needs alternatives of one dtype}}
  %0 = cinn.select %condition, %x, %y : tensor<5xi1>, tensor<5xi1>, tensor<5xf64> -> tensor<5xf64>
  return
}

// -----

func.func @singular_values(%x: tensor<f64>) {
  // expected-error @below {{needs matrices of floats, not float64[]}}
  %0 = cinn.singular_values %x : tensor<f64> -> tensor<2x4xf64>
  return
}

// -----

func.func @slice(%x: tensor<0x3xi64>) {
  // expected-error @below {{a size of 0 has no element 4}}
  %0 = cinn.slice %x starts [0, 0] shape [4, 3] {steps = [1, 1]}
      : tensor<0x3xi64> -> tensor<4x3xi64>
  return
}

// -----

func.func @slice(%x: tensor<i64>) {
  // expected-error @below {{needs bounds for every axis}}
  %0 = cinn.slice %x starts [0, 0] shape [4, 3] {steps = [1, 1]} : tensor<i64> -> tensor<4x3xi64>
  return
}

// -----

func.func @slice(%x: tensor<6x3xi64>) {
  // expected-error @below {{needs steps other than 0}}
  %0 = cinn.slice %x starts [0, 0] shape [4, 3] {steps = [0, 1]}
      : tensor<6x3xi64> -> tensor<4x3xi64>
  return
}

// -----

func.func @slice(%x: tensor<6x3xi64>) {
  // expected-error @below {{the position -3 is out of range}}
  %0 = cinn.slice %x starts [-3, 0] shape [4, 3] {steps = [1, 1]}
      : tensor<6x3xi64> -> tensor<4x3xi64>
  return
}

// -----

func.func @solve(%x: tensor<3x3xf32>, %y: tensor<3x3xi1>) {
  // expected-error @below {{needs operands of one dtype}}
  %0 = cinn.solve %x, %y : tensor<3x3xf32>, tensor<3x3xi1> -> tensor<3x3xf32>
  return
}

// -----

func.func @solve(%x: tensor<3x3xf32>, %y: tensor<f32>) {
  // expected-error @below {{the matrices and the right-hand sides differ in rank: 1 and 0}}
  %0 = cinn.solve %x, %y : tensor<3x3xf32>, tensor<f32> -> tensor<3x3xf32>
  return
}

// -----

func.func @threefry(%x: tensor<i1>, %y: tensor<i64>) {
  // expected-error @below {{needs int64 operands}}
  %0 = cinn.threefry %x, %y : tensor<i1>, tensor<i64> -> tensor<i64>
  return
}

// -----

func.func @transpose(%x: tensor<f32>) {
  // expected-error @below {{[0, 1, 3, 2] does not permute 0 axes}}
  %0 = cinn.transpose %x {perm = [0, 1, 3, 2]} : tensor<f32> -> tensor<2x3x8x9xf32>
  return
}

// -----

func.func @viterbi(%potentials: tensor<4x9x5xf32>, %transitions: tensor<5x5xf32>,
    %lengths: tensor<4xi1>) {
  // expected-error @below {{cannot take lengths of bool}}
  %scores, %path = cinn.viterbi %potentials, %transitions, %lengths
      : tensor<4x9x5xf32>, tensor<5x5xf32>, tensor<4xi1> -> tensor<4xf32>, tensor<4x9xi64>
  return
}

// -----

func.func @viterbi(%potentials: tensor<4x0x5xf32>, %transitions: tensor<5x5xf32>,
    %lengths: tensor<4xi64>) {
  // expected-error @below {{needs a step and a tag}}
  %scores, %path = cinn.viterbi %potentials, %transitions, %lengths
      : tensor<4x0x5xf32>, tensor<5x5xf32>, tensor<4xi64> -> tensor<4xf32>, tensor<4x9xi64>
  return
}

// -----

func.func @viterbi(%potentials: tensor<4x9x5xi32>, %transitions: tensor<5x5xi32>,
    %lengths: tensor<4xi32>) {
  // expected-error @below {{needs float32 or float64}}
  %scores, %path = cinn.viterbi %potentials, %transitions, %lengths
      : tensor<4x9x5xi32>, tensor<5x5xi32>, tensor<4xi32> -> tensor<4xf32>, tensor<4x9xi64>
  return
}

// -----

func.func @viterbi(%potentials: tensor<f32>, %transitions: tensor<5x5xf32>,
    %lengths: tensor<4xi64>) {
  // expected-error @below {{needs potentials of rank 3, not float32[]}}
  %scores, %path = cinn.viterbi %potentials, %transitions, %lengths
      : tensor<f32>, tensor<5x5xf32>, tensor<4xi64> -> tensor<4xf32>, tensor<4x9xi64>
  return
}

// -----

func.func @viterbi(%potentials: tensor<4x9x5xf32>, %transitions: tensor<5x5xi1>,
    %lengths: tensor<4xi64>) {
  // expected-error @below {{needs scores of one dtype}}
  %scores, %path = cinn.viterbi %potentials, %transitions, %lengths
      : tensor<4x9x5xf32>, tensor<5x5xi1>, tensor<4xi64> -> tensor<4xf32>, tensor<4x9xi64>
  return
}

// -----

func.func @viterbi(%potentials: tensor<4x9x5xf32>, %transitions: tensor<5x5xf32>,
    %lengths: tensor<i64>) {
  // expected-error @below {{the given and the expected lengths differ in rank: 0 and 1}}
  %scores, %path = cinn.viterbi %potentials, %transitions, %lengths
      : tensor<4x9x5xf32>, tensor<5x5xf32>, tensor<i64> -> tensor<4xf32>, tensor<4x9xi64>
  return
}

// -----

func.func @viterbi(%potentials: tensor<4x9x5xf32>, %transitions: tensor<f32>,
    %lengths: tensor<4xi64>) {
  // expected-error @below {{the transitions and the tags differ in rank: 0 and 2}}
  %scores, %path = cinn.viterbi %potentials, %transitions, %lengths
      : tensor<4x9x5xf32>, tensor<f32>, tensor<4xi64> -> tensor<4xf32>, tensor<4x9xi64>
  return
}

// -----

func.func @matmul(%x: tensor<2x3x4xf32>, %y: tensor<5x4x3xf32>) {
  // expected-error @below {{the batches differ along axis 0: 2 and 5}}
  %0 = cinn.matmul %x, %y : tensor<2x3x4xf32>, tensor<5x4x3xf32> -> tensor<2x3x3xf32>
  return
}

// -----

func.func @difference(%x: tensor<2xf32>, %y: tensor<2xf64>) {
  // expected-error @below {{needs operands of one dtype}}
  %0 = cinn.difference %x, %y : tensor<2xf32>, tensor<2xf64> -> tensor<i64>
  return
}

// -----

func.func @difference(%x: tensor<2xf32>) {
  // expected-error @below {{needs from 0 to 18 digits, not 19}}
  %0 = cinn.difference %x, %x {digits = 19} : tensor<2xf32>, tensor<2xf32> -> tensor<i64>
  return
}

// -----

func.func @difference(%x: tensor<2xf32>, %y: tensor<3xf32>) {
  // expected-error @below {{a result and its reference differ along axis 0: 2 and 3}}
  %0 = cinn.difference %x, %y : tensor<2xf32>, tensor<3xf32> -> tensor<i64>
  return
}

// -----

func.func @read_size(%x: tensor<2xi64>) {
  // expected-error @below {{reads element 2 of 2}}
  %0 = cinn.read_size %x {position = 2} : tensor<2xi64>
  return
}

// -----

func.func @require(%n: index) {
  // expected-error @below {{needs two sizes}}
  cinn.require sizes [%n] {relation = "equal", message = ""}
  return
}

// -----

func.func @gather(%x: tensor<4x4xf32>, %i: tensor<2xi64>, %j: tensor<3xi64>) {
  // expected-error @below {{the index tensors differ}}
  %0 = cinn.gather %x, (%i, %j) {axes = [0, 1]}
      : tensor<4x4xf32>, tensor<2xi64>, tensor<3xi64> -> tensor<2xf32>
  return
}

// -----

func.func @search(%rows: tensor<2x4xf32>, %values: tensor<3x4xf32>) {
  // expected-error @below {{the rows and the values differ along axis 0: 2 and 3}}
  %0 = cinn.search %rows, %values : tensor<2x4xf32>, tensor<3x4xf32> -> tensor<3x4xi64>
  return
}

// -----

func.func @unpack(%x: tensor<?x4x8xf32>) {
  // expected-error @below {{needs a static operand of rank 2 or more}}
  %0 = cinn.unpack %x {columns = 4} : tensor<?x4x8xf32> -> tensor<4x4xf32>
  return
}

// -----

func.func @unpack(%x: tensor<1x4x8xf32>) {
  // expected-error @below {{the panels hold 8 columns, not 9}}
  %0 = cinn.unpack %x {columns = 9} : tensor<1x4x8xf32> -> tensor<4x9xf32>
  return
}

// -----

func.func @from_sizes(%n: index) {
  // expected-error @below {{needs a signed integer dtype, not float32}}
  %0 = cinn.from_sizes values [%n] {shape = [], dtype = f32} : tensor<f32>
  return
}

// -----

func.func @from_sizes(%n: index) {
  // expected-error @below {{needs one size for each element}}
  %0 = cinn.from_sizes values [%n] {shape = [2]} : tensor<2xi64>
  return
}

// -----

func.func @concat(%x: tensor<2x3xf32>, %y: tensor<2x4xf32>) {
  // expected-error @below {{the tensors to join differ along axis 1: 3 and 4}}
  %0 = cinn.concat(%x, %y) {axis = 0} : tensor<2x3xf32>, tensor<2x4xf32> -> tensor<4x3xf32>
  return
}

// -----

func.func @winograd_filter(%x: tensor<16x2x2xf32>) {
  // expected-error @below {{needs two spatial axes}}
  %0 = cinn.winograd_filter %x {window = [3], tile = [2], points = [4]}
      : tensor<16x2x2xf32> -> tensor<3x2x2xf32>
  return
}

// -----

func.func @winograd_filter(%x: tensor<16x2x2xf32>) {
  // expected-error @below {{needs points of [1, 4, 6, 8], and a tile no larger}}
  %0 = cinn.winograd_filter %x {window = [3, 3], tile = [5, 2], points = [4, 4]}
      : tensor<16x2x2xf32> -> tensor<3x3x2x2xf32>
  return
}

// -----

func.func @winograd_filter(%x: tensor<9x2x2xf32>) {
  // expected-error @below {{cannot recover a filter from float32[9, 2, 2]}}
  %0 = cinn.winograd_filter %x {window = [3, 3], tile = [2, 2], points = [4, 4]}
      : tensor<9x2x2xf32> -> tensor<3x3x2x2xf32>
  return
}

// -----

func.func @generate_shape(%n: index) {
  // expected-error @below {{'s0 +' is not a size expression}}
  %0 = cinn.generate_shape of [%n] {expr = "s0 +"}
  return
}

// -----

func.func @reshape(%x: tensor<4xf32>, %n: index) {
  // expected-error @below {{has a list of sizes that does not match its operands}}
  %0 = "cinn.reshape"(%x, %n) <{shape = array<i64: 4>}> : (tensor<4xf32>, index) -> tensor<4xf32>
  return
}

// -----

func.func @matmul(%x: tensor<2x4xf32>, %y: tensor<4x3xi8>) {
  // expected-error @below {{cannot accumulate float32 and int8 in int32}}
  %0 = cinn.matmul %x, %y {accumulator = i32} : tensor<2x4xf32>, tensor<4x3xi8> -> tensor<2x3xi32>
  return
}

// -----

func.func @unpack(%x: tensor<1x4x8xi8>) {
  // expected-error @below {{cannot read int8[1, 4, 8] with an interleave of 3}}
  %0 = cinn.unpack %x {columns = 2, interleave = 3} : tensor<1x4x8xi8> -> tensor<12x2xi8>
  return
}

// -----

func.func @quantize(%x: tensor<4xf32>) {
  // expected-error @below {{gives integers of 8 or 16 bits}}
  %0 = cinn.quantize %x {dtype = i32} : tensor<4xf32> -> tensor<4xi32>
  return
}

// -----

func.func @dequantize(%x: tensor<64x16xi8>, %scales: tensor<3x16xbf16>) {
  // expected-error @below {{needs a scale for each group and column}}
  %0 = cinn.dequantize %x scales(%scales) : tensor<64x16xi8>, tensor<3x16xbf16> -> tensor<64x16xf32>
  return
}

// -----

func.func @paired_weights(%x: tensor<6x?xf32>, %depth: tensor<6xf32>, %columns: tensor<4xf32>) {
  // expected-error @below {{needs static operands of float32}}
  %0 = cinn.paired_weights %x, %depth, %columns, %columns
      : tensor<6x?xf32>, tensor<6xf32>, tensor<4xf32>, tensor<4xf32> -> tensor<6x?xf32>
  return
}

// -----

func.func @paired_weights(%x: tensor<4xf32>) {
  // expected-error @below {{needs a depth and columns}}
  %0 = cinn.paired_weights %x, %x, %x, %x
      : tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32> -> tensor<4xf32>
  return
}

// -----

func.func @paired_weights(%x: tensor<6x4xf32>, %columns: tensor<4xf32>) {
  // expected-error @below {{needs a scale for each step of the depth}}
  %0 = cinn.paired_weights %x, %columns, %columns, %columns
      : tensor<6x4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32> -> tensor<6x4xf32>
  return
}

// -----

func.func @paired_weights(%x: tensor<6x4xf32>, %depth: tensor<6xf32>, %columns: tensor<4xf32>) {
  // expected-error @below {{needs a scale and a correction for each column}}
  %0 = cinn.paired_weights %x, %depth, %columns, %depth
      : tensor<6x4xf32>, tensor<6xf32>, tensor<4xf32>, tensor<6xf32> -> tensor<6x4xf32>
  return
}
