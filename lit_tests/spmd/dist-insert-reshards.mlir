// RUN: pir-opt %s --dist-insert-reshards %round_trip --split-input-file --verify-diagnostics | FileCheck %s

#mesh = #dist.mesh<[2], [0, 1], ["x"]>
#split = #dist.tensor<#mesh, [0]>
#whole = #dist.tensor<#mesh, [-1]>
#pending = #dist.tensor<#mesh, [-1], partial "sum" [0]>

// The split copy is cut from the reduced one, which is needed anyway.
// CHECK-LABEL: @reduces_once
//  CHECK-NEXT: %[[WHOLE:.*]] = dist.reshard %arg0 {dist_attr = #dist.tensor<#mesh, [-1]>}
//  CHECK-NEXT: %[[SPLIT:.*]] = dist.reshard %[[WHOLE]] {dist_attr = #dist.tensor<#mesh, [0]>}
//  CHECK-NEXT: %[[Y:.*]] = dist.shard_tensor %arg1 {dist_attr = #dist.tensor<#mesh, [0]>}
//  CHECK-NEXT: %[[SUM:.*]] = cinn.add %[[SPLIT]], %[[Y]]
//  CHECK-NEXT: %[[EXP:.*]] = cinn.exp %[[WHOLE]]
//  CHECK-NEXT: %[[PLAIN:.*]] = dist.dtensor_to_local %[[EXP]] {{.*}} -> tensor<4xf32>
//  CHECK-NEXT: return %[[SUM]], %[[PLAIN]]
func.func @reduces_once(%x: tensor<4xf32, #pending>, %y: tensor<4xf32>) -> (tensor<4xf32, #split> {dist.local}, tensor<4xf32, #whole>) {
  %0 = cinn.add %x, %y {op_dist_attr = #dist.op<#mesh, [#split, #split] -> [#split]>} : tensor<4xf32, #pending>, tensor<4xf32> -> tensor<4xf32, #split>
  %1 = cinn.exp %x {op_dist_attr = #dist.op<#mesh, [#whole] -> [#whole]>} : tensor<4xf32, #pending> -> tensor<4xf32, #whole>
  return %0, %1 : tensor<4xf32, #split>, tensor<4xf32, #whole>
}

// -----
#mesh = #dist.mesh<[2], [0, 1], ["x"]>
#pending = #dist.tensor<#mesh, [-1], partial "sum" [0]>

func.func @unsound(%x: tensor<4xf32, #pending>) {
  // expected-error @+1 {{has an op_dist_attr that its sharding rule does not allow}}
  %0 = cinn.exp %x {op_dist_attr = #dist.op<#mesh, [#pending] -> [#pending]>} : tensor<4xf32, #pending> -> tensor<4xf32, #pending>
  return
}
