// A case for each message in the rules of linear algebra, signals and sequences.
// RUN: pir-opt %s --split-input-file --verify-diagnostics

func.func @bmm(%x: tensor<2x5x7xf32>, %y: tensor<f32>) {
  // expected-error @below {{needs operands of rank 3}}
  %0 = pd.bmm %x, %y : tensor<2x5x7xf32>, tensor<f32> -> tensor<2x5x19xf32>
  return
}

// -----

func.func @cholesky_solve(%x: tensor<4x5xf64>, %y: tensor<f64>) {
  // expected-error @below {{needs matrices, not float64[] and float64[4, 5]}}
  %0 = pd.cholesky_solve %x, %y {upper = true} : tensor<4x5xf64>, tensor<f64> -> tensor<2x1x4x5xf64>
  return
}

// -----

func.func @cross(%x: tensor<f32>, %y: tensor<5x3xf32>) {
  // expected-error @below {{needs an axis of size 3}}
  %0 = pd.cross %x, %y {axis = -1} : tensor<f32>, tensor<5x3xf32> -> tensor<5x3xf32>
  return
}

// -----

func.func @cross(%x: tensor<7xf32>, %y: tensor<5x3xf32>) {
  // expected-error @below {{needs vectors of 3 elements, not 7}}
  %0 = pd.cross %x, %y {axis = -1} : tensor<7xf32>, tensor<5x3xf32> -> tensor<5x3xf32>
  return
}

// -----

func.func @diag(%x: tensor<4x6x2xf32>) {
  // expected-error @below {{needs a vector or a matrix}}
  %0 = pd.diag %x {offset = 1} : tensor<4x6x2xf32> -> tensor<4xf32>
  return
}

// -----

func.func @diag_embed(%input: tensor<2x3xf32>) {
  // expected-error @below {{needs a vector, and two different axes}}
  %0 = pd.diag_embed %input {dim1 = 2, offset = 1} : tensor<2x3xf32> -> tensor<2x4x4xf32>
  return
}

// -----

func.func @diagonal(%x: tensor<f32>) {
  // expected-error @below {{needs two different axes}}
  %0 = pd.diagonal %x {axis2 = -1, offset = 1} : tensor<f32> -> tensor<3x4xf32>
  return
}

// -----

func.func @eigvalsh(%x: tensor<5x5xf32>) {
  // expected-error @below {{has the unknown uplo 'other'; there are L, U}}
  %0 = pd.eigvalsh %x {uplo = "other"} : tensor<5x5xf32> -> tensor<5xf32>
  return
}

// -----

func.func @eigvalsh(%x: tensor<f64>) {
  // expected-error @below {{needs matrices, not float64[]}}
  %0 = pd.eigvalsh %x : tensor<f64> -> tensor<2x6xf64>
  return
}

// -----

func.func @eigvalsh(%x: tensor<6x5xf32>) {
  // expected-error @below {{needs square matrices, not 5 by 6}}
  %0 = pd.eigvalsh %x {uplo = "U"} : tensor<6x5xf32> -> tensor<5xf32>
  return
}

// -----

func.func @einsum() {
  // expected-error @below {{cannot apply 'ij->' to []}}
  %0 = "pd.einsum"() <{equation = "ij->"}> : () -> (tensor<f32>)
  return
}

// -----

func.func @einsum(%x: tensor<5x3x4xf32>) {
  // expected-error @below {{the label 'i' has the sizes 5 and 4}}
  %0 = pd.einsum(%x) {equation = "iji->ji"} : tensor<5x3x4xf32> -> tensor<3x4xf32>
  return
}

// -----

func.func @fft_c2c(%x: tensor<0x2xcomplex<f32>>) {
  // expected-error @below {{cannot transform 0 points}}
  %0 = pd.fft_c2c %x {axes = [0], normalization = "forward"}
      : tensor<0x2xcomplex<f32>> -> tensor<67x2xcomplex<f32>>
  return
}

// -----

func.func @fft_c2c(%x: tensor<3x16xcomplex<f32>>) {
  // expected-error @below {{has the unknown normalization 'other'}}
  %0 = pd.fft_c2c %x {axes = [1], normalization = "other"}
      : tensor<3x16xcomplex<f32>> -> tensor<3x16xcomplex<f32>>
  return
}

// -----

func.func @fft_c2c(%x: tensor<complex<f32>>) {
  // expected-error @below {{needs an axis to transform}}
  %0 = pd.fft_c2c %x {axes = [0], normalization = "forward"}
      : tensor<complex<f32>> -> tensor<67x2xcomplex<f32>>
  return
}

// -----

func.func @fft_c2r(%x: tensor<3x0xcomplex<f32>>) {
  // expected-error @below {{cannot give a signal of length -2}}
  %0 = pd.fft_c2r %x {axes = [1]} : tensor<3x0xcomplex<f32>> -> tensor<3x10xf32>
  return
}

// -----

