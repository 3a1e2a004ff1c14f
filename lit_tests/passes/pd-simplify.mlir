// RUN: pir-opt %s --pd-simplify %round_trip | FileCheck %s

// CHECK-LABEL: @absorbs_inner_swap
//  CHECK-NEXT: pd.matmul %arg0, %arg1 {transpose_x = true}
func.func @absorbs_inner_swap(%x: tensor<8x?xf32>, %y: tensor<8x4xf32>) -> tensor<?x4xf32> {
  %t = pd.transpose %x {perm = [1, 0]} : tensor<8x?xf32> -> tensor<?x8xf32>
  %r = pd.matmul %t, %y : tensor<?x8xf32>, tensor<8x4xf32> -> tensor<?x4xf32>
  return %r : tensor<?x4xf32>
}

// CHECK-LABEL: @keeps_batch_swap
//  CHECK-NEXT: pd.transpose
func.func @keeps_batch_swap(%x: tensor<3x2x8xf32>, %y: tensor<8x4xf32>) -> tensor<2x3x4xf32> {
  %t = pd.transpose %x {perm = [1, 0, 2]} : tensor<3x2x8xf32> -> tensor<2x3x8xf32>
  %r = pd.matmul %t, %y : tensor<2x3x8xf32>, tensor<8x4xf32> -> tensor<2x3x4xf32>
  return %r : tensor<2x3x4xf32>
}

// CHECK-LABEL: @cancels_inverse_transposes
//  CHECK-NEXT: return %arg0
func.func @cancels_inverse_transposes(%x: tensor<2x2x2xf32>) -> tensor<2x2x2xf32> {
  %a = pd.transpose %x {perm = [1, 2, 0]} : tensor<2x2x2xf32> -> tensor<2x2x2xf32>
  %b = pd.transpose %a {perm = [2, 0, 1]} : tensor<2x2x2xf32> -> tensor<2x2x2xf32>
  return %b : tensor<2x2x2xf32>
}

// CHECK-LABEL: @merges_other_transposes
//  CHECK-NEXT: pd.transpose %arg0 {perm = [2, 0, 1]}
//  CHECK-NEXT: return
func.func @merges_other_transposes(%x: tensor<2x2x2xf32>) -> tensor<2x2x2xf32> {
  %a = pd.transpose %x {perm = [1, 2, 0]} : tensor<2x2x2xf32> -> tensor<2x2x2xf32>
  %b = pd.transpose %a {perm = [1, 2, 0]} : tensor<2x2x2xf32> -> tensor<2x2x2xf32>
  return %b : tensor<2x2x2xf32>
}

!image = tensor<1x2x4x4xf32>
!filter = tensor<2x2x1x1xf32>

// CHECK-LABEL: @folds_batch_norm
//       CHECK: %[[FILTER:.*]] = pd.multiply %arg1,
//       CHECK: %[[CONV:.*]] = pd.conv2d %arg0, %[[FILTER]]
//   CHECK-NOT: pd.batch_norm
//       CHECK: pd.add %[[CONV]],
func.func @folds_batch_norm(%x: !image, %w: !filter, %c: tensor<2xf32>) -> !image {
  %y = pd.conv2d %x, %w : !image, !filter -> !image
  %n = pd.batch_norm %y, %c, %c : !image, tensor<2xf32>, tensor<2xf32> -> !image
  return %n : !image
}

// CHECK-LABEL: @keeps_batch_norm_of_shared_convolution
//  CHECK-NEXT: pd.conv2d %arg0, %arg1
//  CHECK-NEXT: pd.batch_norm
func.func @keeps_batch_norm_of_shared_convolution(%x: !image, %w: !filter, %c: tensor<2xf32>)
    -> (!image, !image) {
  %y = pd.conv2d %x, %w : !image, !filter -> !image
  %n = pd.batch_norm %y, %c, %c : !image, tensor<2xf32>, tensor<2xf32> -> !image
  return %n, %y : !image, !image
}

