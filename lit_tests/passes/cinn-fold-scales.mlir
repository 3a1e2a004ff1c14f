// RUN: pir-opt %s --cinn-fold-scales %round_trip | FileCheck %s

!matrix = tensor<4x4xf32>

// CHECK-LABEL: @scales_the_columns_of_weights
//       CHECK: %[[SCALED:.*]] = cinn.multiply
//  CHECK-NEXT: %[[PRODUCT:.*]] = cinn.matmul %arg0, %[[SCALED]]
//  CHECK-NEXT: return %[[PRODUCT]]
func.func @scales_the_columns_of_weights(%x: !matrix) -> !matrix {
  %w = pd.parameter "w" : !matrix
  %scale = pd.parameter "scale" : tensor<4xf32>
  %m = cinn.matmul %x, %w : !matrix, !matrix -> !matrix
  %b = cinn.broadcast %scale shape [4, 4] {axes = [1]} : tensor<4xf32> -> !matrix
  %r = cinn.multiply %m, %b : !matrix, !matrix -> !matrix
  return %r : !matrix
}

// CHECK-LABEL: @keeps_a_scale_of_rows
//       CHECK: %[[PRODUCT:.*]] = cinn.matmul
//       CHECK: cinn.multiply %[[PRODUCT]],
func.func @keeps_a_scale_of_rows(%x: !matrix) -> !matrix {
  %w = pd.parameter "w" : !matrix
  %scale = pd.parameter "scale" : tensor<4xf32>
  %m = cinn.matmul %x, %w : !matrix, !matrix -> !matrix
  %b = cinn.broadcast %scale shape [4, 4] {axes = [0]} : tensor<4xf32> -> !matrix
  %r = cinn.multiply %m, %b : !matrix, !matrix -> !matrix
  return %r : !matrix
}

!row = tensor<4xf32>

// (x @ w + a) * b + a is x @ (w * b) + (a * b + a).
// CHECK-LABEL: @merges_shifts_around_a_scale
//       CHECK: %[[PRODUCT:.*]] = cinn.matmul %arg0,
//   CHECK-NOT: cinn.multiply {{.*}} -> tensor<4x4xf32>
//       CHECK: %[[SUM:.*]] = cinn.add %[[PRODUCT]],
//  CHECK-NEXT: return %[[SUM]]
func.func @merges_shifts_around_a_scale(%x: !matrix) -> !matrix {
  %w = pd.parameter "w" : !matrix
  %a = pd.parameter "a" : !row
  %b = pd.parameter "b" : !row
  %shift = cinn.broadcast %a shape [4, 4] {axes = [1]} : !row -> !matrix
  %scale = cinn.broadcast %b shape [4, 4] {axes = [1]} : !row -> !matrix
  %0 = cinn.matmul %x, %w : !matrix, !matrix -> !matrix
  %1 = cinn.add %0, %shift : !matrix, !matrix -> !matrix
  %2 = cinn.multiply %1, %scale : !matrix, !matrix -> !matrix
  %3 = cinn.add %2, %shift : !matrix, !matrix -> !matrix
  return %3 : !matrix
}

// Folding would compute the product twice.
// CHECK-LABEL: @keeps_a_product_that_has_another_user
//       CHECK: %[[PRODUCT:.*]] = cinn.matmul
//  CHECK-NEXT: cinn.multiply %[[PRODUCT]],
func.func @keeps_a_product_that_has_another_user(%x: !matrix) -> (!matrix, !matrix) {
  %w = pd.parameter "w" : !matrix
  %scale = pd.parameter "scale" : tensor<f32>
  %m = cinn.matmul %x, %w : !matrix, !matrix -> !matrix
  %r = cinn.multiply %m, %scale : !matrix, tensor<f32> -> !matrix
  return %r, %m : !matrix, !matrix
}

// CHECK-LABEL: @keeps_a_scale_that_is_an_input
//       CHECK: %[[PRODUCT:.*]] = cinn.matmul
//  CHECK-NEXT: cinn.multiply %[[PRODUCT]], %arg1
func.func @keeps_a_scale_that_is_an_input(%x: !matrix, %scale: tensor<f32>) -> !matrix {
  %w = pd.parameter "w" : !matrix
  %m = cinn.matmul %x, %w : !matrix, !matrix -> !matrix
  %r = cinn.multiply %m, %scale : !matrix, tensor<f32> -> !matrix
  return %r : !matrix
}