func.func @fill_diagonal(%x: tensor<f32>) {
  // expected-error @below {{needs a matrix}}
  %0 = pd.fill_diagonal %x {offset = 1, value = 1.0} : tensor<f32> -> tensor<4x5xf32>
  return
}

// -----

func.func @flash_attn(%q: tensor<2x5x0x8xf32>, %k: tensor<2x9x2x8xf32>, %v: tensor<2x9x2x8xf32>) {
  // expected-error @below {{needs a head}}
  %0 = pd.flash_attn %q, %k, %v {causal = true}
      : tensor<2x5x0x8xf32>, tensor<2x9x2x8xf32>, tensor<2x9x2x8xf32> -> tensor<2x5x4x8xf32>
  return
}

// -----

func.func @flash_attn(%q: tensor<2x5x3x8xf32>, %k: tensor<2x9x3x8xf32>, %v: tensor<2x9x3x8xf32>,
    %attn_mask: tensor<2x1x5x9xi1>) {
  // expected-error @below {{needs a mask to add, not one of bools}}
  %0 = pd.flash_attn %q, %k, %v attn_mask(%attn_mask)
      : tensor<2x5x3x8xf32>, tensor<2x9x3x8xf32>, tensor<2x9x3x8xf32>, tensor<2x1x5x9xi1> ->
        tensor<2x5x3x8xf32>
  return
}

// -----

func.func @flash_attn(%q: tensor<f32>, %k: tensor<2x9x2x8xf32>, %v: tensor<2x9x2x8xf32>) {
  // expected-error @below {{needs q, k and v of rank 4}}
  %0 = pd.flash_attn %q, %k, %v {causal = true}
      : tensor<f32>, tensor<2x9x2x8xf32>, tensor<2x9x2x8xf32> -> tensor<2x5x4x8xf32>
  return
}

// -----

func.func @gather_tree(%ids: tensor<i64>, %parents: tensor<7x2x5xi64>) {
  // expected-error @below {{the ids and their parents differ in rank: 0 and 3}}
  %0 = pd.gather_tree %ids, %parents : tensor<i64>, tensor<7x2x5xi64> -> tensor<7x2x5xi64>
  return
}

// -----

func.func @inverse(%x: tensor<f64>) {
  // expected-error @below {{needs matrices, not float64[]}}
  %0 = pd.inverse %x : tensor<f64> -> tensor<3x6x6xf64>
  return
}

// -----

func.func @matmul(%x: tensor<i64>, %y: tensor<4x2xi64>) {
  // expected-error @below {{needs operands of rank 1 or more}}
  %0 = pd.matmul %x, %y : tensor<i64>, tensor<4x2xi64> -> tensor<3x2xi64>
  return
}

// -----

func.func @matrix_power(%x: tensor<f64>) {
  // expected-error @below {{needs matrices, not float64[]}}
  %0 = pd.matrix_power %x {n = 5} : tensor<f64> -> tensor<2x4x4xf64>
  return
}

// -----

func.func @matrix_power(%x: tensor<4x3xf64>) {
  // expected-error @below {{needs square matrices, not 4 by 3}}
  %0 = pd.matrix_power %x {n = -2} : tensor<4x3xf64> -> tensor<3x3xf64>
  return
}

// -----

func.func @multi_dot() {
  // expected-error @below {{needs two tensors or more}}
  %0 = "pd.multi_dot"() : () -> (tensor<3x9xf32>)
  return
}

// -----

func.func @mv(%x: tensor<f32>, %vec: tensor<19xf32>) {
  // expected-error @below {{needs a matrix and a vector}}
  %0 = pd.mv %x, %vec : tensor<f32>, tensor<19xf32> -> tensor<5xf32>
  return
}

// -----

func.func @overlap_add(%x: tensor<0x3xf64>) {
  // expected-error @below {{needs a frame, of one element or more}}
  %0 = pd.overlap_add %x {hop_length = 2} : tensor<0x3xf64> -> tensor<6xf64>
  return
}

// -----

func.func @overlap_add(%x: tensor<2x3xf64>) {
  // expected-error @below {{needs a positive hop_length}}
  %0 = pd.overlap_add %x {hop_length = 0} : tensor<2x3xf64> -> tensor<6xf64>
  return
}

// -----

func.func @overlap_add(%x: tensor<f32>) {
  // expected-error @below {{needs frames, along the axis 0 or -1}}
  %0 = pd.overlap_add %x {axis = 0, hop_length = 2} : tensor<f32> -> tensor<12x3xf32>
  return
}

// -----

func.func @rnn(%x: tensor<6x3x3xf32>, %pre_state: tensor<4x3x19xf32>,
    %dropout_state_in: tensor<ui8>) {
  // expected-error @below {{needs 4 weights for each of 4 cells}}
  %out, %state = pd.rnn %x, (%pre_state), () dropout_state_in(%dropout_state_in)
      {hidden_size = 19, input_size = 3, is_bidirec = true, is_test = true, mode = "GRU",
       num_layers = 2}
      : tensor<6x3x3xf32>, tensor<4x3x19xf32>, tensor<ui8> -> tensor<6x3x38xf32>, tensor<4x3x19xf32>
  return
}

