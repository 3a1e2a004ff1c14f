// RUN: pir-opt %s --dist-propagate %round_trip --verify-diagnostics | FileCheck %s

#mesh = #dist.mesh<[2], [0, 1], ["x"]>
#rows = #dist.tensor<#mesh, [0, -1]>
#columns = #dist.tensor<#mesh, [-1, 0]>

// Only the second weight is annotated. The first product learns its split going backwards.
// CHECK-LABEL: @both_directions
// CHECK: cinn.matmul {{.*}}#dist.op<#mesh, [<#mesh, [-1, -1]>, <#mesh, [-1, 0]>] -> [<#mesh, [-1, 0]>]>
// CHECK: cinn.tanh {{.*}} -> tensor<?x32xf32, #dist.tensor<#mesh, [-1, 0]>>
// CHECK: cinn.matmul {{.*}} -> tensor<?x8xf32, #dist.tensor<#mesh, [-1, -1], partial "sum" [0]>>
func.func @both_directions(%x: tensor<?x8xf32>, %up: tensor<8x32xf32>, %down: tensor<32x8xf32, #rows>) -> tensor<?x8xf32> {
  %0 = pd.matmul %x, %up : tensor<?x8xf32>, tensor<8x32xf32> -> tensor<?x32xf32>
  %1 = pd.tanh %0 : tensor<?x32xf32> -> tensor<?x32xf32>
  %2 = pd.matmul %1, %down : tensor<?x32xf32>, tensor<32x8xf32, #rows> -> tensor<?x8xf32>
  return %2 : tensor<?x8xf32>
}

// CHECK-LABEL: @the_smaller_operand_moves
// CHECK: cinn.matmul {{.*}}#dist.op<#mesh, [<#mesh, [0, -1]>, <#mesh, [-1, -1]>] -> [<#mesh, [0, -1]>]>
func.func @the_smaller_operand_moves(%x: tensor<64x8xf32, #rows>, %w: tensor<8x4xf32, #columns>) -> tensor<64x4xf32> {
  %0 = cinn.matmul %x, %w : tensor<64x8xf32, #rows>, tensor<8x4xf32, #columns> -> tensor<64x4xf32>
  return %0 : tensor<64x4xf32>
}

// Blocks of 3 rows of 4 are not blocks of 10 elements.
// CHECK-LABEL: @reshapes_keep_blocks_that_line_up
// CHECK: cinn.reshape {{.*}} -> tensor<24xf32, #dist.tensor<#mesh, [0]>>
// CHECK: cinn.reshape {{.*}} -> tensor<20xf32, #dist.tensor<#mesh, [-1]>>
func.func @reshapes_keep_blocks_that_line_up(%x: tensor<6x4xf32, #rows>, %y: tensor<5x4xf32, #rows>) -> (tensor<24xf32>, tensor<20xf32>) {
  %0 = cinn.reshape %x shape [24] : tensor<6x4xf32, #rows> -> tensor<24xf32>
  %1 = cinn.reshape %y shape [20] : tensor<5x4xf32, #rows> -> tensor<20xf32>
  return %0, %1 : tensor<24xf32>, tensor<20xf32>
}

// CHECK-LABEL: @no_rule
// CHECK: cinn.difference {{.*}}#dist.op<#mesh, [<#mesh, [-1, -1]>, <#mesh, [-1, -1]>] -> [<#mesh, []>]>
func.func @no_rule(%x: tensor<6x4xf32, #rows>) -> tensor<i64> {
  // expected-remark @+1 {{'cinn.difference' op has no sharding rule, and is replicated}}
  %0 = cinn.difference %x, %x : tensor<6x4xf32, #rows>, tensor<6x4xf32, #rows> -> tensor<i64>
  return %0 : tensor<i64>
}

// CHECK-LABEL: @not_sharded
// CHECK-NEXT: pd.tanh %arg0 : tensor<4xf32> -> tensor<4xf32>
func.func @not_sharded(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = pd.tanh %x : tensor<4xf32> -> tensor<4xf32>
  return %0 : tensor<4xf32>
}
