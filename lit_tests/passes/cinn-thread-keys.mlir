// RUN: pir-opt %s --split-input-file --cse --cinn-thread-keys %round_trip | FileCheck %s

// CHECK-LABEL: @main
//  CHECK-SAME: (%[[KEY:[a-z0-9]+]]: tensor<i64> {pir.name = "pir.random_key"})
//       CHECK: %[[ONE:[a-z0-9]+]] = cinn.constant {value = dense<1>
//       CHECK: %[[A:[a-z0-9]+]] = cinn.threefry %[[KEY]], %[[ONE]]
//       CHECK: %[[TWO:[a-z0-9]+]] = cinn.constant {value = dense<2>
//       CHECK: %[[B:[a-z0-9]+]] = cinn.threefry %[[KEY]], %[[TWO]]
//       CHECK: return %[[A]], %[[B]]
func.func @main() -> (tensor<i64>, tensor<i64>) {
  %a = cinn.new_key : tensor<i64>
  %b = cinn.new_key : tensor<i64>
  return %a, %b : tensor<i64>, tensor<i64>
}

// -----

// A loop carries a key, and hands each trip another.
// CHECK-LABEL: @main
//       CHECK: %[[FIRST:[a-z0-9]+]] = cinn.threefry
//       CHECK: scf.while ({{.*}} = %[[FIRST]])
//       CHECK: ^bb0(%{{[a-z0-9]+}}: tensor<i64>, %[[KEY:[a-z0-9]+]]: tensor<i64>)
//       CHECK: %[[OWN:[a-z0-9]+]] = cinn.threefry %[[KEY]]
//       CHECK: %[[NEXT:[a-z0-9]+]] = cinn.threefry %[[KEY]]
//       CHECK: scf.yield %[[OWN]], %[[NEXT]]
func.func @main(%go: i1, %start: tensor<i64>) -> tensor<i64> {
  %last = scf.while (%x = %start) : (tensor<i64>) -> tensor<i64> {
    scf.condition(%go) %x : tensor<i64>
  } do {
  ^bb0(%x: tensor<i64>):
    %key = cinn.new_key : tensor<i64>
    scf.yield %key : tensor<i64>
  }
  return %last : tensor<i64>
}

// -----

// CHECK-LABEL: @main
//   CHECK-NOT: pir.random_key
func.func @main(%x: tensor<i64>) -> tensor<i64> {
  return %x : tensor<i64>
}
