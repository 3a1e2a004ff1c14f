// RUN: pir-opt %s --cinn-to-pd %round_trip | FileCheck %s --implicit-check-not=cinn.

// CHECK-LABEL: @dissolves_fusions
//  CHECK-NEXT: %[[EXP:.*]] = pd.exp %arg0
//  CHECK-NEXT: return %[[EXP]]
func.func @dissolves_fusions(%x: tensor<?xf32>) -> tensor<?xf32> {
  %f = cinn.fusion -> tensor<?xf32> {
    %e = cinn.exp %x : tensor<?xf32> -> tensor<?xf32>
    cinn.yield %e : tensor<?xf32>
  }
  return %f : tensor<?xf32>
}

// CHECK-LABEL: @no_axes_mean_all
//       CHECK: pd.prod {{.*}} {reduce_all = true} {{.*}} -> tensor<f32>
func.func @no_axes_mean_all(%x: tensor<2x3xf32>) -> tensor<f32> {
  %r = cinn.reduce_prod %x : tensor<2x3xf32> -> tensor<f32>
  return %r : tensor<f32>
}

// CHECK-LABEL: @reduce_all_plays_no_part
//   CHECK-NOT: reduce_all = true
//       CHECK: return {{.*}} : tensor<2xf32>
func.func @reduce_all_plays_no_part(%x: tensor<2x3xf32>) -> tensor<2xf32> {
  %r = cinn.reduce_prod %x {axis = [1], reduce_all = true} : tensor<2x3xf32> -> tensor<2xf32>
  return %r : tensor<2xf32>
}

// CHECK-LABEL: @keeps_integers_that_no_double_holds
//       CHECK: pd.full_int_array {value = [9007199254740993]}
//       CHECK: pd.reshape {{.*}} -> tensor<i64>
func.func @keeps_integers_that_no_double_holds() -> tensor<i64> {
  %0 = cinn.constant {value = dense<9007199254740993> : tensor<i64>} : tensor<i64>
  return %0 : tensor<i64>
}

// CHECK-LABEL: @a_check_becomes_an_assertion
//       CHECK: pd.shape64 %arg0
//       CHECK: pd.greater_equal
//       CHECK: pd.assert
func.func @a_check_becomes_an_assertion(%x: tensor<?xf32>) {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  cinn.require sizes [%n, 1] {relation = "at_least", message = "is empty"}
  return
}