// -----

func.func @rnn(%x: tensor<6x3x3xf64>, %pre_state: tensor<f32>, %weight_list0: tensor<76x3xf64>,
    %weight_list1: tensor<76x19xf64>, %weight_list2: tensor<76xf64>, %weight_list3: tensor<76xf64>,
    %dropout_state_in: tensor<ui8>) {
  // expected-error @below {{needs an input and states of rank 3}}
  %out, %state:2 = pd.rnn %x, (%pre_state), (%weight_list0, %weight_list1, %weight_list2,
      %weight_list3) dropout_state_in(%dropout_state_in)
      {hidden_size = 19, input_size = 3, is_test = true, mode = "LSTM"}
      : tensor<6x3x3xf64>, tensor<f32>, tensor<76x3xf64>, tensor<76x19xf64>, tensor<76xf64>,
        tensor<76xf64>, tensor<ui8> -> tensor<6x3x19xf64>, tensor<1x3x19xf64>, tensor<1x3x19xf64>
  return
}

// -----

func.func @solve(%x: tensor<f32>, %y: tensor<3xf32>) {
  // expected-error @below {{cannot solve float32[] for float32[3]}}
  %0 = pd.solve %x, %y : tensor<f32>, tensor<3xf32> -> tensor<3xf32>
  return
}

// -----

func.func @stft(%x: tensor<f64>, %window: tensor<7xf64>) {
  // expected-error @below {{needs signals of rank 2}}
  %0 = pd.stft %x, %window {hop_length = 7, n_fft = 7, normalized = true}
      : tensor<f64>, tensor<7xf64> -> tensor<1x4x3xcomplex<f64>>
  return
}

// -----

func.func @tril(%x: tensor<f32>) {
  // expected-error @below {{needs a tensor of rank 2 or more}}
  %0 = pd.tril %x {diagonal = 1} : tensor<f32> -> tensor<2x5x19xf32>
  return
}

// -----

func.func @viterbi_decode(%potentials: tensor<4x0x5xf32>, %transition_params: tensor<5x5xf32>) {
  %0 = pd.full_int_array {value = [7, 1, 0, 4]} : tensor<4xi64>
  // expected-error @below {{has 0 steps, but a sequence of 7}}
  %scores, %path = pd.viterbi_decode %potentials, %transition_params, %0
      : tensor<4x0x5xf32>, tensor<5x5xf32>, tensor<4xi64> -> tensor<4xf32>, tensor<4x7xi64>
  return
}

// -----

func.func @viterbi_decode(%potentials: tensor<0x0x0xf32>, %transition_params: tensor<0x0xf32>,
    %lengths: tensor<0xi64>) {
  // expected-error @below {{has 0 tags, but needs 2 for the start and the stop}}
  %scores, %path = pd.viterbi_decode %potentials, %transition_params, %lengths
      : tensor<0x0x0xf32>, tensor<0x0xf32>, tensor<0xi64> -> tensor<4xf32>, tensor<4x7xi64>
  return
}

// -----

func.func @viterbi_decode(%potentials: tensor<f32>, %transition_params: tensor<5x5xf32>) {
  %0 = pd.full_int_array {value = [7, 1, 0, 4]} : tensor<4xi64>
  // expected-error @below {{needs potentials of rank 3, not float32[]}}
  %scores, %path = pd.viterbi_decode %potentials, %transition_params, %0
      : tensor<f32>, tensor<5x5xf32>, tensor<4xi64> -> tensor<4xf32>, tensor<4x7xi64>
  return
}

// -----

func.func @viterbi_decode(%potentials: tensor<4x9x5xf32>, %transition_params: tensor<5x5xf32>,
    %lengths: tensor<i64>) {
  // expected-error @below {{the given and the expected lengths differ in rank: 0 and 1}}
  %scores, %path = pd.viterbi_decode %potentials, %transition_params, %lengths
      : tensor<4x9x5xf32>, tensor<5x5xf32>, tensor<i64> -> tensor<4xf32>, tensor<4x7xi64>
  return
}

// -----

func.func @viterbi_decode(%potentials: tensor<4x9x5xf32>, %transition_params: tensor<f32>) {
  %0 = pd.full_int_array {value = [7, 1, 0, 4]} : tensor<4xi64>
  // expected-error @below {{the transitions and the tags differ in rank: 0 and 2}}
  %scores, %path = pd.viterbi_decode %potentials, %transition_params, %0
      : tensor<4x9x5xf32>, tensor<f32>, tensor<4xi64> -> tensor<4xf32>, tensor<4x7xi64>
  return
}

// -----

func.func @einsum(%x: tensor<2x3xf32>) {
  // expected-error @below {{cannot give the result 'ik'}}
  %0 = pd.einsum(%x) {equation = "ij->ik"} : tensor<2x3xf32> -> tensor<2x3xf32>
  return
}
