// A case for each message in the rules of indexing, scattering, sorting and counting.
// RUN: pir-opt %s --split-input-file --verify-diagnostics

func.func @argmax(%x: tensor<0xf32>) {
  %0 = pd.full_int_array {value = [0]} : tensor<1xi64>
  // expected-error @below {{cannot choose from an empty axis}}
  %1 = pd.argmax %x, %0 : tensor<0xf32>, tensor<1xi64> -> tensor<i64>
  return
}

// -----

func.func @argmax(%x: tensor<19x3xi32>) {
  %0 = pd.full_int_array {value = [0]} : tensor<1xi64>
  // expected-error @below {{cannot give positions as bool}}
  %1 = pd.argmax %x, %0 {dtype = i1, keepdims = true}
      : tensor<19x3xi32>, tensor<1xi64> -> tensor<1x3xi32>
  return
}

// -----

func.func @bincount(%x: tensor<i64>) {
  %0 = pd.full_int_array {value = [0]} : tensor<1xi64>
  // expected-error @below {{needs a vector, not int64[]}}
  %1 = pd.bincount %x, %0 : tensor<i64>, tensor<1xi64> -> tensor<?xi64>
  return
}

// -----

func.func @bincount(%x: tensor<19xi32>, %weights: tensor<f32>) {
  %0 = pd.full_int_array {value = [8]} : tensor<1xi64>
  // expected-error @below {{the integers and their weights differ in rank: 1 and 0}}
  %1 = pd.bincount %x, %0 weights(%weights)
      : tensor<19xi32>, tensor<f32>, tensor<1xi64> -> tensor<?xf32>
  return
}

// -----

func.func @embedding(%x: tensor<9xi32>, %weight: tensor<f32>) {
  // expected-error @below {{needs a table of rank 2}}
  %0 = pd.embedding %x, %weight {padding_idx = 2} : tensor<9xi32>, tensor<f32> -> tensor<9x8xf32>
  return
}

// -----

func.func @gather(%x: tensor<4xi1>, %index: tensor<9xi1>) {
  %0 = pd.full_int_array {value = [0]} : tensor<1xi64>
  // expected-error @below {{cannot index with bool}}
  %1 = pd.gather %x, %index, %0 : tensor<4xi1>, tensor<9xi1>, tensor<1xi64> -> tensor<9xi1>
  return
}

// -----

func.func @gather(%x: tensor<4x3xi64>, %index: tensor<5x1x2xi32>) {
  %0 = pd.full_int_array {value = [-1]} : tensor<1xi64>
  // expected-error @below {{needs a list of positions, not int32[5, 1, 2]}}
  %1 = pd.gather %x, %index, %0
      : tensor<4x3xi64>, tensor<5x1x2xi32>, tensor<1xi64> -> tensor<4x5xi64>
  return
}

// -----

func.func @gather(%x: tensor<4xi1>, %index: tensor<9x2xi64>) {
  %0 = pd.full_int_array {value = [0]} : tensor<1xi64>
  // expected-error @below {{needs one column of positions, not 2}}
  %1 = pd.gather %x, %index, %0 : tensor<4xi1>, tensor<9x2xi64>, tensor<1xi64> -> tensor<9xi1>
  return
}

// -----

func.func @gather_nd(%x: tensor<f32>) {
  %0 = pd.full {dtype = i32, shape = [1], value = 2.0} : tensor<1xi32>
  // expected-error @below {{cannot index float32[] with 1 positions}}
  %1 = pd.gather_nd %x, %0 : tensor<f32>, tensor<1xi32> -> tensor<f32>
  return
}

// -----

func.func @gather_nd(%x: tensor<f32>, %index: tensor<i32>) {
  // expected-error @below {{needs an operand of rank 1 or more}}
  %0 = pd.gather_nd %x, %index : tensor<f32>, tensor<i32> -> tensor<f32>
  return
}

// -----