!v = tensor<4xf32>
!one = tensor<1xf32>

// CHECK-LABEL: @folds_constants
//  CHECK-NEXT: pd.full_int_array {value = [3, 6]}
//  CHECK-NEXT: return
func.func @folds_constants() -> tensor<2xi64> {
  %a = pd.full_int_array {value = [1, 2]} : tensor<2xi64>
  %b = pd.full_int_array {value = [2, 4]} : tensor<2xi64>
  %r = pd.add %a, %b : tensor<2xi64>, tensor<2xi64> -> tensor<2xi64>
  return %r : tensor<2xi64>
}

// Paddle stores an integer of rank 0 as a double, which would round this one.
// CHECK-LABEL: @keeps_an_integer_that_no_double_holds
//       CHECK: pd.reshape
func.func @keeps_an_integer_that_no_double_holds() -> tensor<i64> {
  %a = pd.full_int_array {value = [9007199254740993]} : tensor<1xi64>
  %shape = pd.full_int_array {value = []} : tensor<0xi64>
  %r = pd.reshape %a, %shape : tensor<1xi64>, tensor<0xi64> -> tensor<i64>
  return %r : tensor<i64>
}

// CHECK-LABEL: @drops_only_a_cast_to_the_same_dtype
//  CHECK-NEXT: %[[WIDE:.*]] = pd.cast %arg0 {dtype = f64}
//  CHECK-NEXT: return %arg0, %[[WIDE]]
func.func @drops_only_a_cast_to_the_same_dtype(%x: !v) -> (!v, tensor<4xf64>) {
  %same = pd.cast %x {dtype = f32} : !v -> !v
  %wide = pd.cast %x {dtype = f64} : !v -> tensor<4xf64>
  return %same, %wide : !v, tensor<4xf64>
}

// CHECK-LABEL: @drops_only_a_scale_of_one_without_bias
//       CHECK: %[[SHIFTED:.*]] = pd.scale %arg0, {{.*}}bias = 1.0
//  CHECK-NEXT: return %arg0, %[[SHIFTED]]
func.func @drops_only_a_scale_of_one_without_bias(%x: !v) -> (!v, !v) {
  %one = pd.full {shape = [1], value = 1.0} : !one
  %same = pd.scale %x, %one : !v, !one -> !v
  %shifted = pd.scale %x, %one {bias = 1.0} : !v, !one -> !v
  return %same, %shifted : !v, !v
}

// CHECK-LABEL: @drops_dropout_only_at_inference
//       CHECK: %[[SCALED:.*]] = pd.scale %arg0,
//  CHECK-NEXT: %[[DRAWN:.*]] = pd.dropout %arg0,
//  CHECK-NEXT: return %arg0, %[[SCALED]], %[[DRAWN]]
func.func @drops_dropout_only_at_inference(%x: !v) -> (!v, !v, !v) {
  %p = pd.full {shape = [1], value = 0.25} : !one
  %same = pd.dropout %x, %p {is_test = true, mode = "upscale_in_train"} : !v, !one -> !v
  %scaled = pd.dropout %x, %p {is_test = true, mode = "downgrade_in_infer"} : !v, !one -> !v
  %drawn = pd.dropout %x, %p {is_test = false} : !v, !one -> !v
  return %same, %scaled, %drawn : !v, !v, !v
}

// CHECK-LABEL: @keeps_batch_norm_along_another_axis
//  CHECK-NEXT: pd.conv2d %arg0, %arg1
//  CHECK-NEXT: pd.batch_norm
func.func @keeps_batch_norm_along_another_axis(%x: !image, %w: !filter, %c: !v) -> !image {
  %y = pd.conv2d %x, %w : !image, !filter -> !image
  %n = pd.batch_norm %y, %c, %c {data_format = "NHWC"} : !image, !v, !v -> !image
  return %n : !image
}
