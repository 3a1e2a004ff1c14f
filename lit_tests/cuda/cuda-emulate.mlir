// RUN: pir-opt %s --split-input-file --linalg-pipeline=backend=gpu --cuda-schedule=tf32 \
// RUN:   --cuda-emulate %round_trip \
// RUN:   | FileCheck %s --implicit-check-not=nvvm. --implicit-check-not='{{gpu\.[a-z_]+ }}'

//      CHECK: llvm.func @product0_matmul_0(%[[EMULATOR:.*]]: !llvm.ptr, %{{.*}}: !llvm.ptr)
// A check comes before each access. This one is a write to global memory.
//      CHECK: llvm.call %{{.*}}(%[[EMULATOR]], %c1_i64{{[^,]*}}, %{{[^,]*}}, %{{[^,]*}}, %[[TO:[0-9]+]],
// CHECK-NEXT: llvm.store %{{.*}}, %[[TO]] {{.*}}!llvm.ptr<1>
func.func @main(%x: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %r = pd.matmul %x, %x : tensor<16x16xf32>, tensor<16x16xf32> -> tensor<16x16xf32>
  return %r : tensor<16x16xf32>
}

// -----

// CHECK-LABEL: func.func @leaves_a_kernel_of_the_cpu
//       CHECK: func.func private @det_0({{.*}}pir.kernel
//       CHECK: scf.for
func.func @leaves_a_kernel_of_the_cpu(%x: tensor<4x4xf32>) -> tensor<f32> {
  %r = pd.det %x : tensor<4x4xf32> -> tensor<f32>
  return %r : tensor<f32>
}
