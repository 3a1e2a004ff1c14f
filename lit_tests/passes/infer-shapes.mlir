// RUN: pir-opt %s --infer-shapes=annotate %round_trip --split-input-file --verify-diagnostics \
// RUN:   | FileCheck %s

// CHECK-LABEL: @follows_a_shape_tensor
//  CHECK-SAME: -> tensor<?x6xf32>
//       CHECK: pd.reshape {{.*}} {pir.shapes = {{\[}}["n", 6]]}
func.func @follows_a_shape_tensor(%x: tensor<?xf32>, %like: tensor<?x6xf32> {pir.shape = ["n", 6]})
    -> tensor<?x?xf32> {
  %s = pd.shape64 %like : tensor<?x6xf32> -> tensor<2xi64>
  %r = pd.reshape %x, %s : tensor<?xf32>, tensor<2xi64> -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

// CHECK-LABEL: @leaves_sizes_from_data_open
//  CHECK-SAME: -> tensor<?x?xf32>
func.func @leaves_sizes_from_data_open(%x: tensor<6xf32>, %s: tensor<2xi64>) -> tensor<?x?xf32> {
  %r = pd.reshape %x, %s : tensor<6xf32>, tensor<2xi64> -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

// CHECK-LABEL: @computes_with_symbols
//       CHECK: pd.flatten {{.*}}pir.shapes = {{\[}}["3 * h * w"]]
func.func @computes_with_symbols(%x: tensor<3x?x?xf32> {pir.shape = [3, "h", "w"]})
    -> tensor<?xf32> {
  %r = pd.flatten %x {start_axis = 0, stop_axis = 2} : tensor<3x?x?xf32> -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// A `pd` program checks a size with Paddle's own op.
// CHECK-LABEL: @keeps_a_promise_as_a_check
//       CHECK: pd.assert
func.func @keeps_a_promise_as_a_check(%x: tensor<?xf32>) -> tensor<4xf32> {
  %r = tensor.cast %x : tensor<?xf32> to tensor<4xf32>
  return %r : tensor<4xf32>
}

// CHECK-LABEL: @needs_no_check_for_a_size_that_it_proves
//  CHECK-NEXT: pd.exp {{.*}} : tensor<4xf32> -> tensor<4xf32>
//  CHECK-NEXT: pd.abs
//  CHECK-NEXT: return
func.func @needs_no_check_for_a_size_that_it_proves(%x: tensor<4xf32>) -> tensor<4xf32> {
  %e = pd.exp %x : tensor<4xf32> -> tensor<?xf32>
  %r = pd.abs %e : tensor<?xf32> -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// -----

func.func @refutes_a_promise(%x: tensor<2xf32>) -> tensor<4xf32> {
  %e = pd.exp %x : tensor<2xf32> -> tensor<?xf32>
  // expected-error @below {{declares the result type tensor<4xf32>, but axis 0 has the size 2}}
  %r = pd.abs %e : tensor<?xf32> -> tensor<4xf32>
  return %r : tensor<4xf32>
}
