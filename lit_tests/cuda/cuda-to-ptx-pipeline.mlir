// A toolkit that the environment names plays no part.
// RUN: env CUDA_HOME=%t.missing pir-opt %s --split-input-file --linalg-pipeline=backend=gpu \
// RUN:   --cuda-schedule=tf32 --cuda-to-ptx-pipeline=chip=sm_90 %round_trip 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=error:

//      CHECK: gpu.binary
// CHECK-SAME: .target sm_90
// CHECK-SAME: .entry product0_matmul_0
// CHECK-SAME: cp.async.cg.shared.global
// CHECK-SAME: cvt.rna.tf32.f32
// CHECK-SAME: mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32
func.func @main(%x: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %r = pd.matmul %x, %x : tensor<16x16xf32>, tensor<16x16xf32> -> tensor<16x16xf32>
  return %r : tensor<16x16xf32>
}

// -----

// Division is correctly rounded, and the host function stays as it is.
//      CHECK: gpu.binary
// CHECK-SAME: div.rn.f32
//      CHECK: func.func @divides
// CHECK-NEXT: call @divide_0
func.func @divides(%x: tensor<4xf32>, %y: tensor<4xf32>) -> tensor<4xf32> {
  %r = pd.divide %x, %y : tensor<4xf32>, tensor<4xf32> -> tensor<4xf32>
  return %r : tensor<4xf32>
}
