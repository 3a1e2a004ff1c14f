// RUN: pir-opt %s --cinn-fuse %round_trip | FileCheck %s

!matrix = tensor<64x64xf32>

// CHECK-LABEL: @a_reduction_takes_what_feeds_and_follows_it
//  CHECK-NEXT: cinn.fusion -> tensor<64xf32> {
//  CHECK-NEXT:   cinn.exp
//  CHECK-NEXT:   cinn.reduce_sum
//  CHECK-NEXT:   cinn.log
//  CHECK-NEXT:   cinn.yield
func.func @a_reduction_takes_what_feeds_and_follows_it(%x: !matrix) -> tensor<64xf32> {
  %e = cinn.exp %x : !matrix -> !matrix
  %s = cinn.reduce_sum %e {axis = [1]} : !matrix -> tensor<64xf32>
  %r = cinn.log %s : tensor<64xf32> -> tensor<64xf32>
  return %r : tensor<64xf32>
}

// CHECK-LABEL: @a_product_takes_its_epilogue
//  CHECK-NEXT: cinn.fusion
//  CHECK-NEXT:   cinn.matmul
//  CHECK-NEXT:   cinn.tanh
func.func @a_product_takes_its_epilogue(%x: !matrix, %y: !matrix) -> !matrix {
  %m = cinn.matmul %x, %y : !matrix, !matrix -> !matrix
  %r = cinn.tanh %m : !matrix -> !matrix
  return %r : !matrix
}

// CHECK-LABEL: @nothing_fuses_across_the_host
//  CHECK-NEXT: cinn.fusion
//  CHECK-NEXT:   cinn.exp
//  CHECK-NEXT:   cinn.yield
//  CHECK-NEXT: }
//  CHECK-NEXT: cinn.copy
//  CHECK-NEXT: cinn.fusion
func.func @nothing_fuses_across_the_host(%x: !matrix) -> !matrix {
  %e = cinn.exp %x : !matrix -> !matrix
  %c = cinn.copy %e {to = "cpu"} : !matrix -> !matrix
  %r = cinn.log %c : !matrix -> !matrix
  return %r : !matrix
}

// CHECK-LABEL: @a_view_is_copied_into_each_reader
//       CHECK: cinn.fusion
//  CHECK-NEXT:   cinn.transpose
//  CHECK-NEXT:   cinn.exp
//       CHECK: cinn.fusion
//  CHECK-NEXT:   cinn.transpose
//  CHECK-NEXT:   cinn.reduce_max
func.func @a_view_is_copied_into_each_reader(%x: !matrix) -> (!matrix, tensor<64xf32>) {
  %t = cinn.transpose %x {perm = [1, 0]} : !matrix -> !matrix
  %e = cinn.exp %t : !matrix -> !matrix
  %m = cinn.reduce_max %t {axis = [1]} : !matrix -> tensor<64xf32>
  return %e, %m : !matrix, tensor<64xf32>
}

// CHECK-LABEL: @a_transpose_is_no_epilogue
//       CHECK: cinn.matmul
//  CHECK-NEXT: cinn.yield
//       CHECK: cinn.transpose
func.func @a_transpose_is_no_epilogue(%x: !matrix, %y: !matrix) -> !matrix {
  %m = cinn.matmul %x, %y : !matrix, !matrix -> !matrix
  %r = cinn.transpose %m {perm = [1, 0]} : !matrix -> !matrix
  return %r : !matrix
}
