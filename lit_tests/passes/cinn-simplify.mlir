// RUN: pir-opt %s --cinn-simplify %round_trip | FileCheck %s

// CHECK-LABEL: @merges_slices
//  CHECK-NEXT: cinn.slice %arg0 starts [5] shape [2] {steps = [6]}
//  CHECK-NEXT: return
func.func @merges_slices(%x: tensor<20xf32>) -> tensor<2xf32> {
  %a = cinn.slice %x starts [1] shape [8] {steps = [2]} : tensor<20xf32> -> tensor<8xf32>
  %b = cinn.slice %a starts [2] shape [2] {steps = [3]} : tensor<8xf32> -> tensor<2xf32>
  return %b : tensor<2xf32>
}

// CHECK-LABEL: @keeps_a_reversal
//  CHECK-NEXT: cinn.slice
func.func @keeps_a_reversal(%x: tensor<4xf32>) -> tensor<4xf32> {
  %r = cinn.slice %x starts [3] shape [4] {steps = [-1]} : tensor<4xf32> -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// CHECK-LABEL: @computes_before_broadcasting
//  CHECK-NEXT: %[[EXP:.*]] = cinn.exp %arg0
//  CHECK-NEXT: cinn.broadcast %[[EXP]]
func.func @computes_before_broadcasting(%x: tensor<4xf32>) -> tensor<4x4xf32> {
  %b = cinn.broadcast %x shape [4, 4] {axes = [0]} : tensor<4xf32> -> tensor<4x4xf32>
  %e = cinn.exp %b : tensor<4x4xf32> -> tensor<4x4xf32>
  return %e : tensor<4x4xf32>
}

// CHECK-LABEL: @keeps_an_outer_product
// CHECK-COUNT-2: cinn.broadcast %arg0
//  CHECK-NEXT: cinn.multiply
func.func @keeps_an_outer_product(%x: tensor<4xf32>) -> tensor<4x4xf32> {
  %a = cinn.broadcast %x shape [4, 4] {axes = [0]} : tensor<4xf32> -> tensor<4x4xf32>
  %b = cinn.broadcast %x shape [4, 4] {axes = [1]} : tensor<4xf32> -> tensor<4x4xf32>
  %r = cinn.multiply %a, %b : tensor<4x4xf32>, tensor<4x4xf32> -> tensor<4x4xf32>
  return %r : tensor<4x4xf32>
}

// CHECK-LABEL: @drops_only_a_divisor_of_one
//       CHECK: %[[INVERSE:.*]] = cinn.divide %{{.*}}, %arg0
//  CHECK-NEXT: return %arg0, %[[INVERSE]]
func.func @drops_only_a_divisor_of_one(%x: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %one = cinn.constant {value = dense<1.0> : tensor<f32>} : tensor<f32>
  %same = cinn.divide %x, %one : tensor<?xf32>, tensor<f32> -> tensor<?xf32>
  %inverse = cinn.divide %one, %x : tensor<f32>, tensor<?xf32> -> tensor<?xf32>
  return %same, %inverse : tensor<?xf32>, tensor<?xf32>
}

!v = tensor<4xf32>
!m = tensor<4x4xf32>

// CHECK-LABEL: @folds_constants
//  CHECK-NEXT: cinn.constant {value = dense<[2, 4]>
//  CHECK-NEXT: return
func.func @folds_constants() -> tensor<2xi64> {
  %c = cinn.constant {value = dense<[1, 2]> : tensor<2xi64>} : tensor<2xi64>
  %r = cinn.add %c, %c : tensor<2xi64>, tensor<2xi64> -> tensor<2xi64>
  return %r : tensor<2xi64>
}

// CHECK-LABEL: @drops_views_that_change_nothing
//  CHECK-NEXT: return %arg0
func.func @drops_views_that_change_nothing(%x: !v, %empty: tensor<0xf32>, %fill: tensor<f32>) -> !v {
  %a = cinn.slice %x starts [0] shape [4] {steps = [1]} : !v -> !v
  %b = cinn.concat(%empty, %a) {axis = 0} : tensor<0xf32>, !v -> !v
  %c = cinn.pad %b, %fill low [0] high [0] : !v, tensor<f32> -> !v
  %d = cinn.reshape %c shape [2, 2] : !v -> tensor<2x2xf32>
  %r = cinn.reshape %d shape [4] : tensor<2x2xf32> -> !v
  return %r : !v
}

// CHECK-LABEL: @keeps_a_part_that_may_not_be_empty
//  CHECK-NEXT: cinn.concat(%arg1, %arg0)
func.func @keeps_a_part_that_may_not_be_empty(%x: !v, %y: tensor<?xf32>) -> tensor<?xf32> {
  %r = cinn.concat(%y, %x) {axis = 0} : tensor<?xf32>, !v -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// CHECK-LABEL: @work_on_axes_of_size_one_is_a_reshape
//  CHECK-NEXT: cinn.reshape %arg0 shape [4, 1]
//  CHECK-NEXT: cinn.reshape %arg0 shape [4]
//  CHECK-NEXT: cinn.reshape %arg0 shape [1, 1, 4]
//  CHECK-NEXT: cinn.reduce_sum %arg0 {axis = [1]}
func.func @work_on_axes_of_size_one_is_a_reshape(%x: tensor<1x4xf32>)
    -> (tensor<4x1xf32>, !v, tensor<1x1x4xf32>, tensor<1xf32>) {
  %t = cinn.transpose %x {perm = [1, 0]} : tensor<1x4xf32> -> tensor<4x1xf32>
  %s = cinn.reduce_sum %x {axis = [0]} : tensor<1x4xf32> -> !v
  %b = cinn.broadcast %x shape [1, 1, 4] {axes = [1, 2]} : tensor<1x4xf32> -> tensor<1x1x4xf32>
  %real = cinn.reduce_sum %x {axis = [1]} : tensor<1x4xf32> -> tensor<1xf32>
  return %t, %s, %b, %real : tensor<4x1xf32>, !v, tensor<1x1x4xf32>, tensor<1xf32>
}

// CHECK-LABEL: @a_broadcast_absorbs_its_neighbours
//  CHECK-NEXT: cinn.broadcast %arg0 shape [2, 4, 4] {axes = [2]}
//  CHECK-NEXT: return
func.func @a_broadcast_absorbs_its_neighbours(%x: !v) -> tensor<2x4x4xf32> {
  %a = cinn.broadcast %x shape [4, 4] {axes = [0]} : !v -> !m
  %t = cinn.transpose %a {perm = [1, 0]} : !m -> !m
  %r = cinn.broadcast %t shape [2, 4, 4] {axes = [1, 2]} : !m -> tensor<2x4x4xf32>
  return %r : tensor<2x4x4xf32>
}

// CHECK-LABEL: @keeps_a_reshape_that_merges_a_repeated_axis
//  CHECK-NEXT: cinn.broadcast
//  CHECK-NEXT: cinn.reshape
func.func @keeps_a_reshape_that_merges_a_repeated_axis(%x: !v) -> tensor<16xf32> {
  %a = cinn.broadcast %x shape [4, 4] {axes = [0]} : !v -> !m
  %r = cinn.reshape %a shape [16] : !m -> tensor<16xf32>
  return %r : tensor<16xf32>
}

// CHECK-LABEL: @takes_back_only_a_whole_part
//  CHECK-NEXT: %[[BOTH:.*]] = cinn.concat
//  CHECK-NEXT: %[[ACROSS:.*]] = cinn.slice %[[BOTH]] starts [2]
//  CHECK-NEXT: return %arg1, %[[ACROSS]]
func.func @takes_back_only_a_whole_part(%x: !v, %y: !v) -> (!v, !v) {
  %both = cinn.concat(%x, %y) {axis = 0} : !v, !v -> tensor<8xf32>
  %second = cinn.slice %both starts [4] shape [4] {steps = [1]} : tensor<8xf32> -> !v
  %across = cinn.slice %both starts [2] shape [4] {steps = [1]} : tensor<8xf32> -> !v
  return %second, %across : !v, !v
}

// CHECK-LABEL: @drops_a_change_to_complex_and_back
//  CHECK-NEXT: return %arg0
func.func @drops_a_change_to_complex_and_back(%x: tensor<4x2xf32>) -> tensor<4x2xf32> {
  %c = cinn.as_complex %x : tensor<4x2xf32> -> tensor<4xcomplex<f32>>
  %r = cinn.as_real %c : tensor<4xcomplex<f32>> -> tensor<4x2xf32>
  return %r : tensor<4x2xf32>
}

// CHECK-LABEL: @a_scalar_needs_no_broadcast
//  CHECK-NEXT: cinn.add %arg0, %arg1
func.func @a_scalar_needs_no_broadcast(%x: !v, %s: tensor<f32>) -> !v {
  %b = cinn.broadcast %s shape [4] {axes = []} : tensor<f32> -> !v
  %r = cinn.add %x, %b : !v, !v -> !v
  return %r : !v
}
