// RUN: pir-opt %s --cinn-pipeline %round_trip | FileCheck %s --implicit-check-not=pd.softmax
// CHECK-LABEL: func @prepare_weights
// CHECK-LABEL: func @main
//       CHECK: cinn.fusion
//       CHECK: cinn.unpack
//       CHECK: cinn.matmul
//       CHECK: cinn.reduce_max

// Without optimising, it only decomposes, and widens the sums.
// RUN: pir-opt %s --cinn-pipeline=optimize=false | FileCheck %s --check-prefix=PLAIN \
// RUN:   --implicit-check-not='{{cinn.fusion|cinn.unpack|@prepare_weights}}'
// PLAIN: cinn.matmul
// PLAIN: cinn.reduce_sum {{.*}}f64>
func.func @main(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %w = pd.parameter "w" : tensor<8x8xf32>
  %m = pd.matmul %x, %w : tensor<?x8xf32>, tensor<8x8xf32> -> tensor<?x8xf32>
  %s = pd.softmax %m : tensor<?x8xf32> -> tensor<?x8xf32>
  return %s : tensor<?x8xf32>
}
