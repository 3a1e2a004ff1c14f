// RUN: pir-opt %s --split-input-file --verify-diagnostics --upstream-to-cinn | FileCheck %s

// CHECK-LABEL: @sizes_are_followed
//       CHECK: cinn.generate_shape {{.*}}"2 * s0 + 1"
//   CHECK-NOT: arith.muli
//       CHECK: cinn.broadcast
func.func @sizes_are_followed(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %twice = arith.muli %n, %c2 : index
  %size = affine.apply affine_map<(n) -> (n + 1)>(%twice)
  %r = tensor.empty(%size) : tensor<?xf32>
  return %r : tensor<?xf32>
}

// Without a sign, a difference that may be negative is not the number that it seems.
// CHECK-LABEL: @unsigned_division_stays
//       CHECK: arith.divui
func.func @unsigned_division_stays(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %less = arith.subi %n, %c2 : index
  %size = arith.divui %less, %c2 : index
  %r = tensor.empty(%size) : tensor<?xf32>
  return %r : tensor<?xf32>
}

// -----

// CHECK-LABEL: @counted_loop
//       CHECK: scf.while
//       CHECK: arith.cmpi slt
//       CHECK: cinn.exp
func.func @counted_loop(%x: tensor<4xf32>) -> tensor<4xf32> {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c1 to %c4 step %c1 iter_args(%y = %x) -> tensor<4xf32> {
    %e = math.exp %y : tensor<4xf32>
    scf.yield %e : tensor<4xf32>
  }
  return %r : tensor<4xf32>
}

// -----

// TOSA's conversions test each open size for 1 in an scf.if.
// CHECK-LABEL: @tosa_broadcast
//   CHECK-NOT: scf.if
// CHECK-COUNT-2: cinn.broadcast
//       CHECK: cinn.add
func.func @tosa_broadcast(%x: tensor<?x4xf32>, %y: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %r = tosa.add %x, %y : (tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<?x4xf32>
  return %r : tensor<?x4xf32>
}

// -----

func.func @scatter(%x: tensor<4xf32>, %y: tensor<1xf32>, %i: tensor<1x1xindex>) -> tensor<4xf32> {
  // expected-error @below {{has no lowering for tensor.scatter}}
  %r = tensor.scatter %y into %x[%i] scatter_dims([0]) unique
      : (tensor<1xf32>, tensor<4xf32>, tensor<1x1xindex>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}
