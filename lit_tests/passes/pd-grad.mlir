// RUN: pir-opt %s --split-input-file --pd-grad=wrt=x,w %round_trip --verify-diagnostics | FileCheck %s

// The YAML's `backward` entries name the ops. A tensor that is used twice adds its gradients.
// CHECK-LABEL: @named_ops
//  CHECK-SAME: "out0"{{.*}}"x_grad"{{.*}}"w_grad"
//       CHECK: %[[DET:.*]] = pd.det %[[SUM:.*]] :
//       CHECK: %[[G:.*]] = pd.det_grad %[[SUM]], %[[DET]], %{{.*}} :
//       CHECK: %[[OF_PRODUCT:.*]], %[[OF_X:.*]] = pd.add_grad {{.*}}, %[[G]] :
//       CHECK: %[[AGAIN:.*]], %[[OF_W:.*]] = pd.matmul_grad {{.*}}, %[[OF_PRODUCT]] :
//       CHECK: %[[TOTAL:.*]] = pd.add %[[OF_X]], %[[AGAIN]]
//       CHECK: return %[[DET]], %[[TOTAL]], %[[OF_W]]
func.func @named_ops(%x: tensor<3x3xf32> {pir.name = "x"}) -> tensor<f32> {
  %w = pd.parameter "w" : tensor<3x3xf32>
  %p = pd.matmul %x, %w : tensor<3x3xf32>, tensor<3x3xf32> -> tensor<3x3xf32>
  %s = pd.add %p, %x : tensor<3x3xf32>, tensor<3x3xf32> -> tensor<3x3xf32>
  %d = pd.det %s : tensor<3x3xf32> -> tensor<f32>
  return %d : tensor<f32>
}

// -----

// An op without an entry has the gradient of its decomposition, and an unused input gets zeros.
// CHECK-LABEL: @decomposed
//       CHECK: pd.l1_norm
//       CHECK: pd.sign
//       CHECK: pd.full_like %arg1
func.func @decomposed(%x: tensor<?xf32> {pir.name = "x"}, %w: tensor<?xf32> {pir.name = "w"}) -> tensor<f32> {
  %n = pd.l1_norm %x : tensor<?xf32> -> tensor<f32>
  return %n : tensor<f32>
}

// -----

// expected-error @below {{there is no input or weight 'w'; the nearest are x}}
module {
  func.func @unknown_name(%x: tensor<f32> {pir.name = "x"}) -> tensor<f32> {
    return %x : tensor<f32>
  }
}

// -----

// expected-error @below {{a gradient needs one float as the first output, not float32[2]}}
module {
  func.func @not_a_scalar(%x: tensor<2xf32> {pir.name = "x"}, %w: tensor<2xf32> {pir.name = "w"})
      -> tensor<2xf32> {
    return %x : tensor<2xf32>
  }
}

// -----

// expected-error @below {{cannot differentiate by 'w', which is int64[]}}
module {
  func.func @an_integer(%x: tensor<f32> {pir.name = "x"}, %w: tensor<i64> {pir.name = "w"})
      -> tensor<f32> {
    return %x : tensor<f32>
  }
}
