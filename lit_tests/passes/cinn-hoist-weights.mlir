// RUN: pir-opt %s --split-input-file --cinn-hoist-weights %round_trip | FileCheck %s

// CHECK-LABEL: func @prepare_weights() -> (tensor<4xf32> {pir.name = "prepared.0"})
//  CHECK-NEXT: pd.parameter "w"
//  CHECK-NEXT: cinn.sqrt
// CHECK-LABEL: func @hoists_work_on_weights
//  CHECK-NEXT: %[[ROOT:.*]] = pd.parameter "prepared.0"
//  CHECK-NEXT: cinn.add %arg0, %[[ROOT]]
func.func @hoists_work_on_weights(%x: tensor<4xf32>) -> tensor<4xf32> {
  %w = pd.parameter "w" : tensor<4xf32>
  %root = cinn.sqrt %w : tensor<4xf32> -> tensor<4xf32>
  %r = cinn.add %x, %root : tensor<4xf32>, tensor<4xf32> -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// -----

// A broadcast costs nothing inside a kernel, and would only make the weight larger.
//   CHECK-NOT: @prepare_weights
// CHECK-LABEL: func @keeps_a_broadcast
//  CHECK-NEXT: pd.parameter "w"
//  CHECK-NEXT: cinn.broadcast
func.func @keeps_a_broadcast(%x: tensor<8x4xf32>) -> tensor<8x4xf32> {
  %w = pd.parameter "w" : tensor<4xf32>
  %b = cinn.broadcast %w shape [8, 4] {axes = [1]} : tensor<4xf32> -> tensor<8x4xf32>
  %r = cinn.add %x, %b : tensor<8x4xf32>, tensor<8x4xf32> -> tensor<8x4xf32>
  return %r : tensor<8x4xf32>
}

// -----

// Only the end of a chain becomes a weight, under a name that is still free.
// CHECK-LABEL: func @prepare_weights() -> (tensor<4xf32> {pir.name = "prepared.1"})
//       CHECK: cinn.sqrt
//  CHECK-NEXT: cinn.exp
// CHECK-LABEL: func @hoists_a_chain
//  CHECK-NEXT: pd.parameter "prepared.1"
//  CHECK-NEXT: return
func.func @hoists_a_chain() -> tensor<4xf32> {
  %w = pd.parameter "prepared.0" : tensor<4xf32>
  %root = cinn.sqrt %w : tensor<4xf32> -> tensor<4xf32>
  %r = cinn.exp %root : tensor<4xf32> -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// -----

//   CHECK-NOT: @prepare_weights
// CHECK-LABEL: func @keeps_a_slice_of_open_size
//       CHECK: cinn.slice
func.func @keeps_a_slice_of_open_size(%n: index) -> tensor<?xf32> {
  %w = pd.parameter "w" : tensor<4xf32>
  %r = cinn.slice %w starts [0] shape [%n] {steps = [1]} : tensor<4xf32> -> tensor<?xf32>
  return %r : tensor<?xf32>
}
