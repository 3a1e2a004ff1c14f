// RUN: pir-opt %s --cpu-pack-weights=cpu=x86-64-v3 %round_trip | FileCheck %s -DPANELS=4x8x16
// RUN: pir-opt %s --cpu-pack-weights=cpu=x86-64-v4 | FileCheck %s -DPANELS=1x8x64

// CHECK-LABEL: @packs_weights_for_the_register_tile
//       CHECK: %[[W:.*]] = cinn.unpack {{.*}} : tensor<[[PANELS]]xf32> -> tensor<8x63xf32>
//  CHECK-NEXT: cinn.matmul %arg0, %[[W]]
func.func @packs_weights_for_the_register_tile(%x: tensor<?x8xf32>) -> tensor<?x63xf32> {
  %w = pd.parameter "w" : tensor<8x63xf32>
  %r = cinn.matmul %x, %w : tensor<?x8xf32>, tensor<8x63xf32> -> tensor<?x63xf32>
  return %r : tensor<?x63xf32>
}

// CHECK-LABEL: @keeps_an_input
//  CHECK-NEXT: cinn.matmul %arg0, %arg1
func.func @keeps_an_input(%x: tensor<?x8xf32>, %y: tensor<8x63xf32>) -> tensor<?x63xf32> {
  %r = cinn.matmul %x, %y : tensor<?x8xf32>, tensor<8x63xf32> -> tensor<?x63xf32>
  return %r : tensor<?x63xf32>
}

// It is computed while compiling, so no kernel reads either weight.
// CHECK-LABEL: @keeps_a_product_of_two_weights
//   CHECK-NOT: cinn.unpack
//       CHECK: return
func.func @keeps_a_product_of_two_weights() -> tensor<8x8xf32> {
  %w = pd.parameter "square" : tensor<8x8xf32>
  %r = cinn.matmul %w, %w : tensor<8x8xf32>, tensor<8x8xf32> -> tensor<8x8xf32>
  return %r : tensor<8x8xf32>
}

// One column would leave all lanes but one idle.
// CHECK-LABEL: @a_single_column_becomes_a_sum
//       CHECK: cinn.multiply
//  CHECK-NEXT: cinn.reduce_sum
func.func @a_single_column_becomes_a_sum(%x: tensor<?x64xf32>) -> tensor<?x1xf32> {
  %w = pd.parameter "column" : tensor<64x1xf32>
  %r = cinn.matmul %x, %w : tensor<?x64xf32>, tensor<64x1xf32> -> tensor<?x1xf32>
  return %r : tensor<?x1xf32>
}

!image = tensor<1x?x?x64xf32>
!filter = tensor<3x3x64x64xf32>

// CHECK-LABEL: @only_a_stride_of_one_has_a_winograd_form
//       CHECK: %[[FORM:.*]] = cinn.winograd_filter
//  CHECK-NEXT: cinn.conv %arg0, %[[FORM]]
//   CHECK-NOT: cinn.winograd_filter
//       CHECK: cinn.conv {{.*}}strides = [2, 2]
func.func @only_a_stride_of_one_has_a_winograd_form(%x: !image) -> (!image, !image) {
  %w = pd.parameter "filter" : !filter
  %a = cinn.conv %x, %w {strides = [1, 1], dilations = [1, 1]} : !image, !filter -> !image
  %b = cinn.conv %x, %w {strides = [2, 2], dilations = [1, 1]} : !image, !filter -> !image
  return %a, %b : !image, !image
}
