// RUN: pir-opt %s --split-input-file --cinn-to-linalg --host-tie-buffers %round_trip | FileCheck %s

// The reader of the old value moves above the write, which then needs no copy.
// CHECK-LABEL: func.func @reads_first
//       CHECK: call @exp
//  CHECK-NEXT: call @scatter
//       CHECK: func.func private @scatter{{.*}} -> (tensor<8xf32> {{{.*}}pir.tied = 0 : i64})
func.func @reads_first(%x: tensor<8xf32>, %new: tensor<2xf32>, %at: tensor<2xi64>)
    -> (tensor<8xf32>, tensor<8xf32>) {
  %r = cinn.scatter %x, %new, (%at) {axes = [0], kind = "assign"}
      : tensor<8xf32>, tensor<2xf32>, tensor<2xi64> -> tensor<8xf32>
  %e = cinn.exp %x : tensor<8xf32> -> tensor<8xf32>
  return %r, %e : tensor<8xf32>, tensor<8xf32>
}

// -----

// A reader that also needs the new value cannot go first.
// CHECK-LABEL: func.func @reads_both
//       CHECK: call @scatter
//  CHECK-NEXT: call @add
func.func @reads_both(%x: tensor<8xf32>, %new: tensor<2xf32>, %at: tensor<2xi64>) -> tensor<8xf32> {
  %r = cinn.scatter %x, %new, (%at) {axes = [0], kind = "assign"}
      : tensor<8xf32>, tensor<2xf32>, tensor<2xi64> -> tensor<8xf32>
  %s = cinn.add %x, %r : tensor<8xf32>, tensor<8xf32> -> tensor<8xf32>
  return %s : tensor<8xf32>
}

// -----

// The kernel reads its operand while it writes.
// CHECK-LABEL: func.func @permutes
//   CHECK-NOT: pir.tied
func.func @permutes(%x: tensor<8xf32>, %at: tensor<8xi64>) -> tensor<8xf32> {
  %r = cinn.scatter %x, %x, (%at) {axes = [0], kind = "assign"}
      : tensor<8xf32>, tensor<8xf32>, tensor<8xi64> -> tensor<8xf32>
  return %r : tensor<8xf32>
}
