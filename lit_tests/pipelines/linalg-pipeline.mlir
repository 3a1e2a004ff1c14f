// Any MLIR tool can read this stage.
// RUN: pir-opt %s --linalg-pipeline=optimize=false %round_trip \
// RUN:   | FileCheck %s --implicit-check-not=pd. --implicit-check-not=cinn.
//      CHECK: ml_program.global private @weight.w
//      CHECK: func.func @main
//      CHECK: call @matmul_
//      CHECK: call @reduce_max_
//      CHECK: linalg.generic

// Optimising leaves fewer kernels than primitives.
// RUN: pir-opt %s --linalg-pipeline | FileCheck %s --check-prefix=FUSED \
// RUN:   --implicit-check-not=pd. --implicit-check-not=cinn.
// FUSED-LABEL: func.func @main
//   FUSED-NOT: call @exp_
//       FUSED: return
func.func @main(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %w = pd.parameter "w" : tensor<8x8xf32>
  %m = pd.matmul %x, %w : tensor<?x8xf32>, tensor<8x8xf32> -> tensor<?x8xf32>
  %s = pd.softmax %m : tensor<?x8xf32> -> tensor<?x8xf32>
  return %s : tensor<?x8xf32>
}
