// RUN: pir-opt %s --split-input-file --upstream-to-cinn %round_trip 2>%t.log | FileCheck %s
// RUN: FileCheck %s --check-prefix=LOG < %t.log

// A zero start disappears, and sizes that only the run can compare are checked.
// CHECK-LABEL: @matmul
//       CHECK: cinn.require {{.*}}loop d2 has {0} steps by operand 0, and {1} by operand 1
//       CHECK: %[[R:.*]] = cinn.matmul
//  CHECK-NEXT: return %[[R]]
func.func @matmul(%x: tensor<4x?xf32>, %y: tensor<8x2xf32>) -> tensor<4x2xf32> {
  %zeros = arith.constant dense<0.0> : tensor<4x2xf32>
  %r = linalg.matmul ins(%x, %y : tensor<4x?xf32>, tensor<8x2xf32>) outs(%zeros : tensor<4x2xf32>) -> tensor<4x2xf32>
  return %r : tensor<4x2xf32>
}

// -----

// Any other start is added.
// CHECK-LABEL: @matmul_onto_an_input
//  CHECK-NEXT: %[[R:.*]] = cinn.matmul %arg0, %arg0
//  CHECK-NEXT: cinn.add %arg0, %[[R]]
!m = tensor<4x4xf32>
func.func @matmul_onto_an_input(%x: !m) -> !m {
  %r = linalg.matmul ins(%x, %x : !m, !m) outs(%x : !m) -> !m
  return %r : !m
}

// -----

// CHECK-LABEL: @window_of_a_generic
//       CHECK: cinn.conv {{.*}} {dilations = [3], strides = [2]} : tensor<1x12x1xf32>, tensor<2x1x1xf32>
func.func @window_of_a_generic(%x: tensor<12xf32>, %w: tensor<2xf32>, %y: tensor<5xf32>) -> tensor<5xf32> {
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (2 * i + 3 * k)>, affine_map<(i, k) -> (i)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%w, %x : tensor<2xf32>, tensor<12xf32>) outs(%y : tensor<5xf32>) {
  ^body(%a: f32, %b: f32, %sum: f32):
    %product = arith.mulf %a, %b : f32
    %next = arith.addf %product, %sum : f32
    linalg.yield %next : f32
  } -> tensor<5xf32>
  return %r : tensor<5xf32>
}

// -----

!m = tensor<4x8xf32>
!v = tensor<4xf32>
#rows = {
  indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
  iterator_types = ["parallel", "reduction"]
}

// CHECK-LABEL: @two_reductions
//   CHECK-DAG: cinn.reduce_sum %arg0 {axis = [1]}
//   CHECK-DAG: cinn.reduce_max %arg0 {axis = [1]}
//   CHECK-NOT: call
func.func @two_reductions(%x: !m, %start: !v) -> (!v, !v) {
  %r:2 = linalg.generic #rows ins(%x : !m) outs(%start, %start : !v, !v) {
  ^body(%a: f32, %sum: f32, %most: f32):
    %new_sum = arith.subf %sum, %a : f32
    %new_most = arith.maximumf %a, %most : f32
    linalg.yield %new_sum, %new_most : f32, f32
  } -> (!v, !v)
  return %r#0, %r#1 : !v, !v
}

// With its operands exchanged, the subtraction depends on the order of the iterations.
// CHECK-LABEL: @alternating_sum
//  CHECK-NEXT: call @generic(%arg0, %arg1)
//       CHECK: func.func private @generic({{.*}}pir.backend = "plain", pir.kernel
//         LOG: upstream-to-cinn.mlir:{{.*}} 'linalg.generic' op takes the slow, plain path because of a reduction by arith.subf
//     LOG-NOT: plain path
func.func @alternating_sum(%x: !m, %start: !v) -> (!v, !v) {
  %r:2 = linalg.generic #rows ins(%x : !m) outs(%start, %start : !v, !v) {
  ^body(%a: f32, %sum: f32, %most: f32):
    %new_sum = arith.subf %a, %sum : f32
    linalg.yield %new_sum, %most : f32, f32
  } -> (!v, !v)
  return %r#0, %r#1 : !v, !v
}
