// RUN: pir-opt %s --split-input-file --verify-diagnostics --cinn-to-linalg --cpu-bind-buffers \
// RUN:   --host-to-llvm %round_trip | FileCheck %s --implicit-check-not=func.func

// The tables that the runtime gets, and that the code refers to by position.
//      CHECK: module attributes
// CHECK-SAME: pir.checks = ["scaled: the operands differ along axis 0: {0} and {1}"]
// CHECK-SAME: pir.launches = {{\[}}["multiply_0", "scaled"]]
// CHECK-SAME: pir.weights = ["w"]
//      CHECK: llvm.func @pir_main({{.*}}) -> i64
//      CHECK: llvm.mlir.addressof @multiply_0.launch
func.func @main(%x: tensor<?xf32>) -> tensor<4xf32> {
  %w = pd.parameter "w" : tensor<4xf32>
  %r = cinn.multiply %x, %w : tensor<?xf32>, tensor<4xf32> -> tensor<4xf32> loc("scaled")
  return %r : tensor<4xf32>
}

// -----

func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{'math.exp' op cannot run on the host}}
  %r = math.exp %x : tensor<4xf32>
  return %r : tensor<4xf32>
}
