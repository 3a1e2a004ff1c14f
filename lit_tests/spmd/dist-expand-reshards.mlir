// RUN: pir-opt %s --dist-expand-reshards %round_trip | FileCheck %s --implicit-check-not=dist.all_ --implicit-check-not=dist.send

#grid = #dist.mesh<[2, 2], [0, 1, 2, 3], ["x", "y"]>
#next = #dist.mesh<[2, 2], [4, 5, 6, 7], ["x", "y"]>
#whole = #dist.tensor<#grid, [-1, -1]>
#rows = #dist.tensor<#grid, [0, -1]>
#columns = #dist.tensor<#grid, [-1, 0]>
#pending = #dist.tensor<#grid, [-1, -1], partial "sum" [0]>
#pending_twice = #dist.tensor<#grid, [-1, -1], partial "sum" [0, 1]>
#rows_by_y = #dist.tensor<#grid, [1, -1]>
#next_whole = #dist.tensor<#next, [-1, -1]>

// CHECK-LABEL: @gathers_and_trims
// CHECK: dist.all_gather {{.*}} : tensor<3x4xf32> -> tensor<2x3x4xf32>
// CHECK: cinn.slice {{.*}} : tensor<6x4xf32> -> tensor<5x4xf32>
func.func @gathers_and_trims(%x: tensor<5x4xf32, #rows>) -> tensor<5x4xf32, #whole> {
  %0 = dist.reshard %x {dist_attr = #whole} : tensor<5x4xf32, #rows> -> tensor<5x4xf32, #whole>
  return %0 : tensor<5x4xf32, #whole>
}

// CHECK-LABEL: @moves_a_split
// CHECK: dist.all_to_all {{.*}} : tensor<2x3x2xf32> -> tensor<2x3x2xf32>
func.func @moves_a_split(%x: tensor<6x4xf32, #rows>) -> tensor<6x4xf32, #columns> {
  %0 = dist.reshard %x {dist_attr = #columns} : tensor<6x4xf32, #rows> -> tensor<6x4xf32, #columns>
  return %0 : tensor<6x4xf32, #columns>
}

// CHECK-LABEL: @scatters_a_sum
// CHECK: dist.reduce_scatter {{.*}} : tensor<2x3x4xf32> -> tensor<3x4xf32>
func.func @scatters_a_sum(%x: tensor<6x4xf32, #pending>) -> tensor<6x4xf32, #rows> {
  %0 = dist.reshard %x {dist_attr = #rows} : tensor<6x4xf32, #pending> -> tensor<6x4xf32, #rows>
  return %0 : tensor<6x4xf32, #rows>
}

// CHECK-LABEL: @reduces_two_axes_at_once
// CHECK: dist.all_reduce {{.*}} {axes = [0, 1],
func.func @reduces_two_axes_at_once(%x: tensor<6x4xf32, #pending_twice>) -> tensor<6x4xf32, #whole> {
  %0 = dist.reshard %x {dist_attr = #whole} : tensor<6x4xf32, #pending_twice> -> tensor<6x4xf32, #whole>
  return %0 : tensor<6x4xf32, #whole>
}

// CHECK-LABEL: @cuts_before_it_reduces
// CHECK: cinn.slice
// CHECK: dist.all_reduce {{.*}} : tensor<3x4xf32> -> tensor<3x4xf32>
func.func @cuts_before_it_reduces(%x: tensor<6x4xf32, #pending>) -> tensor<6x4xf32, #rows_by_y> {
  %0 = dist.reshard %x {dist_attr = #rows_by_y} : tensor<6x4xf32, #pending> -> tensor<6x4xf32, #rows_by_y>
  return %0 : tensor<6x4xf32, #rows_by_y>
}

// CHECK-LABEL: @sends_before_it_gathers
// CHECK: dist.send {{.*}} : tensor<3x4xf32>
// CHECK: dist.recv shape [3, 4]
// CHECK: dist.all_gather
func.func @sends_before_it_gathers(%x: tensor<6x4xf32, #rows>) -> tensor<6x4xf32, #next_whole> {
  %0 = dist.reshard %x {dist_attr = #next_whole} : tensor<6x4xf32, #rows> -> tensor<6x4xf32, #next_whole>
  return %0 : tensor<6x4xf32, #next_whole>
}

// CHECK-LABEL: @a_block_of_a_weight_is_a_weight
//  CHECK-NEXT: pd.parameter "w@{{[0-9a-f]+}}" {dist.weight = "w", dist.whole = tensor<5x4xf32, {{.*}}>} : tensor<3x4xf32>
//  CHECK-NEXT: dist.dtensor_from_local
func.func @a_block_of_a_weight_is_a_weight() -> tensor<5x4xf32, #rows> {
  %w = pd.parameter "w" : tensor<5x4xf32>
  %0 = dist.shard_tensor %w {dist_attr = #rows} : tensor<5x4xf32> -> tensor<5x4xf32, #rows>
  return %0 : tensor<5x4xf32, #rows>
}
