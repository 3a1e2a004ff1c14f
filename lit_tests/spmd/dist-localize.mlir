// RUN: pir-opt %s --dist-localize %round_trip --split-input-file --verify-diagnostics | FileCheck %s

#mesh = #dist.mesh<[2], [0, 1], ["x"]>
#split = #dist.tensor<#mesh, [0]>
#pending = #dist.tensor<#mesh, [], partial "max" [0]>

// CHECK-LABEL: @masks_padding(%arg0: tensor<3xf32>
//  CHECK-SAME: attributes {dist.ranks = 2 : i64}
//   CHECK-DAG: pd.parameter "coordinate@
//   CHECK-DAG: %[[LOWEST:.*]] = cinn.constant {value = dense<0xFF800000>
//       CHECK: %[[MASKED:.*]] = cinn.select %{{.*}}, %arg0, %[[LOWEST]]
//  CHECK-NEXT: cinn.reduce_max %[[MASKED]] : tensor<3xf32> -> tensor<f32>
func.func @masks_padding(%x: tensor<5xf32, #split>) -> (tensor<f32, #pending> {dist.local}) {
  %0 = cinn.reduce_max %x {op_dist_attr = #dist.op<#mesh, [#split] -> [#pending]>} : tensor<5xf32, #split> -> tensor<f32, #pending>
  return %0 : tensor<f32, #pending>
}

// CHECK-LABEL: @even_blocks_need_no_mask
//  CHECK-NEXT: cinn.reduce_max %arg0 : tensor<3xf32> -> tensor<f32>
func.func @even_blocks_need_no_mask(%x: tensor<6xf32, #split>) -> (tensor<f32, #pending> {dist.local}) {
  %0 = cinn.reduce_max %x {op_dist_attr = #dist.op<#mesh, [#split] -> [#pending]>} : tensor<6xf32, #split> -> tensor<f32, #pending>
  return %0 : tensor<f32, #pending>
}

// -----
#mesh = #dist.mesh<[2], [0, 1], ["x"]>
#split = #dist.tensor<#mesh, [0]>

func.func @too_early(%x: tensor<6xf32, #split>) -> tensor<6xf32> {
  // expected-error @+1 {{has a wrongly sharded operand; run dist-insert-reshards first}}
  %0 = cinn.exp %x : tensor<6xf32, #split> -> tensor<6xf32>
  return %0 : tensor<6xf32>
}
