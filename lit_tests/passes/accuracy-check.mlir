// RUN: pir-opt %s --accuracy-check %round_trip | FileCheck %s
// RUN: pir-opt %s --accuracy-check --pd-to-cinn --cinn-widen-sums \
// RUN:   | FileCheck %s --check-prefix=WIDE
// RUN: pir-opt %s --accuracy-check --pd-to-cinn --cinn-to-linalg --cpu-schedule \
// RUN:   | FileCheck %s --check-prefix=PLAIN

// CHECK-LABEL: @floats
//       CHECK: %[[FUSED:.*]] = cinn.fusion
//       CHECK: %[[EXP:.*]] = pd.exp %arg0 {pir.backend = "plain"}
//  CHECK-NEXT: %[[SUM:.*]] = pd.sum %[[EXP]]
//  CHECK-NEXT: cinn.difference %[[FUSED]], %[[SUM]]
//       CHECK: cinn.require {{.*}}the fusion of total differs {{.*}} NaN
//       CHECK: cinn.require sizes [100, {{.*}}parts in 10^6
//  CHECK-NEXT: return %[[FUSED]]

// WIDE: cinn.reduce_sum {{.*}} -> tensor<f32>
// WIDE: cinn.reduce_sum {{.*}}"plain"{{.*}} -> tensor<1xf64>

// PLAIN: func private @exp_{{.*}}pir.backend = "plain"{{.*}} {{\{$}}
// PLAIN: linalg.generic
func.func @floats(%x: tensor<?xf32>) -> tensor<f32> {
  %f = cinn.fusion -> tensor<f32> {
    %e = cinn.exp %x : tensor<?xf32> -> tensor<?xf32>
    %s = cinn.reduce_sum %e : tensor<?xf32> -> tensor<f32>
    cinn.yield %s : tensor<f32>
  } loc("total")
  return %f : tensor<f32>
}

// CHECK-LABEL: @integers_are_exact
//       CHECK: cinn.require {{.*}}of its int32 elements", relation = "equal"
func.func @integers_are_exact(%x: tensor<?xi32>) -> tensor<?xi32> {
  %f = cinn.fusion -> tensor<?xi32> {
    %r = cinn.add %x, %x : tensor<?xi32>, tensor<?xi32> -> tensor<?xi32>
    cinn.yield %r : tensor<?xi32>
  }
  return %f : tensor<?xi32>
}

// CHECK-LABEL: @no_fusion
//  CHECK-NEXT: cinn.det
//  CHECK-NEXT: return
func.func @no_fusion(%x: tensor<2x2xf32>) -> tensor<f32> {
  %d = cinn.det %x : tensor<2x2xf32> -> tensor<f32>
  return %d : tensor<f32>
}