func.func @histogram(%input: tensor<37xi64>) {
  // expected-error @below {{cannot make 4 bins from inf to 3}}
  %0 = pd.histogram %input {bins = 4, max = 3.0, min = 0x7FF0000000000000 : f64}
      : tensor<37xi64> -> tensor<4xi64>
  return
}

// -----

func.func @histogram(%input: tensor<i32>) {
  %0 = pd.assign_value {dtype = i32, shape = [3], values = [1.0, 2.0, 4.0]} : tensor<3xi32>
  // expected-error @below {{the elements and their weights differ in rank: 0 and 1}}
  %1 = pd.histogram %input weight(%0) {bins = 3} : tensor<i32>, tensor<3xi32> -> tensor<3xf32>
  return
}

// -----

func.func @index_add(%x: tensor<i32>, %index: tensor<i32>, %add_value: tensor<i32>) {
  // expected-error @below {{needs an operand with an axis, and a vector of positions}}
  %0 = pd.index_add %x, %index, %add_value : tensor<i32>, tensor<i32>, tensor<i32> -> tensor<4xi32>
  return
}

// -----

func.func @index_put(%x: tensor<3x4xi64>, %value: tensor<2xi64>) {
  // expected-error @below {{needs an index}}
  %0 = pd.index_put %x, (), %value : tensor<3x4xi64>, tensor<2xi64> -> tensor<3x4xi64>
  return
}

// -----

func.func @index_put(%x: tensor<4x19xf32>, %indices: tensor<i1>, %value: tensor<1xf32>) {
  // expected-error @below {{needs masks of rank 1 or more}}
  %0 = pd.index_put %x, (%indices), %value
      : tensor<4x19xf32>, tensor<i1>, tensor<1xf32> -> tensor<4x19xf32>
  return
}

// -----

func.func @index_put(%x: tensor<f32>, %indices: tensor<4x19xi1>, %value: tensor<1xf32>) {
  // expected-error @below {{the mask and the axes that it covers differ in rank: 2 and 0}}
  %0 = pd.index_put %x, (%indices), %value
      : tensor<f32>, tensor<4x19xi1>, tensor<1xf32> -> tensor<4x19xf32>
  return
}

// -----

func.func @index_sample(%x: tensor<3x3xi64>, %index: tensor<2x9xi32>) {
  // expected-error @below {{has 3 rows, but positions for 2}}
  %0 = pd.index_sample %x, %index : tensor<3x3xi64>, tensor<2x9xi32> -> tensor<2x9xi64>
  return
}

// -----

func.func @index_sample(%x: tensor<3xi64>, %index: tensor<9xi32>) {
  // expected-error @below {{needs operands of rank 2}}
  %0 = pd.index_sample %x, %index : tensor<3xi64>, tensor<9xi32> -> tensor<2x9xi64>
  return
}

// -----

func.func @kthvalue(%x: tensor<3x8xf32>) {
  // expected-error @below {{needs a k of 1 or more, not 0}}
  %out, %indices = pd.kthvalue %x {k = 0} : tensor<3x8xf32> -> tensor<3xf32>, tensor<3xi64>
  return
}

// -----

func.func @masked_select(%x: tensor<2xi32>, %mask: tensor<2xi32>) {
  // expected-error @below {{needs a bool mask, not int32}}
  %0 = pd.masked_select %x, %mask : tensor<2xi32>, tensor<2xi32> -> tensor<0xf32>
  return
}

// -----

func.func @median(%x: tensor<4x5xf32>) {
  // expected-error @below {{has the unknown mode 'other'; there are avg, min}}
  %out, %medians = pd.median %x {mode = "other"}
      : tensor<4x5xf32> -> tensor<1x1xf32>, tensor<1x1xi64>
  return
}

// -----

func.func @mode(%x: tensor<5x0xi64>) {
  // expected-error @below {{cannot choose from an empty axis}}
  %out, %indices = pd.mode %x : tensor<5x0xi64> -> tensor<5xi64>, tensor<5xi64>
  return
}

