// RUN: pir-opt %s --split-input-file --verify-diagnostics --pd-training-mode %round_trip | FileCheck %s

// CHECK-LABEL: @main
//  CHECK-SAME: {pir.name = "running.mean"}{{.*}}{pir.name = "running.variance"}
//       CHECK: pd.batch_norm {{.*}}is_test = false{{.*}}use_global_stats = false
//       CHECK: pd.dropout {{.*}}is_test = false
func.func @main(%x: tensor<8x2xf32>) -> tensor<8x2xf32> {
  %mean = pd.parameter "mean" : tensor<2xf32>
  %variance = pd.parameter "variance" : tensor<2xf32>
  %y = pd.batch_norm %x, %mean, %variance : tensor<8x2xf32>, tensor<2xf32>, tensor<2xf32> -> tensor<8x2xf32>
  %p = pd.full {shape = [1], value = 0.5 : f64} : tensor<1xf32>
  %z = pd.dropout %y, %p : tensor<8x2xf32>, tensor<1xf32> -> tensor<8x2xf32>
  return %z : tensor<8x2xf32>
}

// -----

func.func @main(%x: tensor<8x2xf32>, %given: tensor<2xf32>) -> tensor<8x2xf32> {
  // expected-error @below {{needs weights as its running statistics}}
  %y = pd.batch_norm %x, %given, %given : tensor<8x2xf32>, tensor<2xf32>, tensor<2xf32> -> tensor<8x2xf32>
  return %y : tensor<8x2xf32>
}
