// RUN: pir-opt %s --pd-defer-squeezes %round_trip | FileCheck %s

// CHECK-LABEL: @defers_past_elementwise_ops
//  CHECK-SAME: (%[[X:[^:]+]]: {{.*}}) -> (tensor<?x3xf32> {pir.squeezed = array<i64: 0>})
//  CHECK-NEXT: %[[Y:.+]] = pd.relu %[[X]]
//  CHECK-NEXT: return %[[Y]]
func.func @defers_past_elementwise_ops(%x: tensor<?x3xf32>) -> tensor<3xf32> {
  %axis = pd.full_int_array {value = [0]} : tensor<1xi64>
  %s = pd.squeeze %x, %axis : tensor<?x3xf32>, tensor<1xi64> -> tensor<3xf32>
  %r = pd.relu %s : tensor<3xf32> -> tensor<3xf32>
  return %r : tensor<3xf32>
}

// CHECK-LABEL: @keeps_a_squeeze_of_fixed_sizes
//   CHECK-NOT: pir.squeezed
//       CHECK: pd.squeeze
func.func @keeps_a_squeeze_of_fixed_sizes(%x: tensor<1x?xf32>) -> tensor<?xf32> {
  %axis = pd.full_int_array {value = [0]} : tensor<1xi64>
  %s = pd.squeeze %x, %axis : tensor<1x?xf32>, tensor<1xi64> -> tensor<?xf32>
  return %s : tensor<?xf32>
}

// CHECK-LABEL: @keeps_a_squeeze_before_an_op_with_an_axis
//   CHECK-NOT: pir.squeezed
//       CHECK: pd.squeeze
func.func @keeps_a_squeeze_before_an_op_with_an_axis(%x: tensor<?x3xf32>) -> tensor<3xf32> {
  %axis = pd.full_int_array {value = [0]} : tensor<1xi64>
  %s = pd.squeeze %x, %axis : tensor<?x3xf32>, tensor<1xi64> -> tensor<3xf32>
  %r = pd.softmax %s {axis = 0} : tensor<3xf32> -> tensor<3xf32>
  return %r : tensor<3xf32>
}
