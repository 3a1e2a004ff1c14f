// RUN: pir-opt %s --pd-to-cinn --cinn-fuse | FileCheck %s --implicit-check-not=cinn.fusion
// Groups change none of this.
// RUN: pir-opt %s --pd-to-cinn --cinn-build-groups --cinn-fuse \
// RUN:   | FileCheck %s --implicit-check-not=cinn.fusion

!m = tensor<64x64xf32>
!v = tensor<64xf32>
!heads = tensor<8x?x64xf32>
!scores = tensor<8x?x?xf32>

// CHECK-LABEL: @softmax_of_rows
//       CHECK: cinn.fusion
//       CHECK: cinn.reduce_max
//       CHECK: cinn.reduce_sum
func.func @softmax_of_rows(%x: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %r = pd.softmax %x : tensor<?x?xf32> -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

// CHECK-LABEL: @layer_norm_with_its_residual
//       CHECK: cinn.fusion
//       CHECK: cinn.add
//       CHECK: cinn.reduce_sum
//       CHECK: cinn.reduce_sum
func.func @layer_norm_with_its_residual(%x: !m, %y: !m, %scale: !v, %bias: !v) -> !m {
  %sum = pd.add %x, %y : !m, !m -> !m
  %r = pd.layer_norm %sum scale(%scale) bias(%bias) : !m, !v, !v -> !m
  return %r : !m
}

// Each row would need the sums of all columns.
// CHECK-LABEL: @a_sum_of_columns_goes_through_memory
//       CHECK: cinn.fusion -> tensor<64xf32>
//       CHECK: cinn.fusion -> tensor<64x64xf32>
func.func @a_sum_of_columns_goes_through_memory(%x: !m) -> !m {
  %s = cinn.reduce_sum %x {axis = [0]} : !m -> !v
  %r = pd.divide %x, %s : !m, !v -> !m
  return %r : !m
}

// CHECK-LABEL: @several_results
//       CHECK: cinn.fusion -> tensor<64x64xf32>, tensor<64x64xf32>
func.func @several_results(%x: !m) -> (!m, !m) {
  %e = cinn.exp %x : !m -> !m
  %r = cinn.add %e, %x : !m, !m -> !m
  return %e, %r : !m, !m
}

// CHECK-LABEL: @attention
//       CHECK: cinn.fusion -> tensor<8x?x64xf32>
//       CHECK: cinn.matmul
//       CHECK: cinn.exp
//       CHECK: cinn.matmul
func.func @attention(%q: !heads, %k: !heads {pir.shape = [8, "keys", 64]},
                     %v: !heads {pir.shape = [8, "keys", 64]}) -> !heads {
  %s = pd.matmul %q, %k {transpose_y = true} : !heads, !heads -> !scores
  %p = pd.softmax %s : !scores -> !scores
  %r = pd.matmul %p, %v : !scores, !heads -> !heads
  return %r : !heads
}

// Every row of a product reads the whole of its second operand.
// CHECK-LABEL: @a_second_operand_is_in_memory
//       CHECK: cinn.fusion
//  CHECK-NEXT: cinn.exp
//       CHECK: cinn.fusion
//  CHECK-NEXT: cinn.matmul
func.func @a_second_operand_is_in_memory(%x: !m, %y: !m) -> !m {
  %e = cinn.exp %y : !m -> !m
  %r = cinn.matmul %x, %e : !m, !m -> !m
  return %r : !m
}

// CHECK-LABEL: @cheap_work_is_repeated
//       CHECK: cinn.fusion
func.func @cheap_work_is_repeated(%x: !m) -> !m {
  %a = cinn.abs %x : !m -> !m
  %t = cinn.transpose %a {perm = [1, 0]} : !m -> !m
  %r = cinn.add %a, %t : !m, !m -> !m
  return %r : !m
}

// CHECK-LABEL: @expensive_work_is_not
//       CHECK: cinn.fusion
//  CHECK-NEXT: cinn.exp
//       CHECK: cinn.fusion
//  CHECK-NEXT: cinn.transpose
func.func @expensive_work_is_not(%x: !m) -> !m {
  %e = cinn.exp %x : !m -> !m
  %t = cinn.transpose %e {perm = [1, 0]} : !m -> !m
  %r = cinn.add %e, %t : !m, !m -> !m
  return %r : !m
}

// One fusion would both feed the determinant and wait for it.
// CHECK-LABEL: @no_cycle
//       CHECK: cinn.fusion
//  CHECK-NEXT: cinn.exp
//       CHECK: cinn.det
//       CHECK: cinn.fusion
//  CHECK-NEXT: cinn.multiply
func.func @no_cycle(%x: !m) -> !m {
  %e = cinn.exp %x : !m -> !m
  %d = cinn.det %e : !m -> tensor<f32>
  %r = cinn.multiply %e, %d : !m, tensor<f32> -> !m
  return %r : !m
}

// Either transpose would make the sum read its rows an element at a time.
// CHECK-LABEL: @pooled_rows_are_stored_between_transposes
//       CHECK: cinn.fusion
//  CHECK-NEXT: cinn.transpose
//       CHECK: cinn.fusion
//       CHECK: cinn.gather
//       CHECK: cinn.reduce_sum
//       CHECK: cinn.fusion
//  CHECK-NEXT: cinn.transpose
func.func @pooled_rows_are_stored_between_transposes(%x: !m, %ids: tensor<64x9xi64>) -> !m {
  %table = cinn.transpose %x {perm = [1, 0]} : !m -> !m
  %rows = pd.embedding %ids, %table : tensor<64x9xi64>, !m -> tensor<64x9x64xf32>
  %sum = cinn.reduce_sum %rows {axis = [1]} : tensor<64x9x64xf32> -> !m
  %r = cinn.transpose %sum {perm = [1, 0]} : !m -> !m
  return %r : !m
}

// In one fusion, each lane of the outer reduction would gather a row of its own.
// CHECK-LABEL: @a_reduction_of_reduced_rows_is_apart
//       CHECK: cinn.fusion
//  CHECK-NEXT: cinn.reduce_max
//       CHECK: cinn.fusion
//  CHECK-NEXT: cinn.reduce_sum
func.func @a_reduction_of_reduced_rows_is_apart(%x: !m) -> tensor<f32> {
  %rows = cinn.reduce_max %x {axis = [1]} : !m -> tensor<64xf32>
  %r = cinn.reduce_sum %rows {axis = [0]} : tensor<64xf32> -> tensor<f32>
  return %r : tensor<f32>
}
