// RUN: pir-opt %s --split-input-file --linalg-pipeline=backend=gpu --cuda-schedule %round_trip | FileCheck %s

// A thread moves 16 bytes at once. The launcher asks the runtime for the grid.
// CHECK-LABEL: gpu.func @map0_exp_0(
//  CHECK-SAME:   pir.bytes = "1024 * s0"
//  CHECK-SAME:   known_block_size = array<i32: 256, 1, 1>
//       CHECK: llvm.load {{.*}}alignment = 16{{.*}} !llvm.ptr<1> -> vector<4xf32>
//       CHECK: math.exp {{.*}} vector<4xf32>
//       CHECK: llvm.func hidden @exp_0.launch
func.func @main(%x: tensor<?x256xf32>) -> tensor<?x256xf32> {
  %r = pd.exp %x : tensor<?x256xf32> -> tensor<?x256xf32>
  return %r : tensor<?x256xf32>
}

// -----

// A short row stays in registers: one load and one exp, and a warp needs no barrier.
// CHECK-LABEL: gpu.func @rows0_
//       CHECK: llvm.load
//   CHECK-NOT: {{llvm.load|gpu.barrier}}
// CHECK-COUNT-5: gpu.shuffle xor
//       CHECK: math.exp
//   CHECK-NOT: {{llvm.load|gpu.barrier|math.exp}}
//       CHECK: gpu.return
func.func @main(%x: tensor<?x128xf32>) -> tensor<?x128xf32> {
  %r = pd.softmax %x : tensor<?x128xf32> -> tensor<?x128xf32>
  return %r : tensor<?x128xf32>
}

// -----

// Halves reach the tensor cores as they are, and the bias is part of the kernel.
// CHECK-LABEL: gpu.func @product0_
//       CHECK: nvvm.cp.async.shared.global {{.*}}, 16, cache = cg
//       CHECK: nvvm.ldmatrix {{.*}}#nvvm.mma_layout<row>
//       CHECK: nvvm.ldmatrix {{.*}}#nvvm.mma_layout<col>
//       CHECK: nvvm.mma.sync {{.*}}#nvvm.mma_type<bf16>
//       CHECK: arith.addf
//   CHECK-NOT: gpu.func
//       CHECK: func.func @main
func.func @main(%x: tensor<?x64xbf16>, %b: tensor<48xbf16>) -> tensor<?x48xbf16> {
  %w = pd.parameter "w" : tensor<64x48xbf16>
  %p = pd.matmul %x, %w : tensor<?x64xbf16>, tensor<64x48xbf16> -> tensor<?x48xbf16>
  %r = pd.add %p, %b : tensor<?x48xbf16>, tensor<48xbf16> -> tensor<?x48xbf16>
  return %r : tensor<?x48xbf16>
}

// -----

// Float32 keeps its precision unless TF32 is asked for.
// CHECK-LABEL: gpu.func @product0_
//   CHECK-NOT: nvvm.mma.sync
//       CHECK: llvm.intr.fmuladd
func.func @main(%x: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %r = pd.matmul %x, %x : tensor<16x16xf32>, tensor<16x16xf32> -> tensor<16x16xf32>
  return %r : tensor<16x16xf32>
}

// -----

// A determinant has no parallel loop, and is left to the CPU's passes.
// CHECK-LABEL: func.func private @det_
//   CHECK-NOT: pir.backend
//  CHECK-SAME: pir.reason = "its steps depend on one another
func.func @main(%x: tensor<3x3xf32>) -> tensor<f32> {
  %r = cinn.det %x : tensor<3x3xf32> -> tensor<f32>
  return %r : tensor<f32>
}

// -----

// The gpu.module gives way to a function of its name.
// CHECK-LABEL: gpu.module @pir_kernels_0
//       CHECK: func.func @pir_kernels(
func.func @pir_kernels(%x: tensor<4xf32>) -> tensor<4xf32> {
  %r = pd.exp %x : tensor<4xf32> -> tensor<4xf32>
  return %r : tensor<4xf32>
}
