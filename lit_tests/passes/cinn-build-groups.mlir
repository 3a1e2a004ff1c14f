// RUN: pir-opt %s --cinn-build-groups %round_trip | FileCheck %s

!m = tensor<4x4xf32>

// CHECK-LABEL: @the_host_does_not_cut
//  CHECK-NEXT: pd.parameter
//  CHECK-NEXT: cinn.require
//  CHECK-NEXT: cinn.det
//  CHECK-NEXT: cinn.group
//  CHECK-NEXT: cinn.exp
//  CHECK-NEXT: cinn.add
//  CHECK-NEXT: %[[R:.*]] = cinn.multiply
//  CHECK-NEXT: cinn.yield %[[R]] :
func.func @the_host_does_not_cut(%x: !m, %n: index) -> !m {
  %e = cinn.exp %x : !m -> !m
  %w = pd.parameter "w" : !m
  cinn.require sizes [%n, 1] {relation = "at_least", message = "too few"}
  %s = cinn.add %e, %w : !m, !m -> !m
  %d = cinn.det %x : !m -> tensor<f32>
  %r = cinn.multiply %s, %d : !m, tensor<f32> -> !m
  return %r : !m
}

// The sine waits for its user, and the transpose is in both groups rather than in memory.
// CHECK-LABEL: @a_user_cuts
//  CHECK-NEXT: cinn.group -> tensor<4x4xf32> {
//  CHECK-NEXT: cinn.transpose
//  CHECK-NEXT: cinn.exp
//  CHECK-NEXT: cinn.yield
//       CHECK: cinn.det
//  CHECK-NEXT: cinn.group
//  CHECK-NEXT: cinn.transpose
//  CHECK-NEXT: cinn.sin
//  CHECK-NEXT: cinn.multiply
func.func @a_user_cuts(%x: !m) -> !m {
  %t = cinn.transpose %x {perm = [1, 0]} : !m -> !m
  %s = cinn.sin %t : !m -> !m
  %e = cinn.exp %t : !m -> !m
  %d = cinn.det %e : !m -> tensor<f32>
  %r = cinn.multiply %s, %d : !m, tensor<f32> -> !m
  return %r : !m
}

// CHECK-LABEL: @one_backend_each
//  CHECK-NEXT: cinn.group ->
//  CHECK-NEXT: cinn.exp
//  CHECK-NEXT: cinn.cos
//       CHECK: cinn.group attributes {pir.backend = "gpu"}
//  CHECK-NEXT: cinn.sin
//  CHECK-NEXT: cinn.yield
func.func @one_backend_each(%x: !m, %y: !m) -> (!m, !m) {
  %e = cinn.exp %x : !m -> !m
  %s = cinn.sin %y {pir.backend = "gpu"} : !m -> !m
  %c = cinn.cos %e : !m -> !m
  return %c, %s : !m, !m
}

// A kernel reads packed weights in place only if it can see how they are packed.
// CHECK-LABEL: @inside_a_branch
//  CHECK-NEXT: cinn.unpack
//  CHECK-NEXT: scf.if
//  CHECK-NEXT: cinn.group
//  CHECK-NEXT: cinn.matmul
func.func @inside_a_branch(%x: !m, %panels: tensor<1x4x8xf32>, %c: i1) -> !m {
  %w = cinn.unpack %panels {columns = 4} : tensor<1x4x8xf32> -> !m
  %r = scf.if %c -> !m {
    %p = cinn.matmul %x, %w : !m, !m -> !m
    scf.yield %p : !m
  } else {
    scf.yield %x : !m
  }
  return %r : !m
}
