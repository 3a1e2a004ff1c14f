// RUN: pir-opt %s --split-input-file --linalg-pipeline=cpu=x86-64-v3 -o %t
// RUN: FileCheck %s < %t
// Without an option, the scheduler takes each kernel's own target.
// RUN: pir-opt %t --split-input-file --cpu-schedule 2>&1 \
// RUN:   | FileCheck %s --check-prefix=TUNED --implicit-check-not=linalg.generic
// RUN: pir-opt %t --split-input-file --cpu-schedule=cpu=x86-64-v4 -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --check-prefix=OTHER

// TUNED: vector<8xf32>
// OTHER: @matmul_1 has weights that were packed for x86-64-v3

// CHECK-LABEL: func @an_epilogue_needs_no_boundary
//       CHECK: func private @matmul_1({{.*}}tensor<2x64x16xf32> {pir.panel_width = 16 : i64}
//  CHECK-SAME: pir.target = "x86-64-v3"
//   CHECK-NOT: pir.boundary
func.func @an_epilogue_needs_no_boundary(%x: tensor<?x64xf32>) -> tensor<?x32xf32> {
  %w = pd.parameter "w" : tensor<64x32xf32>
  %y = pd.matmul %x, %w : tensor<?x64xf32>, tensor<64x32xf32> -> tensor<?x32xf32>
  %z = pd.relu %y : tensor<?x32xf32> -> tensor<?x32xf32>
  return %z : tensor<?x32xf32>
}

// -----

// CHECK-LABEL: func @a_softmax_is_a_stage_with_a_kept_row
//       CHECK: arith.mulf
//       CHECK: bufferization.alloc_tensor() copy({{.*}}) {pir.boundary = "stage"}
//       CHECK: math.exp
//       CHECK: bufferization.alloc_tensor() copy({{.*}}) {pir.boundary = "row"}
//   CHECK-NOT: pir.boundary
func.func @a_softmax_is_a_stage_with_a_kept_row(%x: tensor<?x64xf32>) -> tensor<?x32xf32> {
  %w = pd.parameter "w" : tensor<64x32xf32>
  %y = pd.matmul %x, %w : tensor<?x64xf32>, tensor<64x32xf32> -> tensor<?x32xf32>
  %z = pd.softmax %y : tensor<?x32xf32> -> tensor<?x32xf32>
  return %z : tensor<?x32xf32>
}
