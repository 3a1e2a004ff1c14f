// RUN: pir-opt %s --pd-to-cinn %round_trip | FileCheck %s --implicit-check-not=pd.

// CHECK-LABEL: @constant_operand_becomes_attribute
//       CHECK: cinn.reduce_max %arg0 {axis = [1]
func.func @constant_operand_becomes_attribute(%x: tensor<?x4xf32>) -> tensor<?xf32> {
  %axis = pd.full_int_array {value = [-1]} : tensor<1xi64>
  %r = pd.max %x, %axis : tensor<?x4xf32>, tensor<1xi64> -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// CHECK-LABEL: @checks_sizes_that_may_differ
//       CHECK: cinn.require {{.*}}relation = "broadcasts_to"
//       CHECK: cinn.broadcast
//       CHECK: cinn.add
func.func @checks_sizes_that_may_differ(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %r = pd.add %x, %y : tensor<?xf32>, tensor<?xf32> -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// CHECK-LABEL: @trusts_sizes_of_one_name
//  CHECK-NEXT: cinn.add %arg0, %arg1
func.func @trusts_sizes_of_one_name(
    %x: tensor<?xf32> {pir.shape = ["n"]}, %y: tensor<?xf32> {pir.shape = ["n"]}) -> tensor<?xf32> {
  %r = pd.add %x, %y : tensor<?xf32>, tensor<?xf32> -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// CHECK-LABEL: @decomposes_composites
//       CHECK: cinn.reduce_max
//       CHECK: cinn.exp
//       CHECK: cinn.reduce_sum
func.func @decomposes_composites(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %r = pd.softmax %x : tensor<2x4xf32> -> tensor<2x4xf32>
  return %r : tensor<2x4xf32>
}

// CHECK-LABEL: @shape_arithmetic_becomes_a_size
//       CHECK: %[[N:.*]] = tensor.dim %arg1
//       CHECK: cinn.broadcast %arg0 shape [%[[N]], 3]
func.func @shape_arithmetic_becomes_a_size(%x: tensor<3xf32>, %like: tensor<?x3xf32>)
    -> tensor<?x3xf32> {
  %shape = pd.shape64 %like : tensor<?x3xf32> -> tensor<2xi64>
  %r = pd.expand %x, %shape : tensor<3xf32>, tensor<2xi64> -> tensor<?x3xf32>
  return %r : tensor<?x3xf32>
}

// CHECK-LABEL: @checks_a_declared_size_that_nothing_proves
//       CHECK: cinn.require sizes [%{{.*}}, 4] {message = "declares the result type tensor<4xf32>
//       CHECK: cinn.exp {{.*}} -> tensor<?xf32>
func.func @checks_a_declared_size_that_nothing_proves(%x: tensor<?xf32>) -> tensor<4xf32> {
  %r = pd.exp %x : tensor<?xf32> -> tensor<4xf32>
  return %r : tensor<4xf32>
}

!image = tensor<2x3x4x5xf32>

// CHECK-LABEL: @computes_in_the_layout_of_the_key
//       CHECK: %[[LAST:.*]] = cinn.transpose %arg0 {perm = [0, 2, 3, 1]}
//       CHECK: cinn.multiply %[[LAST]], {{.*}} -> tensor<2x4x5x3xf32>
//       CHECK: cinn.transpose {{.*}} {perm = [0, 3, 1, 2]}
func.func @computes_in_the_layout_of_the_key(%x: !image, %c: tensor<3xf32>) -> !image {
  %r = pd.batch_norm %x, %c, %c {pir.layout = "NHWC"} : !image, tensor<3xf32>, tensor<3xf32> -> !image
  return %r : !image
}

// CHECK-LABEL: @needs_no_transpose_for_its_own_layout
//   CHECK-NOT: cinn.transpose
func.func @needs_no_transpose_for_its_own_layout(%x: !image, %c: tensor<3xf32>) -> !image {
  %r = pd.batch_norm %x, %c, %c {pir.layout = "NCHW"} : !image, tensor<3xf32>, tensor<3xf32> -> !image
  return %r : !image
}