// -----

func.func @multiplex(%inputs0: tensor<5x19xf32>, %inputs1: tensor<5x19xf32>,
    %inputs2: tensor<5x19xf32>, %index: tensor<1xi32>) {
  // expected-error @below {{has 1 positions for 5 rows}}
  %0 = pd.multiplex(%inputs0, %inputs1, %inputs2), %index
      : tensor<5x19xf32>, tensor<5x19xf32>, tensor<5x19xf32>, tensor<1xi32> -> tensor<5x19xf32>
  return
}

// -----

func.func @multiplex(%inputs: tensor<f32>, %index: tensor<5x1xi32>) {
  // expected-error @below {{needs rows, and a position for each}}
  %0 = pd.multiplex(%inputs), %index : tensor<f32>, tensor<5x1xi32> -> tensor<5x19xf32>
  return
}

// -----

func.func @nonzero(%condition: tensor<i1>) {
  // expected-error @below {{needs an operand of rank 1 or more}}
  %0 = pd.nonzero %condition : tensor<i1> -> tensor<?x3xi64>
  return
}

// -----

func.func @partial_concat(%x: tensor<2x3xf32>) {
  // expected-error @below {{cannot start at column -4}}
  %0 = pd.partial_concat(%x) {start_index = -7} : tensor<2x3xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @partial_concat(%x: tensor<2x0xf32>) {
  // expected-error @below {{has 0 columns, but needs 1}}
  %0 = pd.partial_concat(%x) : tensor<2x0xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @partial_concat() {
  // expected-error @below {{needs one matrix or more}}
  %0 = "pd.partial_concat"() <{length = 9, start_index = 2}> : () -> (tensor<3x27xf32>)
  return
}

// -----

func.func @partial_sum(%x0: tensor<2x5xi64>, %x1: tensor<i64>) {
  // expected-error @below {{the matrices differ in rank: 2 and 0}}
  %0 = pd.partial_sum(%x0, %x1) {start_index = 3} : tensor<2x5xi64>, tensor<i64> -> tensor<2x2xi64>
  return
}

// -----

func.func @put_along_axis(%arr: tensor<2x5xi64>, %indices: tensor<2x7xi64>,
    %values: tensor<2x7xi64>) {
  // expected-error @below {{has the unknown reduction 'other'}}
  %0 = pd.put_along_axis %arr, %indices, %values {axis = 1, reduce = "other"}
      : tensor<2x5xi64>, tensor<2x7xi64>, tensor<2x7xi64> -> tensor<2x5xi64>
  return
}

// -----

func.func @put_along_axis(%arr: tensor<i64>, %indices: tensor<2x7xi64>, %values: tensor<2x7xi64>) {
  // expected-error @below {{needs operands of one rank, at least 1}}
  %0 = pd.put_along_axis %arr, %indices, %values {axis = 1, reduce = "mean"}
      : tensor<i64>, tensor<2x7xi64>, tensor<2x7xi64> -> tensor<2x5xi64>
  return
}

// -----

func.func @repeat_interleave_with_tensor_index(%x: tensor<3x2xi32>) {
  %0 = pd.assign_value {dtype = i32, shape = [3], values = [-2.0, -2.0, -2.0]} : tensor<3xi32>
  // expected-error @below {{a count of -2 is negative}}
  %1 = pd.repeat_interleave_with_tensor_index %x, %0 {axis = 0, output_size = 4}
      : tensor<3x2xi32>, tensor<3xi32> -> tensor<4x2xi32>
  return
}

// -----

func.func @repeat_interleave_with_tensor_index(%x: tensor<2xi32>, %repeats: tensor<i32>) {
  // expected-error @below {{has 1 counts for 2 elements}}
  %0 = pd.repeat_interleave_with_tensor_index %x, %repeats {axis = 0, output_size = 4}
      : tensor<2xi32>, tensor<i32> -> tensor<4x2xi32>
  return
}

// -----

func.func @repeat_interleave_with_tensor_index(%x: tensor<3x2xi32>, %repeats: tensor<3xi1>) {
  // expected-error @below {{needs a vector of counts, not bool[3]}}
  %0 = pd.repeat_interleave_with_tensor_index %x, %repeats {axis = 0, output_size = 4}
      : tensor<3x2xi32>, tensor<3xi1> -> tensor<4x2xi32>
  return
}

// -----

func.func @repeat_interleave_with_tensor_index(%x: tensor<3x2xi32>) {
  %0 = pd.assign_value {dtype = i32, shape = [3], values = [0.0, 0.0, 0.0]} : tensor<3xi32>
  // expected-error @below {{the counts add up to 0, not 4}}
  %1 = pd.repeat_interleave_with_tensor_index %x, %0 {axis = 0, output_size = 4}
      : tensor<3x2xi32>, tensor<3xi32> -> tensor<4x2xi32>
  return
}

// -----

func.func @scatter(%x: tensor<i64>, %updates: tensor<3xi64>) {
  %0 = pd.full {dtype = i64, shape = [], value = 2.0} : tensor<i64>
  // expected-error @below {{the updates and their rows differ in rank: 1 and 0}}
  %1 = pd.scatter %x, %0, %updates : tensor<i64>, tensor<i64>, tensor<3xi64> -> tensor<4x3xi64>
  return
}

// -----

func.func @scatter_nd_add(%x: tensor<i32>, %index: tensor<1xi32>, %updates: tensor<i32>) {
  // expected-error @below {{cannot index int32[] with 1 positions}}
  %0 = pd.scatter_nd_add %x, %index, %updates
      : tensor<i32>, tensor<1xi32>, tensor<i32> -> tensor<4xi32>
  return
}

// -----

func.func @scatter_nd_add(%x: tensor<4xi32>, %index: tensor<1xi32>, %updates: tensor<9xi32>) {
  // expected-error @below {{the updates and their places differ in rank: 1 and 0}}
  %0 = pd.scatter_nd_add %x, %index, %updates
      : tensor<4xi32>, tensor<1xi32>, tensor<9xi32> -> tensor<4xi32>
  return
}

// -----

func.func @segment_pool(%x: tensor<7xi64>) {
  %0 = pd.assign_value {dtype = i32, shape = [3], values = [1.0, 1.0, 2.0]} : tensor<3xi32>
  // expected-error @below {{has 3 positions for 7 rows}}
  %1 = pd.segment_pool %x, %0 {pooltype = "MIN"} : tensor<7xi64>, tensor<3xi32> -> tensor<3xi64>
  return
}

// -----

func.func @segment_pool(%x: tensor<3xi64>) {
  %0 = pd.assign_value {dtype = i32, shape = [3], values = [1.0, 1.0, 2.0]} : tensor<3xi32>
  // expected-error @below {{has the unknown reduction 'other'; there are SUM, MEAN, MAX, MIN}}
  %1 = pd.segment_pool %x, %0 {pooltype = "other"} : tensor<3xi64>, tensor<3xi32> -> tensor<3xi64>
  return
}

// -----

func.func @segment_pool(%x: tensor<3xi64>, %segment_ids: tensor<i32>) {
  // expected-error @below {{needs a list of positions, not int32[]}}
  %0 = pd.segment_pool %x, %segment_ids {pooltype = "MIN"}
      : tensor<3xi64>, tensor<i32> -> tensor<3xi64>
  return
}

// -----

func.func @segment_pool(%x: tensor<i64>, %segment_ids: tensor<i32>) {
  // expected-error @below {{needs an operand of rank 1 or more}}
  %0 = pd.segment_pool %x, %segment_ids {pooltype = "MIN"}
      : tensor<i64>, tensor<i32> -> tensor<3xi64>
  return
}

// -----

func.func @send_u_recv(%x: tensor<f32>, %src_index: tensor<9xi64>, %dst_index: tensor<9xi64>) {
  %0 = pd.full_int_array {value = [7]} : tensor<1xi64>
  // expected-error @below {{needs an operand of rank 1 or more}}
  %1 = pd.send_u_recv %x, %src_index, %dst_index, %0 {reduce_op = "MAX"}
      : tensor<f32>, tensor<9xi64>, tensor<9xi64>, tensor<1xi64> -> tensor<7x2x3xf32>
  return
}

// -----

func.func @send_ue_recv(%x: tensor<5x19xf32>, %y: tensor<f32>, %src_index: tensor<9xi64>,
    %dst_index: tensor<9xi64>) {
  %0 = pd.full_int_array {value = [0]} : tensor<1xi64>
  // expected-error @below {{needs an operand of rank 1 or more}}
  %1 = pd.send_ue_recv %x, %y, %src_index, %dst_index, %0
      : tensor<5x19xf32>, tensor<f32>, tensor<9xi64>, tensor<9xi64>, tensor<1xi64> ->
        tensor<5x19xf32>
  return
}

// -----

func.func @send_uv(%x: tensor<5x19xf32>, %y: tensor<4x19xf32>, %src_index: tensor<7xi64>,
    %dst_index: tensor<9xi64>) {
  // expected-error @below {{has 7 edges, but 9 rows for them}}
  %0 = pd.send_uv %x, %y, %src_index, %dst_index
      : tensor<5x19xf32>, tensor<4x19xf32>, tensor<7xi64>, tensor<9xi64> -> tensor<9x19xf32>
  return
}

// -----

func.func @send_uv(%x: tensor<5x19xf32>, %y: tensor<4x19xf32>, %src_index: tensor<9xi64>,
    %dst_index: tensor<9xi64>) {
  // expected-error @below {{has the unknown message_op 'other'; there are ADD, MUL}}
  %0 = pd.send_uv %x, %y, %src_index, %dst_index {message_op = "other"}
      : tensor<5x19xf32>, tensor<4x19xf32>, tensor<9xi64>, tensor<9xi64> -> tensor<9x19xf32>
  return
}

// -----

func.func @set_value(%x: tensor<5x0xf32>) {
  %0 = pd.full_int_array {value = [-1]} : tensor<1xi64>
  %1 = pd.full_int_array {value = [2147483647]} : tensor<1xi64>
  %2 = pd.full_int_array {value = [1]} : tensor<1xi64>
  // expected-error @below {{the position -1 is out of range}}
  %3 = pd.set_value %x, %0, %1, %2
      {axes = [1], decrease_axes = [1], none_axes = [], shape = [1], values = [0.5]}
      : tensor<5x0xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64> -> tensor<5x19xf32>
  return
}

// -----

func.func @set_value(%x: tensor<5x19xf32>) {
  %0 = pd.full_int_array {value = [99]} : tensor<1xi64>
  %1 = pd.full_int_array {value = [2147483647]} : tensor<1xi64>
  %2 = pd.full_int_array {value = [1]} : tensor<1xi64>
  // expected-error @below {{the position 99 is beyond the last, 18}}
  %3 = pd.set_value %x, %0, %1, %2
      {axes = [1], decrease_axes = [1], none_axes = [], shape = [1], values = [0.5]}
      : tensor<5x19xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64> -> tensor<5x19xf32>
  return
}

// -----

func.func @set_value_with_tensor(%x: tensor<4xf32>, %values: tensor<f32>) {
  %0 = pd.full_int_array {value = []} : tensor<0xi64>
  %1 = pd.full_int_array {value = [1]} : tensor<1xi64>
  %2 = pd.full_int_array {value = [1]} : tensor<1xi64>
  // expected-error @below {{needs bounds for each axis}}
  %3 = pd.set_value_with_tensor %x, %values, %0, %1, %2
      {axes = [0], decrease_axes = [], none_axes = []}
      : tensor<4xf32>, tensor<f32>, tensor<0xi64>, tensor<1xi64>, tensor<1xi64> -> tensor<4xf32>
  return
}

// -----

func.func @shard_index(%input: tensor<19x1xi64>) {
  // expected-error @below {{has no shard 1 among 3}}
  %0 = pd.shard_index %input {index_num = 0, nshards = 3, shard_id = 1}
      : tensor<19x1xi64> -> tensor<19x1xi64>
  return
}

// -----

func.func @strided_slice(%x: tensor<9xf32>) {
  %0 = pd.full_int_array {value = [-7]} : tensor<1xi64>
  %1 = pd.full_int_array {value = [8]} : tensor<1xi64>
  %2 = pd.full_int_array {value = [0]} : tensor<1xi64>
  // expected-error @below {{has a step of 0}}
  %3 = pd.strided_slice %x, %0, %1, %2 {axes = [0]}
      : tensor<9xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64> -> tensor<2xf32>
  return
}

// -----

func.func @unique(%x: tensor<3x19xi32>) {
  // expected-error @below {{can only give its result sorted}}
  %out, %indices, %inverse, %counts = pd.unique %x
      {is_sorted = false, return_counts = true, return_index = true, return_inverse = true}
      : tensor<3x19xi32> -> tensor<?xi32>, tensor<?xi64>, tensor<57xi64>, tensor<?xi64>
  return
}

// -----

func.func @unique_consecutive(%x: tensor<3x19xi32>) {
  // expected-error @below {{needs one axis or none, not [0, 0]}}
  %out, %index, %counts = pd.unique_consecutive %x
      {axis = [0, 0], return_counts = true, return_inverse = true}
      : tensor<3x19xi32> -> tensor<?xi32>, tensor<57xi64>, tensor<?xi64>
  return
}

// -----

func.func @unpool(%x: tensor<f32>) {
  %0 = pd.assign_value {dtype = i32, shape = [1, 2, 1, 2], values = [0.0, 7.0, 5.0, 2.0]}
      : tensor<1x2x1x2xi32>
  %1 = pd.full_int_array {value = [2, 4]} : tensor<2xi64>
  // expected-error @below {{cannot unpool float32[] to 2 spatial axes}}
  %2 = pd.unpool %x, %0, %1 {ksize = [2, 2], strides = [2, 2]}
      : tensor<f32>, tensor<1x2x1x2xi32>, tensor<2xi64> -> tensor<1x2x2x4xf32>
  return
}

// -----

func.func @unpool(%x: tensor<1x2x1x2xf32>) {
  %0 = pd.assign_value {dtype = i32, shape = [1, 2, 1, 2], values = [0.0, 7.0, 5.0, 2.0]}
      : tensor<1x2x1x2xi32>
  %1 = pd.full_int_array {value = [2, 4]} : tensor<2xi64>
  // expected-error @below {{needs channels first, not 'NHWC'}}
  %2 = pd.unpool %x, %0, %1 {data_format = "NHWC", ksize = [2, 2], strides = [2, 2]}
      : tensor<1x2x1x2xf32>, tensor<1x2x1x2xi32>, tensor<2xi64> -> tensor<1x2x2x4xf32>
  return
}

// -----

func.func @unpool(%x: tensor<1x2x1x2xf32>, %indices: tensor<i32>) {
  %0 = pd.full_int_array {value = [2, 4]} : tensor<2xi64>
  // expected-error @below {{the elements and their positions differ in rank: 4 and 0}}
  %1 = pd.unpool %x, %indices, %0 {ksize = [2, 2], strides = [2, 2]}
      : tensor<1x2x1x2xf32>, tensor<i32>, tensor<2xi64> -> tensor<1x2x2x4xf32>
  return
}

// -----

func.func @gather_nd(%x: tensor<2x3xf32>, %index: tensor<5000xi64>) {
  // expected-error @below {{cannot take int64[5000] apart into more than 4096 columns}}
  %0 = pd.gather_nd %x, %index : tensor<2x3xf32>, tensor<5000xi64> -> tensor<f32>
  return
}
