// RUN: pir-opt %s --split-input-file --cinn-to-linalg %round_trip | FileCheck %s

// CHECK-LABEL: func @equal_kernels_share_a_function
//       CHECK: call @[[EXP:[a-z_0-9]+]](%arg0
//       CHECK: call @[[EXP]](%arg1
//   CHECK-NOT: call @[[EXP]](
//       CHECK: return
//       CHECK: func private @[[EXP]]({{.*}} attributes {pir.kernel
//       CHECK: math.exp
func.func @equal_kernels_share_a_function(%x: tensor<?xf32>, %y: tensor<?xf32>, %z: tensor<?xf64>)
    -> (tensor<?xf32>, tensor<?xf32>, tensor<?xf64>) {
  %a = cinn.exp %x : tensor<?xf32> -> tensor<?xf32>
  %b = cinn.exp %y : tensor<?xf32> -> tensor<?xf32>
  %c = cinn.exp %z : tensor<?xf64> -> tensor<?xf64>
  return %a, %b, %c : tensor<?xf32>, tensor<?xf32>, tensor<?xf64>
}

// -----

// CHECK-LABEL: func @a_fusion_is_one_kernel
//  CHECK-NEXT: call
//  CHECK-NEXT: return
//       CHECK: math.exp
//   CHECK-NOT: func.func
//       CHECK: arith.addf
func.func @a_fusion_is_one_kernel(%x: tensor<4xf32>) -> tensor<f32> {
  %f = cinn.fusion -> tensor<f32> {
    %e = cinn.exp %x : tensor<4xf32> -> tensor<4xf32>
    %s = cinn.reduce_sum %e : tensor<4xf32> -> tensor<f32>
    cinn.yield %s : tensor<f32>
  }
  return %f : tensor<f32>
}

// -----

//       CHECK: ml_program.global private @weight.w
// CHECK-LABEL: func @the_host_checks_and_reshapes
//   CHECK-NOT: call
//       CHECK: cf.assert {{.*}}cannot reshape {0} elements into {1}
//   CHECK-NOT: call
//       CHECK: tensor.reshape
func.func @the_host_checks_and_reshapes(%x: tensor<?xf32>) -> (tensor<2x3xf32>, tensor<4xf32>) {
  %r = cinn.reshape %x shape [2, 3] : tensor<?xf32> -> tensor<2x3xf32>
  %w = pd.parameter "w" : tensor<4xf32>
  return %r, %w : tensor<2x3xf32>, tensor<4xf32>
}

// -----

// CHECK-LABEL: func @a_kernel_is_named_after_its_main_work
//  CHECK-NEXT: call @transpose_0
//  CHECK-NEXT: call @exp_1
func.func @a_kernel_is_named_after_its_main_work(%x: tensor<6xf32>) -> tensor<3x2xf32> {
  %moved = cinn.fusion -> tensor<3x2xf32> {
    %r = cinn.reshape %x shape [2, 3] : tensor<6xf32> -> tensor<2x3xf32>
    %t = cinn.transpose %r {perm = [1, 0]} : tensor<2x3xf32> -> tensor<3x2xf32>
    cinn.yield %t : tensor<3x2xf32>
  }
  %computed = cinn.fusion -> tensor<3x2xf32> {
    %a = cinn.abs %moved : tensor<3x2xf32> -> tensor<3x2xf32>
    %e = cinn.exp %a : tensor<3x2xf32> -> tensor<3x2xf32>
    cinn.yield %e : tensor<3x2xf32>
  }
  return %computed : tensor<3x2xf32>
}

// -----

// Upstream's integers have no sign, so the signature notes it.
// CHECK-LABEL: func @notes_where_uint8_was(
//  CHECK-SAME: tensor<4xi8> {pir.dtype = "uint8"}, %{{.*}}: tensor<4xi8>)
//       CHECK: arith.maxui
func.func @notes_where_uint8_was(%x: tensor<4xui8>, %signed: tensor<4xi8>) -> tensor<4xui8> {
  %r = cinn.maximum %x, %x : tensor<4xui8>, tensor<4xui8> -> tensor<4xui8>
  return %r : tensor<4xui8>
}
