// RUN: pir-opt %s --cinn-propagate-layout %round_trip | FileCheck %s

// CHECK-LABEL: @transposes_meet_and_cancel
//  CHECK-NEXT: %[[EXP:.*]] = cinn.exp %arg0
//  CHECK-NEXT: return %[[EXP]]
func.func @transposes_meet_and_cancel(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %t = cinn.transpose %x {perm = [1, 0]} : tensor<2x3xf32> -> tensor<3x2xf32>
  %e = cinn.exp %t : tensor<3x2xf32> -> tensor<3x2xf32>
  %r = cinn.transpose %e {perm = [1, 0]} : tensor<3x2xf32> -> tensor<2x3xf32>
  return %r : tensor<2x3xf32>
}

// CHECK-LABEL: @merges_neighbouring_axes_first
//  CHECK-NEXT: cinn.reshape %arg0 shape [6, 4]
//  CHECK-NEXT: cinn.transpose
func.func @merges_neighbouring_axes_first(%x: tensor<2x3x4xf32>) -> tensor<4x6xf32> {
  %t = cinn.transpose %x {perm = [2, 0, 1]} : tensor<2x3x4xf32> -> tensor<4x2x3xf32>
  %r = cinn.reshape %t shape [4, 6] : tensor<4x2x3xf32> -> tensor<4x6xf32>
  return %r : tensor<4x6xf32>
}

// CHECK-LABEL: @stops_where_distant_axes_merge
//  CHECK-NEXT: cinn.transpose %arg0
//  CHECK-NEXT: cinn.reshape
func.func @stops_where_distant_axes_merge(%x: tensor<2x3x4xf32>) -> tensor<8x3xf32> {
  %t = cinn.transpose %x {perm = [2, 0, 1]} : tensor<2x3x4xf32> -> tensor<4x2x3xf32>
  %r = cinn.reshape %t shape [8, 3] : tensor<4x2x3xf32> -> tensor<8x3xf32>
  return %r : tensor<8x3xf32>
}

!wide = tensor<2x3xf32>
!tall = tensor<3x2xf32>

// The one transposed operand of two is enough, and the other is brought into its layout.
// CHECK-LABEL: @through_an_op_of_mixed_layouts
//  CHECK-NEXT: %[[Y:.*]] = cinn.transpose %arg1
//  CHECK-NEXT: %[[SUM:.*]] = cinn.add %arg0, %[[Y]]
//  CHECK-NEXT: cinn.transpose %[[SUM]]
func.func @through_an_op_of_mixed_layouts(%x: !wide, %y: !tall) -> !tall {
  %t = cinn.transpose %x {perm = [1, 0]} : !wide -> !tall
  %r = cinn.add %t, %y : !tall, !tall -> !tall
  return %r : !tall
}

// CHECK-LABEL: @through_a_concat
//  CHECK-NEXT: cinn.concat(%arg0, %arg0) {axis = 1
//  CHECK-NEXT: cinn.transpose
func.func @through_a_concat(%x: !wide) -> tensor<6x2xf32> {
  %t = cinn.transpose %x {perm = [1, 0]} : !wide -> !tall
  %r = cinn.concat(%t, %t) {axis = 0} : !tall, !tall -> tensor<6x2xf32>
  return %r : tensor<6x2xf32>
}

// CHECK-LABEL: @stops_where_most_operands_have_another_layout
//  CHECK-NEXT: %[[T:.*]] = cinn.transpose %arg0
//  CHECK-NEXT: cinn.concat(%[[T]], %arg1, %arg1) {axis = 0
func.func @stops_where_most_operands_have_another_layout(%x: !wide, %y: !tall) -> tensor<9x2xf32> {
  %t = cinn.transpose %x {perm = [1, 0]} : !wide -> !tall
  %r = cinn.concat(%t, %y, %y) {axis = 0} : !tall, !tall, !tall -> tensor<9x2xf32>
  return %r : tensor<9x2xf32>
}

// CHECK-LABEL: @through_a_slice_and_a_pad
//  CHECK-NEXT: cinn.slice %arg0 starts [0, 1] shape [2, 2]
//  CHECK-NEXT: cinn.pad {{.*}} low [0, 1] high [0, 0]
//  CHECK-NEXT: cinn.transpose
func.func @through_a_slice_and_a_pad(%x: !wide, %fill: tensor<f32>) -> !tall {
  %t = cinn.transpose %x {perm = [1, 0]} : !wide -> !tall
  %s = cinn.slice %t starts [1, 0] shape [2, 2] {steps = [1, 1]} : !tall -> tensor<2x2xf32>
  %r = cinn.pad %s, %fill low [1, 0] high [0, 0] : tensor<2x2xf32>, tensor<f32> -> !tall
  return %r : !tall
}

// CHECK-LABEL: @through_a_reduction
//  CHECK-NEXT: cinn.reduce_sum %arg0 {axis = [1], keepdim = true}
//  CHECK-NEXT: cinn.reshape
//  CHECK-NEXT: return
func.func @through_a_reduction(%x: !wide) -> tensor<2xf32> {
  %t = cinn.transpose %x {perm = [1, 0]} : !wide -> !tall
  %r = cinn.reduce_sum %t {axis = [0]} : !tall -> tensor<2xf32>
  return %r : tensor<2xf32>
}

// A gather sinks the transpose only if it then moves whole rows.
// CHECK-LABEL: @through_a_gather_of_rows
//       CHECK: cinn.gather %arg0, {{.*}} {axes = [0]}
//       CHECK: cinn.gather %{{[0-9]+}}, (%arg1) {axes = [0]}
func.func @through_a_gather_of_rows(%x: !wide, %at: tensor<3x2xi64>) -> (!tall, !tall) {
  %t = cinn.transpose %x {perm = [1, 0]} : !wide -> !tall
  %rows = cinn.gather %t, (%at) {axes = [1]} : !tall, tensor<3x2xi64> -> !tall
  %columns = cinn.gather %t, (%at) {axes = [0]} : !tall, tensor<3x2xi64> -> !tall
  return %rows, %columns : !tall, !tall
}

// CHECK-LABEL: @work_moves_before_a_reshape
//  CHECK-NEXT: cinn.exp %arg0
//  CHECK-NEXT: cinn.reshape
func.func @work_moves_before_a_reshape(%x: !wide) -> tensor<6xf32> {
  %f = cinn.reshape %x shape [6] : !wide -> tensor<6xf32>
  %r = cinn.exp %f : tensor<6xf32> -> tensor<6xf32>
  return %r : tensor<6xf32>
}

// CHECK-LABEL: @work_stays_after_reshapes_of_different_shapes
// CHECK-COUNT-2: cinn.reshape %arg
//  CHECK-NEXT: cinn.add
func.func @work_stays_after_reshapes_of_different_shapes(%x: !wide, %y: !tall) -> tensor<6xf32> {
  %a = cinn.reshape %x shape [6] : !wide -> tensor<6xf32>
  %b = cinn.reshape %y shape [6] : !tall -> tensor<6xf32>
  %r = cinn.add %a, %b : tensor<6xf32>, tensor<6xf32> -> tensor<6xf32>
  return %r : tensor<6xf32>
}
