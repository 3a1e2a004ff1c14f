// Each instance of a pass has its own counts, and a list adds them up.
// RUN: pir-opt %s --pd-simplify --cse --pd-simplify --pd-select-kernels=backend=gpu \
// RUN:   --mlir-pass-statistics 2>&1 >/dev/null | FileCheck %s
// RUN: pir-opt %s --pd-simplify --cse --pd-simplify \
// RUN:   --mlir-pass-statistics --mlir-pass-statistics-display=list 2>&1 >/dev/null \
// RUN:   | FileCheck %s --check-prefix=LIST

//      CHECK: pd-simplify
// CHECK-NEXT: (S) 2 drop_if_nothing_changes - Number of times that the pattern applied
// CHECK-NEXT: (S) 4 num-ops-after
// CHECK-NEXT: (S) 6 num-ops-before
//      CHECK: pd-simplify
// CHECK-NEXT: (S) 0 drop_if_nothing_changes
//      CHECK: pd-select-kernels
// CHECK-NEXT: (S) 1 num-copies
// CHECK-NEXT: (S) 1 num-on-cpu

//      LIST: pd-simplify
// LIST-NEXT: (S) 2 drop_if_nothing_changes
// LIST-NEXT: (S) 8 num-ops-after
func.func @main(%x: tensor<2x2xf32>) -> tensor<f32> {
  %a = pd.assign %x : tensor<2x2xf32> -> tensor<2x2xf32>
  %b = pd.assign %a : tensor<2x2xf32> -> tensor<2x2xf32>
  %d = pd.det %b : tensor<2x2xf32> -> tensor<f32>
  return %d : tensor<f32>
}
