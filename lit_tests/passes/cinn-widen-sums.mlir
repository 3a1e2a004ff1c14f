// RUN: pir-opt %s --cinn-widen-sums %round_trip | FileCheck %s

// CHECK-LABEL: @widens_float32
//  CHECK-NEXT: cinn.cast %arg0 {dtype = f64}
//  CHECK-NEXT: cinn.reduce_sum {{.*}} -> tensor<f64>
//  CHECK-NEXT: cinn.cast {{.*}} -> tensor<f32>
func.func @widens_float32(%x: tensor<?xf32>) -> tensor<f32> {
  %r = cinn.reduce_sum %x : tensor<?xf32> -> tensor<f32>
  return %r : tensor<f32>
}

// CHECK-LABEL: @keeps_integers
//  CHECK-NEXT: cinn.reduce_sum %arg0
func.func @keeps_integers(%x: tensor<?xi32>) -> tensor<i32> {
  %r = cinn.reduce_sum %x : tensor<?xi32> -> tensor<i32>
  return %r : tensor<i32>
}

// CHECK-LABEL: @widens_only_a_deep_product
//       CHECK: cinn.matmul {{.*}} -> tensor<2x2xf64>
//       CHECK: cinn.matmul %arg2, %arg2 {{.*}} -> tensor<2x2xf32>
func.func @widens_only_a_deep_product(%x: tensor<2x?xf32>, %y: tensor<?x2xf32>, %z: tensor<2x2xf32>)
    -> (tensor<2x2xf32>, tensor<2x2xf32>) {
  %deep = cinn.matmul %x, %y : tensor<2x?xf32>, tensor<?x2xf32> -> tensor<2x2xf32>
  %short = cinn.matmul %z, %z : tensor<2x2xf32>, tensor<2x2xf32> -> tensor<2x2xf32>
  return %deep, %short : tensor<2x2xf32>, tensor<2x2xf32>
}

// CHECK-LABEL: @keeps_a_sum_in_a_fusion
//  CHECK-NEXT: cinn.fusion
//  CHECK-NEXT: cinn.reduce_sum %arg0
func.func @keeps_a_sum_in_a_fusion(%x: tensor<?xf32>) -> tensor<f32> {
  %f = cinn.fusion -> tensor<f32> {
    %r = cinn.reduce_sum %x : tensor<?xf32> -> tensor<f32>
    cinn.yield %r : tensor<f32>
  }
  return %f : tensor<f32>
}
