// An entry point says what it takes, loads and gives, and the work on weights gets one too.
// RUN: pir-opt %s --linalg-pipeline --linalg-to-llvm-pipeline -o %t.mlir
// RUN: FileCheck %s < %t.mlir

// CHECK-LABEL: llvm.func @pir_prepare_weights
//  CHECK-SAME: pir.globals = [{sym_name = "weight.w", {{.*}}type = tensor<4xf32>}]
//  CHECK-SAME: pir.weights = ["w"]
// CHECK-LABEL: llvm.func @pir_main
//  CHECK-SAME: pir.globals = [{sym_name = "weight.prepared.0"
//  CHECK-SAME: pir.host_function = {arg_attrs = [{pir.name = "x"}], function_type = (tensor<4xf32>) -> tensor<4xf32>
func.func @forward(%x: tensor<4xf32> {pir.name = "x"}) -> tensor<4xf32> {
  %w = pd.parameter "w" : tensor<4xf32>
  %e = math.exp %w : tensor<4xf32>
  %r = arith.mulf %x, %e : tensor<4xf32>
  return %r : tensor<4xf32>
}
